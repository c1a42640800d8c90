"""A report as text, for whichever command made it."""

from wheelcheck.audit.run import Report
from wheelcheck.report.text.facts import write_facts, write_sets
from wheelcheck.report.text.matrix import write_fit
from wheelcheck.report.text.next_step import write_next_step
from wheelcheck.report.text.page import Page
from wheelcheck.report.text.release_matrix import write_releases
from wheelcheck.report.text.tree import write_trees
from wheelcheck.report.text.verdicts import write_verdicts


def write_text(page: Page, report: Report) -> None:
    if report.command == "fit":
        write_fit(page, report)
    elif report.command == "show":
        for wheel in report.wheels:
            write_facts(page, report, wheel)
            write_trees(page, wheel.trees or ())
        write_sets(page, report)
        write_releases(page, report)
        write_next_step(page, report.next_step)
    else:
        write_verdicts(page, report)
