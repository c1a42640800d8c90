"""What to do after a rewrite."""

import shlex
from collections.abc import Sequence

from wheelcheck.audit.backport_hints import as_argument
from wheelcheck.model.findings import NextStep
from wheelcheck.repair.model import RewriteResult
from wheelcheck.targets.policy.tags import parse_linux_tag


def step_after(results: Sequence[RewriteResult], check_options: Sequence[str]) -> NextStep | None:
    """pip refuses the whole command if it names two wheels that no one machine would take."""
    written = [result.written for result in results if result.written]
    if any(result.refusal for result in results):
        offers = (finding.cure for result in results for finding in result.findings)
        return next(filter(None, offers), None)
    if not written or any(result.findings for result in results):
        return None
    paths, them = list(map(as_argument, written)), "them" if written[1:] else "it"
    names = [path.stem.split("-") for path in written]
    tags = [parse_linux_tag(name[-1].partition(".")[0]) for name in names if name[-1] != "any"]
    systems = {tag and (tag.libc, tag.arch) for tag in tags}
    abis = {name[-2] for name in names} - {"none", "abi3"}
    projects = {name[0] for name in names}
    is_one_set = len(projects) == len(names) and len(systems) <= 1 and len(abis) <= 1
    if is_one_set and all("linux" in name[-1] or name[-1] == "any" for name in names):
        command = shlex.join(["pip", "install", *paths])
        return NextStep(f"install {them} on a machine that should run {them}", command)
    command = shlex.join(["wheelcheck", "check", *check_options, *paths])
    return NextStep(f"check {them} against all the rules", command)
