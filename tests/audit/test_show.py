import zipfile

import pytest

from testwheels import elves
from testwheels.elves import EM_AARCH64, extension, library
from testwheels.gpu import cubin, ptx
from testwheels.pairs.hardware import cpu_wheel, kernels
from testwheels.pairs.links import BESIDE, CORE, MUSL, core, using
from testwheels.pairs.pair import wheel
from testwheels.wheels import MODULE, Wheel


@pytest.fixture(scope="module")
def mixed(tmp_path_factory):
    """A false tag, a bundled library and a missing one."""
    module = extension(
        uses={
            "libm.so.6": ["expf@GLIBC_2.27", "?logf@GLIBC_2.27", "lgamma@GLIBC_2.23"],
            "libstdc++.so.6": ["_ZNSt6thread6_StateD2Ev@GLIBCXX_3.4.22"],
            **CORE,
        },
        rpath=BESIDE,
    )
    bundled = core(uses={"libgomp.so.1": ["GOMP_barrier@GOMP_1.0"]})
    return wheel(module, bundled).write(tmp_path_factory.mktemp("mixed"))


def test_show_gives_facts_and_no_findings(wheelcheck, mixed):
    done = wheelcheck("show", mixed, "--format", "json")
    (facts,) = done.report["wheels"]

    assert (done.status, done.report["verdict"], done.report["findings"]) == (0, "pass", [])
    assert (facts["claimed_tags"], facts["best_tag"]) == (["manylinux_2_17_x86_64"], "linux_x86_64")
    assert facts["versions"]["GLIBC"] == {
        "highest": "2.27",
        "symbols": ["expf", "logf"],
        "files": [MODULE],
        "named": [],
    }
    assert {lib["name"]: lib["source"] for lib in facts["libraries"]} == {
        "libgomp.so.1": "unknown",
        "libm.so.6": "system",
        "libstdc++.so.6": "system",
    }
    assert list(facts["compilers"].values()) == [[MODULE, "demo/libcore.so.1"]]


@pytest.mark.parametrize("command", ["show", "check"])
def test_text_is_demangled_plain_and_fits_80_columns(command, wheelcheck, mixed):
    text = wheelcheck(command, mixed).out

    assert "std::thread::_State::~_State()" in text
    assert "\x1b" not in text
    lines = (line for line in text.splitlines() if not line.startswith("  wheelcheck "))
    assert max(map(len, lines)) <= 80  # A command stays on one line.


def test_tree_says_how_each_library_is_found(wheelcheck, mixed):
    assert (
        wheelcheck("show", "--tree", mixed)
        .out.partition("\nnext: ")[0]
        .endswith(
            f"{MODULE}\n"
            "|-- libm.so.6, libstdc++.so.6 [system]\n"
            "`-- libcore.so.1 => demo/libcore.so.1 [RPATH]\n"
            "    `-- libgomp.so.1 [not found]\n"
            "          tried site-packages/demo (RPATH of\n"
            "            _core.cpython-311-x86_64-linux-gnu.so)\n"
        )
    )


@pytest.mark.parametrize(
    ("built", "tag"),
    [
        (lambda: wheel(extension()), "manylinux_2_5_x86_64"),
        (lambda: wheel(using("libm.so.6", "lgamma@GLIBC_2.23")), "manylinux_2_24_x86_64"),
        (lambda: wheel(using("", "getrandom")), "manylinux_2_26_x86_64"),
        (lambda: wheel(using("", "__gcov_init")), "manylinux_2_5_x86_64"),
        (lambda: wheel(using("libc.so.6", "future@GLIBC_2.99")), "linux_x86_64"),
        (lambda: wheel(extension(uses=MUSL), platform="linux_x86_64"), "musllinux_1_2_x86_64"),
        (lambda: wheel(extension(), platform="manylinux2014_aarch64"), "manylinux_2_5_x86_64"),
        (lambda: cpu_wheel("v3"), "manylinux_2_5_x86_64"),
        (lambda: Wheel({"demo.py": ""}), "any"),
    ],
)
def test_best_tag(built, tag, wheelcheck, tmp_path):
    done = wheelcheck("show", built().write(tmp_path), "--format", "json")

    assert done.report["wheels"][0]["best_tag"] == tag


