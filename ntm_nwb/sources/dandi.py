"""Addresses in the DANDI archive, and the assets that they stand for."""

import json
import os
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any
from urllib.parse import parse_qs, urlencode

from ntm_nwb.errors import NtmError
from ntm_nwb.sources import http

INSTANCES = {
    "dandi": "https://api.dandiarchive.org/api",
    "dandi-sandbox": "https://api.sandbox.dandiarchive.org/api",
}
_SET = r"(?P<dandiset>\d{6})"
_VERSION = r"(?P<version>draft|\d+\.\d+\.\d+)"
_SITE = r"https?://(?:www\.|gui\.|api\.)?(?P<sandbox>sandbox\.)?dandiarchive\.org"
_FORMS = [
    rf"dandi://(?P<instance>[\w-]+)/{_SET}(?:@{_VERSION})?(?:/(?P<path>.*))?",
    rf"(?:https?://identifiers\.org/)?DANDI:{_SET}(?:/{_VERSION})?/?",
    rf"{_SITE}(?:/#)?/dandiset/{_SET}(?:/{_VERSION})?(?:/files)?/?(?:\?(?P<query>.*))?",
]
_ENDPOINTS = [
    rf"(?:/dandisets/{_SET}/versions/{_VERSION})?/assets/(?P<asset>[\w-]+)(?:/download)?/?(?:\?.*)?",
    rf"/dandisets/{_SET}(?:/versions/{_VERSION}(?:/assets)?)?/?(?:\?(?P<query>.*))?",
]


@dataclass(frozen=True)
class Asset:
    path: str
    size: int
    address: http.Address
    is_zarr: bool
    provenance: dict[str, str]


@dataclass(frozen=True)
class Location:
    """A dandiset, a folder or a file in it, or an asset by its id."""

    api: str
    instance: str = "dandi"
    dandiset: str = ""
    version: str = ""
    path: str = ""
    asset: str = ""

    def __str__(self) -> str:
        version = f"@{self.version}" if self.version else ""
        return f"dandi://{self.instance}/{self.dandiset}{version}/{self.path}".rstrip("/")

    def pinned(self) -> "Location":
        """With a version: the latest published one, else the draft."""
        if self.version or self.asset:
            return self
        about = self._get(f"{self.api}/dandisets/{self.dandiset}/", "draft_version")
        latest = about.get("most_recent_published_version") or about["draft_version"]
        return replace(self, version=latest["version"])

    def file(self) -> Asset | None:
        """The asset at exactly this address; None for a dandiset or a folder."""
        if self.asset:
            # A download address works even where the asset's description is not served.
            reply = http.get(http.Address(f"{self.api}/assets/{self.asset}/", self.api))
            about = _parsed(reply.content) if reply.status == 200 else {}
            path = about.get("path", self.asset)
            row = {"asset_id": self.asset, "path": path, "zarr": path.endswith(".zarr")}
            return self._asset(row | {"size": about.get("contentSize"), "metadata": about})
        if not self.path:
            return None
        # The archive matches a prefix, in any letter case.
        return next((one for one in self._query(metadata="true") if one.path == self.path), None)

    def contents(self) -> list[Asset]:
        """The assets of this dandiset or folder."""
        folder = f"{self.path}/".lstrip("/")
        near = list(self._query())
        if found := [one for one in near if one.path.startswith(folder)]:
            return found
        top = replace(self, path="")
        raise NtmError(
            f'{top} has no file or folder "{self.path}".\n'
            + (f"Did you mean {near[0].path}? " if near else "")
            + f"List its files with: ntm inspect {top}"
            if self.path
            else f"{top} holds no files.\nTry another version, such as @draft."
        )

    def example(self, assets: list[Asset]) -> str:
        """The address of an NWB file among these, by its name one with neural data; or nothing."""
        paths = [one.path for one in assets if one.path.endswith((".nwb", ".nwb.zarr"))]
        paths.sort(key=lambda path: ("desc-raw" in path, not re.search("ecephys|ophys", path)))
        return str(replace(self, path=paths[0])) if paths else ""

    def _query(self, **more: str) -> Iterator[Asset]:
        query = urlencode({"path": self.path, "page_size": 1000, **more})
        url = f"{self.api}/dandisets/{self.dandiset}/versions/{self.version}/assets/?{query}"
        while url:
            page = self._get(url, "results")
            yield from map(self._asset, page["results"])
            url = page.get("next") or ""

    def _asset(self, row: dict[str, Any]) -> Asset:
        about, url = row.get("metadata") or {}, f"{self.api}/assets/{row['asset_id']}/download/"
        if row.get("zarr"):  # which cannot be downloaded through the API
            stored = (one for one in about.get("contentUrl", ()) if "/download" not in one)
            url = next(stored, url)
        digests = about.get("digest") or {}
        name = "dandi:sha2-256" if "dandi:sha2-256" in digests else min(digests, default="")
        provenance = {
            "address": str(replace(self, path=row["path"])) if self.dandiset else http.public(url),
            "dandiset": self.dandiset,
            "version": self.version,
            "asset_id": row["asset_id"],
            "digest": name and f"{name}:{digests[name]}",
        }
        address, known = http.Address(url, self.api), {k: v for k, v in provenance.items() if v}
        return Asset(row["path"], row.get("size") or 0, address, bool(row.get("zarr")), known)

    def _get(self, url: str, needed: str) -> dict[str, Any]:
        reply = http.get(http.Address(url, self.api))
        if reply.status != 200:
            raise http.refusal(replace(self, path=""), reply.status)
        if needed not in (answer := _parsed(reply.content)):
            raise NtmError(
                f"{http.public(self.api)} does not answer like the DANDI API.\n"
                "Check NTM_DANDI_API, and whether the network asks for a login."
            )
        return answer


def locate(source: str) -> Location | None:
    """What a DANDI address names; None if it is no DANDI address."""
    own = os.environ.get("NTM_DANDI_API", "").rstrip("/")
    bases = f"(?:{_SITE}/api|{re.escape(own)})" if own else f"{_SITE}/api"
    forms = [*_FORMS, *(bases + endpoint for endpoint in _ENDPOINTS)]
    found = (re.fullmatch(form, source, re.IGNORECASE | re.ASCII) for form in forms)
    match = next(filter(None, found), None)
    if match is None or re.search("[\ud800-\udfff]", source):  # bytes that were no text
        if source.lower().startswith("dandi:"):
            shown = http.public(source) if "://" in source else source.partition("?")[0]
            raise NtmError(
                f'cannot read the address "{shown}".\nWrite DANDI:000409 or '
                "dandi://dandi/000409[@VERSION]/PATH; the second dandi names the instance."
            )
        return None
    parts = {name: value for name, value in match.groupdict().items() if value}
    query = parse_qs(parts.pop("query", ""))
    path = parts.pop("path", None) or (query.get("location") or query.get("path") or [""])[0]
    instance = "dandi-sandbox" if parts.pop("sandbox", "") else parts.pop("instance", "dandi")
    if not (api := own or INSTANCES.get(instance.lower())):
        raise NtmError(
            f'unknown DANDI instance "{instance}".\n'
            f"Use {' or '.join(INSTANCES)}, or set NTM_DANDI_API to the address of its API."
        )
    version = parts.pop("version", "").lower()
    return Location(api, instance.lower(), version=version, path=path.strip("/"), **parts)


def _parsed(content: bytes) -> dict[str, Any]:
    try:
        answer = json.loads(content)
    except ValueError:
        return {}
    return answer if isinstance(answer, dict) else {}
