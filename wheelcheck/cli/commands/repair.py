"""`wheelcheck repair`"""

import os
import re
from dataclasses import replace
from pathlib import Path

import click

from wheelcheck.cli import options, rewriting
from wheelcheck.cli.typed_options import is_typed, typed_options
from wheelcheck.index.pinned_inputs import with_downloads
from wheelcheck.model.settings import Settings
from wheelcheck.repair.model import Outcome
from wheelcheck.repair.options import PATCHERS, RepairOptions, RewriteRequest
from wheelcheck.support.errors import WheelcheckError
from wheelcheck.targets.machine import Machine
from wheelcheck.targets.policy.lowering import OLDEST_GLIBC
from wheelcheck.targets.policy.tags import LinuxTag

# The options that a hint's command sets, or has no use for.
_NOT_REPEATED = (
    "plat",
    "rebind",
    "output_format",
    "verbose",
    "requirement_files",
    "extras",
    "groups",
)


@click.command("repair")
@click.option(
    "--plat",
    metavar="TAG",
    default="auto",
    envvar="AUDITWHEEL_PLAT",
    show_envvar=True,
    help="The tag to repair for, such as manylinux_2_28_x86_64; by default the best within reach.",
)
@options.target_options
@click.option("--only-plat", is_flag=True, help="Add no older tag, even if it is true.")
@click.option("--no-update-tags", is_flag=True, help="Keep the wheel's tags, which must be true.")
@click.option(
    "--exclude",
    metavar="GLOB",
    multiple=True,
    help="Leave out libraries with such a name or path; users must have them. Repeatable.",
)
@click.option(
    "--include",
    metavar="NAME|PATH",
    multiple=True,
    help="Also bundle a library that is only loaded with dlopen. Repeatable.",
)
@click.option(
    "--ldpaths",
    metavar="DIR:DIR",
    help="Look for libraries here, instead of in LD_LIBRARY_PATH and the system's folders.",
)
@click.option(
    "-L",
    "--lib-sdir",
    metavar="SUFFIX",
    default=".libs",
    show_default=True,
    help="What follows the project's name in the folder for bundled libraries.",
)
@click.option("--clear-execstack", is_flag=True, help="Clear libraries' executable stack flag.")
@click.option("--rebind", is_flag=True, help="Bind glibc symbols to older versions where safe.")
@click.option(
    "--backport",
    is_flag=True,
    help="Make it run on an older glibc and C++ runtime; by default on manylinux2014.",
)
@click.option(
    "--runtime",
    metavar="DIR",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    help="For --backport: take libstdc++ from this conda environment or installation of GCC.",
)
@click.option("--strip", is_flag=True, help="Strip symbol tables and debug information.")
@click.option(
    "--patcher",
    type=click.Choice(PATCHERS),
    default="patchelf",
    envvar="AUDITWHEEL_PATCHER",
    show_default=True,
    show_envvar=True,
    help="The tool that edits ELF files.",
)
@click.option(
    "-z",
    "--zip-compression-level",
    "level",
    type=click.IntRange(0, 9),
    metavar="LEVEL",
    envvar="AUDITWHEEL_ZIP_COMPRESSION_LEVEL",
    show_envvar=True,
    help="Compress every member afresh, at this level.",
)
@click.option(
    "--disable-isa-ext-check",
    is_flag=True,
    help="Accept files that declare a need for x86-64-v2 or more.",
)
@click.option(
    "--allow-pure-python-wheel", is_flag=True, help="Copy a pure wheel instead of refusing it."
)
@options.requirement_options
@options.no_cache_option
@rewriting.rewrite_options
def command(
    plat: str,
    target: options.TargetFlags,
    only_plat: bool,
    no_update_tags: bool,
    exclude: tuple[str, ...],
    include: tuple[str, ...],
    ldpaths: str | None,
    lib_sdir: str,
    clear_execstack: bool,
    rebind: bool,
    backport: bool,
    runtime: Path | None,
    strip: bool,
    patcher: str,
    level: int | None,
    disable_isa_ext_check: bool,
    allow_pure_python_wheel: bool,
    listed: options.RequirementFlags,
    no_cache: bool,
    rewrite: rewriting.RewriteFlags,
) -> int:
    """Bundle outside libraries, and write the wheel under a true tag.

    A WHEEL is a file, a folder of wheels or NAME==VERSION. It takes the flags and environment
    variables of `auditwheel repair`, and `--target` can stand in for `--plat`. The new wheel is
    checked before it gets its name. The exit status is 0 if every wheel was written, 1 if one was
    refused, and 2 if the job could not be done.

    \b
    Examples:
      wheelcheck repair -w wheelhouse dist/demo-1.0-*-linux_x86_64.whl
      wheelcheck repair --config pyproject.toml dist/
      wheelcheck repair --dry-run --rebind --plat manylinux2014 dist/
      wheelcheck repair --backport --target centos-7 jaxlib==0.10.2
      wheelcheck repair --backport --target centos-7 -r requirements.txt -w wheelhouse
    """
    if runtime and not backport:
        raise click.UsageError("`--runtime` is for `--backport`")
    targets = target.read_targets()
    has_system = any(machine.libc_version for machine in targets.machines)
    may_choose_tag = not (is_typed("plat") or no_update_tags or has_system)
    settings, configuration = rewrite.project.read(exclude, may_choose_tag)
    settings = replace(settings, targets=targets)
    tag = _chosen_tag(plat, target, settings)
    library_path = os.environ.get("LD_LIBRARY_PATH", "") if ldpaths is None else ""
    repair_options = RepairOptions(
        lib_suffix=lib_sdir,
        first_folders=_split_search_path(os.environ.get("AUDITWHEEL_LD_LIBRARY_PATH", "")),
        library_path=_split_search_path(library_path),
        system_folders=None if ldpaths is None else _split_search_path(ldpaths),
        include=include,
        clear_execstack=clear_execstack,
        rebind=rebind and not backport,  # A backport rebinds by itself.
        backport=backport,
        runtime=runtime,
        strip=strip,
        patcher=patcher,
    )
    request = RewriteRequest(
        Path(rewrite.wheel_dir),
        tag,
        repair_options,
        only_plat=only_plat,
        update_tags=not no_update_tags,
        check_isa=not disable_isa_ext_check,
        allow_pure=allow_pure_python_wheel,
        compression_level=level,
        source_date_epoch=rewriting.source_date_epoch(),
        dry_run=rewrite.dry_run,
        repeated_options=tuple(typed_options(lambda name: name not in _NOT_REPEATED)),
    )
    given = listed.with_inputs(rewrite.wheels, "WHEEL...")
    supply = rewrite.resources.for_supply(rewriting.cpu_scan_for(settings), not no_cache)
    machines = _machines_to_download_for(
        (configuration and configuration.general_tag) or tag, settings
    )
    if given.files:
        from wheelcheck.repair.wheelhouse import Wheelhouse

        # A file that was only found is about the project's own wheels, and these are not.
        named = configuration if rewrite.project.config else None
        house = Wheelhouse(request, settings, supply, named)
        house.fill(given, [_with_a_system(machine, backport) for machine in machines])
        outcome = Outcome(house.results, house.failures)
        return rewriting.report("repair", outcome, rewrite, house.commands)
    oldest = min(machines, key=lambda machine: (not machine.libc, machine.libc_version or ()))
    with with_downloads(rewrite.wheels, oldest, supply) as paths:
        pairs = zip(paths, rewrite.wheels, strict=True)
        request = replace(request, given_as={Path(p): given for p, given in pairs if p != given})
        return rewriting.run(
            "repair", request, settings, configuration, replace(rewrite, wheels=tuple(paths))
        )