@pytest.mark.parametrize(
    ("thing", "answer"),
    [
        ("GLIBC_2.23", "lgamma@GLIBC_2.23"),
        ("glibc 2.27", "expf@GLIBC_2.27, logf@GLIBC_2.27"),
        ("glibc", "needs GLIBC_2.27 from libm.so.6"),
        ("libgomp.so.1", f"chain: {MODULE} -> demo/libcore.so.1 -> libgomp.so.1"),
        ("gomp", "GOMP_barrier@GOMP_1.0"),
        ("answer", "defined in: demo/libcore.so.1"),
        ("logf", "optional"),
        ("std::thread", "std::thread::_State::~_State()"),
        ("lgama", "nothing needs `lgama`; did you mean `lgamma`?"),
    ],
)
def test_why(thing, answer, wheelcheck, mixed):
    done = wheelcheck("why", mixed, thing)

    assert done.status == 0
    assert answer in done.words


def test_why_tells_a_required_feature_from_a_present_one(wheelcheck, tmp_path):
    required, present = (cpu_wheel(name).write(tmp_path / name) for name in ("v3", "target-clones"))

    assert "requires avx2" in wheelcheck("why", required, "AVX2").words
    assert "contains avx2" in wheelcheck("why", present, "avx2").words


def test_cpu_section_states_level_evidence_and_coverage(wheelcheck, tmp_path):
    path = cpu_wheel("constructor").write(tmp_path)
    text = wheelcheck("show", path).words

    assert "oldest CPU ivybridge" in text and "f16c required at load: `vcvt" in text
    assert "of the code was decoded" in text and "safe" not in text
    assert "not checked: CPU features" in wheelcheck("check", path, "--cpu-scan", "off").out


def test_gpu_section_has_the_table_of_generations(wheelcheck, tmp_path):
    text = wheelcheck("show", kernels(cubin("80"), ptx("80")).write(tmp_path)).words

    for row in ("sm_75 cannot run", "sm_86 native", "sm_90 JIT only", "embedded code only"):
        assert row in text


def test_symbols_without_a_table_are_listed_as_not_checked(wheelcheck, tmp_path):
    path = wheel(using("libglib-2.0.so.0", "g_free")).write(tmp_path)
    report = wheelcheck("check", path, "--format", "json").report

    assert report["verdict"] == "pass"
    assert [item["evidence"] for item in report["not_checked"]] == [["g_free"]]


def test_bare_files_find_each_other_by_their_places(wheelcheck, tmp_path):
    (tmp_path / "lib").mkdir()
    (tmp_path / "plugin.so").write_bytes(library(uses=CORE, rpath="$ORIGIN/lib"))
    (tmp_path / "lib/libcore.so.1").write_bytes(core()["demo/libcore.so.1"])

    assert wheelcheck("check", "plugin.so", "lib/libcore.so.1").out.endswith(
        "pass: no findings in 2 inputs\n"
    )
    assert "libcore.so.1" in wheelcheck("check", "plugin.so").out
    assert wheelcheck("check", "plugin.so", "--policy", "manylinux2014").status == 1


def test_each_platform_in_a_jar_is_judged_apart(wheelcheck, tmp_path):
    with zipfile.ZipFile(tmp_path / "native.jar", "w") as jar:
        jar.writestr("linux/amd64/libjni.so", library(uses={"libm.so.6": ["expf@GLIBC_2.27"]}))
        jar.writestr("musl/amd64/libjni.so", library(uses=MUSL))
        jar.writestr("linux/arm64/libjni.so", elves.for_machine(library(uses={}), EM_AARCH64))

    report = wheelcheck("show", "native.jar", "--format", "json").report

    assert [entry["best_tag"] for entry in report["wheels"]] == [
        "manylinux_2_17_aarch64",
        "manylinux_2_27_x86_64",
        "musllinux_1_2_x86_64",
    ]


def test_old_file_names_are_read(wheelcheck, tmp_path):
    old = Wheel({"jaxlib/_core.so": extension()}, "linux_x86_64", "cp37-none", "jaxlib", "0.1.32")
    report = wheelcheck("check", old.write(tmp_path), "--format", "json").report

    assert [finding["rule"] for finding in report["findings"]] == ["unportable-tag"]
