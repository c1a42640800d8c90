import json
from dataclasses import replace
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from testwheels.profiles import FLAGS, profile
from wheelcheck.support.errors import InputError
from wheelcheck.targets.machine import Python, UnreachableNode
from wheelcheck.targets.profile.fields import machine_of
from wheelcheck.targets.profile.files import read_profiles, unreachable_profile
from wheelcheck.targets.profile.probe_script import render
from wheelcheck.targets.profile.text import profiles_in, split_by_label


def text(name="gpu01", **changes):
    return render(profile(name, **changes)) + "\n"


def labelled(label, output):
    return [f"{label}{line}\n" for line in output.splitlines()]


@pytest.fixture
def read(tmp_path):
    def write_and_read(content):
        path = tmp_path / "node.json"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return read_profiles(path)

    return write_and_read


@pytest.fixture
def machine(read):
    return lambda **changes: read(text(**changes))[0][0]


def test_every_field_is_read(machine):
    found = machine()
    assert (found.name, found.probed, found.arch) == ("gpu01", True, "x86_64")
    assert (found.libc, found.libc_version, found.page_size) == ("glibc", (2, 28), 4096)
    assert dict(found.highest)["GLIBCXX"] == (3, 4, 25)
    assert dict(found.highest)["GLIBC"] == (2, 28)
    assert found.named_versions == {"CXXABI_TM_1", "CXXABI_FLOAT128"}
    assert "libgomp.so.1" in found.libraries
    assert found.python == Python((3, 11), "cp311")
    assert found.cpu.name == "skylake_avx512"
    assert {"sse3", "lzcnt", "avx512f"} <= found.cpu.features
    assert [str(gpu) for gpu in found.gpus] == ["A100 (sm_80)"]
    assert str(found.driver) == "550.54.14"


def test_a_reported_capability_settles_a_product_without_a_source(machine):
    (named,) = machine(gpus=[{"name": "NVIDIA T4G"}]).gpus
    (reported,) = machine(gpus=[{"name": "NVIDIA T4G", "target": "7.5"}]).gpus

    assert (named.guessed, reported.guessed, str(reported)) == (True, False, "T4G (sm_75)")


MANGLED = {
    "bom and crlf": lambda t: t.replace("\n", "\r\n").encode("utf-8-sig"),
    "powershell": lambda t: t.replace("\n", "\r\n").encode("utf-16"),
    "utf-16 with no bom": lambda t: t.encode("utf-16-be"),
    "latin-1 banner": lambda t: ("Willkommen, Jürgen\n" + t).encode("latin-1"),
    "banners": lambda t: f'Warning: use {{"wisely}}\n{{"quota": 9}}\nLast login: x\n{t}logout\n',
    "prompt": lambda t: "\x1b[0m[me@login ~]$ " + t,
    "sorted on one line": lambda t: json.dumps(json.loads(t), sort_keys=True),
    "in an array": lambda t: f"[{t}]",
    "twice": lambda t: t + t,
    "comments": lambda t: t.replace("{\n", "{ // it's \"ours\n  # checked in May\n", 1),
    "commented out": lambda t: "".join(labelled("# ", t.replace("gpu01", "old"))) + t,
    "key in a comment": lambda t: f"// a wheelcheck_profile\n{t}# end of the wheelcheck_profile",
    "bare numbers": lambda t: t.replace('"8.0"', "8.0 # Ampere\n").replace('"2.28"', "2.28"),
    "hash in a string": lambda t: t.replace("Obsidian", "# // ,]").replace("\n}", ",\n}"),
    "glob in a banner": lambda t: "rm /tmp/*\n" + t.replace("\n}", ",\n}") + "ls */\n",
    "no-break spaces": lambda t: t.replace("  ", "\u00a0\u00a0"),
    "cr cr lf": lambda t: t.replace("\n", "\r\r\n"),
    "trailing commas": lambda t: t.replace("\n}", ",\n}").replace('"]', '",]'),
    "curly quotes": lambda t: t.replace('"x86_64"', "\u201cx86_64\u201d"),
    "srun": lambda t: "srun: job 7 queued\n" + "".join(labelled(" 3: ", t)),
    "pdsh": lambda t: "".join(labelled("gpu01: ", t)),
    "kubectl": lambda t: "".join(labelled("[pod/p-x7/probe] 2026-01-02T03:04:05.678Z ", t)),
    "later fields": lambda t: t.replace("{\n", '{"interconnect": "IB",\n', 1),
}


