import pytest

from wheelcheck.config.project import configure
from wheelcheck.support.errors import InputError


@pytest.fixture
def matrix(tmp_path):
    def read(text):
        (tmp_path / "wheelcheck.toml").write_text(text)
        blocks = configure(tmp_path / "wheelcheck.toml").settings.general.matrix
        return sorted(str(slot) for block in blocks for slot in block.slots)

    return read


@pytest.mark.parametrize(
    "text",
    [
        '[matrix]\npythons = ["cp310", "cp314t"]\nplatforms = ["win_amd64", "sdist"]',
        '[matrix]\npythons = "CP310, Cp314T"\nplatforms = "WIN-AMD64 SDist"',
        '[[matrix]]\npythons = ["3.10", "3.14t"]\nplatforms = "win_amd64"\n'
        '[[matrix]]\nplatforms = "sdist"',
    ],
)
def test_a_matrix_means_the_same_however_it_is_typed(matrix, text):
    assert matrix(text) == ["cp310-win_amd64", "cp314t-win_amd64", "sdist"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('[matrix]\npythons = "cp311"\nplatforms = "macos_arm64"', "did you mean `macosx_arm64`"),
        ('[matrix]\npythons = "cp311"\nplatforms = "windows"', "unknown platform `windows`"),
        ('[matrix]\npythons = "cp3*"\nplatforms = "win32"', "unknown Python `cp3*`"),
        ('[matrix]\npythons = [3.10]\nplatforms = "win32"', "strings in quotes"),
        ('[matrix]\npythons = ""\nplatforms = "win32"', "`matrix.pythons` must name"),
        ('[[matrix]]\npythons = "cp311"', "`matrix[1].platforms` must name"),
        ('[matrix]\npython = "cp311"\nplatforms = "win32"', "did you mean `pythons`"),
        ("matrix = []", "would check nothing"),
        ('matrix = ["cp311-win32"]', "`matrix[1]` must be a table"),
        ('[[override]]\nwheel = "demo"\n[override.matrix]', "not a known key"),
    ],
)
def test_a_slip_is_refused(matrix, text, message):
    with pytest.raises(InputError) as raised:
        matrix(text)

    assert message in str(raised.value)
