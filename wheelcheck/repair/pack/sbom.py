"""A CycloneDX list of the bundled libraries, without times or paths, so it is reproducible."""

import json
from collections.abc import Sequence
from typing import Any
from urllib.parse import quote

from packaging.utils import canonicalize_name

from wheelcheck import __version__
from wheelcheck.formats.wheel.metadata import Metadata
from wheelcheck.repair.model import EditedFile, Plan, Provenance
from wheelcheck.repair.plan.bundled_names import hex_digest

SBOM = "sboms/wheelcheck.cdx.json"


def sbom(metadata: Metadata, plan: Plan, earlier: bytes | None) -> bytes:
    """`earlier` is the list that a previous repair of this wheel wrote."""
    purl = f"pkg:pypi/{canonicalize_name(metadata.project)}@{quote(metadata.version, safe='')}"
    files = {file.name: file for file in plan.files}
    components = _components_of(earlier)
    components |= {entry.file: _component(files[entry.file], entry) for entry in plan.provenance}
    wheel = {"name": metadata.project, "version": metadata.version, "purl": purl}
    document = {
        "bomFormat": "CycloneDX",
        "specVersion": "1.4",
        "version": 1,
        "metadata": {
            "component": {"type": "library", "bom-ref": purl, **wheel},
            "tools": [{"name": "wheelcheck", "version": __version__}],
        },
        "components": [components[name] for name in sorted(components)],
        "dependencies": [{"ref": purl, "dependsOn": sorted(components)}],
    }
    return (json.dumps(document, indent=2) + "\n").encode()


def _component(file: EditedFile, origin: Provenance) -> dict[str, Any]:
    """The hash is that of the library as it was found, so that it can be looked up elsewhere."""
    component = {
        "type": "library",
        "bom-ref": file.name,
        "name": origin.package or file.before.base_name,
        "version": origin.version,
        "purl": origin.purl,
        "licenses": _licences(origin),
        "evidence": origin.mentioned and {"licenses": _named(origin.mentioned)},
        "hashes": [{"alg": "SHA-256", "content": hex_digest(file.before)}],
        "properties": [{"name": "wheelcheck:license-file", "value": text} for text in origin.texts],
    }
    return {key: value for key, value in component.items() if value}


def _licences(origin: Provenance) -> list[dict[str, Any]]:
    if origin.spdx:
        return [{"expression": origin.spdx}]
    return _named([origin.licence] if origin.licence else [f"See {t}" for t in origin.texts[:1]])


def _named(names: Sequence[str]) -> list[dict[str, Any]]:
    return [{"license": {"name": name}} for name in names]


def _components_of(document: bytes | None) -> dict[str, Any]:
    try:
        return {str(item["bom-ref"]): item for item in json.loads(document or b"")["components"]}
    except (ValueError, LookupError, TypeError, RecursionError):
        return {}
