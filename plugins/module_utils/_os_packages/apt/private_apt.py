"""Options that give apt lists and a cache of its own, so that the node's stay as they are."""

from __future__ import annotations

from pathlib import Path

from ..._base.files import write_atomically

# Hooks of `apt-get update` rewrite the node's caches, and Ubuntu's fetch news.
_HOOKS = ("Pre-Invoke", "Post-Invoke", "Post-Invoke-Success")


def private_apt(folder: Path, repositories: list[Path] | None = None) -> list[str]:
    """With repositories, these folders are the only sources."""
    for name in ("lists/partial", "cache/archives/partial", "none"):
        (folder / name).mkdir(parents=True, exist_ok=True)
    settings = {"Dir::State::lists": folder / "lists", "Dir::Cache": folder / "cache"}
    if repositories is not None:
        write_atomically(folder / "sources.list", "".join(f"deb [trusted=yes] {r.as_uri()} ./\n" for r in repositories))
        settings.update({"Dir::Etc::sourcelist": folder / "sources.list", "Dir::Etc::sourceparts": folder / "none"})
    lines = [f'{name} "{path}";' for name, path in settings.items()]
    lines += ['Dir::Cache::archives "archives/";', 'Acquire::Languages "none";', "#clear APT::Default-Release;"]
    lines += [f"#clear APT::Update::{hook};" for hook in _HOOKS]
    write_atomically(folder / "apt.conf", "".join(f"{line}\n" for line in lines))
    return ["--config-file", str(folder / "apt.conf")]
