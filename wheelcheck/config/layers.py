"""Combine the preset, the config file, its overrides and the command line, in that order."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from fnmatch import fnmatchcase
from itertools import compress
from typing import NamedTuple

from packaging.utils import canonicalize_name

from wheelcheck.model.settings import Settings
from wheelcheck.scan.facts import Package
from wheelcheck.support.typed_lists import words_in
from wheelcheck.targets.choice import Targets

# What can name machines, in the order in which reports list them.
MACHINE_KEYS = ("targets", "cpu", "gpus", "max-driver", "options")


class Layer(NamedTuple):
    """What one of those sources sets, and for which wheels."""

    settings: Settings
    machines: Mapping[str, Targets]  # By the key that named them.
    pypi: bool | None  # None if it is not set, which `Settings.pypi` cannot say.
    wheel: str | None = None
    arch: str | None = None

    def laid_over(self, earlier: Settings) -> Settings:
        """Single values replace the earlier ones, and lists add to them."""
        own = self.settings
        return replace(
            earlier,
            policy=own.policy or earlier.policy,
            max_size=earlier.max_size if own.max_size is None else own.max_size,
            pypi=earlier.pypi if self.pypi is None else self.pypi,
            exclude=earlier.exclude + own.exclude,
            forbid=earlier.forbid + own.forbid,
            required_exports=earlier.required_exports + own.required_exports,
            same_version=earlier.same_version + own.same_version,
            matrix=earlier.matrix + own.matrix,
            ignores=earlier.ignores + own.ignores,
            severities={**earlier.severities, **own.severities},
        )

    def matches(self, package: Package) -> bool:
        names = [package.path.name.lower()]
        if package.metadata:
            project = canonicalize_name(package.metadata.project)
            names += [project, project.replace("-", "_")]
        patterns = words_in([self.wheel.lower()]) if self.wheel is not None else ["*"]
        named = any(fnmatchcase(name, pattern) for name in names for pattern in patterns)
        return named and self.arch in (None, package.arch)


class Layers:
    """Gives each package its settings."""

    def __init__(self, base: Settings, layers: Sequence[Layer]) -> None:
        self._base = base
        self._layers = layers
        self._combined: dict[tuple[bool, ...], Settings] = {}

    @property
    def general(self) -> Settings:
        """The settings without any override."""
        return self._combine(tuple(not (layer.wheel or layer.arch) for layer in self._layers))

    @property
    def limits_size(self) -> bool:
        return any(layer.pypi or layer.settings.max_size is not None for layer in self._layers)

    def __call__(self, package: Package) -> Settings:
        return self._combine(tuple(layer.matches(package) for layer in self._layers))

    def _combine(self, in_use: tuple[bool, ...]) -> Settings:
        if in_use not in self._combined:
            settings, machines = self._base, dict[str, Targets]()
            for layer in compress(self._layers, in_use):
                settings = layer.laid_over(settings)
                machines |= layer.machines
            if "gpus" in machines and "max-driver" in machines and machines["gpus"].machines:
                # The minimum driver depends on the GPU, so the two are judged together.
                driver = machines.pop("max-driver").machines[0].driver
                machines["gpus"] = Targets((replace(machines["gpus"].machines[0], driver=driver),))
            chosen = [machines[key] for key in MACHINE_KEYS if key in machines]
            answered = tuple(machine for targets in chosen for machine in targets.machines)
            unreachable = tuple(node for targets in chosen for node in targets.unreachable)
            self._combined[in_use] = replace(settings, targets=Targets(answered, unreachable))
        return self._combined[in_use]
