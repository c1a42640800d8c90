"""Source distributions, and wheels that are not for Linux."""

import tarfile

from testwheels.elves import extension
from testwheels.pairs.pair import Command, pair
from testwheels.sdists import Sdist, tar_entry
from testwheels.wheels import Wheel

MACH_O = b"\xcf\xfa\xed\xfe" + bytes(60)
PE = b"MZ" + bytes(58) + (64).to_bytes(4, "little") + b"PE\0\0"
MAC_MODULE, WINDOWS_MODULE = "demo/_core.cpython-311-darwin.so", "demo/_core.cp311-win_amd64.pyd"


@pair("wrong-system", "in the ELF format")
def linux_module_in_a_mac_wheel(faulty: bool) -> Wheel:
    return Wheel({MAC_MODULE: extension() if faulty else MACH_O}, "macosx_11_0_arm64")


@pair("wrong-system", "Windows loads PE files")
def mac_module_in_a_windows_wheel(faulty: bool) -> Wheel:
    return Wheel({WINDOWS_MODULE: MACH_O if faulty else PE}, "win_amd64")


@pair("invalid-tag", "macosx_14_2_arm64")
def mac_tag_with_a_minor_version(faulty: bool) -> Wheel:
    return Wheel({MAC_MODULE: MACH_O}, f"macosx_14_{2 if faulty else 0}_arm64")


@pair("invalid-tag", "manylnux_2_17_x86_64")
def tag_of_no_known_system(faulty: bool) -> Wheel:
    return Wheel({"demo.py": ""}, "manylnux_2_17_x86_64" if faulty else "freebsd_14_1_amd64")


@pair("unsafe-path", "leads out of the sdist")
def sdist_with_a_link_to_the_outside(faulty: bool) -> Command:
    target = "../../../README" if faulty else "../README"
    return ["check", Sdist(entries=[tar_entry("demo-1.0/docs/README", tarfile.SYMTYPE, target)])]


@pair("invalid-layout", "not to one folder")
def sdist_packed_on_a_mac(faulty: bool) -> Command:
    return ["check", Sdist(entries=[tar_entry("._demo-1.0" if faulty else "demo-1.0/._a")])]


@pair("invalid-metadata", "PKG-INFO says demo 1.0")
def renamed_sdist(faulty: bool) -> Command:
    return ["check", Sdist(file_name="demo-1.1.tar.gz" if faulty else "Demo-1.0.0.zip")]


@pair("invalid-metadata", "PKG-INFO` is missing", "warning")
def sdist_from_git_archive(faulty: bool) -> Command:
    return ["check", Sdist({"PKG-INFO": None} if faulty else {})]
