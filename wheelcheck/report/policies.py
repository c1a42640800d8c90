"""The text of `list policies`."""

from wheelcheck.elf.architectures import ARCHITECTURES
from wheelcheck.report.page import Page
from wheelcheck.targets.policies import Policies
from wheelcheck.versions import FAMILIES, dotted


def write_policies(page: Page, policies: Policies, arch: str) -> None:
    page.heading(f"Highest symbol versions on {arch}")
    rows = [["policy", "alias", *FAMILIES]]
    for libc in ("glibc", "musl"):
        for platform in policies.listed(libc, arch):
            limits = (dotted(platform.highest.get(family, ())) or "-" for family in FAMILIES)
            rows.append([platform.name, " ".join(platform.aliases), *limits])
    page.table(rows)
    page.gap()
    others = ", ".join(name for name in ARCHITECTURES if name != arch)
    page.line(f"Tags between and beyond these can be judged too. `--arch` takes {others}.")
