"""Tags, symbol versions, libraries and symbols."""

from typing import Any

from testwheels import elves
from testwheels.elves import EM_AARCH64, LIBC, extension, library, program
from testwheels.pairs.pair import OLD_LOADERS, Command, pair, wheel
from testwheels.wheels import Wheel

BESIDE = "$ORIGIN"
CORE = {"libcore.so.1": ["answer"]}
MUSL = {"libc.musl-x86_64.so.1": ["strlen"]}
DT_NEEDED, DT_CHECKSUM = 1, 0x6FFFFDF8
PACKED: dict[str, Any] = {
    "flags": ["-Wl,-z,pack-relative-relocs"],
    "code": "static int cell; __attribute__((used)) static int *cells[4] = {&cell, &cell};",
}


def core(**more: Any) -> dict[str, bytes]:
    options: dict[str, Any] = {"defines": ["answer"], **more}
    return {"demo/libcore.so.1": library("libcore.so.1", **options)}


def using(name: str, *symbols: str) -> bytes:
    return extension(uses={**LIBC, name: [*LIBC.get(name, ()), *symbols]})


@pair("symbol-too-new", "expf@GLIBC_2.27", refused_by=["2.17"])
def newer_version_of_a_function(faulty: bool) -> Wheel:
    return wheel(using("libm.so.6", "expf@GLIBC_2.27" if faulty else "expf@GLIBC_2.2.5"))


@pair("symbol-too-new", "expf@GLIBC_2.27", refused_by=["2.17"])
def one_false_tag_in_a_set(faulty: bool) -> Wheel:
    first = "manylinux2014_x86_64" if faulty else "manylinux_2_27_x86_64"
    return wheel(using("libm.so.6", "expf@GLIBC_2.27"), platform=f"{first}.manylinux_2_28_x86_64")


@pair("symbol-too-new", "GLIBC_2.27", refused_by=["2.17"])
def no_section_headers(faulty: bool) -> Wheel:
    module = using("libm.so.6", "expf@GLIBC_2.27" if faulty else "expf@GLIBC_2.2.5")
    return wheel(elves.without_section_headers(module))


@pair("symbol-too-new", "GLIBC_2.27", refused_by=["2.17"])
def library_under_any_name(faulty: bool) -> Wheel:
    symbol = "expf@GLIBC_2.27" if faulty else "expf@GLIBC_2.2.5"
    return Wheel({"demo/kernel.dat": library(uses={"libm.so.6": [symbol]})})


@pair("symbol-too-new", "GLIBC_2.25", refused_by=["2.17"])
def weak_symbol_still_needs_its_version(faulty: bool) -> Wheel:
    return wheel(
        using("libc.so.6", "?getentropy@GLIBC_2.25") if faulty else using("", "?getentropy")
    )


@pair("symbol-too-new", "GLIBCXX_3.4.22", refused_by=["2.17"])
def newer_cxx_runtime(faulty: bool) -> Wheel:
    symbol = "_ZNSt6thread6_StateD2Ev@GLIBCXX_3.4.22" if faulty else "_Znwm@GLIBCXX_3.4"
    return wheel(using("libstdc++.so.6", symbol))


@pair("symbol-too-new", "GLIBC_2.35", refused_by=OLD_LOADERS)
def need_on_the_loader_itself(faulty: bool) -> Wheel:
    symbol = "__rseq_offset@GLIBC_2.35" if faulty else "__tls_get_addr@GLIBC_2.3"
    return wheel(using("ld-linux-x86-64.so.2", symbol))


@pair("symbol-too-new", "ZLIB_1.2.9")
def zlib_version_is_judged_by_who_supplies_it(faulty: bool) -> Wheel:
    name, symbols = "libz.so.1" if faulty else "libz-1a2b3c4d.so.1", ["crc32_z@ZLIB_1.2.9"]
    bundled = {} if faulty else {f"demo/{name}": library(name, defines=symbols)}
    return wheel(extension(uses={name: symbols}, rpath=BESIDE), bundled)


@pair("symbol-too-new", "getrandom (since GLIBC_2.25)", refused_by=["2.17"])
def unversioned_reference_to_a_new_symbol(faulty: bool) -> Wheel:
    return wheel(using("", "getrandom" if faulty else "dladdr"))


