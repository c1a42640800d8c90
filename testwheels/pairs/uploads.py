"""What twine says of a file. `testwheels/uploads.py` has many more cases, and PyPI's."""

from testwheels.pairs.pair import Command, pair
from testwheels.uploads import described, pure


@pair("twine-refuses", "Summary")
def field_given_twice(faulty: bool) -> Command:
    return ["check", "--pypi", pure("Summary: a", "Summary: b" if faulty else "Author: b")]


@pair("description-missing", "`Description`", "note")
def wheel_without_a_description(faulty: bool) -> Command:
    return ["check", "--pypi", pure() if faulty else described("# Demo", "text/markdown")]
