"""CPU features that a wheel requires."""

from collections.abc import Collection, Iterator

from wheelcheck.cpu.facts import Certainty, WheelCpu
from wheelcheck.cpu.features import FEATURES, display_name, with_implied
from wheelcheck.model.evidence import InstructionEvidence, Remark, describe_instruction
from wheelcheck.model.findings import Area, Breaks, Finding, Fix, NotChecked, Result, Severity
from wheelcheck.model.rules import OTHER_NODES
from wheelcheck.rules.context import MachineContext, PackageContext
from wheelcheck.rules.rule_set import RuleSet
from wheelcheck.support.wording import counted, listed
from wheelcheck.targets.policy.android import baseline_cpu_features

RULES = RuleSet("CPU")

CPU_BEYOND_BASELINE = RULES.declare(
    id="cpu-beyond-baseline",
    severity=Severity.WARNING,
    area=Area.CPU,
    fixed_by=Fix.WHEEL,
    breaks=Breaks.NO_TAG,
    summary="The code requires CPU features that the tag does not promise.",
    explanation="A tag promises every CPU of its architecture. Code that was compiled for newer "
    "ones dies with SIGILL on the others. Features that are only chosen at run time, and variant "
    "modules such as `*_avx2.so`, do not count. Naming a CPU replaces this warning with a yes or a "
    "no.",
    remedy="if that is intended, name the oldest CPU with `--cpu`; if not, build without `-march=`",
    remedy_for_users=OTHER_NODES,
)
CPU_FEATURE_MISSING = RULES.declare(
    id="cpu-feature-missing",
    severity=Severity.ERROR,
    area=Area.CPU,
    fixed_by=Fix.WHEEL,
    breaks=Breaks.NO_TAG,
    summary="The code requires a feature that the target's CPU lacks.",
    explanation="The process dies with SIGILL, at import or in a later call. LZCNT is the "
    "exception: older CPUs run it as another instruction and give wrong results. The evidence says "
    "how each feature is known to be required, and gives an instruction with its address.",
    remedy="build for an older CPU, or choose the code for newer ones at run time",
    remedy_for_users=OTHER_NODES,
)
UNKNOWN_INSTRUCTIONS = RULES.declare(
    id="unknown-instructions",
    severity=Severity.NOTE,
    area=Area.CPU,
    fixed_by=Fix.WHEEL,
    breaks=Breaks.NO_TAG,
    summary="A file has instructions that are newer than the decoder.",
    explanation="APX and AVX10 encodings are recognised but not decoded, so it is not known "
    "whether they are required. It is a warning if code that runs at load has them.",
    remedy="make sure that this code runs only on CPUs that have the extension",
    remedy_for_users=OTHER_NODES,
)


@RULES.for_each_package("check")
def check_cpu(context: PackageContext) -> Iterator[Result]:
    package, cpu = context.package, context.cpu
    named = any(m.cpu and m.cpu.arch == package.arch for m in context.settings.targets.machines)
    beyond, baseline, hint = set(cpu.required), package.arch, None
    if package.is_for_android:  # Its ABIs promise more, and the targets are not its machines.
        beyond -= baseline_cpu_features(cpu.arch)
        named, baseline, hint = False, f"Android on {package.arch}", "build without `-march=`"
    if beyond and not named:
        uses = required_uses(cpu, beyond)
        oldest = f" ({cpu.oldest_cpu} or later)" if cpu.oldest_cpu else ""
        message = (
            f"`{uses[0].file}` requires {_features_of(uses)}{oldest}, "
            f"beyond the baseline of {baseline}"
        )
        yield CPU_BEYOND_BASELINE.finding(
            package, uses[0].file, message, uses, hint=hint, about=package.arch, guess=_guess(uses)
        )
    for file in cpu.files:
        for kind, functions, at_load, example in file.unknown:
            when = ", some of it run at load" if at_load else ""
            message = f"`{file.name}` has {kind} code in {counted(functions, 'function')}{when}"
            severity = Severity.WARNING if at_load and not file.variant else None
            evidence = [Remark(describe_instruction(example), topic=kind)]
            yield UNKNOWN_INSTRUCTIONS.finding(
                package, file.name, message, evidence, severity=severity
            )


@RULES.for_each_package("show", "check", "fit")
def unchecked_cpu(context: PackageContext) -> Iterator[NotChecked]:
    for reason, files in context.cpu.not_checked:
        yield NotChecked(context.package.name, "CPU features", reason, files)


@RULES.for_each_machine
def check_cpu_model(context: MachineContext) -> Iterator[Finding]:
    model, cpu = context.machine.cpu, context.package_context.cpu
    is_comparable = model and context.binaries and model.arch == cpu.arch
    if model and is_comparable and (lacking := set(cpu.required) - model.features):
        uses = required_uses(cpu, lacking)
        message = f"`{uses[0].file}` requires {_features_of(uses)}, which {model.name} lacks"
        yield CPU_FEATURE_MISSING.finding(
            context.package, uses[0].file, message, uses, about=model.name, guess=_guess(uses)
        )


def required_uses(cpu: WheelCpu, features: Collection[str]) -> list[InstructionEvidence]:
    """The uses that make any of the features required: the newest first, and then the surest."""
    order, certainties = list(FEATURES.get(cpu.arch, ())), list(Certainty)
    uses = [
        InstructionEvidence(file.name, use)
        for file in sorted(cpu.files, key=lambda file: -file.coverage.code_bytes)
        for use in file.uses
        if use.required
        and not file.variant
        and not with_implied([use.feature]).isdisjoint(features)
    ]
    return sorted(
        uses, key=lambda u: (-order.index(u.use.feature), certainties.index(u.use.certainty))
    )


def _features_of(uses: list[InstructionEvidence]) -> str:
    """The features of the first file, less those that the others imply."""
    features = list(dict.fromkeys(item.use.feature for item in uses if item.file == uses[0].file))
    implied = {other for name in features for other in with_implied([name]) - {name}}
    return listed([display_name(name) for name in features if name not in implied], most=5)


def _guess(uses: list[InstructionEvidence]) -> str | None:
    """One feature that loading is seen to run proves the finding. Otherwise it is inferred."""
    if any(item.use.certainty is Certainty.AT_LOAD for item in uses):
        return None
    return f"{display_name(uses[0].use.feature)} is taken to be required: {uses[0].use.reason}"
