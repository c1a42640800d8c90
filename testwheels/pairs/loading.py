"""What a file asks of the process that loads it."""

from testwheels import elves
from testwheels.elves import EM_AARCH64, EM_PPC64, extension, library, program
from testwheels.pairs.links import BESIDE, CORE, MUSL, core
from testwheels.pairs.pair import OLD_LOADERS, pair, wheel
from testwheels.wheels import Wheel

PT_LOAD, PT_GNU_STACK = 1, 0x6474E551


@pair("executable-stack", "demo/libcore.so.1", refused_by=["2.41"])
def executable_stack(faulty: bool) -> Wheel:
    bundled = core(flags=["-Wl,-z,execstack" if faulty else "-Wl,-z,noexecstack"])
    return wheel(extension(uses=CORE, rpath=BESIDE), bundled)


@pair("executable-stack", "PT_GNU_STACK", refused_by=["2.41"])
def missing_stack_header(faulty: bool) -> Wheel:
    module = extension()
    header = elves.segment_headers(module, PT_GNU_STACK)[0]
    return wheel(elves.patched(module, header, "I", 0) if faulty else module)


@pair("executable-stack", "demo/tool", refused_by=["2.41"])
def program_may_have_an_executable_stack(faulty: bool) -> Wheel:
    flags = ["-Wl,-z,execstack"]
    tool = library(flags=flags) if faulty else program(flags=flags)
    return Wheel({"demo/tool": tool}, executable=["demo/tool"])


@pair("text-relocations", "DT_TEXTREL", "warning", refused_by=[])
def absolute_address_in_code(faulty: bool) -> Wheel:
    section = ".text" if faulty else ".data"
    code = f'__asm__(".pushsection {section}\\n0: .quad 0b\\n.popsection");'
    return wheel(extension(code=code, flags=["-Wl,-z,notext"]))


def _thread_storage(size: int, model: str = "initial-exec") -> list[str]:
    return ["thread_storage.c", f"-DSIZE={size}", f"-ftls-model={model}"]


@pair("static-tls", "4,096 bytes", refused_by=["2.17", "2.28", "2.41"])
def large_thread_storage(faulty: bool) -> Wheel:
    return wheel(
        extension(flags=_thread_storage(4096, "initial-exec" if faulty else "local-dynamic"))
    )


@pair("static-tls", "2,000 bytes", refused_by=["2.17", "2.28", "2.41"])
def thread_storage_adds_up(faulty: bool) -> Wheel:
    flags = _thread_storage(1000 if faulty else 120)
    return wheel(extension(uses=CORE, rpath=BESIDE, flags=flags), core(flags=flags))


@pair("static-tls", "1,600 bytes", "warning", refused_by=[])
def thread_storage_that_leaves_no_room(faulty: bool) -> Wheel:
    return wheel(extension(flags=_thread_storage(1600 if faulty else 1024)))


@pair("static-tls", "musl has none")
def static_thread_storage_on_musl(faulty: bool) -> Wheel:
    flags = _thread_storage(8, "initial-exec" if faulty else "local-dynamic")
    return wheel(extension(uses=MUSL, flags=flags), platform="musllinux_1_2_x86_64")


def laid_out(faulty: bool, machine: int, arch: str) -> Wheel:
    module = library(uses={}, flags=[f"-Wl,-z,max-page-size={4096 if faulty else 65536}"])
    return Wheel({"demo/libcore.so": elves.for_machine(module, machine)}, f"manylinux_2_17_{arch}")


@pair("page-size", "64 KiB", "warning")
def small_pages_on_aarch64(faulty: bool) -> Wheel:
    return laid_out(faulty, EM_AARCH64, "aarch64")


@pair("page-size", "64 KiB")
def small_pages_on_ppc64le(faulty: bool) -> Wheel:
    return laid_out(faulty, EM_PPC64, "ppc64le")


@pair("page-size", "64 KiB", "warning")
def code_and_data_in_one_large_page(faulty: bool) -> Wheel:
    module = library(uses={}, defines=["answer"], flags=["-Wl,-z,max-page-size=65536"])
    after_code = elves.segment_headers(module, PT_LOAD)[2]
    for field in (8, 16) if faulty else ():  # Offset and address.
        module = elves.patched(module, after_code + field, "Q", 0x11000)
    built = {"demo/libcore.so": elves.for_machine(module, EM_AARCH64)}
    return Wheel(built, "manylinux_2_17_aarch64")


