"""The text of `list`."""

from wheelcheck.config.files import preset_names, preset_summary
from wheelcheck.cpu.models import known_cpus
from wheelcheck.formats.elf.android import ANDROID
from wheelcheck.formats.elf.architectures import ARCHITECTURES
from wheelcheck.gpu.devices import known_gpus
from wheelcheck.report.text.page import Page
from wheelcheck.support.versions import FAMILIES, dotted
from wheelcheck.support.wording import listed
from wheelcheck.targets.distributions import distribution_named, distribution_names, on_architecture
from wheelcheck.targets.policy.policies import Policies


def write_policies(page: Page, policies: Policies, arch: str) -> None:
    page.heading(f"Highest symbol versions on {arch}")
    rows = [["policy", *FAMILIES]]
    aliases = []
    for libc in ("glibc", "musl"):
        for platform in policies.listed(libc, arch):
            limits = (dotted(platform.highest.get(family, ())) or "-" for family in FAMILIES)
            rows.append([platform.name, *limits])
            aliases += [f"{alias} is {platform.name}" for alias in platform.aliases]
    page.table(rows)
    page.gap()
    if aliases:
        page.line(f"{listed(aliases, most=9)}.")
    if android := [platform.name for platform in policies.listed(ANDROID, arch)]:
        page.line(f"Android has one for each API level, from {android[0]} to {android[-1]}.")
    others = ", ".join(name for name in ARCHITECTURES if name != arch)
    page.line(f"Tags between and beyond these can be judged too. `--arch` takes {others}.")


def write_distributions(page: Page, arch: str) -> None:
    page.heading(f"Named targets, with their highest symbol versions on {arch}")
    rows = [["target", "C library", "GLIBCXX", "CXXABI"]]
    for name in distribution_names():
        machine = on_architecture(distribution_named(name), arch)
        limits = (dotted(dict(machine.highest).get(family, ())) or "-" for family in rows[0][2:])
        rows.append([name, f"{machine.libc} {dotted(machine.libc_version or ())}", *limits])
    page.table(rows)
    page.gap()
    page.line("The glibc figures are from mayeut/pep600_compliance (MIT).")


def write_cpus(page: Page, arch: str) -> None:
    page.heading(f"CPUs for {arch}, with the features that wheelcheck looks for")
    models = [model for model in known_cpus().values() if model.arch == arch]
    models.sort(key=lambda model: (len(model.features), model.name))
    page.table([[model.name, " ".join(sorted(model.features)) or "-"] for model in models])


def write_gpus(page: Page) -> None:
    page.heading("GPUs")
    page.table(
        [[g.target, g.generation or "", ", ".join(g.products)] for g in known_gpus().values()]
    )


def write_presets(page: Page) -> None:
    page.table([[name, preset_summary(name)] for name in preset_names()])