@pytest.mark.parametrize("mangle", MANGLED.values(), ids=MANGLED)
def test_what_tools_and_people_do_to_it_changes_nothing(read, mangle):
    assert read(mangle(text())) == read(text())


def test_interleaved_tasks_are_untangled_and_a_failed_one_is_silent(read):
    first, second = labelled(" 9: ", text("a")), labelled("10: ", text("b", driver="470.82.01"))
    lines = [line for pair in zip(first, second, strict=True) for line in pair]
    lines.insert(7, "11: sh: python3: not found\nsrun: error: d: task 12: Killed\n")
    machines, unreachable = read("".join(lines))
    assert [(m.name, str(m.driver)) for m in machines] == [("a", "550.54.14"), ("b", "470.82.01")]
    assert unreachable == [("d", "Killed"), ("task 11", "sh: python3: not found")]


def test_a_pod_without_a_profile_is_silent(read):
    assert read("[pod/p-1/probe] sh: no python3\n") == ([], [("pod/p-1/probe", "sh: no python3")])


def test_a_folder_gives_its_nodes_and_what_failed_ones_left(tmp_path):
    files = {
        "a.json": text("a"),
        "b.log": text("b", notes=["other"], system="Rocky Linux 8.9"),
        "c.json": "",
        "d.json": render(unreachable_profile(UnreachableNode("d", "timed out"))),
        "e.log": "banner\nPermission denied\n",
        "README.txt": "Made in May.",
        "a.json~": "{",
        ".hidden.json": "{",
    }
    for name, content in files.items():
        (tmp_path / name).write_text(content)
    (a, b), unreachable = read_profiles(tmp_path)
    assert replace(a, name="b") == b
    assert dict(unreachable) == {"c": "c.json is empty", "d": "timed out", "e": "Permission denied"}


def test_two_environments_of_one_host_are_both_kept(read):
    machines, _ = read(text("a") + text("a", driver="470") + text("a", driver="460"))
    assert len({machine.name for machine in machines}) == 3


def test_a_short_handwritten_profile_leaves_the_rest_unsaid(read):
    (found,), _ = read("""{"wheelcheck_profile": 1, "arch": "AMD64", "cpu": "Zen2",
        "libc": {"name": "glibc", "version": 2.30}, "gpus": ["V100"], "driver": 470.10}""")
    assert (found.name, found.arch, found.libc_version) == ("node", "x86_64", (2, 30))
    assert (found.cpu.name, found.gpus[0].target, str(found.driver)) == ("zen2", "sm_70", "470.10")
    assert not found.probed
    assert found.libraries is found.python is found.named_versions is None


@pytest.mark.parametrize(
    ("gpus", "expected"),
    [
        (None, None),
        ([], []),
        ([{"name": "Tesla V100-SXM2-16GB", "target": None}], ["V100 (sm_70)"]),
        ([{"name": "NVIDIA Z9000", "target": "19.0"}], ["sm_190"]),
        ([{"name": "GRID K520", "target": "3.0"}], ["sm_30"]),
        ([{"name": "NVIDIA Z9000"}, {"name": "A100"}], None),
        ([{"target": "gfx90a"}, {"target": "8.0"}, {"target": "gfx90a"}], ["gfx90a", "sm_80"]),
    ],
)
def test_gpus_that_the_tables_may_not_know(machine, gpus, expected):
    found = machine(gpus=gpus).gpus
    assert (found if found is None else [*map(str, found)]) == expected


def test_a_cpu_has_just_the_features_that_it_lists(machine):
    masked = [flag for flag in FLAGS["skylake_avx512"] if flag != "avx2"]
    cpu = machine(cpu={"flags": masked}).cpu
    assert (cpu.name, "avx2" in cpu.features) == ("x86-64-v2", False)
    arm = machine(arch="aarch64", cpu={"flags": "fp asimd aes crc32 atomics"}).cpu
    assert arm.features == {"crc", "lse"}


