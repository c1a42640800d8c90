"""Take the README's picture of the HTML report. It needs Chromium and the package index."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

from testwheels.profiles import write_cluster
from tools.manual import ROOT

PICTURE = ROOT / "docs/report.png"


def take_screenshot(folder: Path) -> None:
    write_cluster(folder)
    fit = ["fit", "jax-cuda12-plugin==0.10.2", "--target=nodes", "--report=html=report.html"]
    subprocess.run([sys.executable, "-m", "wheelcheck", *fit], cwd=folder, check=False)
    chromium = ["chromium", "--headless", "--disable-gpu", "--disable-background-networking"]
    chromium += [f"--user-data-dir={folder / 'chromium'}", "--hide-scrollbars"]
    chromium += ["--no-sandbox"] * (os.geteuid() == 0)  # Chromium refuses root otherwise.
    page = (folder / "report.html").resolve(strict=True).as_uri()
    subprocess.run(
        [*chromium, "--window-size=1100,746", f"--screenshot={PICTURE}", page], check=True
    )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        take_screenshot(Path(scratch))
