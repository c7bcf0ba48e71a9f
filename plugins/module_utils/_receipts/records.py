"""A receipt as it is stored, and the evidence in it."""

from __future__ import annotations

from typing import Dict, Literal, Optional, TypedDict

from .._base.release import FileDescription

# How a component gets onto a node, and so how it is taken off again.
Kind = Literal["wheel", "prefix", "packages", "files"]
# `torch` is a version. For a component X, `X` is its version and `X_path` its folder. None is no constraint.
BuiltFor = Dict[str, Optional[str]]


class Conditions(TypedDict, total=False):
    """What must hold on the node for a component to be in place."""

    uid: int | None  # whose rights it is looked at with
    packages: list[str]  # OS packages that are installed and whole
    releases: list[str]  # versioned folders that match their manifests
    paths: list[str]  # that exist
    texts: dict[str, str]  # files, with their content
    links: dict[str, str]  # with their targets
    daemons: dict[str, str]  # pid files, with the programs' names
    modules: list[str]  # loaded in the kernel
    dkms: list[str]  # modules that DKMS has installed for the running kernel
    gdrdrv: bool  # /dev/gdrdrv is the driver's device


class Evidence(Conditions, total=False):
    """As a plan gives it."""

    files: list[str]  # whose content is recorded when the receipt is written


class StoredEvidence(Conditions, total=False):
    files: dict[str, FileDescription | None]  # each one's description; None if it was missing


class Provenance(TypedDict, total=False):
    """What a version was made from and with. A receipt from an earlier release may lack any of it."""

    needs: list[str]
    built_for: BuiltFor
    kind: Kind
    artifact: str | None
    inputs: dict[str, str]  # masked


class Generation(Provenance):
    """One version of a component on a node."""

    format: int
    digest: str | None  # None for an upgrade that was rolled back before it had a receipt
    version: str
    evidence: StoredEvidence
    commits: dict[str, str]


class Receipt(Generation, total=False):
    previous: Generation  # what a rollback returns to
    undone: Generation  # what a rollback has left
