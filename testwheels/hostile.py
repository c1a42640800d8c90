"""Wheels whose names try to become markup, links or CI commands in a report."""

from pathlib import Path
from zipfile import ZipInfo

from testwheels import elves
from testwheels.wheels import MODULE, Entries, Wheel

MARK = "pwned"
NAMES = (
    f"<script>document.title='{MARK}'</script>",
    f"\"'><img src=x onerror=\"document.title='{MARK}'\">",
    f"</style></title></pre></details>]]>--><{MARK}>&lt;&#0;",
    f"x\n::error::{MARK}\r::add-mask::{MARK}",
    f"x%0A::error::{MARK},title={MARK}",
    f"##[error]{MARK} ##vso[task.complete]{MARK}",
    f"{'x' * 120} ::warning::{MARK}",
    f"` [{MARK}](https://example.invalid) ![i](x) <b>{MARK}</b> **{MARK}** `` |",
    f"` https://example.invalid www.example.invalid a@example.invalid \\| ```\n# {MARK}",
    f"\x1b[2J\x07\x01\u202e\u2028\ufffe{{0}}{MARK} \N{SNOWMAN}",
)


def hostile_wheel(folder: Path) -> Path:
    """Each of `NAMES` is a member, a missing library, a search path and a compiler."""
    missing = {
        f"lib{index}{name.replace(',', ' ')}.so": [f"f{index}"] for index, name in enumerate(NAMES)
    }
    comments = "".join(f"{byte}," for name in NAMES for byte in (*name.encode(), 0))
    module = elves.extension(
        uses={**elves.LIBC, **missing},
        runpath=":".join(f"/{name.replace(':', '')}" for name in NAMES),
        code=f'__asm__(".pushsection .comment\\n.byte {comments}0\\n.popsection");',
    )
    too_new = elves.library(uses={"libm.so.6": ["expf@GLIBC_2.27"]})

    def add_members(entries: Entries) -> Entries:
        return [*entries, *((ZipInfo(f"demo/{name}.so"), too_new) for name in NAMES)]

    return Wheel({MODULE: module}, tamper=add_members).write(folder)


def hostile_inputs(folder: Path) -> list[Path]:
    """That wheel, and under each of `NAMES` a bare library and a file that cannot be read."""
    inputs = [hostile_wheel(folder)]
    library = elves.library(uses={"libabsent.so.1": ["absent"]})
    # A byte that is not UTF-8 reaches Python as a lone surrogate.
    for name in (*NAMES, f"\udcff{MARK}"):
        for suffix, content in ((".so", library), (".whl", b"no archive")):
            inputs.append(folder / (name.replace("/", "") + suffix))
            inputs[-1].write_bytes(content)
    return inputs
