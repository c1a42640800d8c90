"""The text of `show`."""

from wheelcheck.audit.run import Report
from wheelcheck.audit.summary.wheel import LibrarySupplier, WheelSummary
from wheelcheck.report.text.contents import write_bundled, write_sizes
from wheelcheck.report.text.findings import write_not_checked
from wheelcheck.report.text.hardware import write_cpu, write_gpu
from wheelcheck.report.text.page import Page
from wheelcheck.support.wording import counted

_SOURCES = {
    LibrarySupplier.SYSTEM: "system",
    LibrarySupplier.WHEEL: "given",
    LibrarySupplier.UNKNOWN: "outside",
}


def write_facts(page: Page, report: Report, wheel: WheelSummary) -> None:
    page.heading(wheel.name)
    write_tags(page, wheel)
    if wheel.elf_files:
        system = " with ".join(filter(None, [wheel.arch, wheel.libc]))
        page.field("code", f"{counted(len(wheel.elf_files), 'ELF file')} for {system}")
    _write_versions(page, wheel)
    _write_libraries(page, wheel)
    write_bundled(page, wheel.bundled)
    write_cpu(page, wheel.cpu)
    write_gpu(page, wheel.gpu)
    _write_compilers(page, wheel)
    write_sizes(page, wheel.size, wheel.sizes)
    write_not_checked(
        page, (item for item in report.not_checked if item.wheel == wheel.name), report
    )


def write_tags(page: Page, wheel: WheelSummary) -> None:
    if wheel.claimed_tags:
        page.field("claims", ", ".join(wheel.claimed_tags))
    if wheel.is_sdist:
        page.field("holds", "the project's source")
    elif not wheel.other_system:
        earned = wheel.best_tag or "no tag"
        page.field("earns", "any (it holds no native code)" if earned == "any" else earned)


def write_sets(page: Page, report: Report) -> None:
    for floor in report.sets:
        page.heading(f"Together ({counted(len(floor.wheels), 'native input')})")
        if report.sets[1:]:
            page.field("of", page.few(floor.wheels, 4))
        for label, text in (
            ("earn", floor.best_tag or "no tag"),
            (
                "need",
                ", ".join(f"{family}_{version}" for family, version in floor.versions.items()),
            ),
            ("CPU", floor.cpu and f"{floor.cpu} or later"),
            ("driver", floor.driver and f"{floor.driver} or later"),
            ("GPUs", floor.gpus is not None and (", ".join(floor.gpus) or "none")),
        ):
            if text:
                page.field(label, text)


def _write_versions(page: Page, wheel: WheelSummary) -> None:
    if wheel.versions:
        page.heading("Highest symbol versions")
    for family, version in wheel.versions.items():
        page.field(family, ", ".join(filter(None, [version.highest, *version.named])))
        page.evidence(version.symbols, indent=13)
        if version.files:
            page.field("", f"in {page.few(version.files, 2)}")


def _write_libraries(page: Page, wheel: WheelSummary) -> None:
    if wheel.libraries:
        page.heading("Libraries that are not in the wheel")
    for source, label in _SOURCES.items():
        if names := [library.name for library in wheel.libraries if library.source == source]:
            page.field(label, ", ".join(names))


def _write_compilers(page: Page, wheel: WheelSummary) -> None:
    if wheel.compilers:
        page.heading("Compilers")
    for compiler, files in wheel.compilers.items():
        page.line(compiler, "  ", hang=6)
        everywhere = len(files) == len(wheel.elf_files) > 1 and not page.verbose
        page.field("", "in every file" if everywhere else f"in {page.few(files, 2)}")