@pair("symbol-too-new", "GLIBC_2.32", refused_by=OLD_LOADERS)
def tag_between_listed_policies(faulty: bool) -> Wheel:
    symbol = "strerrorname_np@GLIBC_2.32" if faulty else "gettid@GLIBC_2.30"
    return wheel(using("libc.so.6", symbol), platform="manylinux_2_30_x86_64")


@pair("symbol-too-new", "GLIBCXX_3.4.26", "warning")
def cxx_runtime_under_an_unlisted_tag(faulty: bool) -> Wheel:
    symbol = (
        "_ZNSt10filesystem6statusERKNS_4pathE@GLIBCXX_3.4.26" if faulty else "_Znwm@GLIBCXX_3.4"
    )
    return wheel(using("libstdc++.so.6", symbol), platform="manylinux_2_30_x86_64")


@pair("symbol-too-new", "GLIBC_2.46")
def tag_beyond_listed_policies(faulty: bool) -> Wheel:
    symbol = f"future@GLIBC_2.{46 if faulty else 45}"
    return wheel(using("libc.so.6", symbol), platform="manylinux_2_45_x86_64")


@pair("symbol-too-new", "GLIBC_ABI_DT_RELR", refused_by=OLD_LOADERS)
def marked_packed_relocations(faulty: bool) -> Wheel:
    module = extension(**PACKED)
    return wheel(module, platform=f"manylinux_2_{17 if faulty else 36}_x86_64")


@pair("packed-relocations", "DT_RELR")
def unmarked_packed_relocations(faulty: bool) -> Wheel:
    module = extension(uses={}, **PACKED)
    return wheel(module, platform=f"manylinux_2_{28 if faulty else 36}_x86_64")


@pair("packed-relocations", "musl 1.2.4", "warning")
def packed_relocations_on_musl(faulty: bool) -> Wheel:
    module = extension(uses=MUSL, **PACKED)
    return wheel(module, platform=f"musllinux_1_{1 if faulty else 2}_x86_64")


@pair("private-symbol", "__libc_dlsym_private", refused_by=["2.17", "2.28", "2.41"])
def glibc_private(faulty: bool) -> Wheel:
    symbol = "__libc_dlsym_private@GLIBC_PRIVATE" if faulty else "malloc@GLIBC_2.2.5"
    return wheel(using("libc.so.6", symbol))


@pair("version-not-defined", "CORE_2", refused_by=OLD_LOADERS)
def older_bundled_library(faulty: bool) -> Wheel:
    module = extension(uses={"libcore.so.1": ["answer@CORE_2"]}, rpath=BESIDE)
    return wheel(module, core(defines=[f"answer@CORE_{1 if faulty else 2}"]))


@pair("version-without-library", "libcore.so.1", refused_by=OLD_LOADERS)
def library_removed_and_its_versions_left(faulty: bool) -> Wheel:
    module = extension(uses={"libcore.so.1": ["?answer@CORE_1"]}, rpath=BESIDE)
    if faulty:
        module = elves.patched(module, elves.dynamic_entry(module, DT_NEEDED), "q", DT_CHECKSUM)
    return wheel(module, core(defines=["answer@CORE_1"]))


@pair("library-not-allowed", "chain: demo/_core", refused_by=OLD_LOADERS)
def library_not_bundled(faulty: bool) -> Wheel:
    return wheel(extension(uses=CORE, rpath=BESIDE), {} if faulty else core(), requires=["numpy"])


@pair("library-not-allowed", "libmvec.so.1", refused_by=["2.17"])
def library_of_a_later_policy(faulty: bool) -> Wheel:
    return wheel(using("libmvec.so.1"), platform=f"manylinux_2_{17 if faulty else 24}_x86_64")


@pair("library-not-allowed", "only where it was built", refused_by=OLD_LOADERS)
def library_needed_by_its_path(faulty: bool) -> Wheel:
    path = "build/libcore.so.1" if faulty else "$ORIGIN/libcore.so.1"
    return wheel(extension(uses={path: ["answer"]}), core())


@pair("library-not-allowed", "libcore.so.1")
def excluded_library(faulty: bool) -> Command:
    return ["check", wheel(extension(uses=CORE)), "--exclude", "libz*" if faulty else "libcore*"]


