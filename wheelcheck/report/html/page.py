"""One HTML page that needs no other file, no network and no script."""

import base64
import hashlib
from collections import Counter
from collections.abc import Iterator
from importlib.resources import files

from wheelcheck import __version__
from wheelcheck.audit.fit import TargetResult
from wheelcheck.audit.run import Report
from wheelcheck.audit.summary.wheel import WheelSummary
from wheelcheck.model.findings import Finding, verdict_of
from wheelcheck.report import formats
from wheelcheck.report.html.blocked import blocked_table
from wheelcheck.report.html.chart import charts
from wheelcheck.report.html.elements import (
    Html,
    anchor,
    element,
    folded,
    joined,
    preformatted,
    prose,
    section,
)
from wheelcheck.report.html.findings import findings, ignored, not_checked
from wheelcheck.report.html.release_matrix import compared, releases
from wheelcheck.report.html.trees import library_trees
from wheelcheck.report.text.matrix import AREA_TITLES, CELLS
from wheelcheck.support.sizes import size_text
from wheelcheck.support.wording import counted

_MOST_OPEN_INPUTS = 8
_GRAVITY = ("fail", "warn", "pass")


def to_html(report: Report, *, verbose: bool) -> str:
    style = files(__package__).joinpath("page.css").read_text("ascii")
    digest = base64.b64encode(hashlib.sha256(style.encode()).digest()).decode()
    verdict = "facts" if report.command == "show" and not report.unreadable else report.verdict
    parts = {
        "Could not be read": _unreadable(report),
        "Blocked packages": blocked_table(report, verbose),
        "Targets": _matrix(report),
        "Compared": compared(report, verbose),
        "Release": releases(report),
        "Findings": findings(report, verbose),
        "Not checked": not_checked(report, verbose),
        "Ignored": ignored(report),
        "Inputs": _inputs(report, verbose),
        "Where it stands": charts(report),
        "Libraries": library_trees(report.wheels),
    }
    header = element(
        "header",
        element("p.quiet", f"wheelcheck {report.command}"),
        element("h1", element(f"span.verdict.{verdict}", verdict), " ", _context(report)),
        element("p", f"{formats.headline(report).capitalize()}."),
        _next_step(report),
        element("nav", (element("a", t, href=f"#{anchor(t)}") for t in parts if parts[t])),
    )
    lines = [
        "<!DOCTYPE html>",
        '<html lang="en">',
        '<meta charset="utf-8">',
        '<meta name="viewport" content="width=device-width, initial-scale=1">',
        '<meta http-equiv="Content-Security-Policy" '
        f"content=\"default-src 'none'; img-src data:; style-src 'sha256-{digest}'\">",
        '<link rel="icon" href="data:,">',
        element("title", f"{verdict}: {_context(report)} - wheelcheck {report.command}"),
        element("style", Html(style)),
        header,
        element("main", (section(title, content) for title, content in parts.items())),
        element("footer.quiet", f"Made by wheelcheck {__version__}, which ran none of the code."),
        "</html>\n",
    ]
    return formats.to_ascii_markup("\n".join(lines))


def _next_step(report: Report) -> Html:
    if (step := report.next_step) is None:
        return Html()
    return element("p", element("b", "Next: "), f"{step.purpose}: ", element("code", step.command))


def _context(report: Report) -> str:
    """Such as `jaxlib 0.10.2 and 2 more`."""
    if not report.wheels:
        return "baseline"
    name = report.wheels[0].name.rpartition("/")[2]
    first = " ".join(name.split("-")[:2]) if name.endswith(".whl") else name
    return f"{first} and {len(report.wheels) - 1:,} more" if report.wheels[1:] else first


def _unreadable(report: Report) -> Html:
    return joined(
        element("article.error", element("code", item.input), ": ", prose(item.reason))
        for item in report.unreadable
    )


def _matrix(report: Report) -> Html:
    if not report.targets:
        return Html()
    titles = (element("th", title, scope="col") for title in ("target", *AREA_TITLES.values()))
    rows = element("tbody", map(_target, report.targets))
    return joined(
        [
            element("table.matrix", element("thead", element("tr", titles)), rows),
            element("p.quiet", prose("`?` not checked, `-` not needed")),
        ]
    )


def _target(target: TargetResult) -> Html:
    count = f" {counted(len(target.nodes), 'node')}" if target.nodes[1:] else None
    label = (
        element("b", target.name),
        element("span.quiet", count),
        element("small", target.description),
    )
    states = (target.areas[area] for area in AREA_TITLES)
    return element(
        "tr",
        element("th", label, scope="row"),
        (element(f"td.{anchor(state)}", CELLS[state], title=state) for state in states),
    )


def _inputs(report: Report, verbose: bool) -> Html:
    own: dict[str | None, list[Finding]] = {}
    for finding in report.findings:
        own.setdefault(finding.wheel, []).append(finding)
    verdicts = {wheel.name: verdict_of(own.get(wheel.name, ())) for wheel in report.wheels}
    wheels = sorted(
        report.wheels, key=lambda w: (_GRAVITY.index(verdicts[w.name]), not w.elf_files)
    )
    cards = [_input(wheel, verdicts[wheel.name], report, verbose) for wheel in wheels]
    if len(cards) > _MOST_OPEN_INPUTS + 1:
        rest = Counter(verdicts[wheel.name] for wheel in wheels[_MOST_OPEN_INPUTS:])
        tally = ", ".join(f"{count:,} {verdict}" for verdict, count in rest.items())
        title = counted(rest.total(), "more input") + f" ({tally})" * (report.command != "show")
        cards[_MOST_OPEN_INPUTS:] = [folded(title, cards[_MOST_OPEN_INPUTS:])]
    return joined(cards)


def _input(wheel: WheelSummary, verdict: str, report: Report, verbose: bool) -> Html:
    judged = report.command != "show"
    # For `fit`, an input without findings may be one that no target would take.
    telling = judged and (report.command, verdict) != ("fit", "pass")
    pill = element(f"span.pill.{verdict}", verdict) if telling else None
    text = preformatted(formats.facts_text(report, wheel, verbose))
    return element(
        "article",
        element("h3", pill, " ", element("code", wheel.name)),
        element("dl", _facts(wheel)),
        folded("All facts", text, is_open=not judged and not report.wheels[1:]),
    )


def _facts(wheel: WheelSummary) -> Iterator[Html]:
    sizes = {"size": size_text(wheel.size), "ELF files": f"{len(wheel.elf_files):,}"}
    for label, value in (formats.floors(wheel) | sizes).items():
        if value:
            yield element("div", element("dt", label), element("dd", value))
