"""The chart of the HTML page: ladders that run from old to new."""

from wheelcheck.audit.run import Report
from wheelcheck.formats.elf.android import ANDROID
from wheelcheck.report.html.elements import Html, element, folded, joined, prose
from wheelcheck.report.html.scales import Mark, Scale, ScaleStep, StepState, scales
from wheelcheck.support.wording import counted, listed

_SIGNS = {
    StepState.YES: "\N{CHECK MARK}",
    StepState.PARTLY: "~",
    StepState.NO: "\N{MULTIPLICATION X}",
}


def charts(report: Report) -> Html:
    """One for wheels that are installed together, and one for all those that stand alike."""
    native = {wheel.name: wheel for wheel in report.wheels if wheel.elf_files and wheel.arch}
    native = {name: w for name, w in native.items() if w.libc != ANDROID}  # No scale is for it.
    groups = [[name for name in floor.wheels if name in native] for floor in report.sets]
    grouped = {name for group in groups for name in group}
    groups += [[name] for name in native if name not in grouped]
    alike: dict[tuple[Scale, ...], dict[str, None]] = {}
    for group in groups:
        for arch in dict.fromkeys(native[name].arch for name in group):
            wheels = [native[name] for name in group if native[name].arch == arch]
            alike.setdefault(scales(wheels), {}).update(dict.fromkeys(w.name for w in wheels))
    return joined(
        _chart(own, list(names), index == 0) for index, (own, names) in enumerate(alike.items())
    )


def _chart(own: tuple[Scale, ...], names: list[str], is_open: bool) -> Html:
    title = prose(listed(f"`{name}`" for name in names))
    count = element("b", f"{counted(len(names), 'input')}: ") if names[1:] else None
    figures = element("div.scales", map(_scale, own))
    return element("article.chart", folded([count, title], figures, is_open=is_open))


def _scale(scale: Scale) -> Html:
    marks = [mark for step in scale.steps for mark in step.marks]
    states = {mark.state for mark in marks}
    good = sum(mark.state is StepState.YES for mark in marks)
    legend = [_mark(Mark(text, state, "")) for state, text in scale.legend if state in states]
    return element(
        "figure",
        element(
            "figcaption",
            element(
                "h3",
                scale.title,
                element("span.quiet", f" {good} of {len(marks)}" if marks else None),
            ),
            element("p", prose(scale.caption)),
        ),
        element("div.scale", map(_step, scale.steps)),
        element("ul.legend", legend),
    )


def _step(step: ScaleStep) -> Html:
    states = {mark.state for mark in step.marks}
    state = states.pop() if len(states) == 1 else "mixed"
    marks = element("ul", map(_mark, step.marks))
    return element(f"div.step.{state}", element("h4", step.label), marks)


def _mark(mark: Mark) -> Html:
    note = element("small", mark.note) if mark.note else None
    sign = element("i", _SIGNS[mark.state])
    return element(f"li.{mark.state}", sign, element("span", mark.name, note), title=mark.reason)