@pair("library-unreachable", "libleaf.so.1", refused_by=OLD_LOADERS)
def only_rpath_is_inherited(faulty: bool) -> Wheel:
    search: dict[str, Any] = {"runpath" if faulty else "rpath": "${ORIGIN}"}
    leaf = {"demo/libleaf.so.1": library("libleaf.so.1", defines=["leaf"])}
    module = extension(uses=CORE, **search)
    return wheel(module, core(uses={"libleaf.so.1": ["leaf"]}) | leaf)


@pair("library-unreachable", "libleaf.so.1", refused_by=OLD_LOADERS)
def loaded_library_answers_by_name(faulty: bool) -> Wheel:
    uses = CORE if faulty else {**CORE, "libleaf.so.1": []}
    leaf = {
        "demo/libleaf.so.1": library("libleaf.so.1", defines=["leaf"], uses=CORE, runpath=BESIDE)
    }
    return wheel(extension(uses=uses, runpath=BESIDE), core(uses={"libleaf.so.1": ["leaf"]}) | leaf)


@pair("library-unreachable", "libcore.so.1", refused_by=OLD_LOADERS)
def platlib_merges_into_the_root(faulty: bool) -> Wheel:
    path = "$ORIGIN/../demo-1.0.data/platlib/libs" if faulty else "$ORIGIN/../libs"
    bundled = {"demo-1.0.data/platlib/libs/libcore.so.1": core()["demo/libcore.so.1"]}
    return wheel(extension(uses=CORE, rpath=path), bundled)


@pair("library-unreachable", "libcore.so.1", refused_by=OLD_LOADERS)
def script_is_installed_into_bin(faulty: bool) -> Wheel:
    path = "$ORIGIN/../../demo" if faulty else "$ORIGIN/../lib/python3.11/site-packages/demo"
    tool = "demo-1.0.data/scripts/tool"
    return Wheel({tool: program(uses={**CORE, **LIBC}, rpath=path), **core()}, executable=[tool])


@pair("library-unreachable", "libcore.so.1", refused_by=OLD_LOADERS)
def path_through_a_missing_folder(faulty: bool) -> Wheel:
    path = f"$ORIGIN/{'gone' if faulty else 'data'}/.."
    return wheel(extension(uses=CORE, rpath=path), core() | {"demo/data/table": b""})


@pair(
    "library-load-order",
    "Python code opens `libcore.so.1` first",
    "warning",
    refused_by=OLD_LOADERS,
)
def library_preloaded_by_python(faulty: bool) -> Wheel:
    code = {"demo/__init__.py": "import ctypes; ctypes.CDLL(__path__[0] + '/libcore.so.1')"}
    return wheel(extension(uses=CORE, rpath=None if faulty else BESIDE), {**core(), **code})


@pair("library-from-dependency", "fastmath", "warning", refused_by=OLD_LOADERS)
def library_of_a_dependency(faulty: bool) -> Command:
    user = wheel(
        extension(uses=CORE, rpath="$ORIGIN/../kernels"), requires=["fastmath; extra == 'x'"]
    )
    files = {"kernels/libcore.so.1": core()["demo/libcore.so.1"]}
    return [
        "check",
        user,
        *([] if faulty else [Wheel(files, python="py3-none", project="fastmath")]),
    ]


@pair("libpython-linked", "libpython3.11.so.1.0", refused_by=OLD_LOADERS)
def link_to_libpython(faulty: bool) -> Wheel:
    return wheel(using("libpython3.11.so.1.0" if faulty else "", "PyLong_FromLong"))


@pair("library-seldom-installed", "libnsl.so.1", "warning")
def legacy_nis_library(faulty: bool) -> Wheel:
    return wheel(using("libnsl.so.1" if faulty else "libresolv.so.2"))


@pair("undefined-symbol", "_ZN5relay7Mailbox5countEv", refused_by=OLD_LOADERS)
def class_left_off_the_link_line(faulty: bool) -> Wheel:
    return wheel(using("", ("" if faulty else "?") + "_ZN5relay7Mailbox5countEv"))


@pair("undefined-symbol", "coverage runtime", refused_by=OLD_LOADERS)
def coverage_left_in(faulty: bool) -> Wheel:
    return wheel(using("", "__gcov_init" if faulty else "?__gcov_dump"))


