"""`python pip_launcher.py MARKERS ARGUMENT...` is pip, with two changes that it has no flag for.

It tests the conditions on dependencies against the target, given as JSON, and not against this
machine. And it builds nothing: `--only-binary` does not cover a dependency given by URL.
"""

import json
import os
import runpy
import sys
from importlib import import_module
from typing import Any

REFUSED_BUILD = "a dependency would have to be built from source"


def _refuse_builds(event: str, details: tuple[Any, ...]) -> None:
    # Every step of a build runs in a new Python.
    if event == "subprocess.Popen" and os.fsdecode(details[0]) == sys.executable:
        sys.exit(f"ERROR: {REFUSED_BUILD}")


def _use_markers(values: dict[str, str]) -> None:
    markers: Any = import_module("pip._vendor.packaging.markers")
    environment = markers.default_environment() | values
    markers.default_environment = environment.copy
    for name, value in values.items():
        if not markers.Marker(f"{name} == '{value}'").evaluate():
            sys.exit("ERROR: this version of pip cannot resolve for another machine")


if __name__ == "__main__":
    _use_markers(json.loads(sys.argv.pop(1)))
    sys.addaudithook(_refuse_builds)
    runpy.run_module("pip", run_name="__main__", alter_sys=True)
