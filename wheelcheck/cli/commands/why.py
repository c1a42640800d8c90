"""`wheelcheck why`"""

import click

from wheelcheck.api import make_settings
from wheelcheck.audit.why import needed_names, why
from wheelcheck.cli import options
from wheelcheck.cli.exits import PASSED
from wheelcheck.cli.output import new_page, print_output
from wheelcheck.report.as_json import dump, plain
from wheelcheck.report.text.uses import write_uses
from wheelcheck.support.errors import nearest


@click.command("why")
@options.inputs_argument
@click.argument("thing")
@options.output_options
@options.scan_options
def command(
    inputs: tuple[str, ...], thing: str, output: options.OutputFlags, scan: options.ScanFlags
) -> int:
    """Who needs a symbol version, a library, a CPU feature or a symbol?

    \b
    Examples:
      wheelcheck why dist/demo-1.0-*.whl GLIBC_2.27
      wheelcheck why dist/ libgomp
      wheelcheck why dist/ avx2
      wheelcheck why dist/ std::thread
    """
    audit = options.run_audit(inputs, make_settings(), scan, linux_only=True)
    uses = [use for context in audit.contexts for use in why(context, thing)]
    if output.output_format == "json":
        print_output(dump({"thing": thing, "uses": plain(uses)}))
    else:
        page = new_page(output.verbose)
        write_uses(page, uses)
        if not uses:
            match = nearest(thing, sorted(set().union(*map(needed_names, audit.contexts))))
            page.line(f"nothing needs `{thing}`" + (f"; did you mean `{match}`?" if match else ""))
        print_output(page)
    return options.exit_status(audit, PASSED)
