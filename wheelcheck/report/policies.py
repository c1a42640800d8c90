"""The text of `list policies`."""

from wheelcheck.elf.architectures import ARCHITECTURES
from wheelcheck.report.page import Page
from wheelcheck.targets.policies import Policies
from wheelcheck.versions import FAMILIES, dotted
from wheelcheck.wording import listed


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
    others = ", ".join(name for name in ARCHITECTURES if name != arch)
    page.line(f"Tags between and beyond these can be judged too. `--arch` takes {others}.")
