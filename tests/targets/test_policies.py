import json
from importlib.metadata import distribution

import abi3info
import pytest

from testwheels.pairs.links import using
from testwheels.pairs.pair import wheel
from tools.make_policies import POLICIES, policy_files
from wheelcheck.targets.policy.platform import Support
from wheelcheck.targets.policy.policies import Policies
from wheelcheck.targets.policy.python_symbols import python_lacks
from wheelcheck.targets.policy.symbols import symbol_table
from wheelcheck.targets.policy.tags import LinuxTag

AUDITWHEEL = json.loads(
    distribution("auditwheel").locate_file("auditwheel/policy/manylinux-policy.json").read_text()
)


def test_shipped_policies_have_not_drifted_from_auditwheel():
    shipped = {path: path.read_text() for path in POLICIES.glob("*/*_[0-9]*.toml")}

    assert shipped == policy_files(), "run `make policies`"


def test_highest_numbers_mean_the_same_as_auditwheels_lists():
    policies = Policies()
    for arch in {arch for entry in AUDITWHEEL for arch in entry["symbol_versions"]}:
        allowed = {
            entry["name"]: {
                f"{family}_{v}" for family, vs in entry["symbol_versions"][arch].items() for v in vs
            }
            for entry in AUDITWHEEL
            if arch in entry["symbol_versions"]
        }
        for platform in policies.listed("glibc", arch):
            ours = {
                v for v in set().union(*allowed.values()) if platform.supports(v) is Support.YES
            }
            assert ours == allowed.pop(platform.name)
            allowed[platform.name] = ours


@pytest.mark.parametrize(
    ("name", "tag"),
    [
        ("manylinux1", LinuxTag("manylinux_2_5", None)),
        ("Manylinux2014_aarch64", LinuxTag("manylinux_2_17", "aarch64")),
        ("manylinux_2_30", LinuxTag("manylinux_2_30", None)),
        ("musllinux_1_2_s390x", LinuxTag("musllinux_1_2", "s390x")),
    ],
)
def test_policy_names(name, tag):
    assert Policies().named(name) == tag


@pytest.mark.parametrize(
    ("name", "meant"),
    [
        ("manylinux2041", "manylinux2014"),
        ("manylinux_2_28_x86", "manylinux_2_28_x86_64"),
        ("musllinux_2_28", ""),
    ],
)
def test_unknown_policy_is_one_line_with_a_suggestion(name, meant, wheelcheck):
    done = wheelcheck("check", "--policy", name, "anything.whl")

    assert (done.status, done.out, done.err.count("\n")) == (2, "", 1)
    assert f"unknown policy `{name}`; did you mean `{meant}" in done.err


def test_policy_file_replaces_a_policy(wheelcheck, tmp_path):
    (own,) = json.loads(json.dumps([e for e in AUDITWHEEL if e["name"] == "manylinux_2_17"]))
    own["lib_whitelist"].append("libgomp.so.1")
    (tmp_path / "policy.json").write_text(json.dumps([own]))
    path = wheel(using("libgomp.so.1")).write(tmp_path)

    assert wheelcheck("check", path).status == 1
    done = wheelcheck("check", path, "--policy-file", "policy.json", "--format", "json")
    assert (done.status, done.report["wheels"][0]["best_tag"]) == (0, "manylinux_2_17_x86_64")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("{", "is not JSON"),
        ("{}", "must be a list"),
        ("[]", "holds no manylinux"),
        ('[{"name": "ours"}]', "`ours` is not named like"),
        ('[{"name": "manylinux_2_17", "symbol_versions": {}}]', "`lib_whitelist`"),
    ],
)
def test_broken_policy_file_names_the_cause(text, cause, wheelcheck, tmp_path):
    (tmp_path / "policy.json").write_text(text)
    done = wheelcheck("check", "--policy-file", "policy.json", "anything.whl")

    assert done.status == 2
    assert "policy.json" in done.err and cause in done.err


@pytest.mark.parametrize(
    ("library", "name", "glibc", "versions"),
    [
        ("libc.so.6", "getrandom", (2, 24), []),
        ("libc.so.6", "getrandom", (2, 25), ["GLIBC_2.25"]),
        ("libc.so.6", "pthread_create", (2, 31), []),
        ("libpthread.so.0", "pthread_create", (2, 31), ["GLIBC_2.2.5"]),
        ("libc.so.6", "accept4", (2, 5), []),
        ("libc.so.6", "strlen", (2, 50), ["GLIBC_2.2.5"]),
    ],
)
def test_releases_between_and_beyond_the_recorded_ones(library, name, glibc, versions):
    found = symbol_table("x86_64", library).definitions(name, glibc)

    assert [definition.version for definition in found] == versions


@pytest.mark.parametrize("minor", range(10, 15))
def test_python_table_has_the_stable_abi_of_each_version(minor):
    stable = [f for f in abi3info.FUNCTIONS.values() if f.added.minor <= minor and not f.ifdef]

    assert [f.symbol.name for f in stable if python_lacks(f"3{minor}", f.symbol.name)] == []
    assert python_lacks(f"3{minor}", "PyInt_FromLong") and not python_lacks("27", "PyInt_FromLong")
