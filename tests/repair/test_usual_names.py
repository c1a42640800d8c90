"""Bundled libraries that code also opens by name."""

import pytest

from testwheels.repair import ANSWERS, MODULE, bundled, library, module, returns, runpath

COUNTER = "static int n = 40; int next(void) { return ++n; }"
CTYPES = "import ctypes\ncore = ctypes.CDLL('libcore.so.1')\n"


def opens(function, name, first="next()"):
    """It gives 42 only if `first` and the opened library count on one copy."""
    return (
        "#include <dlfcn.h>\n#include <stdio.h>\nint next(void);"
        f'int {function}(void) {{ {first}; void *found = dlopen("{name}", RTLD_NOW);'
        f'return found ? ((int (*)(void))dlsym(found, "next"))() : puts("no {name}") * 0; }}'
    )


@pytest.fixture
def core(shop):
    return shop.outside("libcore.so.1", COUNTER)


def test_a_module_links_and_opens_one_copy(shop, core):
    source = shop.wheel({MODULE: module(core, code=opens("compute", "libcore.so.1"))})
    for more in (["--dry-run"], []):
        done = shop.run("repair", source, "--format", "json", *more)
        assert "`libcore.so.1` keeps its name" in done.json["wheels"][0]["notes"][0]
    assert shop.run("repair", done.wheel).wheel.read_bytes() == done.wheel.read_bytes()
    shop.install(done.wheel).run()


def test_a_bundled_library_opens_one_that_another_module_links(shop, core):
    (shop.libs / "libcore.so").symlink_to("libcore.so.1")
    code = opens("twice", "libcore.so", "") + returns("compute", "(twice(), twice())")
    opener = shop.outside("libopener.so", code.replace('"no libcore.so"', '""'))
    linker = module(core, name="_linker", code=returns("compute", "next()", "next"))
    files = {MODULE: module(opener), "demo/_linker.abi3.so": linker}
    wheel = shop.run("repair", shop.wheel(files)).wheel
    assert bundled(wheel) == ["libcore.so", "libopener"]
    shop.install(wheel).run(f"{ANSWERS}; from demo import _linker; assert _linker.value() == 43")


def test_python_opens_it_only_after_a_module_has_loaded_it(shop, core):
    def repair(code):
        linked = module(core, code=returns("compute", "next()", "next"))
        return shop.run("repair", shop.wheel({MODULE: linked, "demo/__init__.py": code}))

    said = repair(CTYPES + "from . import _ext").refusal()
    assert "demo/__init__.py:2 opens `libcore.so.1` by name before any module" in said
    wheel = repair("from . import _ext\n" + CTYPES).wheel
    shop.install(wheel).run(f"import demo; assert demo.core.next() == 41; {ANSWERS}")


def test_a_name_that_python_hands_around_counts_but_not_in_a_test(shop, core):
    code = "import ctypes\nNAMES = {'linux': 'libcore.so.1'}\ndef f(k): ctypes.CDLL(NAMES[k])"
    for file, name in (("demo/ffi.py", "libcore.so.1"), ("demo/tests/test_ffi.py", "libcore")):
        source = shop.wheel({MODULE: module(core, code=returns("compute", "0")), file: code})
        assert bundled(shop.run("repair", source).wheel) == [name]


def test_a_library_that_nothing_opens_gets_its_hash(shop, core):
    source = shop.wheel({MODULE: module(core, code=opens("compute", "libother.so.1"))})
    assert bundled(shop.run("repair", source).wheel) == ["libcore"]


def test_two_libraries_cannot_keep_one_name(shop):
    files = {}
    for side in ("left", "right"):
        linked = shop.outside(f"{side}/libcore.so.1", COUNTER + returns(side, "0"))
        code, path = opens("compute", "libcore.so.1"), runpath(shop.libs / side)
        files[f"demo/_{side}.abi3.so"] = module(linked, name=f"_{side}", code=code, flags=path)
    assert "both have" in shop.run("repair", shop.wheel(files)).refusal()


def test_no_library_of_python_is_replaced(shop):
    sqlite = shop.put("libsqlite3.so.0", library("libsqlite3.so.0", COUNTER))
    source = shop.wheel({MODULE: module(sqlite, code=opens("compute", "libsqlite3.so.0"))})
    for more in ([], ["--include", "libsqlite3.so.0"]):
        assert "Python's `sqlite3` included" in shop.run("repair", source, *more).refusal()


def test_an_included_library_is_said_to_serve_the_whole_process(shop, linked):
    said = shop.run("repair", linked, "--include", "libcore.so.1").out
    assert "serves the whole process" in " ".join(said.split())
