"""What Android's loader does otherwise than glibc. No loader here can confirm these."""

from testwheels.android import PYTHON, extension, note, wheel
from testwheels.elves import without_section_headers
from testwheels.pairs.pair import pair
from testwheels.wheels import Wheel


@pair("android-api-level", "came with API level 24")
def library_of_a_later_android(faulty: bool) -> Wheel:
    return wheel(extension({**PYTHON, "libvulkan.so": []}), level=23 if faulty else 24)


@pair("android-api-level", "compiled for API level 26", "warning")
def compiled_for_a_later_android(faulty: bool) -> Wheel:
    return wheel(extension(code=note(26)), level=24 if faulty else 26)


@pair("android-refuses-file", "no section headers")
def section_headers_stripped_for_android(faulty: bool) -> Wheel:
    return wheel(without_section_headers(extension()) if faulty else extension())


@pair("android-libpython", "without linking to libpython")
def module_without_libpython_on_android(faulty: bool) -> Wheel:
    return wheel(extension({}) if faulty else extension())


@pair("page-size", "16 KiB pages", "warning")
def small_pages_on_android(faulty: bool) -> Wheel:
    return wheel(extension(flags=["-Wl,-z,max-page-size=4096"] if faulty else []))
