"""What python_probe prints."""

from __future__ import annotations

from typing import Literal, TypedDict


class InstalledPackage(TypedDict):
    version: str
    location: str
    requires: list[str]


class TorchFiles(TypedDict):
    version: str | None
    cuda: str | None
    hip: str | None
    archs: list[str] | None


class Description(TypedDict):
    version: str
    abi: str
    prefix: str
    real_prefix: str
    site_packages: str
    kind: Literal["venv", "conda", "system"]
    externally_managed: bool
    headers: bool
    torch: TorchFiles | None
    deepep_files: list[str] | None
    packages: dict[str, InstalledPackage]
