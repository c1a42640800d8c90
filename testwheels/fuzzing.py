"""Feed bytes to the parsers and judge what comes out. Only a WheelcheckError may escape."""

import io
import zipfile
from functools import cache
from pathlib import Path

import click

from testwheels import cpu
from testwheels.elves import extension, library, program
from testwheels.gpu import bundle, compressed, cubin, fatbin, gpu_library, ptx
from testwheels.pairs.links import BESIDE, CORE, core
from testwheels.pairs.pair import wheel
from wheelcheck.api import make_settings
from wheelcheck.audit.run import Audit, Report
from wheelcheck.report.as_json import to_json
from wheelcheck.report.text.page import Page
from wheelcheck.report.text.report import write_text
from wheelcheck.scan.options import ScanOptions
from wheelcheck.targets.choice import choose_targets

WHEEL_NAME = "demo-1.0-cp311-cp311-manylinux_2_17_x86_64.whl"
TIGHT = ["-Wl,-z,noseparate-code", "-Wl,-z,norelro", "-s"]  # Less padding for mutations to hit.
_SETTINGS = make_settings(targets=choose_targets(["centos-7"], gpus=["A100"], driver="550"))


@cache
def elf_seeds() -> list[bytes]:
    uses = {**CORE, "libm.so.6": ["expf@GLIBC_2.27"], "": ["_ZN1a1bEv"]}
    device_code = fatbin(cubin("80", compress="lz4"), ptx("90", compress="zstd"))
    return [
        extension(uses=uses, defines=["one@V1"], rpath="$ORIGIN:/lib", flags=TIGHT),
        library(flags=[*TIGHT, "-m32", "-Wl,--hash-style=sysv"], uses={"": ["plain"]}),
        library(flags=[*TIGHT, "thread_storage.c", "-DSIZE=8", "flush_to_zero.c", "-DAT_LOAD"]),
        program(flags=TIGHT),
        gpu_library(*TIGHT, fatbins=[device_code], bundles=[compressed(bundle("gfx90a"))]),
        cpu.assembled(["call f1\nret", "vaddps ymm0, ymm1, ymm2\nret"], *TIGHT, constructor=True),
    ]


def good_wheel(folder: Path) -> bytes:
    module = extension(uses=CORE, rpath=BESIDE, flags=TIGHT)
    return (
        wheel(module, core(flags=TIGHT), requires=["numpy>=1; extra == 'x'"])
        .write(folder)
        .read_bytes()
    )


def member_of(archive: bytes, suffix: str) -> bytes:
    with zipfile.ZipFile(io.BytesIO(archive)) as opened:
        return next(opened.read(name) for name in opened.namelist() if name.endswith(suffix))


def with_member(archive: bytes, suffix: str, content: bytes) -> bytes:
    """The archive with other contents for one member, and its checksums right."""
    result = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(archive)) as old, zipfile.ZipFile(result, "w") as new:
        for name in old.namelist():
            new.writestr(name, content if name.endswith(suffix) else old.read(name))
    return result.getvalue()


def judge(data: bytes, path: Path) -> Report:
    """Check `data` as a file, and render the report."""
    path.write_bytes(data)
    audit = Audit.of([path], _SETTINGS, ScanOptions(jobs=1))
    report = audit.with_trees(audit.check())
    to_json(report)
    for answer in (report, audit.with_trees(audit.show())):
        write_text(page := Page(), answer)
        assert click.unstyle(str(page)).replace("\n", "").isprintable()
    return report
