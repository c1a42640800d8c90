"""GPUs and drivers from the names that people and `nvidia-smi` give them."""

import re
from functools import cache
from typing import Any, NamedTuple

from wheelcheck.gpu.facts import Vendor
from wheelcheck.gpu.versions import Driver, toolkits
from wheelcheck.support.data import read_toml
from wheelcheck.support.errors import UnknownNameError, WheelcheckError, nearest

_CAPABILITY = re.compile(r"(?:sm|compute)[_-]?(\d{1,2})\.?(\d)[af]?|(\d{1,2})\.(\d)[af]?", re.ASCII)
_PROCESSOR = re.compile(r"(gfx[1-9]\d?\d[0-9a-f])((?::(?:sramecc|xnack)[+-])*)", re.ASCII)
_BRAND_WORDS = frozenset({"amd", "geforce", "gpu", "instinct", "nvidia", "radeon", "tesla"})


class Gpu(NamedTuple):
    """A compilation target. `policies/gpu-devices.toml` explains the fields that it fills."""

    vendor: Vendor
    target: str  # "sm_80" or "gfx942"
    product: str | None = None  # The one that was named, such as "A100".
    generation: str | None = None  # None for a target that the tables do not list.
    products: tuple[str, ...] = ()
    since: str | None = None
    last_cuda: int | None = None
    last_driver: int | None = None
    tegra: bool = False
    family: int | None = None
    generic: str | None = None
    features: tuple[str, ...] = ()  # Such as "xnack+", when the name gave them.
    guessed: bool = False  # Only a product with no source says that this is its target.

    @property
    def capability(self) -> int:
        """86 for sm_86. NVIDIA only."""
        return int(self.target.removeprefix("sm_"))

    def __str__(self) -> str:
        target = ":".join((self.target, *self.features))
        return f"{self.product} ({target})" if self.product else target


@cache
def known_gpus() -> dict[str, Gpu]:
    """Every listed GPU by its target, each vendor's oldest first."""
    gpus = {}
    for vendor in Vendor:
        for target, row in _rows(vendor).items():
            fields = {key: value for key, value in row.items() if key != "unsourced"}
            fields["products"] = tuple(row.get("products", ()))
            gpus[target] = Gpu(vendor, target, **fields)
    return gpus


def _rows(vendor: Vendor) -> dict[str, dict[str, Any]]:
    rows: dict[str, dict[str, Any]] = read_toml("gpu-devices.toml")[vendor.lower()]
    return rows


def generations(vendor: Vendor) -> tuple[Gpu, ...]:
    """The rows of a coverage table: each target that a listed product has."""
    return tuple(gpu for gpu in known_gpus().values() if gpu.vendor is vendor and gpu.products)


def gpu_named(name: str) -> Gpu:
    """The GPU meant by `sm_80`, `8.0`, `A100`, `NVIDIA H100 80GB HBM3`, `gfx942` or `MI300X`."""
    text = name.strip().lower()
    if gpu := _by_target(text) or _by_product(name):
        return gpu
    names = [word for gpu in known_gpus().values() for word in (gpu.target, *gpu.products)]
    match = nearest(text, names)
    advice = f"did you mean `{match}`? Otherwise give" if match else "give"
    raise UnknownNameError(
        f"unknown GPU `{name}`; {advice} its target, such as `sm_80`, `8.0` or `gfx942`"
    )


def _by_target(text: str) -> Gpu | None:
    known = known_gpus()
    if match := _PROCESSOR.fullmatch(text):
        gpu = known.get(match[1], Gpu(Vendor.AMD, match[1]))
        return gpu._replace(features=tuple(sorted(match[2].split(":")[1:])))
    if match := _CAPABILITY.fullmatch(text):
        capability = int("".join(filter(None, match.groups())))
        target = f"sm_{capability}"
        # The rules of compatibility also hold for GPUs that are newer than the table.
        if capability > generations(Vendor.NVIDIA)[-1].capability:
            return known.get(target, Gpu(Vendor.NVIDIA, target))
        return known.get(target)
    return known.get(f"sm_{text}")


def _words(name: str) -> frozenset[str]:
    """The words of a name, so that A10 does not match A100. RTX4090 counts as two words."""
    return frozenset(re.findall(r"(?:rtx|gtx|rx)(?=\d)|[a-z0-9]+", name.lower())) - _BRAND_WORDS


def _as_product(gpu: Gpu, product: str) -> Gpu:
    unsourced = _rows(gpu.vendor)[gpu.target].get("unsourced", ())
    return gpu._replace(product=product, guessed=product in unsourced)


@cache
def _products_by_words() -> dict[frozenset[str], Gpu]:
    return {_words(p): _as_product(gpu, p) for gpu in known_gpus().values() for p in gpu.products}


def _by_product(name: str) -> Gpu | None:
    given, gpus = _words(name), known_gpus().values()
    if not given:
        return None
    products = _products_by_words()
    within = [words for words in products if words <= given]
    matches = (
        [products[words] for words in within if not any(words < longer for longer in within)]
        or [gpu for gpu in gpus if gpu.products and _words(gpu.generation or "") == given]
        or [gpu for words, gpu in products.items() if given < words]
    )
    choices = {gpu.target: gpu for gpu in reversed(matches)}
    if len(choices) > 1:
        listed = ", ".join(str(choices[gpu.target]) for gpu in gpus if gpu.target in choices)
        raise WheelcheckError(f"the GPU name `{name}` is ambiguous; choose from {listed}")
    return matches[0] if matches else None


def driver_named(text: str) -> Driver:
    """An NVIDIA driver from `580`, `R580` or `580.65.06`."""
    version = text.strip().lower().removeprefix("r")
    if re.fullmatch(r"[1-9]\d{2,3}(\.\d{1,4}){0,2}", version, re.ASCII):
        return Driver.parse(version)
    if toolkit := toolkits().get(version):
        raise WheelcheckError(
            f"`{text}` is a CUDA version, not a driver version; its driver is {toolkit.driver}"
        )
    raise WheelcheckError(f"`{text}` is not an NVIDIA driver version, such as `580.65.06`")
