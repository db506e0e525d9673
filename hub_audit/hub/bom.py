"""An artifact's bill of materials, in CycloneDX's JSON form.

It is written directly, because cyclonedx-python-lib cannot hold a model's data sets. It has no time of day in it, so
one artifact always gives one bill.
"""

import os
import uuid
from collections.abc import Iterator
from contextlib import suppress
from importlib.metadata import version
from typing import Any

from packaging.licenses import InvalidLicenseExpression, canonicalize_license_expression

from hub_audit.artifact.layout import CONFIG
from hub_audit.artifact.manifest import SHA256, Manifest
from hub_audit.artifact.references import read_settings
from hub_audit.artifact.sources import HubSource, Source
from hub_audit.artifact.verification import check_files, open_manifest
from hub_audit.hub.listing import check_listing
from hub_audit.hub.names import open_named, scratch_cache

SPEC_VERSION = "1.6"
MODEL = "machine-learning-model"
Json = dict[str, Any]


def bom(artifact: str | os.PathLike[str]) -> Json:
    """Audit an artifact, and describe its files, base model, licence and training data as its manifest records them.

    Args:
        artifact: A folder, a repo or `repo@revision`. A repo's weights are judged by the hashes that the Hub lists.

    Returns:
        A CycloneDX document, ready for `json.dump`.

    Raises:
        ArtifactError: The artifact fails its audit.
    """
    with scratch_cache() as cache:
        source = open_named(artifact, cache_dir=cache)
        manifest = open_manifest(source)
        if isinstance(source, HubSource) and not source.offline:
            check_listing(source, manifest)
        else:
            check_files(source, manifest)
        config = read_settings(source.folder / CONFIG) if CONFIG in manifest.files else {}
    bases, data = list(_bases(manifest.provenance)), list(_data(manifest.provenance))
    tool = {"type": "application", "name": "hf-sedd", "version": version("hf-sedd")}
    needed = [each["bom-ref"] for each in (*bases, *data)]
    return {
        "$schema": f"http://cyclonedx.org/schema/bom-{SPEC_VERSION}.schema.json",
        "bomFormat": "CycloneDX",
        "specVersion": SPEC_VERSION,
        "serialNumber": uuid.uuid5(uuid.NAMESPACE_OID, f"{source.commit} {manifest.sha256}").urn,
        "version": 1,
        "metadata": {"tools": {"components": [tool]}, "component": _model(source, manifest, config, data)},
        "components": [*bases, *data],
        "dependencies": [{"ref": "model", "dependsOn": needed}],
    }


def _model(source: Source, manifest: Manifest, config: Json, data: list[Json]) -> Json:
    parameters = _known(
        architectureFamily=_text(config.get("model_type")),
        modelArchitecture=next(iter(_texts(config.get("architectures"))), None),
        datasets=[{"ref": each["bom-ref"]} for each in data],
    )
    return _component(
        MODEL,
        "model",
        source.repo_id or source.folder.resolve().name,
        manifest.sha256,
        version=source.commit,
        purl=_purl(source.repo_id, source.commit),
        licenses=_licences(manifest.provenance),
        modelCard={"modelParameters": parameters},
        properties=[{"name": "hub-audit:family", "value": manifest.family}],
        components=[_component("file", f"file:{name}", name, each.sha256) for name, each in manifest.files.items()],
    )


def _bases(origin: Json) -> Iterator[Json]:
    repo_id, commit, files = _text(origin.get("source")), _text(origin.get("revision")), origin.get("files")
    hashes = files if isinstance(files, dict) else {}
    parts = [_component("file", f"base-file:{name}", name, sha256) for name, sha256 in hashes.items()]
    if repo_id or parts:
        name, digest = repo_id or "a local model", origin.get("base_sha256")
        yield _component(MODEL, "base", name, digest, version=commit, purl=_purl(repo_id, commit), components=parts)
    if digest := origin.get("base_manifest_sha256"):
        yield _component(MODEL, "base-artifact", "the artifact that it was trained or calibrated from", digest)
    for stated in _texts(origin.get("base_model")):
        if stated != repo_id:
            yield _component(MODEL, f"base:{stated}", stated, description="Named by the card, at no known commit.")


def _data(origin: Json) -> Iterator[Json]:
    def dataset(reference: str, name: str, sha256: object, description: str) -> Json:
        content = [{"type": "dataset", "name": name}]
        return _component("data", f"data:{reference}", name, sha256, description=description, data=content)

    for use in ("training", "calibration"):
        match origin.get(use):
            case {"dataset": str(name), **record} | {"data": str(name), **record}:
                yield dataset(use, name, record.get("data_sha256"), f"Used for {use}.")
            case {"data_sha256": str(sha256)}:
                yield dataset(use, f"{use} data", sha256, f"Used for {use}.")
    for name in _texts(origin.get("datasets")):
        yield dataset(f"hub:{name}", name, None, "Named by the card.")


def _component(kind: str, reference: str, name: str, sha256: object = None, **details: Any) -> Json:
    hashes = [{"alg": "SHA-256", "content": sha256}] if SHA256.fullmatch(str(sha256)) else None
    return {"type": kind, "bom-ref": reference, "name": name, **_known(hashes=hashes, **details)}


def _licences(origin: Json) -> list[Json]:
    """By its SPDX id if it has one. Many licences of models have none."""
    name = _text(origin.get("license_name")) or _text(origin.get("license"))
    if not name:
        return []
    with suppress(InvalidLicenseExpression):
        spdx = canonicalize_license_expression(name)
        if spdx.lower() == name.lower() and not any(sign in spdx for sign in (" ", "+", "(", "LicenseRef-")):
            return [{"license": {"id": spdx}}]
    return [{"license": _known(name=name, url=_text(origin.get("license_link")))}]


def _purl(repo_id: str | None, commit: str | None) -> str | None:
    return f"pkg:huggingface/{repo_id}@{commit}" if repo_id and commit else None


def _known(**fields: Any) -> Json:
    return {key: value for key, value in fields.items() if value}


def _text(value: object) -> str | None:
    return value if isinstance(value, str) else None


def _texts(values: object) -> list[str]:
    return list(dict.fromkeys(filter(None, map(_text, values)))) if isinstance(values, list) else []
