"""What a project's configuration file changes in a repair, and what it says in vain."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from wheelcheck.config.layers import Layers
from wheelcheck.model.settings import Settings
from wheelcheck.repair.judging import linux_tag
from wheelcheck.repair.model import Plan, Refusal
from wheelcheck.repair.options import RewriteRequest
from wheelcheck.scan.facts import Package
from wheelcheck.support.wording import quoted
from wheelcheck.targets.policy.tags import LinuxTag


@dataclass(frozen=True)
class Configuration:
    """A file that was only found changes no wheel that could be written without it."""

    path: Path
    rules: Layers
    is_named: bool  # By `--config`, so that it applies in full.
    may_choose_tag: bool  # The command is `repair`, and no option chooses the tag.
    has_unused_policies: bool = False

    @property
    def general_tag(self) -> LinuxTag | None:
        """The tag that it chooses before any override, which is the one to download for."""
        return self.rules.general.policy if self.is_named and self.may_choose_tag else None

    def settings_for(self, package: Package, given: Settings) -> Settings:
        allowed = self.rules(package).exclude if self.is_named else ()
        return replace(given, exclude=tuple(dict.fromkeys([*given.exclude, *allowed])))

    def request_for(self, package: Package, request: RewriteRequest) -> RewriteRequest:
        policy = self._policy_for(package) if self.is_named and self.may_choose_tag else None
        return replace(request, plat=policy or request.plat)

    def allowed_among(self, refusal: Refusal, package: Package) -> list[str]:
        """The libraries that stopped a wheel, although the file says that users have them."""
        names = {finding.about for finding in refusal.findings if finding.about}
        return [] if self.is_named else sorted(filter(self.rules(package).excludes, names))

    def notes_on(self, plan: Plan, package: Package) -> Iterator[str]:
        rules, source = self.rules(package), f"in `{self.path}`"
        unapplied = f"{source} was not applied; pass `--config` for that"
        bundled = {
            file.before.elf.soname or file.before.base_name: str(file.bundled_from)
            for file in plan.files
            if file.bundled_from
        }
        allowed = [name for name, path in bundled.items() if any(map(rules.excludes, (name, path)))]
        if allowed and not self.is_named:
            yield f"it bundles {quoted(allowed)}, as `allow-libraries` {unapplied}"
        if forbidden := list(filter(rules.forbids, bundled)):
            yield f"it bundles {quoted(forbidden)}, which `forbid-libraries` {source} names"
        if self.has_unused_policies:
            yield f"`policy-file` {unapplied}"
        tags = [tag for name in plan.tags if (tag := linux_tag(name)) and tag.libc == package.libc]
        oldest = min((tag.libc_version for tag in tags), default=None)
        if (policy := self._policy_for(package)) and policy.policy not in [t.policy for t in tags]:
            if self.may_choose_tag and not self.is_named:
                yield f"the policy {policy.policy} {unapplied}"
            elif oldest is None or oldest > policy.libc_version:
                yield f"the new tags do not reach the policy {policy.policy} {source}"
        too_old = [
            machine.name
            for machine in rules.targets.machines
            if machine.libc == package.libc and machine.arch in (None, package.arch)
            if oldest and machine.libc_version and machine.libc_version < oldest
        ]
        if too_old:
            yield (
                f"the new tags are too new for {quoted(too_old)} {source}; "
                "only `repair --target` aims at a target"
            )

    def _policy_for(self, package: Package) -> LinuxTag | None:
        """Unlike `--plat`, it moves no wheel to another architecture or C library."""
        policy, libc, arch = self.rules(package).policy, package.libc, package.arch
        if not (policy and package.binaries and policy.libc == libc):
            return None
        claims = [tag.arch == arch and tag.libc in (None, libc) for tag in package.linux_tags]
        return policy if policy.arch in (None, arch) and (any(claims) or not claims) else None
