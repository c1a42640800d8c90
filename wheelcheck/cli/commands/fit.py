"""`wheelcheck fit`"""

import click

from wheelcheck.api import make_settings
from wheelcheck.cli import options
from wheelcheck.cli.reporting import ReportFlags, report_options, write_reports
from wheelcheck.importer.names import module_names


@click.command("fit")
@click.argument("inputs", metavar="INPUT...", nargs=-1, type=click.Path(readable=False))
@options.requirement_options
@options.target_options
@click.option(
    "--import",
    "imports",
    metavar="MODULE",
    multiple=True,
    help="Judge only the process that imports these modules, in this order. Repeatable.",
)
@click.option(
    "--no-download",
    is_flag=True,
    help="For a requirements or lock file: stop at what the names of the wheels decide.",
)
@options.no_cache_option
@options.exclude_option
@options.fail_on_option
@report_options
@options.scan_options
def command(
    inputs: tuple[str, ...],
    listed: options.RequirementFlags,
    target: options.TargetFlags,
    imports: tuple[str, ...],
    no_download: bool,
    no_cache: bool,
    exclude: tuple[str, ...],
    fail_on: options.FailOn | None,
    reporting: ReportFlags,
    scan: options.ScanFlags,
) -> int:
    """Will it run on these machines?

    An INPUT is a wheel, a folder of wheels, NAME==VERSION, an installed environment, a container
    image, a requirements file, a pyproject.toml or a lock file. With no target option, the target
    is this machine. Only what matters there is a finding.

    \b
    Examples:
      wheelcheck fit jaxlib==0.10.2 --target centos-7
      wheelcheck fit dist/ --target rocky-9 --cpu zen3 --gpu A100 --driver 550.54
      wheelcheck fit requirements.txt --target centos-7 --python 3.11
      wheelcheck fit .venv --target nodes/
      wheelcheck fit .venv --import torch --import sklearn
    """
    names = module_names(imports)
    given = listed.with_inputs(inputs, "INPUT...")
    if no_download and not given.files:
        raise click.UsageError("`--no-download` is for a requirements or lock file")
    settings = make_settings(exclude=exclude, targets=target.read_targets(default_here=True))
    if given.files:
        from wheelcheck.audit.requirements import fit_requirements

        supply = scan.for_supply(not no_cache)._replace(may_download=not no_download)
        report, audit = fit_requirements(given, settings, supply, names)
    else:
        audit = options.run_audit(inputs, settings, scan, not no_cache, linux_only=True)
        report = audit.fit(names)
    return write_reports(report, audit, reporting, fail_on)