@pair("undefined-symbol", "sanitizer", refused_by=OLD_LOADERS)
def sanitizer_left_in(faulty: bool) -> Wheel:
    return wheel(using("", ("" if faulty else "?") + "__asan_report_load8"))


@pair("undefined-symbol", "string ABI", refused_by=OLD_LOADERS)
def string_abi_mismatch(faulty: bool) -> Wheel:
    new, old = "_Z7measureRKNSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEEE", "_Z7measureRKSs"
    module = extension(uses={"libcore.so.1": [new]}, rpath=BESIDE)
    return wheel(module, core(defines=[old if faulty else new]))


@pair("undefined-symbol", "link with `-lz`", refused_by=OLD_LOADERS)
def system_library_left_off(faulty: bool) -> Wheel:
    return wheel(using("" if faulty else "libz.so.1", "deflate"))


@pair("undefined-symbol", "g_object_ref")
def library_without_a_table_may_supply_anything(faulty: bool) -> Wheel:
    return wheel(using("" if faulty else "libgobject-2.0.so.0", "g_object_ref"))


@pair("undefined-symbol", "link with `-lm`", refused_by=OLD_LOADERS)
def program_has_no_interpreter_libraries(faulty: bool) -> Wheel:
    tool = program(uses={**LIBC, "libcore.so.1": []}, rpath=BESIDE)
    bundled = core(uses={"" if faulty else "libm.so.6": ["nextafter"]})
    return Wheel({"demo/tool": tool, **bundled}, executable=["demo/tool"])


@pair("symbol-not-linked", "demo/libcore.so.1", "warning", refused_by=OLD_LOADERS)
def symbol_of_an_unlinked_library(faulty: bool) -> Wheel:
    return wheel(extension(uses={"": ["answer"]} if faulty else CORE, rpath=BESIDE), core())


@pair("symbol-not-everywhere", "libanl.so.1", refused_by=OLD_LOADERS)
def symbol_that_older_releases_keep_elsewhere(faulty: bool) -> Wheel:
    return wheel(using("libc.so.6" if faulty else "libanl.so.1", "getaddrinfo_a@GLIBC_2.2.5"))


@pair("symbol-not-everywhere", "2.28 no longer binds", refused_by=["2.28", "2.41"])
def symbol_that_a_later_release_retires(faulty: bool) -> Wheel:
    return wheel(
        using("", "xdr_quad_t") if faulty else using("libc.so.6", "xdr_quad_t@GLIBC_2.3.4")
    )


@pair("symbol-load-order", "scalbln", "warning")
def symbol_that_left_libc(faulty: bool) -> Wheel:
    module = using("libc.so.6" if faulty else "libm.so.6", "scalbln@GLIBC_2.2.5")
    return wheel(module, platform="manylinux2010_x86_64")


@pair("symbol-load-order", "librt.so.1", "warning", refused_by=OLD_LOADERS)
def symbol_that_moved_into_libc(faulty: bool) -> Wheel:
    return wheel(
        using("", "shm_open") if faulty else using("librt.so.1", "clock_gettime@GLIBC_2.2.5")
    )


@pair("forbidden-symbol", "gzflags", also=["undefined-symbol"])
def zlib_internal(faulty: bool) -> Wheel:
    return wheel(using("libz.so.1", "gzflags" if faulty else "zlibVersion"))


@pair("python-build-symbol", "PyFPE_jbuf", refused_by=OLD_LOADERS, also=["undefined-symbol"])
def floating_point_guard(faulty: bool) -> Wheel:
    return wheel(using("", "PyFPE_jbuf" if faulty else "PyLong_FromLong"))


@pair("python-build-symbol", "UCS2")
def narrow_unicode(faulty: bool) -> Wheel:
    module = library(
        defines=["init_core"], uses={"": ["Py_InitModule4_64", "PyUnicodeUCS2_Decode"]}
    )
    return Wheel({"demo/_core.so": module}, python="cp27-cp27mu" if faulty else "cp27-cp27m")


@pair("wrong-architecture", "aarch64", refused_by=OLD_LOADERS)
def module_for_another_architecture(faulty: bool) -> Command:
    module = elves.for_machine(extension(), EM_AARCH64) if faulty else extension()
    return ["check", Wheel({"demo/_core.so": module}), "--cpu-scan", "off"]


