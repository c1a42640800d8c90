"""`wheelcheck baseline`"""

import shlex
from pathlib import Path

import click

from wheelcheck.audit.backport_hints import as_argument
from wheelcheck.audit.baseline.file import read_baseline, write_baseline
from wheelcheck.audit.baseline.states import by_key
from wheelcheck.cli import options
from wheelcheck.cli.exits import PASSED
from wheelcheck.cli.gate import GateFlags, gate_options
from wheelcheck.cli.output import new_page, print_output
from wheelcheck.cli.typed_options import typed_options
from wheelcheck.model.findings import NextStep
from wheelcheck.report.text.next_step import write_next_step
from wheelcheck.support.errors import InputError
from wheelcheck.support.wording import counted, listed


@click.command("baseline")
@options.inputs_argument
@click.option(
    "-o",
    "--output",
    type=click.Path(readable=False, path_type=Path),
    help="The file to write.  [default: the configuration's `baseline`]",
)
@click.option(
    "--replace", is_flag=True, help="Forget the projects and platforms that the inputs lack."
)
@gate_options
@options.scan_options
def command(
    inputs: tuple[str, ...],
    output: Path | None,
    replace: bool,
    gate: GateFlags,
    scan: options.ScanFlags,
) -> int:
    """Record the last good state, for `check --baseline` and `diff`.

    The inputs' findings count as accepted from then on. Projects and platforms that the file
    holds and the inputs do not are kept, unless --replace is given. Give the same rules as to
    `check`.

    \b
    Example:
      wheelcheck baseline dist/ -o wheels.baseline.json
    """
    project = gate.read_project()
    if not (path := output or project.baseline):
        raise click.UsageError("give `-o FILE`, or set `baseline` in the configuration")
    earlier = read_baseline(path) if path.is_file() and path.stat().st_size else {}
    audit = options.run_audit(inputs, project.settings, scan)
    if audit.unreadable:
        raise InputError(*map(str, audit.unreadable), f"`{path}` was left as it was")
    states = by_key(audit.states(audit.check()))
    write_baseline(path, states if replace else earlier | states)
    page = new_page()
    for (name, platform), state in sorted(states.items()):
        rules = listed(sorted({fault.rule for fault in state.faults}), 5)
        accepted = f", accepting {counted(len(state.faults), 'finding')}: {rules}" if rules else ""
        page.line(f"recorded {name} {state.version} for {platform}{accepted}", hang=4)
    left: dict[tuple[str, str], list[str]] = {}
    for key in sorted(earlier.keys() - states.keys()):
        left.setdefault((key[0], earlier[key].version), []).append(key[1])
    for (name, version), platforms in left.items():
        verb = "forgot" if replace else "kept"
        page.line(f"{verb} {name} {version} for {listed(platforms, 8)}", hang=4)
    page.line(f"wrote {path}")
    same_rules = typed_options(lambda name: name not in ("output", "replace"))
    baseline = ["--baseline", str(output)] if output else []
    check = shlex.join(["wheelcheck", "check", *map(as_argument, inputs), *same_rules, *baseline])
    write_next_step(page, NextStep("keep that file, and hold later builds to it", check))
    print_output(page)
    return PASSED