@pytest.mark.parametrize(
    ("changes", "complaint"),
    [
        ({"wheelcheck_profile": 2}, "upgrade it"),
        ({"arch": None}, "`arch` must be `x86_64`"),
        ({"libc": "2.17"}, "`libc` must be an object"),
        ({"libc": {"name": "glibc", "version": "new"}}, "`libc.version` must be a version"),
        ({"libraries": [1]}, "`libraries` must be a list of strings"),
        ({"runtime": {"libz.so.1": {"versions": 3}}}, "`runtime.libz.so.1.versions`"),
        ({"page_size": 4000}, "`page_size`"),
        ({"python": {"version": "3.12", "abi": "cp311"}}, '`python.abi` must be "cp312"'),
        ({"cpu": "hasswell"}, "`cpu`: unknown CPU `hasswell`; did you mean `haswell`?"),
        ({"cpu": "graviton2"}, "`cpu` must be a CPU for x86_64"),
        ({"cpu": {"flag": []}}, "`cpu.flag` is not a known key; did you mean `flags`?"),
        ({"gpus": [{"target": "big"}]}, "`gpus[0].target`"),
        ({"driver": "12.4"}, "`driver`: `12.4` is a CUDA version"),
    ],
)
def test_a_wrong_field_is_named_with_its_file(read, changes, complaint):
    with pytest.raises(InputError, match=r"node\.json: ") as raised:
        read(text(**changes))
    assert complaint in str(raised.value)


@pytest.mark.parametrize(
    ("content", "complaint"),
    [
        (text().replace("4096,", "4096 ;"), "`page_size` must be a size"),
        (text().replace('"gpu01"', "gpu01"), "`name` lacks its quotes"),
        (text().replace('"notes": [],', '"notes": no, "a": 1,'), "`notes` lacks its quotes"),
        (text().replace('"gpu01",', '"gpu01" ;'), "line 4, in or after `name`"),
        (text().replace("4096,", "4096, /*"), "a comment is not closed"),
        (text("a") + text("b")[:-3], "`libraries`: the profile is cut short"),
        (text("a")[:900] + "\n" + text("b"), "line "),
        (text().replace('  "driver"', 'driver"'), "did you mean `driver`?"),
        (text().replace('"notes": []', '"driver": "470"'), "`driver` is given twice"),
        (text().replace('"', "'"), "in double quotes"),
        ('{"name": "a"}', "`wheelcheck_profile` is missing"),
        ('{"wheelcheck_profile": ' + "[" * 100_000, "nests too deeply"),
        ("", "found no profile"),
    ],
    ids=range(13),
)
def test_broken_text_is_explained(read, content, complaint):
    with pytest.raises(InputError, match=r"node\.json: ") as raised:
        read(content)
    assert complaint in str(raised.value)


SCALARS = st.none() | st.booleans() | st.integers() | st.text(max_size=8)
KEYS = st.sampled_from(["name", "version", "versions", "flags", "target", "abi", "implementation"])
VALUES = st.recursive(SCALARS, lambda inner: st.lists(inner) | st.dictionaries(KEYS, inner))


@settings(max_examples=150, deadline=None)
@given(st.sampled_from(sorted(profile(""))), VALUES)
def test_any_value_is_read_or_refused_by_its_field(field, value):
    try:
        assert machine_of(profile("a") | {field: value}, "a").name == "a"
    except InputError as error:
        assert f"`{field}" in str(error)


@settings(max_examples=100, deadline=None)
@given(st.integers(0, 1500), st.integers(0, 9), st.text('{}[]",:\n#/\\ 0a', max_size=6))
def test_damaged_text_gives_no_more_than_its_one_profile(at, length, inserted):
    whole = text(libraries=[])
    try:
        damaged = split_by_label(whole[:at] + inserted + whole[at + length :])
        assert sum(len(profiles_in(stream)) for stream in damaged.values()) <= 1
    except InputError as error:
        assert "\n" not in str(error)


def test_the_profile_in_the_manual_reads(read):
    manual = (Path(__file__).parents[2] / "docs/reference/profile.md").read_text()
    (found,), _ = read(manual.split("```json")[1].split("```")[0])
    assert (found.name, found.cpu.name) == ("gpu01", "nehalem")
