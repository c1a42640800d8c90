"""The facts behind a finding. Code reads their fields, and only reports read their text."""

from abc import ABC, abstractmethod
from dataclasses import dataclass

from wheelcheck.cpu.facts import Example, FeatureUse
from wheelcheck.formats.elf.linkage import Import
from wheelcheck.model.slots import Slot


class Evidence(ABC):
    @abstractmethod
    def __str__(self) -> str:
        """One line of a report."""

    @property
    def label(self) -> str:
        """The words that open its line, if any. A report shortens each label's lines by itself."""
        return ""

    @property
    def listed_name(self) -> str | None:
        """The symbol, library or other name that this item consists of, if it is only that."""
        return None

    @property
    def files_at_fault(self) -> tuple[str, ...]:
        return ()

    @property
    def needed_version(self) -> str:
        """The symbol version that this item shows a need for, such as `GLIBC_2.27`."""
        return ""


@dataclass(frozen=True)
class SymbolEvidence(Evidence):
    name: str
    version: str = ""  # The version that the file asks for.
    since: str = ""  # The version that first had it, where the file does not say.

    @classmethod
    def of(cls, symbol: Import, since: str = "") -> "SymbolEvidence":
        return cls(symbol.name, symbol.version, since)

    def __str__(self) -> str:
        return self.listed_name + (f" (since {self.since})" if self.since else "")

    @property
    def listed_name(self) -> str:
        return f"{self.name}@{self.version}" if self.version else self.name

    @property
    def needed_version(self) -> str:
        return self.version or self.since


@dataclass(frozen=True)
class VersionEvidence(Evidence):
    """A symbol version that a file needs although it binds no symbol to it."""

    version: str
    library: str

    def __str__(self) -> str:
        return f"{self.version} of {self.library}"

    @property
    def needed_version(self) -> str:
        return self.version


@dataclass(frozen=True)
class NameEvidence(Evidence):
    """A tag, a GPU target, a node or the like."""

    name: str

    def __str__(self) -> str:
        return self.name

    @property
    def listed_name(self) -> str:
        return self.name


class LibraryEvidence(NameEvidence):
    """A library, by the name that files ask for it."""


@dataclass(frozen=True)
class MissingEvidence(NameEvidence):
    """A place in a release's matrix that no file fills."""

    project: str
    slot: Slot


@dataclass(frozen=True)
class FileEvidence(Evidence):
    """A file that has the fault."""

    name: str
    role: str = ""  # Goes before the name, as in "also needed by".
    detail: str = ""  # Goes after the name, as in "1,024 bytes".

    def __str__(self) -> str:
        return ": ".join(filter(None, [self.role, self.name, self.detail]))

    @property
    def label(self) -> str:
        return self.role

    @property
    def listed_name(self) -> str | None:
        return None if self.role or self.detail else self.name

    @property
    def files_at_fault(self) -> tuple[str, ...]:
        return (self.name,)


@dataclass(frozen=True)
class InstructionEvidence(Evidence):
    """How a file is known to require a CPU feature."""

    file: str
    use: FeatureUse

    def __str__(self) -> str:
        example = self.use.example
        how = describe_instruction(example) if example else self.use.reason
        return f"{self.use.feature}: {self.use.certainty}, {how} ({self.file})"

    @property
    def label(self) -> str:
        return self.use.feature

    @property
    def files_at_fault(self) -> tuple[str, ...]:
        return (self.file,)


@dataclass(frozen=True)
class ChainEvidence(Evidence):
    """Files that each load the next, of which the last one needs a library."""

    files: tuple[str, ...]
    library: str

    def __str__(self) -> str:
        return f"{self.label}: {' -> '.join([*self.files, self.library])}"

    @property
    def label(self) -> str:
        return "chain"

    @property
    def files_at_fault(self) -> tuple[str, ...]:
        return self.files[-1:]


@dataclass(frozen=True)
class SearchStepEvidence(Evidence):
    """A place where the loader looked for a library."""

    place: str
    reason: str  # Why it looked there, as in "RUNPATH of _core.so".
    problem: str = ""  # What is wrong with the file there, if there is one.

    def __str__(self) -> str:
        return f"{self.label}: {self.description}"

    @property
    def label(self) -> str:
        return "tried"

    @property
    def description(self) -> str:
        return f"{self.place} ({'; '.join(filter(None, [self.reason, self.problem]))})"


@dataclass(frozen=True)
class SearchPathEvidence(Evidence):
    """One entry of a file's RPATH or RUNPATH."""

    kind: str
    entry: str
    file: str

    def __str__(self) -> str:
        return f"{self.kind}: {self.entry or '(empty)'} in {self.file}"

    @property
    def label(self) -> str:
        return self.kind

    @property
    def files_at_fault(self) -> tuple[str, ...]:
        return (self.file,)


@dataclass(frozen=True)
class Remark(Evidence):
    """Words for the reader, and the files that they blame, if any."""

    text: str
    files: tuple[str, ...] = ()
    topic: str = ""  # Goes before the text, as in "largest".

    def __str__(self) -> str:
        return f"{self.topic}: {self.text}" if self.topic else self.text

    @property
    def label(self) -> str:
        return self.topic

    @property
    def files_at_fault(self) -> tuple[str, ...]:
        return self.files


def describe_instruction(example: Example) -> str:
    function = f" in {example.function}" if example.function else ""
    return f"`{example.instruction}` at {example.address:#x}{function}"
