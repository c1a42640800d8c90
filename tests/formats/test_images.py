import bz2
import gzip
import io
import json
import lzma
import os
import subprocess
import tarfile

import pytest
import zstandard

from testwheels.images import Built, Link, digest, docker_layout, oci_layout, tar, unpack
from wheelcheck.formats.images import storage
from wheelcheck.formats.images.confined import FolderTree
from wheelcheck.formats.images.identify import is_image
from wheelcheck.formats.images.reader import read_images
from wheelcheck.formats.zip.limits import Limits
from wheelcheck.support.errors import InputError
from wheelcheck.support.file_trees import DISK

ROOT = {"etc/os-release": b"ID=test\n"}


@pytest.fixture
def read(tmp_path):
    def images(content, **limits):
        (tmp_path / "job.tar").write_bytes(content if isinstance(content, bytes) else tar(content))
        return read_images(tmp_path / "job.tar", Limits(**limits))

    return images


def files_of(image):
    entries = (entry for _, entries in image.walk() for entry in entries if not entry.is_dir())
    tree = image.tree
    return {
        e.path[1:]: Link(tree.readlink(e.path)) if e.is_symlink() else tree.read_bytes(e.path)
        for e in entries
    }


@pytest.mark.parametrize("layout", [docker_layout, oci_layout])
@pytest.mark.parametrize(
    "compress", [bytes, gzip.compress, zstandard.compress, lzma.compress, bz2.compress]
)
def test_every_packaging_gives_the_same_files(layout, compress, read, tmp_path):
    built = Built([{"a": b"1", "b": b"2"}, {}, {"a": b"3"}], ["A=b=c"], working_folder="/app")
    files = layout(built, compress=compress)
    folder = unpack(files, tmp_path / "layout")

    assert is_image(folder)
    for (image,) in (read(files), read(compress(tar(files))), read_images(folder, Limits())):
        assert files_of(image) == {"a": b"3", "b": b"2"}
        assert (image.variables, image.absolute("x")) == ({"A": "b=c"}, "/app/x")


LOWER = {"a/b/old": b"", "a/c": b"c", "link": Link("a")}


@pytest.mark.parametrize(
    ("upper", "expected"),
    [
        ({"a/.wh.b": b""}, {"a/c", "link"}),
        ({".wh.link": b""}, {"a/b/old", "a/c"}),
        ({"a/.wh..wh..opq": b"", "a/b/new": b""}, {"a/b/new", "link"}),
        ({"a/b/new": b"", "a/.wh..wh..opq": b""}, {"a/b/new", "link"}),
        ({"a/c": b"", "a/.wh.c": b""}, {"a/b/old", "a/c", "link"}),
        ({"a/b/new": b"", "a/.wh.b": b""}, {"a/b/new", "a/c", "link"}),
        ({"a": b"a file"}, {"a", "link"}),
        ({"a/c/d": b""}, {"a/b/old", "a/c/d", "link"}),
        ({"a": None}, {"a/b/old", "a/c", "link"}),
        ({"link/new": b"", "link/.wh.c": b""}, {"a/b/old", "a/new", "link"}),
        ({"link": None, "link/.wh..wh..opq": b"", "link/x": b""}, {"a/b/old", "a/c", "link/x"}),
        ({"../../x": b"", "/y": b"", "./a/../z": b""}, {*LOWER, "x", "y", "z"}),
        ({"up": Link("../../.."), "up/x": b""}, {*LOWER, "up", "x"}),
        ({"a/.wh..": b"", "a/.wh...": b"", ".wh..wh.plnk/1": b""}, {*LOWER}),
    ],
)
def test_a_layer_changes_those_below_it(upper, expected, read):
    (image,) = read(docker_layout(Built([LOWER, upper])))

    assert files_of(image).keys() == expected


def test_a_hard_link_keeps_the_contents_that_it_was_made_from(read):
    layers = [{"a": b"old", "b": Link("a", True)}, {"c": Link("./b", True), "a": b"new"}]
    (image,) = read(docker_layout(Built(layers)))

    assert files_of(image) == {"a": b"new", "b": b"old", "c": b"old"}
    assert image.tree.stat("/b").st_ino == image.tree.stat("/c").st_ino


