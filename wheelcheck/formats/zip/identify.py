"""Explain what a file is when it turns out not to be a wheel."""

from wheelcheck.formats.sdist import parse_sdist_name

_LFS_POINTER = b"version https://git-lfs"
MISNAMED_SDIST = "it is a source distribution (sdist), but not named like `demo-1.0.tar.gz`"
_NO_INPUT = "it is not a wheel, a jar or an ELF file"


def describe_non_archive(head: bytes, name: str) -> str:
    """Why a file that starts with `head` does not open as a ZIP archive."""
    text = head.removeprefix(b"\xef\xbb\xbf").lstrip().lower()
    if not head:
        return "it is an empty file"
    if (
        name.lower().endswith((".txt", ".in", ".toml", ".lock", ".yml", ".yaml"))
        and head[:2] != b"PK"
    ):
        return f"{_NO_INPUT}; `fit`, `find` and `repair` take files that list packages"
    if head.startswith(b"PK"):
        return "it is a ZIP archive that is cut short or damaged; download it again"
    if head.startswith(_LFS_POINTER):
        return "it is a Git LFS pointer, not the file itself; run `git lfs pull`"
    if text.startswith((b"<", b"{")):
        kind = "JSON" if text.startswith(b"{") else "XML" if text.startswith(b"<?xml") else "HTML"
        return f"it is {kind} text, probably an error page saved in place of the download"
    if head.startswith((b"\x1f\x8b", b"BZh", b"\xfd7zXZ")) or head[257:262] == b"ustar":
        if name.endswith((".tar.gz", ".tgz", ".tar.bz2", ".tar.xz", ".tar")):
            return "it is compressed, but holds no tar archive"
        return "it is a compressed or tar file, such as a source distribution (sdist), not a wheel"
    if head.startswith((b"\xcf\xfa\xed\xfe", b"\xca\xfe\xba\xbe")):
        return "it is a macOS (Mach-O) file; wheelcheck reads Linux files only"
    if head.startswith(b"MZ"):
        return "it is a Windows (PE) file; wheelcheck reads Linux files only"
    if head.startswith(b"!<arch>"):
        return "it is a static library or a Debian package, which no loader opens"
    return "it is not the archive that its name promises" if parse_sdist_name(name) else _NO_INPUT


def describe_non_wheel(names: list[str]) -> str:
    """What a ZIP archive with these members and no wheel metadata is."""
    if any(name.count("/") == 1 and name.endswith("/PKG-INFO") for name in names):
        return MISNAMED_SDIST
    if any(name.endswith(".whl") for name in names):
        return "it is a ZIP archive with wheels inside; unzip it first"
    return "it is a ZIP archive but not a wheel: it has no `.dist-info` folder"
