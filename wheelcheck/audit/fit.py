"""Judge packages on many machines: group the alike ones, and judge each group once."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property
from itertools import chain
from typing import NamedTuple

from wheelcheck.audit.blocked import with_blocked_packages
from wheelcheck.audit.images import (
    importing_environments,
    in_container,
    place_in_image,
    worded_for_image,
)
from wheelcheck.audit.nodes import judge_every_file, judge_imports, names_sought, on_node
from wheelcheck.gpu.facts import Vendor
from wheelcheck.loader.installation import Installation
from wheelcheck.model.findings import (
    Area,
    Finding,
    Result,
    Verdict,
    for_users,
    verdict_of,
)
from wheelcheck.rules.context import Command, MachineContext, PackageContext, install_refusal
from wheelcheck.rules.environment.imports import ImportedProcess
from wheelcheck.rules.environment.machines import unreachable_nodes
from wheelcheck.rules.environment.optional import excuse_optional_modules
from wheelcheck.rules.registry import check_machine
from wheelcheck.scan.facts import PackageForm
from wheelcheck.targets.machine import Machine, UnreachableNode
from wheelcheck.targets.naming import describe, node_list

NOT_CHECKED, NOT_NEEDED = "not checked", "not needed"
_COLUMNS = [area for area in Area if area is not Area.NONE]


@dataclass(frozen=True)
class TargetResult:
    """How the inputs fare on one group of alike machines."""

    name: str  # Such as "gpu[01-04],login".
    nodes: tuple[str, ...]
    description: str
    verdict: str  # A verdict, or "not checked".
    areas: Mapping[str, str]  # For each of `Area`: a verdict, "not checked" or "not needed".


class MachineGroup(NamedTuple):
    name: str
    nodes: tuple[str, ...]
    machine: Machine


class MachineFit:
    """Judges every package on each of its machines."""

    def __init__(
        self, contexts: Sequence[PackageContext], command: Command, imports: Sequence[str] = ()
    ) -> None:
        self._contexts = contexts
        self._command = command
        self._imports = imports
        self._processes: dict[Installation, list[ImportedProcess]] = {}
        self._reached: set[Installation] = set()
        self._judged: dict[MachineGroup, list[PackageContext]] = {}
        self._unreachable_rows, self._unreachable_results = unreachable_targets(
            {node for s in contexts for node in s.settings.targets.unreachable}
        )

    def results(self) -> Iterator[Result]:
        """One result for all the groups that it is true of."""
        together: dict[tuple[int, Installation], list[PackageContext]] = {}
        for context in self._contexts:
            package = context.package
            if package.has_unread_code or (package.is_for_android and self._command != "fit"):
                continue  # The targets are Linux machines.
            key = id(context.settings.targets.machines), context.links.installation
            together.setdefault(key, []).append(context)
        groups_of: dict[tuple[int, object], list[MachineGroup]] = {}
        where: dict[Result, list[str]] = {}
        for (machines, installation), contexts in together.items():
            if installation in self._passed_over:
                continue
            place = place_in_image(installation)
            if (kind := (machines, place and place.system)) not in groups_of:
                groups_of[kind] = self._groups_for(contexts[0])
            for group in groups_of[kind]:
                for result in dict.fromkeys(self._judge(contexts, group)):
                    where.setdefault(result, []).append(group.name)
        for result, names in where.items():
            yield replace(result, targets=tuple(names))
        yield from self._unreachable_results

    def on_any_machine(self, results: Sequence[Result]) -> Iterator[Result]:
        """Faults that need no target, as far as they matter. Call it after `results`."""
        installation_of = {c.package.name: c.links.installation for c in self._contexts}
        for installation, contexts in self._by_installation.items():
            own = [r for r in results if installation_of.get(r.wheel or "") is installation]
            if self._imports:
                processes = self._processes.get(installation, ())
                yield from map(
                    for_users, filter(None, (p.narrow(r) for r in own for p in processes))
                )
            elif installation in self._reached or not place_in_image(installation):
                yield from map(for_users, excuse_optional_modules(contexts, own))
        yield from (for_users(r) for r in results if r.wheel not in installation_of)

    @cached_property
    def _by_installation(self) -> dict[Installation, list[PackageContext]]:
        contexts: dict[Installation, list[PackageContext]] = {}
        for context in self._contexts:
            contexts.setdefault(context.links.installation, []).append(context)
        return contexts

    @cached_property
    def _passed_over(self) -> set[Installation]:
        """Of an image's environments, named imports concern only those that have the modules."""
        if not self._imports:
            return set()
        return self._by_installation.keys() - importing_environments(
            self._by_installation, self._imports
        )

    def _groups_for(self, context: PackageContext) -> list[MachineGroup]:
        """An image runs on its own system, so only their hardware tells its targets apart."""
        machines = context.settings.targets.machines
        if (place := place_in_image(context.links.installation)) is None:
            return self._group(machines)
        places = list(map(place_in_image, self._by_installation))
        systems = [other.system for other in places if other]
        groups = self._group(list(in_container(place.system, systems, machines, self._command)))
        if len({other and other.system for other in places}) == 1:
            return groups
        image = place.system.image
        return [g._replace(name=f"{image.source}{image.label} on {g.name}") for g in groups]

    def _group(self, machines: Sequence[Machine]) -> list[MachineGroup]:
        """Libraries that no input needs do not tell nodes apart."""
        has_choice = sum(machine.libraries is not None for machine in machines) > 1
        sought = map(names_sought, self._by_installation.values() if has_choice else ())
        needed = frozenset[str]().union(*sought)
        relevant_files = cache(lambda files: files and files.relevant_to(needed))
        alike: dict[Machine, list[Machine]] = {}
        for machine in machines:
            libraries = None if machine.libraries is None else machine.libraries & needed
            key = replace(
                machine, name="", libraries=libraries, files=relevant_files(machine.files)
            )
            alike.setdefault(key, []).append(machine)
        groups, taken = [], dict[str, int]()
        for members in alike.values():
            names = {machine.name for machine in members}
            name = node_list(names)
            taken[name] = taken.get(name, 0) + 1
            name += f" #{taken[name]}" if taken[name] > 1 else ""
            groups.append(MachineGroup(name, tuple(sorted(names)), members[0]))
        return groups

    def _judge(self, contexts: list[PackageContext], group: MachineGroup) -> Iterator[Result]:
        machine, judged = group.machine, []
        for context in contexts:
            on_machine = MachineContext(context, machine, self._command)
            if not on_machine.is_whole_machine and machine.arch not in (None, context.package.arch):
                continue  # A CPU baseline says nothing of other architectures.
            if not self._has_better_build(on_machine):
                judged.append(on_machine)
                if on_machine.is_whole_machine:
                    self._judged.setdefault(group, []).append(context)
        if self._command != "fit":
            yield from chain.from_iterable(map(check_machine, judged))
        elif judged:
            node = on_node([on_machine.package_context for on_machine in judged], machine)
            if self._imports:
                process, results = judge_imports(node, self._imports)
                self._processes.setdefault(node.links.installation, []).append(process)
            else:
                results = list(judge_every_file(node))
            self._reached.add(node.links.installation)
            worded = map(for_users, with_blocked_packages(node.contexts, results))
            yield from worded_for_image(worded, machine)

    def _has_better_build(self, context: MachineContext) -> bool:
        """Whether another build of the same thing is the one for this machine."""
        package, machine = context.package, context.machine
        others = (other.package for other in self._contexts if other.package is not package)
        if package.form is PackageForm.JAR:
            fits = (machine.arch or package.arch, machine.libc or package.libc)
            siblings = (other for other in others if other.path == package.path)
            return not package.binaries_for(*fits) and any(s.binaries_for(*fits) for s in siblings)
        if package.metadata is None or not context.install_refusal:
            return False
        return any(
            other.metadata
            and (other.project, other.metadata.version)
            == (package.project, package.metadata.version)
            and not install_refusal(other, machine)
            for other in others
        )

    def targets(self, findings: Sequence[Finding]) -> tuple[TargetResult, ...]:
        """The matrix, from the findings that are left once the user's rules have been applied."""
        rows = []
        for group, contexts in self._judged.items():
            others = {c.package.name for c in self._contexts} - {c.package.name for c in contexts}
            # `fit` also reports faults that are there on any machine.
            own = [
                finding
                for finding in findings
                if group.name in finding.targets
                or (self._command == "fit" and not finding.targets and finding.wheel not in others)
            ]
            areas = {str(area): _cell(area, group.machine, contexts, own) for area in _COLUMNS}
            rows.append(
                TargetResult(
                    group.name,
                    group.nodes,
                    _describe(group.machine, contexts),
                    verdict_of(own),
                    areas,
                )
            )
        return (*rows, *self._unreachable_rows)