@pair("misaligned-segment", "offset", refused_by=["2.17", "2.28", "2.41"])
def shifted_segment(faulty: bool) -> Wheel:
    module = extension(flags=["-Wl,-z,separate-code"])
    code = elves.segment_headers(module, PT_LOAD)[1]
    return wheel(elves.patched(module, code + 8, "Q", 0x1010) if faulty else module)


@pair("misaligned-segment", "alignment 0x200000", refused_by=OLD_LOADERS)
def segment_off_its_stated_alignment(faulty: bool) -> Wheel:
    module = extension()
    data = elves.segment_headers(module, PT_LOAD)[-1]
    module = elves.patched(module, data + 48, "Q", 0x200000)
    return wheel(module, platform=f"manylinux_2_{17 if faulty else 35}_x86_64")


@pair("float-mode", "fast-math", "warning", refused_by=[])
def fast_math_start_up_code(faulty: bool) -> Wheel:
    return wheel(extension(flags=["flush_to_zero.c", "-s", *(["-DAT_LOAD"] if faulty else [])]))


@pair("program-interpreter", "/nix/store")
def loader_of_another_system(faulty: bool) -> Wheel:
    loader = f"{'/nix/store/glibc/lib' if faulty else '/lib64'}/ld-linux-x86-64.so.2"
    tool = program(flags=[f"-Wl,--dynamic-linker={loader}"])
    return Wheel({"demo/tool": tool}, executable=["demo/tool"])


@pair("absolute-search-path", "RUNPATH: /build/stage/lib", "warning", refused_by=[])
def build_folder_in_the_search_path(faulty: bool) -> Wheel:
    path = "/build/stage/lib:$ORIGIN" if faulty else BESIDE
    return wheel(extension(uses=CORE, runpath=path), core())


@pair("relative-search-path", "RPATH: RIGIN", "warning", refused_by=[])
def origin_eaten_by_make(faulty: bool) -> Wheel:
    return wheel(extension(rpath="RIGIN" if faulty else BESIDE))


@pair("relative-search-path", "an empty entry", "warning", refused_by=[])
def empty_search_path_entry(faulty: bool) -> Wheel:
    emptied = extension(rpath="QQQQ").replace(b"QQQQ", bytes(4))
    return wheel(extension(rpath="$ORIGIN:") if faulty else emptied)


@pair("unused-search-path", "54 search path entries", "note", refused_by=[])
def leftovers_of_bazel(faulty: bool) -> Wheel:
    leftovers = [f"$ORIGIN/../_solib_k8/part{number}" for number in range(54 * faulty)]
    return wheel(extension(rpath=":".join([*leftovers, BESIDE])))


@pair("dlopen-forbidden", "nodlopen", refused_by=OLD_LOADERS)
def library_that_forbids_dlopen(faulty: bool) -> Wheel:
    return wheel(extension(flags=["-Wl,-z,nodlopen" if faulty else "-Wl,-z,nodelete"]))


@pair("static-tls", "aligned to 128", refused_by=OLD_LOADERS)
def strictly_aligned_thread_storage(faulty: bool) -> Wheel:
    code = (
        f"__thread _Alignas({128 if faulty else 64}) char cell; char *at(void) {{ return &cell; }}"
    )
    return wheel(extension(code=code, flags=["-ftls-model=initial-exec"]))


@pair("static-tls", "2,400 bytes", "warning")
def thread_storage_of_two_modules(faulty: bool) -> Wheel:
    module = extension(flags=_thread_storage(1200 if faulty else 120))
    return wheel(module, {"other/_core.so": module})


@pair("static-tls", "libcore.so.1")
def library_of_a_program_that_python_opens_too(faulty: bool) -> Wheel:
    files = {"demo/tool": program(uses=CORE, rpath=BESIDE), **core(flags=_thread_storage(9000))}
    code = {"demo/__init__.py": "ctypes.CDLL('libcore.so.1')" if faulty else ""}
    return Wheel({**files, **code}, executable=["demo/tool"])


@pair("static-tls", "libcore.so.1")
def allocator_for_ld_preload(faulty: bool) -> Wheel:
    return Wheel(core(defines=["answer" if faulty else "malloc"], flags=_thread_storage(2632)))


@pair("misaligned-segment", "alignment 0x10", refused_by=OLD_LOADERS)
def alignment_below_a_page(faulty: bool) -> Wheel:
    module = extension()
    return wheel(
        elves.patched(
            module, elves.segment_headers(module, PT_LOAD)[0] + 48, "Q", 0x10 if faulty else 0x1000
        )
    )
