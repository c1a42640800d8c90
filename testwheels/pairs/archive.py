"""The archive and its metadata."""

import stat
import zipfile

from testwheels.elves import extension, library, patched
from testwheels.pairs.links import BESIDE, CORE
from testwheels.pairs.pair import OLD_LOADERS, pair, wheel
from testwheels.wheels import MODULE, Wheel, adding, editing, removing, setting

PLAIN = {"demo/__init__.py": "", "demo/a, b.txt": "commas need quotes in RECORD"}
LINK = (stat.S_IFLNK | 0o777) << 16


@pair("damaged-member", "other than deflate")
def unusual_compression(faulty: bool) -> Wheel:
    method = zipfile.ZIP_BZIP2 if faulty else zipfile.ZIP_STORED
    return wheel(extension(), tamper=setting(".so", compress_type=method))


@pair("malformed-elf", "past the end", refused_by=OLD_LOADERS)
def library_cut_short(faulty: bool) -> Wheel:
    module = extension()
    return wheel(module[:200] if faulty else module[:-100])  # The tail is section headers.


@pair("unsafe-path", "../outside.txt", also=["record-mismatch"])
def name_that_leaves_the_folder(faulty: bool) -> Wheel:
    return Wheel(
        {**PLAIN, "demo/..dots.txt": ""}, tamper=adding("../outside.txt") if faulty else None
    )


@pair("duplicate-member", "demo/__init__.py")
def member_stored_twice(faulty: bool) -> Wheel:
    return Wheel(PLAIN, tamper=adding("demo/__init__.py" if faulty else "demo/"))


@pair("duplicate-member", "platlib/demo/__init__.py")
def members_that_meet_once_installed(faulty: bool) -> Wheel:
    return Wheel({**PLAIN, f"demo-1.0.data/{'platlib' if faulty else 'data'}/demo/__init__.py": ""})


@pair("symlink-member", "libcore.so.1", refused_by=OLD_LOADERS, also=["library-unreachable"])
def library_as_a_symbolic_link(faulty: bool) -> Wheel:
    real = library("libcore.so.1", defines=["answer"])
    files = {
        "demo/libcore.so.1.0": real,
        "demo/libcore.so.1": b"libcore.so.1.0" if faulty else real,
    }
    tamper = setting(".so.1", external_attr=LINK) if faulty else None
    return wheel(extension(uses=CORE, rpath=BESIDE), files, tamper=tamper)


@pair("record-mismatch", MODULE)
def file_changed_after_packing(faulty: bool) -> Wheel:
    return wheel(extension(), tamper=editing(".so", lambda old: old[:-1] + b"x" if faulty else old))


@pair("record-mismatch", "is not listed")
def file_added_after_packing(faulty: bool) -> Wheel:
    return Wheel(
        PLAIN, tamper=adding("demo/late.py" if faulty else "demo-1.0.dist-info/RECORD.jws")
    )


@pair("record-mismatch", "not in the wheel")
def file_removed_after_packing(faulty: bool) -> Wheel:
    crlf = editing("RECORD", lambda old: old.replace(b"\n", b"\r\n"))
    return Wheel(PLAIN, tamper=removing("__init__.py") if faulty else crlf)


@pair("record-mismatch", "is a folder", "warning")
def folder_listed_as_a_file(faulty: bool) -> Wheel:
    return Wheel(
        PLAIN, tamper=editing("RECORD", lambda old: old + (b"demo/,,\n" if faulty else b"\n"))
    )


@pair("invalid-metadata", "RECORD")
def no_record(faulty: bool) -> Wheel:
    return Wheel(PLAIN, tamper=removing("RECORD") if faulty else None)


@pair("invalid-metadata", "other 1.0")
def renamed_project(faulty: bool) -> Wheel:
    return Wheel(PLAIN, rename=lambda name: name.replace("demo", "other" if faulty else "Demo"))


@pair("invalid-metadata", "numpy>=1.x.*")
def invalid_requirement(faulty: bool) -> Wheel:
    return Wheel(PLAIN, requires=["numpy>=1.x.*" if faulty else "numpy (>=1.20)"])


@pair("tags-disagree", "manylinux_2_17_x86_64", "warning")
def tag_changed_by_renaming(faulty: bool) -> Wheel:
    tag = "manylinux_2_28" if faulty else "manylinux2014"
    return wheel(extension(), rename=lambda name: name.replace("manylinux_2_17", tag))


@pair("invalid-file-name", "pip will refuse", "warning")
def renamed_by_a_browser(faulty: bool) -> Wheel:
    suffix = " (1).whl" if faulty else "-x86_64_v3.whl"  # The latter is a variant label.
    return wheel(extension(), rename=lambda name: name.replace(".whl", suffix))


@pair("malformed-elf", "not marked for Linux", refused_by=OLD_LOADERS)
def header_of_an_unknown_system(faulty: bool) -> Wheel:
    return wheel(patched(extension(), 7, "B", 97 if faulty else 3))


@pair("invalid-layout", "weird")
def unknown_data_folder(faulty: bool) -> Wheel:
    return Wheel({f"demo-1.0.data/{'weird' if faulty else 'headers'}/demo.h": ""})


@pair("invalid-layout", "both a file and a folder")
def file_where_a_folder_must_be(faulty: bool) -> Wheel:
    return Wheel({"demo/x": "", f"demo-1.0.data/platlib/demo/{'x' if faulty else 'y'}/z": ""})
