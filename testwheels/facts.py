"""The facts that a scan would give, made without a compiler or an archive.

Each builder describes something that passes every rule. Keyword arguments replace fields of the
class that it builds, so a new field that has a default needs no change here.
"""

import stat
from collections.abc import Iterable
from dataclasses import replace
from pathlib import PurePath
from typing import Any

from wheelcheck.audit.run import Audit, resolve
from wheelcheck.cpu.facts import FileCpu
from wheelcheck.formats.elf.demands import LoadDemands, Stack
from wheelcheck.formats.elf.dynamic import VersionNeed
from wheelcheck.formats.elf.facts import ElfFacts, ElfKind
from wheelcheck.formats.elf.linkage import Definition, Import
from wheelcheck.formats.wheel.file_name import parse_tags
from wheelcheck.formats.wheel.metadata import parse_metadata
from wheelcheck.formats.zip.reader import ArchiveFacts
from wheelcheck.gpu.facts import NO_GPU, FileGpu
from wheelcheck.model.findings import Finding
from wheelcheck.model.settings import Settings
from wheelcheck.rules.context import MachineContext, PackageContext
from wheelcheck.rules.registry import check_machine, check_packages
from wheelcheck.scan.facts import Binary, Member, Package
from wheelcheck.sources.layout import installed_path
from wheelcheck.sources.source import PackageForm
from wheelcheck.targets.machine import Machine, Python
from wheelcheck.targets.policy.policies import load_policies

MODULE = "demo/_core.so"
TAG = "cp311-cp311-manylinux_2_17_x86_64"


def member(name: str, **changes: Any) -> Member:
    """Members that have different names have different digests."""
    plain = Member(name, installed_path(name), size=100, mode=stat.S_IFREG | 0o755, digest=name)
    return plain._replace(**changes)


def symbol(name: str, library: str = "libc.so.6") -> Import:
    """A required import. `library` is where the version in `name@VERSION` comes from."""
    name, _, version = name.partition("@")
    return Import(name, version, library if version else "", required=True)


def demands(**changes: Any) -> LoadDemands:
    harmless = LoadDemands(
        segments=(),
        stack=Stack.PLAIN,
        text_relocations=False,
        forbids_dlopen=False,
        tls_size=0,
        tls_alignment=0,
        own_tls_is_static=False,
        static_tls_symbols=frozenset(),
        float_mode_setter=None,
    )
    return harmless._replace(**changes)


def binary(
    name: str,
    *,
    needed: Iterable[str] = (),
    imports: Iterable[Import | str] = (),
    exports: Iterable[str] = (),
    cpu: FileCpu | None = None,
    gpu: FileGpu = NO_GPU,
    **changes: Any,
) -> Binary:
    """A shared library. `changes` replace fields of its `ElfFacts`.

    Symbols are written as `name` or `name@VERSION`, and the version tables follow from them.
    """
    imported = tuple(symbol(item) if isinstance(item, str) else item for item in imports)
    needs = {VersionNeed(item.library, item.version, False) for item in imported if item.version}
    exported = [symbol(item) for item in exports]
    elf = ElfFacts(
        kind=ElfKind.LIBRARY,
        arch="x86_64",
        demands=demands(),
        libc="glibc",
        interpreter=None,
        soname=None,
        needed=tuple(needed),
        rpath=None,
        runpath=None,
        version_needs=tuple(sorted(needs)),
        versions=frozenset(item.version for item in exported if item.version),
        imports=imported,
        exports={item.name: (Definition(item.version, default=True),) for item in exported},
        packed_relocations=False,
        compilers=(),
    )
    elf = replace(elf, **changes)
    return Binary(member(name), elf, cpu or FileCpu(elf.arch), gpu)


def library(name: str, **changes: Any) -> Binary:
    """A shared library whose soname is its file name."""
    return binary(name, **{"soname": PurePath(name).name, **changes})


def module(name: str = MODULE, *, exports: Iterable[str] = (), **changes: Any) -> Binary:
    """An extension module, which exports the entry point that its name calls for."""
    return binary(name, exports=[binary(name).entry_points[0], *exports], **changes)


def program(name: str, **changes: Any) -> Binary:
    usual: dict[str, Any] = {"kind": ElfKind.PROGRAM, "interpreter": "/lib64/ld-linux-x86-64.so.2"}
    return binary(name, **usual | changes)


def package(
    *files: Binary | Member,
    project: str = "demo",
    version: str = "1.0",
    tag: str = TAG,
    requires: Iterable[str] = (),
    **changes: Any,
) -> Package:
    """A wheel with these files. It has no RECORD, so that none can disagree with them."""
    stem = f"{project.replace('-', '_')}-{version}"
    name, folder, tags = f"{stem}-{tag}.whl", f"{stem}.dist-info", parse_tags(tag)
    texts = {
        "METADATA": f"Name: {project}\n" + "".join(f"Requires-Dist: {r}\n" for r in requires),
        "WHEEL": "".join(f"Tag: {one}\n" for one in tags),
    }
    members = [file.member if isinstance(file, Binary) else file for file in files]
    wheel = Package(
        name=name,
        path=PurePath(name),
        form=PackageForm.WHEEL,
        members=(*members, *(member(f"{folder}/{file}") for file in texts)),
        binaries=tuple(file for file in files if isinstance(file, Binary)),
        tags=tags,
        metadata=parse_metadata(folder, texts.get),
        archive=ArchiveFacts(size=1000, data_descriptors=(), stray_bytes=0),
    )
    return replace(wheel, **changes)


def sdist(project: str = "demo", version: str = "1.0") -> Package:
    folder = f"{project.replace('-', '_')}-{version}"
    info = f"Metadata-Version: 2.4\nName: {project}\nVersion: {version}\n"
    return Package(
        name=f"{folder}.tar.gz",
        path=PurePath(f"{folder}.tar.gz"),
        form=PackageForm.SDIST,
        members=(member(f"{folder}/PKG-INFO"), member(f"{folder}/pyproject.toml")),
        binaries=(),
        metadata=parse_metadata(folder, {"METADATA": info}.get),
        archive=ArchiveFacts(size=1000, data_descriptors=(), stray_bytes=0),
        read_member={f"{folder}/PKG-INFO": info.encode()}.__getitem__,
    )


def with_metadata(wheel: Package, **changes: Any) -> Package:
    assert wheel.metadata is not None
    return replace(wheel, metadata=replace(wheel.metadata, **changes))


def machine(name: str = "node", **changes: Any) -> Machine:
    """An x86_64 machine with glibc 2.28 and CPython 3.11, of which nothing else is known."""
    python = Python((3, 11), "cp311")
    known = Machine(name, arch="x86_64", libc="glibc", libc_version=(2, 28), python=python)
    return replace(known, **changes)


def contexts(*packages: Package, **settings: Any) -> list[PackageContext]:
    """The packages, installed together. `settings` are fields of `Settings`."""
    return resolve(packages, Settings(load_policies(), **settings))


def findings(*packages: Package, on: Machine | None = None, **settings: Any) -> list[Finding]:
    """What `check` finds in the packages themselves or, given `on`, on that machine alone."""
    resolved = contexts(*packages, **settings)
    if on is None:
        results = list(check_packages("check", resolved))
    else:
        results = [r for one in resolved for r in check_machine(MachineContext(one, on, "check"))]
    return [result for result in results if isinstance(result, Finding)]


def audit(*packages: Package, **settings: Any) -> Audit:
    """For what needs a whole report: ignores, groups of machines, baselines and `diff`."""
    return Audit(contexts(*packages, **settings))
