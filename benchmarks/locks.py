"""`fit --no-download` on locks of 200 packages, and `fit` on jax's with and without the cache."""

import hashlib
import os
import tempfile
from pathlib import Path

from benchmarks.backport import ML_DTYPES, NUMPY, SCIPY
from benchmarks.measure import cost_of, print_head, print_row, typical
from benchmarks.speed import JAXLIB, RUNS
from testwheels.projects import LOCK_HEAD, lock_entry
from tools.published import published_wheel

PACKAGES, NATIVE_ONE_IN = 200, 4
PYTHONS = (
    "cp311-cp311",
    "cp312-cp312",
    "cp313-cp313",
    "cp313-cp313t",
    "cp314-cp314",
    "cp314-cp314t",
)
PLATFORMS = (
    *("macosx_10_13_x86_64", "macosx_11_0_arm64", "win32", "win_amd64", "win_arm64"),
    *(f"manylinux2014_{a}.manylinux_2_17_{a}" for a in ("x86_64", "aarch64", "ppc64le")),
    *("musllinux_1_2_x86_64", "musllinux_1_2_aarch64"),
)
FIT = ["wheelcheck", "fit", "--target=rocky-9", "--python=3.11"]


def wheels_of(number: int, hash_field: str) -> str:
    """As uv writes them. A package with native code has 60 wheels."""
    tags = [f"{python}-{platform}" for python in PYTHONS for platform in PLATFORMS]
    lines = []
    for tag in ["py3-none-any"] if number % NATIVE_ONE_IN else tags:
        name = f"package{number}-1.0-{tag}.whl"
        digest = hashlib.sha256(name.encode()).hexdigest()
        fields = [
            f'url = "https://files.example.invalid/packages/{digest}/{name}"',
            "size = 123456",
        ]
        lines.append(f"    {{ {', '.join([*fields, hash_field % digest])} }},\n")
    return f"wheels = [\n{''.join(lines)}]\n"


def pylock(packages: int = PACKAGES) -> str:
    hashes = 'upload-time = 2026-01-01T00:00:00Z, hashes = { sha256 = "%s" }'
    entry = '[[packages]]\nname = "package{}"\nversion = "1.0"\n{}'
    return LOCK_HEAD + "".join(entry.format(n, wheels_of(n, hashes)) for n in range(packages))


def uv_lock() -> str:
    text = 'version = 1\n[[package]]\nname = "job"\nsource = { virtual = "." }\n'
    for number in range(PACKAGES):
        text += f'dependencies = [{{ name = "package{number}" }}]\n'
        text += f'[[package]]\nname = "package{number}"\nversion = "1.0"\n'
        text += 'source = { registry = "https://example.invalid/simple" }\n'
        text += wheels_of(number, 'hash = "sha256:%s", upload-time = "2026-01-01T00:00:00Z"')
    return text


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        os.environ["WHEELCHECK_CACHE_DIR"] = str(folder / "cache")
        (folder / "pylock.toml").write_text(pylock())
        (folder / "uv.lock").write_text(uv_lock())
        (folder / "dist").mkdir()
        wheels = [published_wheel(wheel) for wheel in (JAXLIB, NUMPY, SCIPY, ML_DTYPES)]
        for wheel in wheels:
            (folder / "dist" / wheel.name).symlink_to(wheel)
        (folder / "pylock.jax.toml").write_text(LOCK_HEAD + "".join(map(lock_entry, wheels)))
        print_head("`fit` on", "Seconds", "MB")
        for title, arguments in {
            "`pylock.toml` of 200 packages, `--no-download`": ["pylock.toml", "--no-download"],
            "`uv.lock` of 200 packages, `--no-download`": ["uv.lock", "--no-download"],
            "jaxlib, numpy, scipy and ml_dtypes, `--no-cache`": ["pylock.jax.toml", "--no-cache"],
            "The same from the cache": ["pylock.jax.toml"],
        }.items():
            cost_of([*FIT, *arguments], folder)
            cost = typical([cost_of([*FIT, *arguments], folder) for _ in range(RUNS)])
            print_row(title, f"{cost.seconds:.2f}", f"{cost.megabytes:.0f}")


if __name__ == "__main__":
    main()
