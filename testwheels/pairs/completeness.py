"""Releases that lack a file, or hold one of another version."""

import json
from collections.abc import Sequence

from testwheels.elves import library
from testwheels.pairs.changes import diff
from testwheels.pairs.pair import Command, Folder, TextFile, config, pair
from testwheels.sdists import Sdist
from testwheels.wheels import Wheel


def built(python: str, platform: str = "win_amd64", version: str = "1.0") -> Wheel:
    return Wheel({"demo.py": ""}, platform, python, version=version)


def recorded(wheels: Sequence[str]) -> Command:
    state = {"version": "0.9", "size": 1000, "cpu": {}, "wheels": wheels}
    content = {"wheelcheck_baseline": 1, "projects": {"demo": {"win_amd64": state}}}
    return ["--baseline", TextFile("last.json", json.dumps(content))]


@pair("wheel-missing", "cp312 on win_amd64, which 0.9 had")
def python_of_the_last_release(faulty: bool) -> Command:
    wheel = built("cp311-cp311" if faulty else "cp311-abi3")
    return ["check", wheel, "--pypi", *recorded(["cp311-win_amd64", "cp312-win_amd64"])]


@pair("wheel-missing", "no sdist, which the matrix asks for", "warning")
def sdist_of_the_matrix(faulty: bool) -> Command:
    matrix = '[matrix]\npythons = ["cp311"]\nplatforms = ["win_amd64", "sdist"]'
    files: list[Wheel | Sdist] = [built("cp311-cp311"), Sdist()]
    return ["check", Folder(files[:1] if faulty else files), *config(matrix)]


@pair("stale-file", "1 file of 0.9")
def wheel_of_the_last_version(faulty: bool) -> Command:
    other = built("cp312-cp312", version="0.9" if faulty else "1.0")
    return ["check", Folder([built("cp311-cp311"), other]), "--pypi"]


@pair("floor-rose", "macOS 14.0")
def newer_deployment_target(faulty: bool) -> Command:
    old = built("cp311-cp311", "macosx_10_9_universal2")
    return diff(old, built("cp311-cp311", f"macosx_{14 if faulty else 11}_0_arm64"))


@pair("bundled-changed", "`libssl` (ABI 3), where 1.0 had (ABI 1.1)", "warning")
def bundled_library_of_another_series(faulty: bool) -> Command:
    def bundling(name: str) -> Wheel:
        return Wheel({f"demo.libs/{name}": library()})

    new = f"libssl-0badcafe.so.{3 if faulty else 1.1}"
    return diff(bundling("libssl-3e69114b.so.1.1"), bundling(new))
