"""`fit` on environments: the search path, optional modules, named imports and the answer."""

import json

import pytest

import wheelcheck as api
from testwheels.elves import LIBC, extension, library, program
from testwheels.environments import Venv, write_file
from testwheels.pairs.links import BESIDE, using
from testwheels.pairs.processes import (
    NEW_CXX,
    OLD_CXX,
    OPENS_GLOBALLY,
    PYTHON,
    SUFFIX,
    bundling,
    on_system_python,
    package,
    twins,
    with_python,
)
from testwheels.profiles import profile

GUARDED = "try:\n    from . import _core\nexcept ImportError:\n    _core = None\n"
LACKS_A_LIBRARY = using("libgone.so.1", "one")


@pytest.fixture(autouse=True)
def plain_search_path(monkeypatch):
    monkeypatch.delenv("LD_LIBRARY_PATH", raising=False)
    monkeypatch.delenv("LD_PRELOAD", raising=False)


@pytest.fixture
def env(tmp_path):
    return lambda *wheels, tamper=None: Venv(wheels, tamper).write(tmp_path / "env")


@pytest.fixture(params=["here", "profile"])
def targets(request, wheelcheck, tmp_path):
    """This machine as it is now, either read directly or through the profile that it gives."""

    def describe(*options):
        if request.param == "here":
            return []
        assert wheelcheck("probe", *options, "-o", tmp_path / "node.json").status == 0
        return [tmp_path / "node.json"]

    return describe


def raised(report):
    return [(f.severity, f.rule) for f in report.findings if f.severity != "note"]


def unchecked(report):
    return " ".join(f"{item.what} {item.reason}" for item in report.not_checked)


@pytest.mark.parametrize(("kind", "verdict"), [("runpath", "fail"), ("rpath", "pass")])
def test_library_path_beats_runpath_and_loses_to_rpath(
    kind, verdict, env, targets, tmp_path, monkeypatch
):
    module = extension(uses={"libtwin.so.1": ["two"]}, **{kind: BESIDE})
    own = {"libtwin.so.1": library("libtwin.so.1", defines=["two"])}
    write_file(tmp_path / "module/libtwin.so.1", library("libtwin.so.1", defines=["one"]))
    monkeypatch.setenv("LD_LIBRARY_PATH", str(tmp_path / "module"))

    report = api.fit(env(package("beta", module, own)), targets=targets())

    assert report.verdict == verdict
    for finding in report.findings:
        assert (finding.rule, finding.about, finding.fix) == (
            "library-hidden",
            "libtwin.so.1",
            "user",
        )
        assert f"take `{tmp_path}/module` out of LD_LIBRARY_PATH" in finding.hint


def test_an_old_runtime_on_the_library_path_is_to_be_unloaded(targets, tmp_path, monkeypatch):
    wheel = package("alpha", using("libstdc++.so.6", NEW_CXX)).write(tmp_path)
    write_file(tmp_path / "gcc-5/libstdc++.so.6", library("libstdc++.so.6", defines=[OLD_CXX]))
    monkeypatch.setenv("LD_LIBRARY_PATH", str(tmp_path / "gcc-5"))
    # The probe counts the copy that this process has loaded, which no user's process would have.
    monkeypatch.setattr("wheelcheck.targets.profile.probe_script.loaded_libraries", lambda *_: {})

    report = api.fit(wheel, targets=targets())

    (finding,) = report.findings
    assert finding.rule == "library-hidden"
    assert "gcc-5" in finding.hint and "module load" not in finding.hint
    assert report.targets[0].areas["cxx"] == "fail"


def test_preload_comes_before_rpath(env, targets, tmp_path, monkeypatch):
    module = extension(uses={"libtwin.so.1": ["two"]}, rpath=BESIDE)
    folder = env(
        package("beta", module, {"libtwin.so.1": library("libtwin.so.1", defines=["two"])})
    )
    other = write_file(tmp_path / "other.so", library("libtwin.so.1", defines=["one"]))
    monkeypatch.setenv("LD_PRELOAD", str(other))

    (finding,) = api.fit(folder, targets=targets()).findings

    assert finding.rule == "library-hidden"
    assert f"take `{other}` out of LD_PRELOAD" in finding.hint


@pytest.mark.parametrize(
    ("defines", "expected"),
    [
        ("one@MPI_2", []),
        ("one@MPI_1", [("error", "version-not-defined")]),
        ("other@MPI_2", [("error", "undefined-symbol")]),
    ],
)
def test_a_site_library_is_read(defines, expected, env, targets, tmp_path):
    write_file(tmp_path / "site/libmpi.so.1", library("libmpi.so.1", defines=[defines]))
    module = extension(uses={"libmpi.so.1": ["one@MPI_2"]}, runpath=str(tmp_path / "site"))

    report = api.fit(env(package("alpha", module)), targets=targets("--folder", tmp_path / "site"))

    assert raised(report) == expected


