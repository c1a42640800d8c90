"""The fields of a profile, and the Machine that they describe."""

import re
from collections.abc import Collection, Mapping
from functools import lru_cache, partial

from voluptuous import All

from wheelcheck.cpu.features import FEATURES, LEVELS, feature_named
from wheelcheck.cpu.models import CpuModel, cpu_named, known_cpus, oldest_cpu
from wheelcheck.formats.elf.architectures import ARCH_BY_SYSTEM_NAME, ARCHITECTURES
from wheelcheck.gpu.devices import Gpu, driver_named, gpu_named
from wheelcheck.gpu.facts import Vendor
from wheelcheck.gpu.versions import Driver
from wheelcheck.support import validation as v
from wheelcheck.support.errors import WheelcheckError
from wheelcheck.support.wording import quoted
from wheelcheck.targets.machine import Machine, Python
from wheelcheck.targets.profile.search import SEARCH, listing, node_files_of
from wheelcheck.targets.profile.text import FORMAT_KEY, Profile
from wheelcheck.targets.profile.values import (
    musl_release,
    optional_text,
    profile_object,
    release,
    symbol_versions,
    words,
)

FORMAT_VERSION = 1


def node_of(profile: Profile) -> tuple[str | None, str | None]:
    """The node's name, and the reason why it did not answer. Checks the format's version first."""
    stated = str(profile[FORMAT_KEY])
    if stated not in (str(FORMAT_VERSION), f"{FORMAT_VERSION}.0"):
        version = int(stated) if re.fullmatch("[1-9][0-9]{0,7}", stated) else profile[FORMAT_KEY]
        v.validate(version, v.format_version(FORMAT_VERSION), FORMAT_KEY)
    name, reason = (
        v.validate(profile.get(key), optional_text, key) for key in ("name", "no_answer")
    )
    return name, reason


def machine_of(profile: Profile, name: str) -> Machine:
    fields = v.validate(profile, _PROFILE)
    arch, libc, libraries = fields["arch"], fields["libc"], fields["libraries"]
    if libc["name"] == "musl":
        libc["version"] = musl_release(profile["libc"].get("version"))
    highest, named = symbol_versions(fields["runtime"], libc)
    return Machine(
        name=name,
        probed=libraries is not None,
        arch=arch,
        libc=libc["name"],
        libc_version=libc["version"],
        highest=highest,
        named_versions=named,
        libraries=None if libraries is None else frozenset(libraries),
        page_size=fields["page_size"],
        python=fields["python"],
        cpu=v.validate(fields["cpu"], partial(_cpu, arch), "cpu"),
        gpus=fields["gpus"],
        driver=fields["driver"],
        files=node_files_of(fields),
    )


def _one_of(known: Collection[str], synonyms: Mapping[str, str], value: object) -> str:
    text = (optional_text(value) or "").lower()
    if synonyms.get(text, text) not in known:
        raise v.must_be(quoted(known, len(known), "or"), value)
    return synonyms.get(text, text)


def _page_size(value: object) -> int | None:
    if (text := optional_text(value)) is None:
        return None
    if text.removesuffix(".0") not in (str(1 << bits) for bits in range(12, 22)):
        raise v.must_be("a size in bytes, such as 4096 or 65536", value)
    return int(text.removesuffix(".0"))


def _python(value: object) -> Python | None:
    if value in (None, {}):
        return None
    fields = _PYTHON(value)
    version, abi = fields["version"], fields["abi"]
    if version is None:
        raise v.must_be('a version such as "3.11"', None, "version")
    implementation = (fields["implementation"] or "cp").lower()
    if not re.fullmatch("[a-z]+", implementation):
        raise v.must_be('a name such as "cp" or "pp"', implementation, "implementation")
    implementation = {"cpython": "cp", "pypy": "pp"}.get(implementation, implementation)
    usual = f"cp{version[0]}{version[1]}"
    if implementation != "cp":
        return Python(version, abi or "none", implementation)
    if abi and not re.fullmatch(usual + "[a-z]*", abi):
        raise v.must_be(f'"{usual}" or the like, to match `python.version`', abi, "abi")
    return Python(version, abi or usual + ("m" if version < (3, 8) else ""))


