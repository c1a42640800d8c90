"""Read one member once: hash it, and gather its facts if it is an ELF file or Python code."""

import base64
import hashlib
import mmap
import re
import tempfile
from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import chain

from wheelcheck.formats.elf.image import MAGIC
from wheelcheck.formats.wheel.sboms import is_readable_sbom, read_components
from wheelcheck.formats.wheel.systems import code_format
from wheelcheck.formats.zip.reader import DamagedMember
from wheelcheck.scan.binaries import ScannedMember, scan_elf
from wheelcheck.scan.encrypted_code import with_encryption
from wheelcheck.scan.facts import Member
from wheelcheck.scan.options import ScanOptions
from wheelcheck.sources.source import SourceMember
from wheelcheck.support.errors import WheelcheckError

# The algorithms that RECORD may use. The wheel format forbids the weaker ones.
HASHES = hashlib.algorithms_guaranteed - {"md5", "sha1", "sha224", "shake_128", "shake_256"}
LARGE_MEMBER = 16 << 20  # An ELF file above this size is held on disk, not in memory.
_OPENS_LIBRARIES = (b"CDLL", b"PyDLL", b"LoadLibrary", b"dlopen", b"load_library")
_PARTS_OF_THOSE = (b"DLL", b"ibrary", b"dlopen")  # Fewer searches rule out most files.
_LIBRARY_NAME = re.compile(rb"\blib[\w+-]{1,100}|\*\.so\b")
_WHOLE_NAME = re.compile(rb"""["']([\w+./{}%-]{1,200}\.so(?:\.[\w.{}%]{0,40})?)["']""")
_JOINED_TO_A_FOLDER = re.compile(rb"""(?:join\((?!\s*["']/)[^()]*|/\s*)\Z""")
_OWN_PATH = re.compile(rb"[^.]__(file|path)__")
_SEARCHED_NAME = re.compile(rb"""(?:find_library|dlopen)\(\s*["']([\w+-]{1,100})["']""")


def encode_digest(digest: bytes) -> str:
    """A digest as RECORD spells it."""
    return base64.urlsafe_b64encode(digest).decode().rstrip("=")


def scan_member(
    listed: SourceMember, options: ScanOptions, on_read: Callable[[int], None] | None = None
) -> ScannedMember:
    """`on_read` is told the size of each chunk that is hashed."""
    algorithm, chunks, hasher = listed.hash_algorithm, listed.chunks(), None
    if algorithm:
        hasher = hashlib.new(algorithm if algorithm in HASHES else "sha256")
        if listed.is_packed and listed.size > LARGE_MEMBER:
            chunks = _read_ahead(chunks)
        chunks = _hashed(chunks, hasher.update, on_read)
    try:
        head = next(chunks, b"")
        is_elf = listed.is_for_linux and head.startswith(MAGIC)
        elf = _whole(listed, chain([head], chunks)) if is_elf else None
        if is_sbom := not is_elf and is_readable_sbom(listed.name, listed.size):
            head += b"".join(chunks)
        if hasher:
            for _ in chunks:
                pass
    except DamagedMember as error:
        return _member(listed, listed.stated_digest())._replace(damage=str(error)), None
    digest = encode_digest(hasher.digest()) if hasher else listed.stated_digest()
    if elf is not None:
        return scan_elf(_member(listed, digest), elf, options)
    member = with_encryption(_member(listed, digest, head.startswith(b"#!")), lambda: head)
    if is_sbom:
        return member._replace(components=tuple(read_components(head))), None
    if not listed.is_for_linux:
        return member._replace(code_format=code_format(head, listed.name)), None
    return with_openings(member, head) if listed.name.endswith(".py") else member, None


def describe_member(listed: SourceMember, beside_binaries: bool) -> Member:
    """The facts of a member that needs no scan, since it is neither hashed nor an ELF file."""
    member = _member(listed, listed.stated_digest())
    if not listed.is_for_linux:  # It is in an sdist.
        return with_encryption(member, lambda: next(listed.chunks(), b""))
    if beside_binaries and listed.name.endswith(".py"):
        with suppress(DamagedMember):
            return with_openings(member, b"".join(listed.chunks()))
    if beside_binaries and is_readable_sbom(listed.name, listed.size):
        with suppress(DamagedMember):
            return member._replace(components=tuple(read_components(b"".join(listed.chunks()))))
    return member


def _member(listed: SourceMember, digest: str, is_script: bool = False) -> Member:
    return Member(
        listed.name,
        listed.installed_path(),
        listed.size,
        listed.mode,
        digest,
        is_script=is_script,
        link_target=listed.link_target,
        packed_size=listed.packed_size(),
    )


def _hashed(
    chunks: Iterator[bytes], update: Callable[[bytes], None], on_read: Callable[[int], None] | None
) -> Iterator[bytes]:
    for chunk in chunks:
        update(chunk)
        if on_read:
            on_read(len(chunk))
        yield chunk


def _whole(listed: SourceMember, chunks: Iterator[bytes]) -> bytes | mmap.mmap:
    if (mapped := listed.mapped()) is not None:
        return mapped
    return _map_a_copy(chunks, listed.name) if listed.size > LARGE_MEMBER else b"".join(chunks)


def _read_ahead(chunks: Iterator[bytes]) -> Iterator[bytes]:
    """Read and inflate on a second thread while the caller hashes and writes."""
    from collections import deque
    from concurrent.futures import ThreadPoolExecutor

    with ThreadPoolExecutor(max_workers=1) as thread:
        ahead = deque(thread.submit(next, chunks, b"") for _ in range(4))
        while chunk := ahead.popleft().result():
            ahead.append(thread.submit(next, chunks, b""))
            yield chunk


def _map_a_copy(chunks: Iterator[bytes], name: str) -> mmap.mmap:
    """The temporary file has no name, so it disappears even if the process is killed."""
    try:
        with tempfile.TemporaryFile() as file:
            file.writelines(chunks)
            file.flush()
            return mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
    except OSError as error:
        raise WheelcheckError(
            f"cannot write `{name}` to the temporary folder: {error.strerror}; "
            "set TMPDIR to a folder with room"
        ) from None


def with_openings(member: Member, source: bytes) -> Member:
    """Add the library names in Python code, if it opens libraries itself."""
    if not all(any(w in source for w in words) for words in (_PARTS_OF_THOSE, _OPENS_LIBRARIES)):
        return member
    whole = set(_whole_names(source))
    whole |= {b"lib%s.so" % stem for stem in _SEARCHED_NAME.findall(source)}
    return member._replace(
        opens=tuple(sorted({name.decode() for name in _LIBRARY_NAME.findall(source)})),
        named_libraries=tuple(sorted(name.decode() for name in whole)),
        opens_globally=b"RTLD_GLOBAL" in source,
    )


def _whole_names(source: bytes) -> Iterator[bytes]:
    """The quoted names that could reach ctypes as they are, or as a path in the package."""
    knows_its_folder = _OWN_PATH.search(source) is not None
    for match in _WHOLE_NAME.finditer(source):
        name, (start, end) = match[1], match.span()
        joined = _JOINED_TO_A_FOLDER.search(source, max(start - 200, 0), start)
        needs_a_folder = joined or name.find(b"/") > 0
        if (knows_its_folder or not needs_a_folder) and not source.startswith(b" in ", end):
            yield name