def test_what_a_site_library_needs_counts_too(env, targets, tmp_path):
    site = library("libmpi.so.1", defines=["one"], uses={"libfabric.so.9": ["send"]})
    write_file(tmp_path / "site/libmpi.so.1", site)
    module = extension(uses={"libmpi.so.1": ["one"]}, runpath=str(tmp_path / "site"))

    report = api.fit(env(package("alpha", module)), targets=targets("--folder", tmp_path / "site"))

    assert [(f.rule, f.about, f.wheel) for f in report.findings] == [
        ("library-missing", "libfabric.so.9", "alpha==1.0")
    ]


@pytest.mark.parametrize("target", ["rocky-8", "node.json"])
def test_a_folder_that_the_target_does_not_describe_is_not_checked(target, env, tmp_path):
    """The copy on this machine is broken, and must not be read for another machine."""
    write_file(tmp_path / "site/libmpi.so.1", library("libmpi.so.1"))
    write_file(tmp_path / "node.json", json.dumps(profile("node1", python={"version": PYTHON})))
    module = extension(uses={"libmpi.so.1": ["one"]}, runpath=str(tmp_path / "site"))
    folder = env(package("alpha", module), tamper=on_system_python)

    report = api.fit(folder, targets=[tmp_path / target if "." in target else target])

    assert raised(report) == []
    assert f"`libmpi.so.1` the loader also looks in `{tmp_path}/site`" in unchecked(report)


def test_the_interpreters_runtime_serves_only_modules_without_a_runpath(env):
    runtime = {"lib/libstdc++.so.6": library("libstdc++.so.6", defines=[OLD_CXX, NEW_CXX])}
    uses = {**LIBC, "libstdc++.so.6": [NEW_CXX]}
    folder = env(
        package("alpha", extension(uses=uses)),
        package("beta", extension(uses=uses, runpath=BESIDE)),
        tamper=with_python(program(rpath="$ORIGIN/../lib"), runtime),
    )

    def errors(*imports):
        report = api.fit(folder, targets=["centos-7"], imports=imports)
        return [blocker.package for blocker in report.blocked]

    assert errors() == errors("beta", "alpha") == ["beta==1.0"]
    assert errors("alpha", "beta") == []


def test_the_systems_python_is_not_checked_on_a_mere_name(env):
    folder = env(package("alpha", extension()), tamper=on_system_python)

    assert f"whether `/usr/bin/python3` is Python {PYTHON}" in unchecked(
        api.fit(folder, targets=["el8"])
    )
    assert raised(api.fit(folder, targets=["el8"], python="3.6")) == [
        ("error", "system-python-differs")
    ]


@pytest.mark.parametrize(("code", "severity"), [(GUARDED, "warning"), ("import a._core", "error")])
@pytest.mark.parametrize("imports", [(), ("a",)])
def test_a_guarded_module_is_no_error(code, severity, imports, env):
    report = api.fit(env(package("a", LACKS_A_LIBRARY, code=code)), imports=imports)

    (finding,) = report.findings
    assert (finding.severity, finding.rule) == (severity, "library-missing")
    assert bool(finding.guess) == (severity == "warning")


@pytest.mark.parametrize(("working", "verdict"), [(True, "pass"), (False, "fail")])
def test_one_working_alternative_is_enough(working, verdict, env):
    builds = {
        f"MPI.mpich{SUFFIX}": extension("PyInit_MPI", uses={"libmpich.so.12": ["one"]}),
        f"MPI.openmpi{SUFFIX}": extension(
            "PyInit_MPI", uses=LIBC if working else {"libopenmpi.so.40": ["one"]}
        ),
    }
    folder = env(package("mpi", None, builds, code=""))

    assert api.fit(folder).verdict == api.fit(folder, imports=["mpi.MPI"]).verdict == verdict


def test_only_what_the_imports_load_is_judged(env):
    folder = env(
        package(
            "good", extension(), {f"extra{SUFFIX}": extension("PyInit_extra", uses={"": ["x"]})}
        ),
        package("broken", LACKS_A_LIBRARY),
        package("user", code="import good\nimport broken\n"),
    )

    def blocked(*imports):
        return [blocker.package for blocker in api.fit(folder, imports=imports).blocked]

    assert blocked() == ["good==1.0", "broken==1.0"]
    assert blocked("good") == []
    assert blocked("good.extra") == ["good==1.0"]
    assert blocked("user") == ["broken==1.0"]


