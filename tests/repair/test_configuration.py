"""`repair` and `retag` beside a project's configuration."""

import pytest

from testwheels.repair import MODULE, bundled, contents

POLICY = "manylinux_2_28_x86_64"
RULES = 'policy = "manylinux_2_28"\nallow-libraries = ["libcore.so*"]\n'
NAMED = ("--config", "wheelcheck.toml")


@pytest.fixture
def configure(shop, monkeypatch):
    monkeypatch.chdir(shop.root)
    (shop.root / "wheelcheck.toml").write_text(RULES)
    return (shop.root / "wheelcheck.toml").write_text


def said(result):
    return " ".join((result.out + result.err).split())


def test_a_named_file_acts_as_the_flags(shop, linked, configure):
    flags = shop.run("repair", linked, "--no-config", "--plat", POLICY, "--exclude", "libcore.so*")
    done = shop.run("repair", linked, *NAMED, AUDITWHEEL_PLAT="manylinux_2_34_x86_64")

    assert (POLICY in done.tags, bundled(done.wheel), "note" in done.out) == (True, [], False)
    assert done.wheel.read_bytes() == flags.wheel.read_bytes()


def test_a_found_file_changes_no_wheel_and_says_so(shop, linked, configure):
    done, without = shop.run("repair", linked), shop.run("repair", linked, "--no-config")

    assert done.wheel.read_bytes() == without.wheel.read_bytes()
    assert "it bundles `libcore.so.1`, as `allow-libraries`" in said(done)
    assert "the policy manylinux_2_28" in said(done)
    assert "wheelcheck.toml" not in without.out


@pytest.mark.parametrize("verb", ["repair", "retag"])
def test_a_found_file_allows_a_library_that_would_stop_the_wheel(verb, shop, linked, configure):
    (shop.libs / "libcore.so.1").unlink()

    assert "libcore.so.1" in shop.run(verb, linked, "--no-config").refusal()
    done = shop.run(verb, linked)
    assert (done.status, "users must have `libcore.so.1`" in said(done)) == (0, True)
    configure('allow-libraries = ["libother.so*"]')
    assert "libcore.so.1" in shop.run(verb, linked).refusal()


@pytest.mark.parametrize("flags", [("--plat", "manylinux_2_34"), ("--target", "ubuntu-24.04")])
def test_flags_win(flags, shop, linked, configure):
    done = shop.run("repair", linked, *NAMED, "--only-plat", *flags)
    assert POLICY not in done.tags and "do not reach the policy manylinux_2_28" in said(done)


@pytest.mark.parametrize(
    "rules",
    [f'[[override]]\nwheel = "other"\n{RULES}', 'policy = "musllinux_1_2"'],
    ids=["another project", "another C library"],
)
def test_rules_for_other_wheels(rules, shop, linked, configure):
    configure(rules)
    plan = shop.run("repair", linked, *NAMED, "--dry-run", "--format", "json").json["wheels"][0]
    assert "manylinux_2_5_x86_64" in plan["plan"]["tags"] and POLICY not in plan["plan"]["tags"]
    assert plan["plan"]["left"] == []


def test_an_override_for_this_wheel(shop, linked, configure):
    configure(f'policy = "manylinux_2_34"\n[[override]]\nwheel = "demo"\n{RULES}')
    done = shop.run("repair", linked, *NAMED)
    assert (POLICY in done.tags, bundled(done.wheel)) == (True, [])


def test_a_policy_hides_no_failed_cross_build(shop, linked, configure):
    wheel = shop.wheel({MODULE: contents(linked)[MODULE]}, platform="linux_aarch64")
    assert "another platform" in shop.run("repair", wheel, *NAMED).refusal()


def test_keys_that_only_check_applies(shop, linked, configure):
    configure('forbid-libraries = ["libcore"]\ntargets = ["centos-7"]')
    done = shop.run("repair", linked, *NAMED, "--plat", POLICY, "--only-plat", "--dry-run")
    assert "which `forbid-libraries`" in said(done) and "too new for `centos-7`" in said(done)


@pytest.mark.parametrize("text", ["policy = ", 'polcy = "manylinux_2_28"'])
def test_a_faulty_file_stops_only_a_run_that_names_it(text, shop, linked, configure):
    configure(text)
    done = shop.run("repair", linked, "--dry-run")

    assert (done.status, "configuration is not applied" in done.err) == (0, True)
    assert "wheelcheck.toml" in shop.run("repair", linked, *NAMED).refusal(2)
