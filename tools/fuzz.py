"""Coverage-guided fuzzing: `python -m tools.fuzz SECONDS [PARSER...]`.

Each parser gets a million runs or that many seconds, whichever ends first.
"""

import subprocess
import sys
from contextlib import suppress

import atheris

from tools.cache import CACHE

# Parts of the product are imported on first use, so the hook must stay in place.
atheris.instrument_imports(include=["wheelcheck"]).__enter__()

from testwheels.parsers import PARSERS  # noqa: E402
from wheelcheck.support.errors import WheelcheckError  # noqa: E402

RUNS = 1_000_000


def fuzz(name: str, seconds: str) -> None:
    """It does not return: libFuzzer ends the process, with a failure if it found a fault."""
    parser, corpus = PARSERS[name], CACHE / "fuzz" / name
    corpus.mkdir(parents=True, exist_ok=True)
    for number, seed in enumerate(parser.seeds()):
        (corpus / f"seed{number}").write_bytes(seed)

    def attempt(data: bytes) -> None:
        with suppress(WheelcheckError):
            parser.feed(data)

    limits = [f"-runs={RUNS}", f"-max_total_time={seconds}", "-timeout=10", "-rss_limit_mb=1024"]
    output = [f"-artifact_prefix={corpus}-", "-verbosity=0", "-print_final_stats=1"]
    atheris.Setup([sys.argv[0], str(corpus), *limits, *output], attempt)
    atheris.Fuzz()


def main(seconds: str, *names: str) -> None:
    if len(names) == 1:
        fuzz(names[0], seconds)
    for name in names or PARSERS:
        print(f"Fuzzing {name}", flush=True)
        subprocess.run([sys.executable, "-m", "tools.fuzz", seconds, name], check=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