@pytest.mark.parametrize("style", ["gnu", "posix"])
def test_sparse_files_and_pipes_from_gnu_tar(style, read, tmp_path):
    folder = unpack(ROOT, tmp_path / "root")
    with (folder / "holes").open("wb") as file:
        file.seek(3 << 20)
        file.write(b"end")
    os.mkfifo(folder / "pipe")
    packed = subprocess.check_output(["tar", f"--format={style}", "-cS", "root"], cwd=tmp_path)
    (image,) = read(packed)

    assert len(packed) < 1 << 20
    assert image.tree.read_bytes("/holes") == bytes(3 << 20) + b"end"
    for tree in (image.tree, FolderTree(folder)):
        with pytest.raises(OSError, match="Not a regular file"):
            tree.open("/pipe")


def test_paths_resolve_as_the_kernel_resolves_them(read, tmp_path):
    files = {**ROOT, "a/b/f": b"", "l": Link("a/b"), "a/up": Link("../l"), "loop": Link("loop")}
    folder = unpack({**files, "gone": Link("a/none")}, tmp_path / "root")
    (image,) = read({**files, "gone": Link("a/none")})
    paths = "l/f l/../b/f l/../l a/up/f a/none/../b l/f/.. l/f/ loop loop/x gone a//b/. l l/"

    for tree in (image.tree, FolderTree(folder)):
        for test in ("isfile", "isdir", "islink", "lexists"):
            found, real = getattr(tree, test), getattr(DISK, test)
            assert [p for p in paths.split() if found(f"/{p}") != real(f"{folder}/{p}")] == []
        assert [tree.realpath(p) for p in ("/a/up/..", "/gone")] == ["/a", "/a/none"]


def test_no_link_leads_outside(read, tmp_path):
    (tmp_path / "outside").write_text("of the host")
    links = {"a": Link(f"{tmp_path}/outside"), "b": Link("../outside"), "c": Link("/")}
    files = {**ROOT, **links, "outside": b"its own"}

    for tree in (read(files)[0].tree, FolderTree(unpack(files, tmp_path / "root"))):
        assert not tree.exists("/a") and not tree.exists(f"/c{tmp_path}")
        assert {tree.read_bytes(p) for p in ("/b", "/../outside", "/c/../outside")} == {b"its own"}


def test_images_are_told_apart_by_what_differs(read):
    one, other = Built([{"a": b""}]), Built([{"b": b""}], tag="job:2")
    arm = Built([{"c": b""}], architecture="arm64")
    same = Built(one.layers, tag="job:latest")

    assert [i.name for i in read(docker_layout(one, same))] == ["job.tar"]
    assert [i.name for i in read(docker_layout(one, other))] == ["job.tar[job:1]", "job.tar[job:2]"]
    assert [i.name for i in read(oci_layout(one, arm))] == ["job.tar[amd64]", "job.tar[arm64]"]


def test_platforms_that_were_not_pulled_are_passed_over(read):
    files = oci_layout(Built([{"a": b""}]), arm := Built([{"c": b""}], architecture="arm64"))
    pulled = {name: raw for name, raw in files.items() if digest(arm.config()).encode() not in raw}

    assert [files_of(image) for image in read(pulled)] == [{"a": b""}]


def test_docker_links_a_repeated_layer_to_its_first_copy(read):
    files = docker_layout(Built([{"a": b"1"}, {"a": b"2"}, {"a": b"1"}]))
    (listed,) = json.loads(files["manifest.json"])
    files["again/layer.tar"] = Link(f"../{listed['Layers'][2]}")
    listed["Layers"][2] = "again/layer.tar"

    (image,) = read({**files, "manifest.json": json.dumps([listed]).encode()})
    assert files_of(image) == {"a": b"1"}


def test_a_verified_layer_needs_no_end_marker(read):
    (image,) = read(oci_layout(Built([tar({"a": b"abc"})[:515]])))

    assert files_of(image) == {"a": b"abc"}


LAYER = tar({"a": b"x" * 2000, "b": b"y"})


def with_layer(layout, change):
    files = layout(Built([LAYER]))
    return {name: change(raw) if raw == LAYER else raw for name, raw in files.items()}


def huge_header():
    info = tarfile.TarInfo("a")
    info.pax_headers = {"comment": "x" * (2 << 20)}
    with tarfile.open(fileobj=(buffer := io.BytesIO()), mode="w") as archive:
        archive.addfile(info)
    return buffer.getvalue()


