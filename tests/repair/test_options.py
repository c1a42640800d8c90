import json
import os
import re
import subprocess
import sys
import zipfile
from hashlib import sha256

import pytest

from testwheels import elves
from testwheels.repair import (
    MODULE,
    SCENARIOS,
    bundled,
    contents,
    facts,
    library,
    module,
    program,
    returns,
    rpath,
    runpath,
)
from wheelcheck.loader.disk import configured_folders

OLD = ["manylinux1_x86_64", "manylinux_2_5_x86_64"]
NEW = "manylinux_2_28_x86_64"
SBOM = "demo-1.0.dist-info/sboms/wheelcheck.cdx.json"


def test_every_flag_of_auditwheel_is_taken(shop):
    command = [sys.executable, "-m", "auditwheel", "repair", "--help"]
    theirs = subprocess.check_output(command, text=True).partition("options:")[2]
    flags = set(re.findall(r"(?m)(?:^  |, )(--?[a-zA-Z][\w-]*)", theirs))
    assert len(flags) > 12
    assert flags <= set(re.findall(r"--?[a-zA-Z][\w-]*", shop.run("repair", "--help").out))


def test_plat_gains_an_older_tag_unless_told_otherwise(shop, linked):
    assert shop.run("repair", linked, AUDITWHEEL_PLAT=NEW).tags == sorted([*OLD, NEW])
    assert shop.run("repair", linked, "--plat", NEW, "--only-plat").tags == [NEW]
    assert shop.run("repair", linked, "--plat", "auto", AUDITWHEEL_PLAT=NEW).tags == OLD
    assert shop.run("repair", linked, "--no-update-tags").wheel.name == linked.name


def test_bundled_libraries_count_toward_the_tag(shop):
    uses = {"libm.so.6": ["expf@GLIBC_2.27"]}
    core = shop.put("libcore.so", elves.library("libcore.so", defines=["compute"], uses=uses))
    source = shop.wheel({MODULE: module(core)}, platform="manylinux1_x86_64")
    assert shop.run("repair", source).tags == ["manylinux_2_27_x86_64"]
    for flags in (["--plat", "manylinux2014"], ["--no-update-tags"]):
        assert "expf@GLIBC_2.27" in shop.run("repair", source, *flags).refusal()


def test_a_library_that_a_later_policy_promises_is_not_missed(shop):
    uses = {**elves.LIBC, "libmvec.so.1": ["_ZGVbN2v_cos@GLIBC_2.22"]}
    result = shop.run("repair", shop.wheel({MODULE: elves.extension("PyInit__ext", uses=uses)}))
    assert (result.tags, bundled(result.wheel)) == (["manylinux_2_24_x86_64"], [])


def test_where_libraries_are_looked_for(shop, linked, monkeypatch):
    assert "libcore.so.1" in shop.run("repair", linked, "--ldpaths", shop.root).refusal()
    assert shop.run("repair", linked, "--ldpaths", f"/none:{shop.libs}").status == 0
    variables = {"AUDITWHEEL_LD_LIBRARY_PATH": str(shop.libs)}
    assert shop.run("repair", linked, "--ldpaths", "", **variables).status == 0
    monkeypatch.chdir(shop.root)
    foreign = elves.for_machine((shop.libs / "libcore.so.1").read_bytes(), elves.EM_AARCH64)
    shop.put("arm/libcore.so.1", foreign)
    shop.put("text/libcore.so.1", b"INPUT(nothing)")
    assert shop.run("repair", linked, LD_LIBRARY_PATH="libs/arm:libs/text:libs").status == 0
    assert "is for aarch64" in shop.run("repair", linked, LD_LIBRARY_PATH="libs/arm").refusal()


def test_ld_so_conf_is_read_with_its_includes(tmp_path):
    (tmp_path / "conf.d").mkdir()
    (tmp_path / "ld.so.conf").write_text("/first # comment\ninclude conf.d/*.conf\n/last\n")
    (tmp_path / "conf.d/a.conf").write_text(f"/inner\ninclude {tmp_path}/ld.so.conf\n")
    assert [*configured_folders(tmp_path / "ld.so.conf", set())] == ["/first", "/inner", "/last"]