def test_a_purged_file_counts_only_for_the_imports_that_need_it(env):
    wheel = package("alpha", extension(), {"extra.py": ""})
    folder = env(wheel, tamper=lambda site: (site / "alpha/extra.py").unlink())

    assert raised(api.fit(folder, imports=["alpha"])) == []
    assert ("error", "file-gone") in raised(api.fit(folder, imports=["alpha.extra"]))


def test_a_global_library_supplies_later_imports_only(env):
    wide = {"libwide.so": library("libwide.so", defines=["solve"])}
    folder = env(
        package("alpha", None, wide, code=OPENS_GLOBALLY.format("libwide.so")),
        package("beta", using("", "solve")),
    )

    assert raised(api.fit(folder)) == [("warning", "symbol-not-linked")]
    assert raised(api.fit(folder, imports=["alpha", "beta"])) == []
    assert raised(api.fit(folder, imports=["beta", "alpha"])) == [("error", "undefined-symbol")]


def test_a_failed_guarded_import_leaves_nothing_loaded(env):
    alpha = bundling("alpha", "libtwin.so.1", ["one"], ["absent"], code=GUARDED)

    report = api.fit(env(alpha, twins()[1]), imports=["alpha", "beta"])

    assert raised(report) == [("warning", "undefined-symbol")]


def test_twins_that_harm_each_other_are_one_finding(env):
    wheels = [bundling(name, "libtwin.so.1", [name], [name]) for name in ("alpha", "beta")]

    (finding,) = api.fit(env(*wheels)).findings

    assert finding.hint.startswith("no order works")


def test_a_clash_is_not_blamed_on_another_shared_name(env):
    def with_two_libraries(name, defines):
        module = extension(uses={"libtwin.so.1": defines, "libside.so": ["side"]}, runpath=BESIDE)
        twin, side = library("libtwin.so.1", defines=defines), ["side", name]
        files = {"libtwin.so.1": twin, "libside.so": library("libside.so", defines=side)}
        return package(name, module, files)

    folder = env(with_two_libraries("alpha", ["one"]), with_two_libraries("beta", ["one", "two"]))

    assert [finding.about for finding in api.fit(folder).findings] == ["libtwin.so.1"]


def test_names_given_to_dlopen_are_listed(env):
    code = 'const char *names[] = {"libcodec.so.3", "libm.so.6"};'
    module = extension(uses={"libc.so.6": ["dlopen@GLIBC_2.34"]}, code=code)

    report = api.fit(env(package("alpha", module)))

    assert report.verdict == "pass"
    assert "`libcodec.so.3`" in unchecked(report) and "libm" not in unchecked(report)


@pytest.mark.parametrize("name", ["scikit-learn", "a..b", ""])
def test_a_bad_module_name_is_refused(name, env, wheelcheck):
    done = wheelcheck("fit", env(package("alpha", code="")), "--import", name)

    assert done.status == 2
    assert f"`{name}` is not a module's name" in done.err


def test_a_misspelt_module_is_an_error(env):
    (blocker,) = api.fit(env(package("alpha", code="")), imports="alpah").blocked

    assert (blocker.package, blocker.rule) == ("alpah", "module-not-found")
    assert "did you mean `alpha`?" in blocker.why


def test_the_answer_leads_with_every_blocked_package(env, wheelcheck):
    cxx = {**LIBC, "libstdc++.so.6": [NEW_CXX]}
    both = {**cxx, "libm.so.6": ["expf@GLIBC_2.27"]}
    wheels = [package(f"deep{n}", extension(uses=both)) for n in range(7)]
    wheels += [package("cxx", extension(uses=cxx)), package("<b>", code="", requires=["deep0"])]
    arguments = ["fit", env(*wheels, tamper=on_system_python), "--target", "centos-7"]

    blocked = wheelcheck(*arguments, "--format", "json").report["blocked"]
    text, page = wheelcheck(*arguments), wheelcheck(*arguments, "--format", "html").out

    packages = [f"deep{n}==1.0" for n in range(7)] + ["cxx==1.0"]
    assert list(dict.fromkeys(row["package"] for row in blocked)) == packages
    assert "GLIBC_2.27" in blocked[0]["why"] and blocked[0]["required_by"] == ["<b>==1.0"]
    assert [row["package"] for row in blocked if "module load" in row["remedy"]] == ["cxx==1.0"]
    assert all(
        f"--backport --target centos-7 --python {PYTHON} " in row["remedy"] for row in blocked
    )
    assert [line.split()[0] for line in text.out.splitlines() if " see (" in line] == packages
    assert text.words.count("module load gcc") == 1 and "error[" not in text.out
    assert page.index("<h2>Blocked packages") < page.index("<h2>Targets")
    assert all(f'<th scope="row">{name}</th>' in page for name in packages)
    assert "may fail with it: &lt;b&gt;==1.0" in page