def unreachable_targets(
    unreachable: Iterable[UnreachableNode],
) -> tuple[list[TargetResult], list[Result]]:
    """A row and its results for each reason for which nodes gave no profile."""
    by_reason: dict[str, list[str]] = {}
    for node in sorted(unreachable):
        by_reason.setdefault(_without_name(node), []).append(node.name)
    rows, results = [], list[Result]()
    unknown = {str(area): NOT_CHECKED for area in _COLUMNS}
    for reason, nodes in by_reason.items():
        rows.append(TargetResult(node_list(nodes), tuple(nodes), reason, NOT_CHECKED, unknown))
        results += (replace(r, targets=(rows[-1].name,)) for r in unreachable_nodes(nodes, reason))
    return rows, results


def unjudged_target(machines: Sequence[Machine]) -> TargetResult:
    """The row of alike machines on which no package was judged."""
    names = {machine.name for machine in machines}
    areas = {str(area): "pass" if area is Area.TAG else NOT_CHECKED for area in _COLUMNS}
    return TargetResult(
        node_list(names), tuple(sorted(names)), describe(machines[0]), "pass", areas
    )


def _describe(machine: Machine, contexts: Sequence[PackageContext]) -> str:
    """The node's own Python is of no account to environments that bring theirs."""
    environments = (context.package.environment for context in contexts)
    bring_python = all(e and e.interpreter and not e.interpreter.system_path for e in environments)
    if any(
        context.package.environment and context.package.environment.image for context in contexts
    ):
        return f"{describe(replace(machine, python=None))}; the software is the image's"
    return describe(replace(machine, python=None) if bring_python else machine)