def _cpu(arch: str, value: object) -> CpuModel | None:
    if isinstance(value, str):
        model: CpuModel | None = v.parsed(v.optional(cpu_named), optional_text)(value)
        if model and model.arch != arch:
            raise v.must_be(f"a CPU for {arch}", value)
        return model
    if not (listed := set(map(feature_named, _CPU(value)["flags"]))):
        return None
    features = frozenset(feature for feature in FEATURES.get(arch, ()) if feature in listed)
    return CpuModel(_cpu_name(features, arch), arch, features)


def _cpu_name(features: frozenset[str], arch: str) -> str:
    """The model with just these features, or else the highest level that they reach."""
    models = known_cpus()
    alike = [name for name, model in models.items() if model[1:] == (arch, features)]
    if alike and features:
        usual = oldest_cpu(features, arch)
        return usual if usual and usual in alike else alike[0]
    if arch != "x86_64":
        return arch
    return max(level for level in LEVELS if models[level].features <= features)


def _distinct_gpus(gpus: list[Gpu | None]) -> tuple[Gpu, ...] | None:
    # If one GPU is unknown, all count as unknown: it might be the one on which a wheel fails.
    return None if None in gpus else tuple(sorted(set(filter(None, gpus)), key=str))


def _gpu(value: object) -> Gpu | None:
    fields = _GPU({"name": value} if isinstance(value, str) else v.any_table(value))
    by_name, target = _known_gpu(fields["name"]), fields["target"]
    if target is None:
        return by_name
    if re.fullmatch("1?[0-9]", target):  # A capability such as 8.0, saved as a whole number.
        target += ".0"
    if by_target := _known_gpu(target):
        agrees = by_name and by_name.target == by_target.target
        return by_name._replace(guessed=False) if by_name and agrees else by_target
    if not (match := re.fullmatch(r"(?:sm_)?([1-9][0-9]?)\.?([0-9])", target)):
        wanted = 'a compute capability such as "8.0", or a name such as "gfx942"'
        raise v.must_be(wanted, target, "target")
    return Gpu(Vendor.NVIDIA, f"sm_{match[1]}{match[2]}")


@lru_cache  # A cluster has thousands of GPUs under a few names.
def _known_gpu(name: str | None) -> Gpu | None:
    try:
        return gpu_named(name) if name else None
    except WheelcheckError:
        return None


def _driver(text: str) -> Driver | None:
    # Jetson's kernel module has the board's release, such as 35.4.1, and not a driver's version.
    return None if re.fullmatch(r"[3-9][0-9](\.[0-9]+){2}", text) else driver_named(text)


_PYTHON = profile_object(
    implementation=optional_text, version=partial(release, "3.11"), abi=optional_text
)
_CPU = profile_object("model", flags=words)
_GPU = profile_object(name=optional_text, target=optional_text)
_PROFILE = profile_object(
    *(FORMAT_KEY, "name", "no_answer", "system", "notes", "cpu"),
    arch=partial(_one_of, ARCHITECTURES, ARCH_BY_SYSTEM_NAME),
    libc=profile_object(
        name=partial(_one_of, ("glibc", "musl"), {}), version=partial(release, "2.28")
    ),
    runtime=v.mapping(profile_object("path", versions=words)),
    libraries=v.optional(words),
    search=v.optional(SEARCH),
    listing=listing,
    system_pythons=v.mapping(partial(release, "3.11")),
    page_size=_page_size,
    python=_python,
    gpus=v.optional(All(v.list_of(_gpu, "a list, or null if they are unknown"), _distinct_gpus)),
    driver=v.parsed(v.optional(_driver), optional_text),
)
