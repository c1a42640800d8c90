"""Check the whole new wheel before it gets its name."""

from wheelcheck.model.findings import Finding, errors_among, files_at_fault
from wheelcheck.repair.judging import (
    HARDWARE,
    WheelLinker,
    archive_errors,
    faults,
    linux_tag,
    why_tag_is_untrue,
)
from wheelcheck.repair.model import Plan, Refusal
from wheelcheck.repair.plan.prediction import edited, retagged
from wheelcheck.scan.facts import Package


def predicted_faults(old: Package, plan: Plan, linker: WheelLinker) -> list[Finding]:
    """What `check` will say of the new wheel, if all goes to plan. A new error is refused."""
    package = retagged(edited(old, plan.files), plan.name, plan.tags)
    found = faults(linker.link(package, plan.excluded))
    _refuse_new_errors(found, old, plan, linker)
    return found


def verify(new: Package, old: Package, plan: Plan, linker: WheelLinker) -> list[Finding]:
    """Return the faults that the plan predicted to remain, and raise Refusal for any other."""
    context = linker.link(new, plan.excluded)
    if damaged := archive_errors(context):
        raise Refusal("the new wheel does not read back as it was written", damaged, plan)
    for tag in {tag for name in plan.tags if (tag := linux_tag(name))}:
        if untrue := list(why_tag_is_untrue(context, tag)):
            raise Refusal(f"the tag {tag.name} turned out untrue", untrue, plan)
    found = faults(context)
    if found and plan.files:
        predicted = {(f.rule, f.severity, f.file) for f in predicted_faults(old, plan, linker)}
        if caused := [f for f in found if (f.rule, f.severity, f.file) not in predicted]:
            raise Refusal("patching caused a fault", caused, plan)
    _refuse_new_errors(found, old, plan, linker)
    return found


def _refuse_new_errors(found: list[Finding], old: Package, plan: Plan, linker: WheelLinker) -> None:
    """What a target's hardware lacks is only reported, since no repair changes that."""
    errors = [e for e in errors_among(found) if not (e.targets and e.advice.area in HARDWARE)]
    if not errors:
        return
    # A false tag can hide an old error, so the input is also judged under the new tags.
    under_new_tags = retagged(old, plan.name, plan.tags)
    inputs = [old, under_new_tags] if under_new_tags.libc == old.libc else [old]
    known = {
        (error.rule, error.about, file)
        for package in inputs
        for error in errors_among(faults(linker.link(package, plan.excluded)))
        for file in files_at_fault(error) or [""]
    }
    old_name = {file.name: file.moved_from for file in plan.files if file.moved_from}

    def is_old(error: Finding) -> bool:
        files = files_at_fault(error) or [""]
        return any((error.rule, error.about, old_name.get(f, f)) in known for f in files)

    if new := [error for error in errors if not is_old(error)]:
        raise Refusal("the new wheel would have an error that the input has not", new, plan)
