"""Whether Python finds and starts modules and scripts."""

from testwheels.elves import LIBC, extension, library, program
from testwheels.pairs.pair import pair, wheel
from testwheels.wheels import MODULE, Wheel

CTYPES = {"demo/__init__.py": "import ctypes; ctypes.CDLL(find('_core'))"}


@pair("missing-entry-point", "PyInit__core")
def hidden_entry_point(faulty: bool) -> Wheel:
    return wheel(extension(flags=["-fvisibility=hidden"] if faulty else []), CTYPES)


@pair("missing-entry-point", "PyInit_other")
def entry_point_of_another_module(faulty: bool) -> Wheel:
    return wheel(extension("PyInit_other" if faulty else "PyModExport__core"))


@pair("missing-entry-point", "PyInit__core", "warning")
def plain_library_under_a_module_suffix(faulty: bool) -> Wheel:
    return wheel(library(defines=["answer"]), {} if faulty else CTYPES)


@pair("missing-entry-point", "PyInitU_caf_dma")
def module_with_an_accent(faulty: bool) -> Wheel:
    return Wheel({"café.abi3.so": extension("PyInit_cafe" if faulty else "PyInitU_caf_dma")})


@pair("wrong-module-suffix", "cpython-310")
def suffix_of_another_python(faulty: bool) -> Wheel:
    stale = {MODULE.replace("311", "310"): extension()}
    return Wheel(stale) if faulty else wheel(extension(), stale)


@pair("wrong-module-suffix", "cp313t")
def suffix_without_free_threading(faulty: bool) -> Wheel:
    name = MODULE.replace("311", "313" if faulty else "313t")
    return Wheel({name: extension()}, python="cp313-cp313t")


@pair("wrong-module-suffix", "aarch64")
def suffix_of_the_build_machine(faulty: bool) -> Wheel:
    return Wheel({MODULE.replace("x86_64", "aarch64") if faulty else MODULE: extension()})


@pair("wrong-module-suffix", "abi3")
def versioned_suffix_in_an_abi3_wheel(faulty: bool) -> Wheel:
    return Wheel({MODULE if faulty else "demo/_core.abi3.so": extension()}, python="cp311-abi3")


@pair("wrong-module-suffix", "py3-none")
def versioned_suffix_for_any_python(faulty: bool) -> Wheel:
    line = f"Requires-Python: {'>=3.9' if faulty else '==3.11.*'}"
    return wheel(extension(), python="py3-none", headers=[line])


@pair("outside-stable-abi", "PyErr_GetRaisedException (since 3.12)")
def symbol_of_a_later_stable_abi(faulty: bool) -> Wheel:
    module = extension(uses={**LIBC, "": ["PyErr_GetRaisedException"]})
    return Wheel({"demo/_core.abi3.so": module}, python=f"cp3{11 if faulty else 12}-abi3")


@pair("outside-stable-abi", "PyCode_New")
def symbol_of_no_stable_abi(faulty: bool) -> Wheel:
    module = extension(uses={**LIBC, "": ["PyCode_New" if faulty else "_Py_NoneStruct"]})
    return Wheel({"demo/_core.abi3.so": module}, python="cp39-abi3")


@pair("module-in-purelib", "purelib", "warning")
def module_in_the_purelib_folder(faulty: bool) -> Wheel:
    return Wheel({f"demo-1.0.data/{'purelib' if faulty else 'platlib'}/{MODULE}": extension()})


@pair("module-in-purelib", "Root-Is-Purelib", "warning")
def plain_library_may_be_in_purelib(faulty: bool) -> Wheel:
    return Wheel({"demo/_core.so": extension() if faulty else library()}, purelib=True)


@pair("not-executable", "scripts/tool")
def program_without_its_execute_bit(faulty: bool) -> Wheel:
    files = {"demo-1.0.data/scripts/tool": program()}
    return Wheel(files, executable=[] if faulty else [*files])


@pair("not-executable", "scripts/run")
def script_without_its_execute_bit(faulty: bool) -> Wheel:
    return Wheel({"demo-1.0.data/scripts/run": "#!python\n" if faulty else "export A=1\n"})


@pair("missing-entry-point", "_Z12PyInit__corev")
def mangled_entry_point_under_a_plain_name(faulty: bool) -> Wheel:
    return Wheel({"demo/_core.so": extension("_Z12PyInit__corev" if faulty else "PyInit__core")})


@pair("not-a-module", MODULE)
def pointer_in_place_of_a_module(faulty: bool) -> Wheel:
    return Wheel({MODULE if faulty else "demo/libcore.so": "version https://git-lfs.github.com"})


@pair("wrong-module-suffix", "pyd")
def suffix_of_windows(faulty: bool) -> Wheel:
    return Wheel({f"demo/_core.{'cp311-win_amd64.pyd' if faulty else 'so'}": extension()})
