"""Choose the tags of the new wheel, and with them the edits that make them true."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

from wheelcheck.formats.elf.android import ANDROID
from wheelcheck.formats.elf.architectures import ANDROID_ABIS, ARCHITECTURES
from wheelcheck.model.findings import Breaks, Finding
from wheelcheck.repair.judging import WheelLinker, linux_tag, why_tag_is_untrue
from wheelcheck.repair.model import Backport, EditedFile, OmittedLibrary, Plan, Refusal
from wheelcheck.repair.options import RewriteRequest
from wheelcheck.repair.plan.asked_tag import OLDEST_WORTH_AIMING_AT, asked_tag
from wheelcheck.repair.plan.backport_edits import Backporter
from wheelcheck.repair.plan.backport_refusals import (
    offering_backport,
    refusal_of_symbols,
    refuse_obstacles,
)
from wheelcheck.repair.plan.backport_summary import summarise
from wheelcheck.repair.plan.choose_edits import EditPlanner
from wheelcheck.repair.plan.choose_libraries import find_supplies
from wheelcheck.repair.plan.cxx_runtime import RuntimeChoice, RuntimeUsers
from wheelcheck.repair.plan.host_libraries import Host
from wheelcheck.repair.plan.prediction import edited
from wheelcheck.repair.plan.usual_names import (
    keep_usual_names,
    notes_on_usual_names,
    refuse_early_openings,
)
from wheelcheck.repair.plan.wheel_names import wheel_name
from wheelcheck.rules.context import PackageContext
from wheelcheck.rules.linking.android import API_LEVEL_TOO_OLD
from wheelcheck.rules.linking.registry import check_platform
from wheelcheck.rules.wheel.earned_tag import candidate_platforms
from wheelcheck.scan.options import ScanOptions
from wheelcheck.support.wording import counted, quoted
from wheelcheck.targets.policy.lowering import can_backport_to
from wheelcheck.targets.policy.platform import Platform
from wheelcheck.targets.policy.tags import LinuxTag


class _TagCandidate(NamedTuple):
    """The wheel as it would be if it were repaired for one tag."""

    tag: LinuxTag
    context: PackageContext
    files: tuple[EditedFile, ...] = ()
    omitted: tuple[OmittedLibrary, ...] = ()
    excluded: tuple[str, ...] = ()
    missing: tuple[tuple[str, Finding], ...] = ()  # The libraries that were not found, by name.
    backport: Backport | None = None
    unmet: tuple[str, ...] = ()  # The symbols that a backport has nothing for.
    opened: Collection[str] = ()  # The names that code opens bundled libraries by.
    notes: tuple[str, ...] = ()

    @property
    def succeeds(self) -> bool:
        return not self.missing and not any(why_tag_is_untrue(self.context, self.tag))


class WheelPlanner:
    def __init__(
        self,
        context: PackageContext,
        request: RewriteRequest,
        linker: WheelLinker,
        options: ScanOptions,
        runtimes: Mapping[str, RuntimeChoice],
    ) -> None:
        self._runtimes = runtimes
        self._context = context
        self._package = context.package
        self._policies = context.settings.policies
        self._request = request
        self._linker = linker
        self._for_android = (request.plat or self._package).libc == ANDROID
        self._host = Host(request.repair, options, self._for_android) if request.repair else None
        self._predictions: dict[object, PackageContext] = {((), ()): context}

    def plan(self) -> Plan:
        """Raises Refusal if the wheel cannot be given true tags."""
        request = self._request
        if not self._package.binaries and (request.repair or not request.plat):
            return self._plan_for_pure_wheel()
        failed = None
        for candidate in map(self._attempt, self._tags_to_try()):
            if candidate.succeeds:
                plan = self._plan(candidate, self._tags_to_write(candidate))
                self._refuse_broken_links(candidate, plan)
                refuse_early_openings(candidate.context, candidate.opened)
                if failed and request.repair and request.repair.rebind:
                    blockers = tuple(why_tag_is_untrue(failed.context, failed.tag))
                    plan = replace(plan, older_tag_blockers=blockers)
                return plan
            failed = candidate
        assert failed is not None
        raise self._refusal(failed)

    def runtime_users(self) -> RuntimeUsers | None:
        """What a backport of this wheel will ask of a C++ runtime."""
        options, host = self._request.repair, self._host
        assert options and host
        platform = self._platform(self._tags_to_try()[0])
        if not can_backport_to(platform):
            return None
        supplies = find_supplies(self._context, platform, host, options.include)
        return Backporter(self._context, platform, host, supplies).runtime_users

    def _plan_for_pure_wheel(self) -> Plan:
        if self._package.platform_tags != ["any"]:
            raise Refusal("it holds no native code, so nothing tells which platform it is for")
        if not self._request.allow_pure:
            raise Refusal(
                "it holds no native code; `--allow-pure-python-wheel` copies such a wheel"
            )
        return Plan(wheel_name(self._package, ["any"]), ("any",))

    @cached_property
    def _asked_tag(self) -> LinuxTag | None:
        return asked_tag(self._context, self._request)

    def _tags_to_try(self) -> list[LinuxTag]:
        """Oldest first."""
        package, plat = self._package, self._asked_tag
        if plat and (arch := plat.arch or package.arch) in ARCHITECTURES:
            if plat.libc == ANDROID and arch not in ANDROID_ABIS:
                raise Refusal(f"it is for {arch}, and Android has no such ABI")
            return [plat._replace(arch=arch)]
        # An API level is the builder's choice, so `repair` keeps it, as auditwheel does.
        keeps_level = self._for_android and self._request.repair
        if (keeps_level or not self._request.update_tags) and (claimed := self._claimed_tags()):
            return claimed[:1]
        same_libc = [t for t in package.linux_tags if t.libc in (None, package.libc)]
        if (
            self._request.repair
            and package.linux_tags
            and not ARCHITECTURES.keys().isdisjoint([package.arch, package.linux_tags[0].arch])
            and package.arch not in [t.arch for t in same_libc]
        ):
            reason = (
                "it was built for another platform than it names; if that is meant, pass `--plat`"
            )
            raise Refusal(reason, why_tag_is_untrue(self._context, package.linux_tags[0]))
        if tags := [LinuxTag(p.name, p.arch) for p in candidate_platforms(self._context)]:
            return tags
        if package.arch is None:
            raise Refusal("it holds no native code, so `--plat` must name the architecture")
        raise Refusal(f"no policy covers {package.libc} on {package.arch}")

    def _claimed_tags(self) -> list[LinuxTag]:
        package = self._package
        return [t for t in package.linux_tags if (t.libc, t.arch) == (package.libc, package.arch)]

    def _platform(self, tag: LinuxTag) -> Platform:
        assert tag.arch is not None
        return self._policies.platform(tag, tag.arch)

    def _attempt(self, tag: LinuxTag) -> _TagCandidate:
        options, host = self._request.repair, self._host
        if options is None or host is None:
            return _TagCandidate(tag, self._context)
        supplies = find_supplies(self._context, self._platform(tag), host, options.include)
        keep_usual_names(self._context, self._platform(tag), host, supplies)
        platform = self._platform_to_rebind_for(tag)
        backporter = None
        if options.backport and can_backport_to(platform):
            backporter = Backporter(self._context, platform, host, supplies)
            choice = self._runtimes.get(platform.arch, RuntimeChoice(None))
            backporter.add_supplies(choice.runtime_for(backporter.runtime_users))
        planner = EditPlanner(self._context, options, host, supplies, platform, backporter)
        edits = planner.edited_files()
        excluded = tuple(sorted(supplies.excluded))
        if (edits, excluded) not in self._predictions:
            context = self._linker.link(edited(self._package, edits), excluded)
            self._predictions[edits, excluded] = context
        omitted = {
            OmittedLibrary(name, supply.omitted_because)
            for needs in supplies.needs.values()
            for name, supply in needs.items()
            if supply.omitted_because
        }
        missing = tuple(sorted(supplies.missing.items()))
        context = self._predictions[edits, excluded]
        candidate = _TagCandidate(tag, context, edits, tuple(sorted(omitted)), excluded, missing)
        opened = {n for b, name in supplies.opened.items() for n in (name, b.elf.soname or name)}
        candidate = candidate._replace(opened=opened, notes=tuple(notes_on_usual_names(supplies)))
        if backporter is None:
            return candidate
        refuse_obstacles(backporter)
        backport = summarise(backporter, edits, context)
        return candidate._replace(backport=backport, unmet=backporter.unmet)

    def _platform_to_rebind_for(self, tag: LinuxTag) -> Platform:
        if self._asked_tag or tag.libc != "glibc":
            return self._platform(tag)
        floor = min([OLDEST_WORTH_AIMING_AT, *self._claimed_tags()], key=_libc_version)
        return self._platform(max(tag, floor, key=_libc_version)._replace(arch=tag.arch))

    def _tags_to_write(self, candidate: _TagCandidate) -> list[str]:
        request, context, package = self._request, candidate.context, self._package
        if not request.update_tags:
            for name in package.platform_tags:
                if not (tag := linux_tag(name)) or any(why_tag_is_untrue(context, tag)):
                    found = why_tag_is_untrue(context, tag) if tag else ()
                    raise Refusal(f"`--no-update-tags` would keep the untrue tag {name}", found)
            return package.platform_tags
        names = set(self._tag_and_aliases(candidate.tag))
        if self._for_android and request.repair and not self._asked_tag:
            claimed = self._claimed_tags()
            names.update(tag.name for tag in claimed if not any(why_tag_is_untrue(context, tag)))
        # One API level stands for all later ones.
        if self._for_android or (request.plat and not request.repair):
            return sorted(names)
        if self._asked_tag and not request.only_plat:
            older = (
                tag
                for tag in (LinuxTag(p.name, p.arch) for p in candidate_platforms(context))
                if tag.libc == candidate.tag.libc
                and _libc_version(tag) < _libc_version(candidate.tag)
            )
            if best := next(
                (tag for tag in older if not any(why_tag_is_untrue(context, tag))), None
            ):
                names.update(self._tag_and_aliases(best))
        for name in set(package.platform_tags) - names:
            if (tag := linux_tag(name)) and tag.libc and not any(why_tag_is_untrue(context, tag)):
                names.add(name)
            elif name == "linux_armv6l" and candidate.tag.arch == "armv7l":
                names.add(name)  # It is judged as armv7l, but its machines install no such tag.
        return sorted(names)

    def _tag_and_aliases(self, tag: LinuxTag) -> Iterator[str]:
        aliases = self._platform(tag).aliases if tag.libc else ()
        return (LinuxTag(policy, tag.arch).name for policy in (tag.policy, *aliases))

    def _plan(self, candidate: _TagCandidate, tags: list[str]) -> Plan:
        name = wheel_name(self._package, tags)
        dropped = tuple(tag for tag in self._package.platform_tags if tag not in tags)
        files, omitted, excluded = candidate.files, candidate.omitted, candidate.excluded
        backport, notes = candidate.backport, candidate.notes
        return Plan(name, tuple(tags), dropped, files, omitted, excluded, (), backport, notes)

    def _refuse_broken_links(self, candidate: _TagCandidate, plan: Plan) -> None:
        """The library found may not be the release that the wheel was built against."""
        if not candidate.files:
            return
        platform = self._platform(candidate.tag)

        def link_faults(context: PackageContext) -> Iterator[Finding]:
            for result in check_platform(context, platform):
                if isinstance(result, Finding) and result.breaks is Breaks.LINKS:
                    yield result

        if after := list(link_faults(candidate.context)):
            known = {item for finding in link_faults(self._context) for item in finding.details}
            if new := [finding for finding in after if not known.issuperset(finding.details)]:
                raise Refusal("the repaired wheel would not load", new, plan)

    def _refusal(self, candidate: _TagCandidate) -> Refusal:
        tags = sorted(self._tag_and_aliases(candidate.tag))
        plan = self._plan(candidate, tags) if candidate.files else None
        if missing := dict(candidate.missing):
            count, names = counted(len(missing), "library"), quoted(list(missing), len(missing))
            return Refusal(f"{count} cannot be found: {names}", missing.values())
        name, keeps_level = candidate.tag.name, self._for_android and self._request.repair
        asked = self._asked_tag or keeps_level or not self._request.update_tags
        reason = f"the tag {name} would be untrue" if asked else f"not even {name} would be true"
        findings = list(why_tag_is_untrue(candidate.context, candidate.tag))
        if candidate.unmet:
            return refusal_of_symbols(candidate.unmet, findings, plan)
        if self._request.repair and self._request.repair.backport:
            if not can_backport_to(self._platform(candidate.tag)):
                reason += "; `--backport` serves glibc 2.17 and later on x86_64 and aarch64"
        elif keeps_level and any(finding.rule == API_LEVEL_TOO_OLD.id for finding in findings):
            reason += "; `--plat` can name a later API level"
        elif candidate.tag.libc:
            platform = self._platform(candidate.tag)
            findings = offering_backport(findings, candidate.context, platform, self._request)
        return Refusal(reason, findings, plan)


def _libc_version(tag: LinuxTag) -> tuple[int, ...]:
    return tag.libc_version
