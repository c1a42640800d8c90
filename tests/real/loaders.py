"""The real glibc loaders, as judges."""

import hashlib
import os
import re
import subprocess
from functools import cache

from testwheels.toolchain import SOURCES, build
from tools.cache import cached_folder
from tools.sysroots import conda_package, library_folder

LIBRARIES = ("libpthread.so.0", "libdl.so.2", "libm.so.6", "libc.so.6")


@cache
def interpreter(libraries=LIBRARIES):
    """A stand-in for Python, linked against glibc 2.12 so that every loader can start it."""

    def link(folder):
        old = library_folder("2.12")
        start = next(conda_package("sysroot_linux-64=2.12").rglob("crt1.o"))
        flags = [
            "-nostdlib",
            "-no-pie",
            "-rdynamic",
            "-Wl,--no-as-needed",
            f"-Wl,-rpath-link,{old}",
        ]
        linked = [str(old / name) for name in libraries]
        # The old start-up file calls two functions that came from a static library.
        stubs = {"csu.c": "void __libc_csu_init(void) {} void __libc_csu_fini(void) {}"}
        program = build("interpreter.c", "csu.c", str(start), *flags, *linked, files=stubs)
        (folder / "python").write_bytes(program)
        (folder / "python").chmod(0o755)

    source = hashlib.sha256((SOURCES / "interpreter.c").read_bytes()).hexdigest()[:12]
    return cached_folder(f"interpreters/{source}-{'-'.join(libraries)}", link) / "python"


def run_under(glibc, *command, **options):
    """Run a program with nothing but one build's libraries, unless it has a search path."""
    folder = library_folder(glibc)
    no_cache = [] if glibc == "2.12" else ["--inhibit-cache"]
    loader = [folder / "ld-linux-x86-64.so.2", *no_cache, "--library-path", folder]
    environment = {"LD_BIND_NOW": "1", "LD_DEBUG": "libs", "PATH": os.environ["PATH"]}
    done = subprocess.run(
        [*loader, *command], capture_output=True, text=True, env=environment, **options
    )
    started = re.findall(r"calling init: (/.*)", done.stderr)
    from_host = [path for path in started if path.startswith(("/lib", "/usr/lib"))]
    assert not from_host, "the host's libraries leaked in"
    done.stderr = re.sub(r"(?m)^ +[0-9]+:\t.*\n", "", done.stderr)
    return done


def dlopen(glibc, *paths, libraries=LIBRARIES, **options):
    """The loader's complaint, or None if the files load."""
    done = run_under(glibc, interpreter(libraries), *paths, **options)
    return (done.stdout + done.stderr or f"exit {done.returncode}") if done.returncode else None