@pair("foreign-file", "libagent.so", "warning", refused_by=OLD_LOADERS)
def stray_file_for_another_architecture(faulty: bool) -> Wheel:
    agent = library("libagent.so")
    return wheel(
        extension(), {"demo/libagent.so": elves.for_machine(agent, EM_AARCH64) if faulty else agent}
    )


@pair("wrong-libc", "musl", refused_by=OLD_LOADERS)
def musl_module_under_a_manylinux_tag(faulty: bool) -> Wheel:
    platform = "manylinux_2_17_x86_64" if faulty else "musllinux_1_2_x86_64"
    return wheel(extension(uses=MUSL), platform=platform)


@pair("wrong-libc", "glibc")
def only_a_static_program_carries_both_tags(faulty: bool) -> Wheel:
    tool = {"demo-1.0.data/scripts/tool": program(uses=LIBC if faulty else {})}
    return Wheel(tool, "manylinux_2_17_x86_64.musllinux_1_2_x86_64", "py3-none", executable=[*tool])


@pair("native-code-in-pure-wheel", "libcore.so.1")
def library_in_a_pure_wheel(faulty: bool) -> Wheel:
    unloadable = {"demo/part.o": elves.patched(library(), 16, "H", 1)}
    return Wheel(core() if faulty else unloadable, "any", "py3-none", purelib=True)


@pair("unportable-tag", "`retag` would reach manylinux_2_27_x86_64", "warning")
def plain_linux_tag(faulty: bool) -> Command:
    built = wheel(using("libm.so.6", "expf@GLIBC_2.27"), platform="linux_x86_64")
    return ["check", built, *([] if faulty else ["--policy", "manylinux_2_28"])]


@pair("symbol-too-new", "expf")
def plain_linux_tag_held_to_a_policy(faulty: bool) -> Command:
    built = wheel(using("libm.so.6", "expf@GLIBC_2.27"), platform="linux_x86_64")
    return ["check", built, "--policy", "manylinux2014_x86_64" if faulty else "manylinux_2_27"]


@pair("invalid-tag", "manylinux2_17_x86_64")
def misspelt_tag(faulty: bool) -> Wheel:
    return wheel(
        extension(), platform="manylinux2_17_x86_64" if faulty else "manylinux_2_17_x86_64"
    )


@pair("undefined-symbol", "Python 3.11 does not have")
def symbol_of_another_python(faulty: bool) -> Wheel:
    return wheel(using("", "PyErr_GetRaisedException" if faulty else "PyErr_Fetch"))


@pair("undefined-symbol", "PyramidLevels", refused_by=OLD_LOADERS)
def symbol_that_only_looks_like_pythons(faulty: bool) -> Wheel:
    return Wheel(
        {"demo/libcore.so": library(uses={"": ["PyramidLevels" if faulty else "PyLong_FromLong"]})}
    )


@pair("library-not-allowed", "libgone.so.1", refused_by=OLD_LOADERS)
def filter_of_an_absent_library(faulty: bool) -> Wheel:
    return wheel(extension(flags=[f"-Wl,--{'filter' if faulty else 'auxiliary'}=libgone.so.1"]))


@pair("library-not-allowed", "libcore.so.1")
def search_path_into_the_environment_excuses_nothing(faulty: bool) -> Wheel:
    module = extension(uses=CORE, rpath="$ORIGIN:$ORIGIN/../../..")
    return wheel(module, {} if faulty else core(), requires=["humanize"])


@pair("soname-clash", "libcore.so.1", "warning")
def two_libraries_with_one_soname(faulty: bool) -> Wheel:
    module = extension(uses=CORE, rpath=BESIDE)
    other = core(defines=["answer", "more"] if faulty else ["answer"])["demo/libcore.so.1"]
    return wheel(module, {**core(), "other/_core.so": module, "other/libcore.so.1": other})


@pair("version-not-defined", "CORE_1")
def bundled_library_without_a_version_table(faulty: bool) -> Wheel:
    module = extension(uses={"libcore.so.1": ["answer@CORE_1"]}, rpath=BESIDE)
    return wheel(module, core(uses={} if faulty else LIBC))
