"""Files as people have them, damaged ones, and ones that are too large."""

import gzip
import os
import zipfile
from hashlib import sha512

import pytest

from testwheels.elves import extension
from testwheels.pairs.links import using
from testwheels.pairs.pair import wheel
from testwheels.wheels import Wheel, adding
from wheelcheck.scan.members import encode_digest

NAME = "demo-1.0-cp311-cp311-manylinux_2_17_x86_64.whl"


@pytest.fixture(scope="module")
def good(tmp_path_factory):
    return wheel(extension()).write(tmp_path_factory.mktemp("good")).read_bytes()


@pytest.mark.parametrize(
    ("name", "content", "what"),
    [
        (NAME, b"", "an empty file"),
        (NAME, b"PK\3\4" + bytes(99), "cut short"),
        (NAME, b"\n<!DOCTYPE html><h1>404", "error page"),
        (NAME, b'{"error": "denied"}', "error page"),
        (NAME, b"version https://git-lfs.github.com/spec/v1\n", "Git LFS pointer"),
        ("demo-1.0.tar.gz", gzip.compress(b"x", mtime=0), "tar data is damaged"),
        ("demo.dylib", b"\xcf\xfa\xed\xfe" + bytes(60), "macOS"),
        ("notes.txt", b"hello", "not a wheel, a jar or an ELF file"),
    ],
)
def test_what_is_no_wheel_is_named_in_one_line(name, content, what, wheelcheck, tmp_path):
    (tmp_path / name).write_bytes(content)
    done = wheelcheck("check", name)

    assert (done.status, done.out, done.err.count("\n")) == (2, "", 1)
    assert name in done.err and what in done.err


@pytest.mark.parametrize(("member", "what"), [("d-1/PKG-INFO", "sdist"), (NAME, "unzip it first")])
def test_other_zip_archives(member, what, wheelcheck, tmp_path):
    with zipfile.ZipFile(tmp_path / "download.zip", "w") as archive:
        archive.writestr(member, "")

    assert what in wheelcheck("check", "download.zip").err


def test_missing_file_gets_a_suggestion(wheelcheck, tmp_path, good):
    (tmp_path / NAME).write_bytes(good)
    done = wheelcheck("check", NAME.replace("1.0", "1.1"))

    assert done.status == 2 and f"no such file; did you mean `{NAME}`?" in done.err


def test_empty_folder_and_pipe_never_pass(wheelcheck, tmp_path):
    (tmp_path / "dist").mkdir()
    os.mkfifo(tmp_path / "pipe")

    for given in ("dist", "dist/*.whl", "pipe", ""):
        assert wheelcheck("check", given).status == 2


@pytest.mark.parametrize(
    "given", ["Téléchargements [2]", "Téléchargements [2]/*.whl", "**/demo*.whl"]
)
def test_odd_folders_and_quoted_globs(given, wheelcheck, tmp_path, good):
    (tmp_path / "Téléchargements [2]").mkdir()
    (tmp_path / "Téléchargements [2]" / NAME).write_bytes(good)

    assert wheelcheck("check", given).out.endswith("pass: no findings in 1 input\n")


@pytest.mark.parametrize("ending", [" (1).whl", "(2).whl", "-1.whl", ".whl.1", ".zip"])
def test_renamed_download_is_judged_by_its_own_metadata(ending, wheelcheck, tmp_path):
    built = wheel(using("libm.so.6", "expf@GLIBC_2.27"), rename=lambda n: n.replace(".whl", ending))
    report = wheelcheck("check", built.write(tmp_path), "--format", "json").report

    assert {f["rule"] for f in report["findings"]} == {"symbol-too-new", "invalid-file-name"}


def test_one_bad_input_does_not_hide_the_others(wheelcheck, tmp_path, good):
    (tmp_path / NAME).write_bytes(good)
    (tmp_path / "broken-1.0-py3-none-any.whl").write_bytes(good[:-30])
    done = wheelcheck("check", ".", "--format", "json")

    assert (done.status, done.report["verdict"]) == (2, "fail")
    assert [entry["name"] for entry in done.report["wheels"]] == [NAME]
    assert "broken-1.0" in done.err and len(done.report["unreadable"]) == 1


def test_inputs_of_one_name_keep_their_findings_apart(wheelcheck, tmp_path):
    wheel(extension()).write(tmp_path / "good")
    wheel(using("", "__gcov_init")).write(tmp_path / "bad")
    report = wheelcheck("check", "good", "bad", "--format", "json").report

    assert [finding["wheel"] for finding in report["findings"]] == [f"bad/{NAME}"]


def test_zip64_and_other_hashes_are_fine(wheelcheck, tmp_path, good):
    (tmp_path / "good.zip").write_bytes(good)
    with (
        zipfile.ZipFile(tmp_path / "good.zip") as old,
        zipfile.ZipFile(tmp_path / NAME, "w") as new,
    ):
        files = {name: old.read(name) for name in old.namelist()[:-1]}
        rows = [
            f"{n},sha512={encode_digest(sha512(c).digest())},{len(c)}\n" for n, c in files.items()
        ]
        for name, content in {**files, old.namelist()[-1]: "".join(rows).encode()}.items():
            with new.open(name, "w", force_zip64=True) as member:
                member.write(content)

    assert wheelcheck("check", NAME).out.endswith("pass: no findings in 1 input\n")


def test_flipped_bit_is_a_finding(wheelcheck, tmp_path, good):
    (tmp_path / NAME).write_bytes(good[:300] + bytes([good[300] ^ 1]) + good[301:])

    assert "error[damaged-member]" in wheelcheck("check", NAME).out
    assert "not checked" in wheelcheck("show", NAME).out


@pytest.mark.parametrize("limit", ["members=3", "size=1K", "table=2", "symbols=2", "metadata=10"])
def test_past_a_limit_the_message_says_how_to_raise_it(limit, wheelcheck, tmp_path, good):
    (tmp_path / NAME).write_bytes(good)
    done = wheelcheck("check", NAME, "--limit", limit)

    assert done.status == 2 and f"`--limit {limit.partition('=')[0]}=N`" in done.err


def test_bomb_is_refused_by_its_stated_size_and_cannot_outgrow_it(wheelcheck, tmp_path):
    path = Wheel({"demo/zeros": bytes(1 << 20)}).write(tmp_path)
    data = path.read_bytes()
    stated = data.index(b"PK\1\2") + 24
    for size, outcome in ((1 << 31, "--limit ratio=N"), (100, "more than its stated size")):
        path.write_bytes(data[:stated] + size.to_bytes(4, "little") + data[stated + 4 :])
        done = wheelcheck("check", path)
        assert done.status and outcome in done.words + done.err


@pytest.mark.parametrize("command", [["check"], ["show", "--tree"], ["fit", "--glibc", "2.28"]])
def test_names_cannot_put_control_characters_on_the_terminal(command, wheelcheck, tmp_path):
    module = extension(uses={"lib\x1b]0;x\a.so": []})
    built = wheel(module, tamper=adding("demo/\x1b[2J\r\u202e\x9bfake\npass: all good"))
    text = wheelcheck(*command, "-v", built.write(tmp_path)).out

    assert "\\x1b" in text
    assert all(line.isprintable() and not line.startswith("pass: all") for line in text.split("\n"))
