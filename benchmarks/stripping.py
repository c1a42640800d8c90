"""How near the estimate of what `repair --strip` saves comes to what it does save."""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

from tools.published import published_wheel

_TAGS = "cp311-cp311-manylinux_2_17_x86_64.manylinux2014_x86_64"
RELEASES = ["h5py-3.10.0", "uvloop-0.19.0", "numpy-1.26.4", "lxml-5.1.0", "pandas-2.0.3"]
RELEASES += ["grpcio-1.62.0", "psycopg2_binary-2.9.9", "scipy-1.11.4"]


def _wheelcheck(*arguments: str | Path) -> str:
    return subprocess.check_output([sys.executable, "-m", "wheelcheck", *arguments], text=True)


def main() -> None:
    print("| Wheel | Size, MiB | Estimated saving | Real saving |\n|---|---|---|---|")
    for release in RELEASES:
        wheel = published_wheel(f"{release}-{_TAGS}.whl")
        (facts,) = json.loads(_wheelcheck("show", wheel, "--format=json"))["wheels"]
        with tempfile.TemporaryDirectory() as folder:
            _wheelcheck("repair", "--strip", "-w", folder, wheel)
            saved = facts["size"] - next(Path(folder).iterdir()).stat().st_size
        shares = (f"{n / facts['size']:.1%}" for n in (facts["sizes"]["strip_saving"], saved))
        print(f"| {release} | {facts['size'] / 2**20:.1f} | {' | '.join(shares)} |")


if __name__ == "__main__":
    main()
