"""What `diff` finds between two releases."""

import random
from dataclasses import replace

from testwheels.elves import extension, library
from testwheels.gpu import cubin
from testwheels.pairs.hardware import cpu_wheel, kernels
from testwheels.pairs.links import MUSL, using
from testwheels.pairs.pair import Command, Folder, pair, wheel
from testwheels.wheels import Wheel

ROOMY = "manylinux_2_28_x86_64"


def diff(old: Wheel, new: Wheel) -> Command:
    return ["diff", old, replace(new, version="2.0")]


def built_by(*compilers: str) -> Wheel:
    code = "".join(f'__asm__(".ident \\"{name}\\"");' for name in compilers)
    return Wheel({"demo/libcore.so": library(code=code, flags=["-fno-ident"])})


@pair("floor-rose", "expf@GLIBC_2.27")
def newer_build_image(faulty: bool) -> Command:
    old = wheel(using("libm.so.6", "lgamma@GLIBC_2.23"), platform=ROOMY)
    return diff(
        old,
        wheel(
            using("libm.so.6", "expf@GLIBC_2.27" if faulty else "lgammaf@GLIBC_2.23"),
            platform=ROOMY,
        ),
    )


@pair("floor-rose", "manylinux_2_28")
def stricter_tag(faulty: bool) -> Command:
    return diff(
        wheel(extension()), wheel(extension(), platform=ROOMY if faulty else "manylinux2014_x86_64")
    )


@pair("floor-rose", "avx2: ", also=["cpu-beyond-baseline"])
def newer_cpu(faulty: bool) -> Command:
    return diff(cpu_wheel("plain" if faulty else "v3"), cpu_wheel("v3"))


@pair("floor-rose", "580")
def newer_driver(faulty: bool) -> Command:
    return diff(kernels(cubin("80")), kernels(cubin("80", toolkit="13.0" if faulty else "12.4")))


@pair("gpu-target-dropped", "sm_70")
def dropped_gpu(faulty: bool) -> Command:
    return diff(
        kernels(cubin("70"), cubin("80")), kernels(cubin("90" if faulty else "70"), cubin("80"))
    )


@pair("new-library", "libgomp.so.1", also=["library-not-allowed"])
def library_that_is_new_or_shared(faulty: bool) -> Command:
    return diff(
        wheel(extension() if faulty else using("libgomp.so.1")), wheel(using("libgomp.so.1"))
    )


@pair("exports-lost", "answer", "warning")
def lost_export(faulty: bool) -> Command:
    new = extension(defines=["question"] if faulty else ["question", "answer"])
    return diff(wheel(extension(defines=["answer"])), wheel(new))


@pair("compilers-changed", "GCC: 14", "note")
def another_compiler(faulty: bool) -> Command:
    return diff(built_by("GCC: 10"), built_by("GCC: 14" if faulty else "GCC: 10"))


@pair("compilers-changed", "mixes 2 compilers", "warning")
def stale_objects(faulty: bool) -> Command:
    return diff(built_by("GCC: 10"), built_by("GCC: 10", "GCC: 14" if faulty else "Linker: LLD"))


@pair("size-changed", "KiB", "note")
def larger_wheel(faulty: bool) -> Command:
    noise = random.Random(0).randbytes(20_000 if faulty else 20)
    return diff(wheel(extension()), wheel(extension(), {"demo/table": noise}))


@pair("improved", "down from GLIBC_2.27", "note")
def lower_floor(faulty: bool) -> Command:
    old = wheel(using("libm.so.6", "expf@GLIBC_2.27"), platform=ROOMY)
    return diff(
        old, wheel(using("libm.so.6", "expf@GLIBC_2.2.5"), platform=ROOMY) if faulty else old
    )


@pair("wheel-unmatched", "other", "warning")
def wheel_that_was_not_built(faulty: bool) -> Command:
    both = [Wheel({"demo.py": ""}), Wheel({"other.py": ""}, project="other")]
    return ["diff", Folder(both), Folder(both[:1] if faulty else both)]


@pair("floor-rose", "manylinux_2_28")
def floor_of_one_python_among_several(faulty: bool) -> Command:
    newer = Wheel({"demo/_core.so": extension()}, ROOMY, "cp312-cp312")
    now = wheel(extension(), platform=ROOMY if faulty else "manylinux2014_x86_64")
    return ["diff", Folder([wheel(extension()), newer]), Folder([now, newer])]


@pair("floor-rose", "GLIBCXX_3.4.22")
def first_need_of_a_family(faulty: bool) -> Command:
    symbols = ["_ZNSt6thread6_StateD2Ev@GLIBCXX_3.4.22" if faulty else "_Znwm@GLIBCXX_3.4"]
    return diff(*(wheel(using("libstdc++.so.6", *used), platform=ROOMY) for used in ([], symbols)))


@pair("wheel-unmatched", "cp312", "warning")
def python_that_was_not_built(faulty: bool) -> Command:
    both = [Wheel({"demo.py": ""}), Wheel({"demo.py": ""}, python="cp312-cp312")]
    return ["diff", Folder(both), Folder(both[:1] if faulty else both)]


@pair("wheel-unmatched", "x86_64 musl", "warning")
def wheels_of_two_platforms(faulty: bool) -> Command:
    musl = wheel(extension(uses=MUSL), platform="musllinux_1_2_x86_64")
    return diff(wheel(extension()) if faulty else musl, musl)