def _without_name(node: UnreachableNode) -> str:
    return re.sub(rf"(?<![\w.-]){re.escape(node.name)}(?![\w-])", "the node", node.reason)


def _cell(
    area: Area, machine: Machine, contexts: list[PackageContext], findings: list[Finding]
) -> str:
    verdict: Verdict = verdict_of(finding for finding in findings if finding.advice.area is area)
    if verdict != "pass":
        return verdict
    native = [b for context in contexts for b in context.package.native_binaries]
    gpu = any(context.gpu.vendors for context in contexts)
    cpu_read = any(context.cpu.files for context in contexts)
    has_cxx = machine.distribution or any(family == "GLIBCXX" for family, _ in machine.highest)
    needed, known = {
        Area.TAG: (
            any(s.package.form is PackageForm.WHEEL for s in contexts),
            machine.libc or machine.python,
        ),
        Area.LIBC: (native, machine.libc_version),
        Area.CXX: (any("libstdc++.so.6" in binary.elf.needed for binary in native), has_cxx),
        Area.LIBRARIES: (native, machine.libc_version),
        Area.CPU: (native, machine.cpu and cpu_read),
        Area.GPU: (gpu, machine.gpus and any(context.gpu.code for context in contexts)),
        Area.DRIVER: (
            machine.gpus != ()
            and any(Vendor.NVIDIA in context.gpu.vendors for context in contexts),
            machine.driver,
        ),
    }[area]
    return NOT_NEEDED if not needed else "pass" if known else NOT_CHECKED