def test_exclude_takes_names_and_paths(shop, linked):
    for pattern in ("libcore.so.*", f"{shop.libs}/*"):
        wheel = shop.run("repair", linked, "--exclude", pattern).wheel
        assert contents(wheel)[MODULE] == contents(linked)[MODULE]
        assert bundled(wheel) == []


def test_build_folders_go_but_not_the_home_of_an_excluded_library(shop):
    path = runpath(f"/build/lib::lib:{shop.libs}:$ORIGIN/../sibling")
    source = shop.wheel({MODULE: module(shop.core(), flags=path)})
    result = shop.run("repair", source, "--exclude", "libcore*", "--patcher", "none")
    assert facts(contents(result.wheel)[MODULE]).runpath == f"{shop.libs}:$ORIGIN/../sibling"
    patched = contents(shop.run("repair", source).wheel)[MODULE]
    assert facts(patched).rpath == "$ORIGIN/../sibling:$ORIGIN/../demo.libs"
    assert b"/build/lib" not in patched


def test_lib_sdir(shop, linked):
    wheel = shop.run("repair", linked, "-L", "/.vendor").wheel
    assert any(name.startswith("demo/.vendor/libcore-") for name in contents(wheel))
    assert "--lib-sdir" in shop.run("repair", linked, "-L", "/../..").refusal(2)
    shop.install(wheel).run()


def test_pure_wheels(shop):
    pure = shop.wheel({}, platform="any", python="py3-none")
    assert "--allow-pure-python-wheel" in shop.run("repair", pure).refusal()
    copy = shop.run("repair", pure, "--allow-pure-python-wheel").wheel
    assert (copy.name, contents(copy)) == (pure.name, contents(pure))


def test_isa_note_of_a_bundled_library(shop):
    source = shop.wheel({MODULE: module(shop.core(flags=["-Wl,-z,x86-64-v3"]))})
    assert "x86-64-v3" in shop.run("repair", source).refusal()
    wheel = shop.run("repair", source, "--disable-isa-ext-check").wheel
    assert "x86-64-v3" in shop.run("repair", wheel).refusal()


def test_compression_level(shop, linked):
    def sizes(*flags, **variables):
        with zipfile.ZipFile(shop.run("repair", linked, *flags, **variables).wheel) as archive:
            return archive.getinfo(MODULE).compress_size, archive.getinfo(MODULE).file_size

    stored, size = sizes(AUDITWHEEL_ZIP_COMPRESSION_LEVEL="0")
    assert sizes("-z", "9")[0] < size < stored


@pytest.mark.parametrize("patcher", ["lief", "lief-patchelf"])
def test_other_patchers(shop, patcher):
    scenario = SCENARIOS["versioned_chain_behind_links"](shop)
    shop.install(scenario.repair(shop, "--patcher", patcher).wheel).run()


def test_no_patcher(shop, linked, monkeypatch):
    assert "--patcher none" in shop.run("repair", linked, AUDITWHEEL_PATCHER="none").refusal()
    core = (shop.libs / "libcore.so.1").read_bytes()
    shop.put("libcore.so.1", elves.without_section_headers(core))
    monkeypatch.setitem(sys.modules, "lief", None)
    assert "wheelcheck[lief]" in shop.run("repair", linked).refusal(2)


def test_strip(shop, linked):
    files = contents(shop.run("repair", linked, "--strip").wheel)
    elf_files = [content for content in files.values() if content.startswith(b"\x7fELF")]
    assert b".symtab" in contents(linked)[MODULE]
    assert [b".symtab" in content for content in elf_files] == [False, False]


