"""Different libraries under one soname, in one package."""

from collections.abc import Iterator

from wheelcheck.model.evidence import FileEvidence
from wheelcheck.model.findings import Area, Breaks, Finding, Fix, Severity
from wheelcheck.rules.context import PackageContext
from wheelcheck.rules.rule_set import RuleSet
from wheelcheck.scan.facts import Binary
from wheelcheck.support.wording import quoted

RULES = RuleSet("Libraries")

SONAME_CLASH = RULES.declare(
    id="soname-clash",
    severity=Severity.WARNING,
    area=Area.LIBRARIES,
    fixed_by=Fix.WHEEL,
    breaks=Breaks.NO_TAG,
    summary="Modules link to different libraries under one name.",
    explanation="A process holds one library for each soname, so whichever module is imported "
    "second gets the first one's library. Builds that are alternatives for different CPUs or GPUs "
    "are fine. Between packages, `fit` reports it only if a module that loads alone then lacks a "
    "symbol or a version, and gives the order that works. With `--import` it is an error if the "
    "order given fails.",
    remedy="give the libraries different sonames, or ship one copy",
)


@RULES.for_each_package("check", "fit")
def check_soname_clashes(context: PackageContext) -> Iterator[Finding]:
    variants = {file.name for file in context.cpu.files if file.variant}
    by_soname: dict[str, dict[str, Binary]] = {}
    distinct = {
        load.repeats or load: None
        for load in context.loads
        if load.root.is_extension
        and not (load.root.name in variants or context.gpu.alternatives_to(load.root.name))
    }
    for load in distinct:
        for library in load.libraries:
            if library.elf.soname:
                by_soname.setdefault(library.elf.soname, {}).setdefault(
                    library.member.digest, library
                )
    for soname, copies in by_soname.items():
        if len(names := sorted(library.name for library in copies.values())) > 1:
            message = f"{quoted(names)} differ, but share the soname `{soname}`"
            evidence = [FileEvidence(name, "copy") for name in names]
            yield SONAME_CLASH.finding(context.package, names[0], message, evidence, about=soname)
