"""`--clear-execstack`: mark a library as not needing an executable stack."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Self

from wheelcheck.formats.elf.comparison import Aspect
from wheelcheck.formats.elf.demands import Stack
from wheelcheck.formats.elf.facts import ElfFacts, ElfKind
from wheelcheck.formats.elf.writable_file import WritableElf
from wheelcheck.repair.edits.base import OptInEdit, WorkingCopy
from wheelcheck.repair.options import RepairOptions
from wheelcheck.rules.linking.loading import needs_executable_stack
from wheelcheck.scan.facts import Binary
from wheelcheck.targets.policy.platform import Platform


@dataclass(frozen=True)
class ClearExecutableStack(OptInEdit):
    changes = Aspect.STACK
    always_shown = True

    @classmethod
    def choose(cls, binary: Binary, options: RepairOptions, platform: Platform) -> Self | None:
        wanted = options.clear_execstack and binary.elf.kind is ElfKind.LIBRARY
        return cls() if wanted and needs_executable_stack(binary) else None

    @classmethod
    def json_fields(cls, edit: Self | None) -> dict[str, object]:
        return {"clear_execstack": edit is not None}

    def describe(self) -> Iterable[str]:
        return ["clear the executable stack flag"]

    def predict(self, elf: ElfFacts) -> ElfFacts:
        return replace(elf, demands=elf.demands._replace(stack=Stack.PLAIN))

    def apply(self, copy: WorkingCopy) -> None:
        copy.final_writes.append(WritableElf.clear_executable_stack)