def test_dry_run_prints_the_plan_that_is_then_carried_out(shop, linked):
    planned = shop.run("repair", linked, "--dry-run", "--format", "json")
    assert (planned.status, planned.folder.exists()) == (0, False)
    done = shop.run("repair", linked, "--format", "json")
    assert planned.json["wheels"][0]["plan"] == done.json["wheels"][0]["plan"]
    assert done.json["wheels"][0]["written"] == str(done.wheel)

    digest = sha256((shop.libs / "libcore.so.1").read_bytes()).hexdigest()
    name = f"libcore-{digest[:8]}.so.1"
    copy, patch = planned.json["wheels"][0]["plan"]["edits"]
    assert (copy["file"], copy["soname"]) == (f"demo.libs/{name}", name)
    assert patch["renamed"] == {"libcore.so.1": name}
    assert f"need {name} for libcore.so.1" in shop.run("repair", linked, "--dry-run").out
    (component,) = json.loads(contents(done.wheel)[SBOM])["components"]
    assert component["hashes"] == [{"alg": "SHA-256", "content": digest}]


def test_a_later_repair_adds_to_the_first(shop, linked):
    first = contents(shop.run("repair", linked).wheel)
    extra = shop.outside("libextra.so", "")
    first["demo/_more.abi3.so"] = module(extra, shop.core(), name="_more")
    del first["demo-1.0.dist-info/RECORD"]
    wheel = shop.run("repair", shop.wheel(first)).wheel
    assert bundled(wheel) == ["libcore", "libextra"]
    assert len(json.loads(contents(wheel)[SBOM])["components"]) == 2
    shop.install(wheel).run("from demo import _more, _ext; assert _more.value() == _ext.value()")


def test_a_driver_library_is_never_bundled(shop):
    driver = shop.outside("libcuda.so.1", returns("cuInit", "0"))
    cudart = shop.outside("libcudart.so.12", returns("compute", "42"), driver)
    source = shop.wheel({MODULE: module(cudart, driver, flags=rpath(shop.libs))})
    assert bundled(shop.run("repair", source).wheel) == ["libcudart"]
    assert "libcuda.so.1" in shop.run("repair", source, "--include", "libcuda.so.1").refusal()


def test_a_rocm_installation_stays_in_the_search_path(shop):
    hip = library("libamdhip64.so.6", returns("compute", "42"))
    source = shop.wheel({MODULE: module(hip, flags=runpath("/build:/opt/rocm/lib"))})
    assert facts(contents(shop.run("repair", source).wheel)[MODULE]).runpath == "/opt/rocm/lib"


def test_a_program_that_embeds_python_keeps_its_link_and_is_refused(shop):
    python = elves.stub("libpython3.11.so.1.0", ("Py_BytesMain",))
    tool = program(python, flags=["-Dcompute=Py_BytesMain"])
    said = shop.run("repair", shop.wheel({"demo/tool": tool}, executable=["demo/tool"])).refusal()
    assert "libpython-linked" in said


def test_the_same_bytes_from_another_folder_time_and_core_count(shop):
    blob = "const char blob[3 << 20] = {1, [1 << 20] = 2};" + returns("compute", "42")
    source = shop.wheel({MODULE: module(shop.outside("libcore.so", blob))})
    first = shop.run("repair", source, "-j1").wheel
    moved = shop.libs.rename(shop.root / "moved")
    os.utime(moved / "libcore.so", (0, 0))
    (moved / "libcore.so").chmod(0o400)
    second = shop.run("repair", source, "-j3", LD_LIBRARY_PATH=str(moved)).wheel
    assert first.read_bytes() == second.read_bytes()


def test_source_date_epoch(shop, linked):
    for epoch, moment in (("1700000000", (2023, 11, 14, 22, 13, 20)), ("0", (1980, 1, 1, 0, 0, 0))):
        with zipfile.ZipFile(shop.run("repair", linked, SOURCE_DATE_EPOCH=epoch).wheel) as archive:
            assert {entry.date_time for entry in archive.infolist()} == {moment}
    assert "SOURCE_DATE_EPOCH" in shop.run("repair", linked, SOURCE_DATE_EPOCH="now").refusal(2)


def test_a_build_for_the_wrong_architecture_is_not_relabelled_unasked(shop):
    source = shop.wheel({MODULE: module(code=returns("compute", "42"))}, platform="linux_aarch64")
    assert "wrong-architecture" in shop.run("repair", source).refusal()
    assert NEW in shop.run("repair", source, "--plat", NEW).tags