BAD = {
    "layer 1: .* does not match": lambda: with_layer(oci_layout, lambda b: b.replace(b"y", b"z")),
    "layer.tar` does not match": lambda: with_layer(docker_layout, lambda b: b[:2560]),
    "gzip stream is cut short": lambda: with_layer(docker_layout, lambda b: gzip.compress(b)[:-9]),
    "zstd stream is damaged": lambda: with_layer(oci_layout, lambda b: b"\x28\xb5\x2f\xfd\xff" + b),
    "layer 1: it lacks": lambda: with_layer(docker_layout, lambda b: Link("/etc/passwd")),
    "cut short in": lambda: tar(docker_layout(Built([LAYER])))[:2000],
    "cut short at byte 2,560": lambda: LAYER[:2560],
    "damaged at byte 2,560": lambda: docker_layout(Built([LAYER[:2560] + b"?" * 512])),
    "header is too large": huge_header,
    "no system could create": lambda: {"a/" * 3000: b""},
    "form a loop": lambda: {"a": Link("b"), "b": Link("a"), "a/c": b""},
    "hard link to `../../etc/passwd`": lambda: {"a": Link("../../etc/passwd", True)},
    "for windows": lambda: oci_layout(Built([LAYER], system="windows")),
    "lists no image": lambda: {"manifest.json": b"[]"},
    "no valid JSON": lambda: {"manifest.json": b"[" * 100_000},
    "in place of an object": lambda: {"manifest.json": b"[1]"},
    "`Env` has what is not a string": lambda: docker_layout(Built([], [1])),
    "not allowed": lambda: docker_layout(Built([], ["PATH=\0"])),
    "no SHA-256": lambda: {"oci-layout": b"", "index.json": b'{"manifests": [{"digest": "../a"}]}'},
    "no image, system or Python project": lambda: {"a": b"", "b": b""},
    "it is a source distribution": lambda: gzip.compress(tar({"demo-1.0/PKG-INFO": b""})),
}


@pytest.mark.parametrize("cause", BAD)
def test_a_bad_image_is_refused_with_its_cause(cause, read):
    with pytest.raises(InputError, match=cause):
        read(BAD[cause]())


@pytest.mark.parametrize(
    ("limit", "value"), [("entries", 50), ("size", 1 << 20), ("ratio", 10), ("metadata", 100)]
)
def test_the_limits_apply(limit, value, read, monkeypatch):
    monkeypatch.setattr(storage, "RATIO_APPLIES_ABOVE", 1 << 20)
    files = oci_layout(Built([{"d/" * 60 + "zeros": bytes(2 << 20)}]), compress=zstandard.compress)

    assert read(files, ratio=1000)
    with pytest.raises(InputError, match=f"--limit {limit}=N"):
        read(files, **{"ratio": 1000, limit: value})


def sandbox(tmp_path, script):
    files = {".singularity.d/env/90-environment.sh": script.encode()}
    return read_images(unpack(files, tmp_path / "box"), Limits())[0]


def test_a_sandbox_has_the_variables_that_a_shell_would_give_it(tmp_path):
    script = """#!/bin/sh
    export A="${A:-"/one two:/three"}" B=/b  # It's a comment.
    C=$B/c:${MISSING:+:$MISSING}; export C
    export D='$ORIGIN/d' \\
        E="${C}:\\$x"
    if [ -d /nowhere ]; then
        B=/other
    fi
    F=gone
    unset F
    G=once true
    export PATH=/opt/bin:$PATH"""
    image = sandbox(tmp_path, script)
    printed = subprocess.check_output(
        ["/bin/sh", "-c", f"{script}\n/usr/bin/env"], env={}, text=True
    )
    real = dict(line.split("=", 1) for line in printed.splitlines())

    assert [image.variables.get(name) for name in "ACDEFG"] == list(map(real.get, "ACDEFG"))
    assert image.folders_in("PATH")[:2] == ["/opt/bin", "/usr/local/sbin"]
    assert image.unfollowed == ()


@pytest.mark.parametrize(
    "line",
    [
        ". /opt/conda/etc/profile.d/conda.sh",
        "conda activate job",
        "export LD_LIBRARY_PATH=$(cat /paths)",
        "A=`pwd`; export LD_LIBRARY_PATH=$A/lib",
        "[ -d /a ] && export LD_LIBRARY_PATH=/a",
        "if true; then LD_LIBRARY_PATH=/a; fi",
        "A=xx;" + "A=$A$A;" * 40 + "LD_LIBRARY_PATH=$A",
    ],
)
def test_what_only_a_shell_could_tell_is_noted(line, tmp_path):
    image = sandbox(tmp_path, f"\n{line}\nexport Z=1\n")

    assert image.unfollowed == ("/.singularity.d/env/90-environment.sh:2",)
    assert "LD_LIBRARY_PATH" not in image.variables and image.variables["Z"] == "1"
