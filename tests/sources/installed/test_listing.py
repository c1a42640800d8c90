"""Which files of an environment become members, and of which package."""

import json
import os
from pathlib import Path

import pytest

from testwheels.environments import Venv, install, site_of, write_file
from testwheels.pairs.installed import pure
from wheelcheck.formats.zip.limits import Limits
from wheelcheck.sources.installed.listing import environment_source
from wheelcheck.sources.installed.state import Amiss
from wheelcheck.support.errors import InputError

UNOWNED = "(files of no distribution)"


@pytest.fixture
def site(tmp_path):
    return site_of(Venv([]).write(tmp_path / "env"))


@pytest.fixture
def source(tmp_path):
    for name in ("demo/__init__.py", "demo/_core.so", "demo/lib/libcore.so.1"):
        write_file(tmp_path / "source" / name, "# code")
    return tmp_path / "source"


def listings(site, **limits):
    return {p.name: p for p in environment_source(site.parents[2], Limits(**limits)).listings}


def names_under(folder, listing):
    paths = (Path(member.name) for member in listing.members)
    return {str(path.relative_to(folder)) for path in paths if path.is_relative_to(folder)}


def hooked(code):
    return pure("demo", {"__editable__.demo.pth": "import hook; hook.install()", "hook.py": code})


def test_a_path_line_adds_importable_code_and_nothing_else(site, source):
    others = ["build/lib/demo/_core.so", ".git/hook.py", "env/pyvenv.cfg", "env/lib/six.py"]
    others += ["vendor/libother.so", "data/a/b/c/d/e/f.py", "demo/table.csv"]
    for name in [*others, "space/module.py"]:
        write_file(source / name)
    (source / "demo/loop").symlink_to("..")
    install(pure("demo", {"demo.pth": f"# A comment\r\n{source}\r\n"}), site)
    demo = listings(site)["demo==1.0"]

    expected = {"demo/__init__.py", "demo/_core.so", "demo/lib/libcore.so.1", "space/module.py"}
    assert names_under(source, demo) == expected
    assert demo.environment.import_path[1:] == (str(source),)
    assert str(source) in demo.environment.own_folders
    assert demo.read_member(str(source / "demo/__init__.py")) == b"# code"


@pytest.mark.parametrize(
    "code",
    [
        "MAPPING: dict[str, str] = {{'demo': '{0}/demo'}}",
        "MAPPING = {{'demo': '{0}/demo'}}",
        "F.map_module('demo', '{0}/demo/__init__.py')",
        "install({{'demo': '{0}/demo/__init__.py'}}, {{}}, None, False)",
        "def init():\n  MesonpyMetaFinder('demo', {{'demo'}}, '{0}/build', ['ninja'], False)",
    ],
)
def test_an_import_hook_is_read_and_never_run(site, source, code):
    plan = {
        "python": {f"{source}/demo/__init__.py": {"destination": "{py_platlib}/demo/__init__.py"}}
    }
    write_file(source / "build/meson-info/intro-install_plan.json", json.dumps(plan))
    install(hooked(f"raise SystemExit\n{code.format(source)}"), site)
    demo = listings(site)["demo==1.0"]

    assert demo.environment.mapped_modules == {"demo": str(source / "demo")}
    assert "demo/_core.so" in names_under(source, demo)
    assert demo.install_state.faults == ()


@pytest.mark.parametrize(
    ("code", "kind"),
    [
        ("MAPPING = compute()", Amiss.UNREAD_HOOK),
        ("MAPPING = {'demo': 1}", Amiss.UNREAD_HOOK),
        ("def (", Amiss.UNREAD_HOOK),
        ("MAPPING = {'demo': '/no/such/demo'}", Amiss.SOURCE_GONE),
        ("install('demo', {'demo'}, '/no/such/build', [], False)", Amiss.SOURCE_GONE),
    ],
)
def test_a_hook_that_leads_nowhere_is_a_fault(site, code, kind):
    install(hooked(code), site)

    assert [fault.kind for fault in listings(site)["demo==1.0"].install_state.faults] == [kind]


def test_an_egg_link_owns_its_line_of_easy_install(site, source):
    write_file(source / "demo.egg-info/PKG-INFO", "Name: demo\nVersion: 2.0\n")
    write_file(site / "demo.egg-link", f"{source}\n.")
    write_file(site / "easy-install.pth", f"{source}\n")

    assert "demo/_core.so" in names_under(source, listings(site)["demo==2.0"])


def test_code_that_no_record_lists_belongs_to_its_egg_or_to_no_one(site):
    write_file(site / "demo-1.0-py3.11.egg-info/PKG-INFO", "Name: demo\nVersion: 1.0\n")
    write_file(site / "demo-1.0-py3.11.egg-info/top_level.txt", "shown\n")
    for name in ("shown/__init__.py", "stray.py", "__pycache__/stray.pyc", "~ld/__init__.py"):
        write_file(site / name)
    os.mkfifo(site / "pipe.pth")
    found = {name: [member.name for member in p.members] for name, p in listings(site).items()}

    assert found == {"demo==1.0": ["shown/__init__.py"], UNOWNED: ["stray.py"]}


def test_another_site_folder_on_the_path_adds_the_projects_that_are_not_hidden(site, tmp_path):
    other = tmp_path / "shared/site-packages"
    install(pure("demo", version="2.0"), site)
    install(pure("demo"), other)
    install(pure("extra"), other)
    write_file(site / "shared.pth", f"import site; site.addsitedir({str(other)!r})")
    found = listings(site)

    assert list(found) == ["demo==2.0", "extra==1.0", UNOWNED]
    assert found["extra==1.0"].members[0].installed_path() == str(other / "extra/__init__.py")


def test_a_source_past_the_limit_is_refused(site, source):
    write_file(site / "demo.pth", str(source))

    with pytest.raises(InputError, match=r"source`, over the limit of 3.*--limit entries=N"):
        listings(site, entries=3)
