"""Which packages cannot run, with the deepest cause first."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from packaging.utils import canonicalize_name

from wheelcheck.model.findings import Area, Finding, Fix, Result, Severity, errors_among
from wheelcheck.rules.context import PackageContext
from wheelcheck.rules.environment.optional import roots_at_fault
from wheelcheck.scan.facts import Package

# What takes another wheel lies deeper than what the administrator or the user can change.
_FIXES = (Fix.WHEEL, Fix.ADMINISTRATOR, Fix.USER)
_AREAS = (Area.TAG, Area.LIBC, Area.CPU, Area.GPU, Area.DRIVER, Area.CXX, Area.LIBRARIES, Area.NONE)


@dataclass(frozen=True)
class Blocker:
    """One thing that stops one package."""

    package: str
    targets: tuple[str, ...]  # Where it does.
    rule: str
    why: str
    remedy: str
    required_by: tuple[str, ...]  # The other packages that require this one, directly or not.


def blocked_by(finding: Finding) -> tuple[str, ...]:
    if finding.severity is not Severity.ERROR:
        return ()
    return finding.blocks or tuple(filter(None, [finding.wheel]))


def with_blocked_packages(
    contexts: Sequence[PackageContext], results: Sequence[Result]
) -> Iterator[Result]:
    """Each error with the packages that it stops. `results` are those of one node."""
    roots_of, owners = roots_at_fault(contexts), contexts[0].links.installation.owners
    blocks: dict[Result, tuple[str, ...]] = {}
    for error in errors_among(results):
        users = (owners[root].name for root in roots_of(error) if root in owners)
        blocks[error] = tuple(dict.fromkeys(users)) or blocked_by(error)
    old_glibc = {
        package: error
        for error in errors_among(results)
        if error.advice[:2] == (Area.LIBC, Fix.WHEEL)
        for package in blocks[error]
    }
    for result in results:
        if isinstance(result, Finding) and (packages := blocks.get(result)):
            result = replace(result, blocks=packages)
            if result.advice.area is Area.CXX and old_glibc.keys() >= set(packages):
                # A newer C++ runtime would not make these packages load.
                deeper = old_glibc[packages[0]]
                hint = deeper.advice.hint or deeper.hint
                result = replace(
                    result, advice=result.advice._replace(fixed_by=Fix.WHEEL, hint=hint)
                )
        yield result


def blockers(
    findings: Sequence[Finding], contexts: Sequence[PackageContext], targets: Sequence[str]
) -> tuple[Blocker, ...]:
    """A package's blockers stand together. What is no package, such as Python, comes first."""
    by_package: dict[str, list[Finding]] = {}
    for error in sorted(errors_among(findings), key=_depth):
        for name in blocked_by(error):
            by_package.setdefault(name, []).append(error)
    packages = {context.package.name: context.package for context in contexts}
    dependents = _direct_dependents(contexts) if by_package else {}
    rows = []
    for name in sorted(by_package, key=lambda n: (n in packages, _depth(by_package[n][0]), n)):
        required_by = _all_dependents(packages[name], dependents) if name in packages else ()
        told = set()
        for error in by_package[name]:
            where = error.targets or tuple(targets)
            # An old C++ runtime is no news where an error above has the same remedy.
            if error.advice.area is not Area.CXX or (where, error.hint) not in told:
                rows.append(
                    Blocker(name, where, error.rule, error.message, error.hint, required_by)
                )
            told.add((where, error.hint))
    return tuple(rows)


def _depth(error: Finding) -> tuple[int, int]:
    return _FIXES.index(error.advice.fixed_by), _AREAS.index(error.advice.area)


def _direct_dependents(contexts: Sequence[PackageContext]) -> dict[str | None, list[Package]]:
    dependents: dict[str | None, list[Package]] = {}
    for package in (context.package for context in contexts):
        for requirement in package.requirements:
            if requirement.marker is None or "extra" not in str(requirement.marker):
                dependents.setdefault(canonicalize_name(requirement.name), []).append(package)
    return dependents


def _all_dependents(
    package: Package, dependents: dict[str | None, list[Package]]
) -> tuple[str, ...]:
    queue, seen = [package], {package}
    for required in queue:
        for dependent in dependents.get(required.project, ()):
            if dependent not in seen:
                seen.add(dependent)
                queue.append(dependent)
    return tuple(sorted(dependent.name for dependent in queue[1:]))
