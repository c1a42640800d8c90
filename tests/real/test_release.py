"""A published release with Linux, musl, macOS and Windows wheels and an sdist."""

import shutil

import pytest

from tools.published import published_file, published_release


@pytest.fixture
def dist(tmp_path):
    return shutil.copytree(published_release("psutil", "7.2.2"), tmp_path / "dist")


@pytest.fixture
def gate(dist, wheelcheck):
    """`check --pypi` against a baseline of the release before."""
    before = published_release("psutil", "7.2.1")
    assert wheelcheck("baseline", before, "-o", "last.json").status == 0
    return lambda *more: wheelcheck("check", dist, "--baseline=last.json", "--format=json", *more)


def raised(done):
    return [(f["rule"], f["evidence"]) for f in done.report["findings"] if f["severity"] != "note"]


def test_it_passes_whole(dist, wheelcheck):
    done = wheelcheck("check", dist, "--pypi", "--format=json")

    assert (done.status, raised(done)) == (0, [])
    (release,) = done.report["releases"]
    placed = {name for cell in release["cells"] for name in cell["wheels"]}
    assert placed == {path.name for path in dist.iterdir()} and len(placed) == 21


def test_it_does_not_differ_from_its_own_baseline(dist, wheelcheck):
    wheelcheck("baseline", dist, "-o", "own.json")

    assert wheelcheck("diff", "own.json", dist, "--format=json").report["findings"] == []


def test_it_fails_without_any_one_of_its_files(gate, dist, tmp_path):
    assert raised(gate("--pypi")) == []
    for path in sorted(dist.iterdir()):
        aside = path.rename(tmp_path / path.name)
        done = gate("--pypi")
        assert (done.status, [rule for rule, _ in raised(done)]) == (1, ["wheel-missing"]), path
        aside.rename(path)


def test_one_architectures_job_keeps_its_exit_status(gate, dist):
    for path in dist.iterdir():
        if "aarch64" not in path.name:
            path.unlink()

    assert (gate().report["verdict"], gate("--pypi").report["verdict"]) == ("pass", "warn")


@pytest.mark.parametrize("name", ["psutil-7.2.1.tar.gz", "psutil-7.2.1-cp37-abi3-win_amd64.whl"])
def test_it_fails_with_a_stale_file(gate, dist, name):
    shutil.copy(published_release("psutil", "7.2.1") / name, dist)
    done = gate("--pypi")

    assert (done.status, raised(done)) == (1, [("stale-file", [name])])


def test_each_file_is_compared_with_its_own_predecessor(dist, wheelcheck):
    done = wheelcheck("diff", published_release("psutil", "7.2.1"), dist, "--format=json")

    assert (done.status, raised(done)) == (0, [])
    assert {
        item["old"].replace("7.2.1", "7.2.2"): item["new"] for item in done.report["compared"]
    } == {path.name: path.name for path in dist.iterdir()}


def test_diff_tells_of_the_move_to_openssl_3(wheelcheck):
    old, new = (
        published_file(f"psycopg2_binary-{version}-cp311-cp311-{tags}.whl")
        for version, tags in (
            ("2.9.9", "manylinux_2_17_x86_64.manylinux2014_x86_64"),
            ("2.9.11", "manylinux2014_x86_64.manylinux_2_17_x86_64"),
        )
    )

    assert "`libssl` 3.5.4 (ABI 3), where 2.9.9 had 1.1.1w" in wheelcheck("diff", old, new).words