def _chosen_tag(plat: str, target: options.TargetFlags, settings: Settings) -> LinuxTag | None:
    """A target's system decides the tag for each wheel, and overrides AUDITWHEEL_PLAT."""
    if not any(machine.libc_version for machine in settings.targets.machines):
        if target.targets:
            raise WheelcheckError("no target says which C library it has; probe the nodes again")
        return rewriting.requested_tag(plat, settings)
    if is_typed("plat") and plat != "auto":
        raise click.UsageError("`--plat` and a target's system both choose the tag; give one")
    return None


def _machines_to_download_for(tag: LinuxTag | None, settings: Settings) -> list[Machine]:
    """The targets, with the system that the tag stands for if there is one."""
    machines = settings.targets.machines or (Machine(tag.policy if tag else "target"),)
    if tag is None:
        return list(machines)
    version = tag.libc_version or None
    return [
        replace(m, arch=tag.arch or m.arch, libc=tag.libc, libc_version=version) for m in machines
    ]


def _with_a_system(machine: Machine, backport: bool) -> Machine:
    if machine.libc_version:
        return machine
    if not backport:
        raise click.UsageError("a wheelhouse is for a machine; give `--target` or `--plat`")
    return replace(machine, libc="glibc", libc_version=OLDEST_GLIBC)


def _split_search_path(text: str) -> tuple[str, ...]:
    """Split as the loader does, for which an empty entry means the current folder."""
    return tuple(folder or "." for folder in re.split("[:;]", text)) if text else ()
