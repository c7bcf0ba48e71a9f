"""Git repositories of the stand-in projects in standins/. They need no lab."""

import hashlib
import os
import shutil
from pathlib import Path

from support.lab.cache import call

STANDINS = Path(__file__).parent / "standins"
DEEPEP_LAYERS = {"v1": ["v1"], "hybrid-ep": ["v1", "hybrid-ep"], "v2": ["v2"], "v2.5": ["v2.5"]}
GENERATIONS = {"deepep": tuple(DEEPEP_LAYERS), "gdrcopy": ("2.5.2", "2.7")}
# Fixed, so that the same content has the same commit id anywhere.
IDENTITY = {"NAME": "Lab", "EMAIL": "lab@example.org", "DATE": "2026-01-01T00:00:00Z"}


class Project:
    """A repository under `folder`. `url` is where that folder is served; by default, its file:// address."""

    def __init__(self, name, folder, url=None, generation=None, standins=STANDINS):
        if generation is not None and generation not in GENERATIONS.get(name, ()):
            raise ValueError(f"{name} has no generation {generation}")
        self.name = name
        self._folder = Path(folder).resolve()
        self._folder_url = url or self._folder.as_uri()
        self._published = self._folder / f"{name}.git"
        self.url = f"{self._folder_url}/{name}.git"
        self.checkout = self._folder / name
        shutil.copytree(standins / name, self.checkout, ignore=shutil.ignore_patterns("__pycache__", "generations"))
        layers = standins / name / "generations"
        for layer in DEEPEP_LAYERS[generation or "v1"] if layers.exists() else ():
            shutil.copytree(layers / layer, self.checkout, dirs_exist_ok=True)
        shutil.copy(standins / "note_build.sh", self.checkout)
        self._git("init", "--initial-branch=main")
        self._git("init", "--initial-branch=main", "--bare", self._published)
        if generation == "v2":
            self._add_submodule(Project("fmt", folder, url, None, standins), "third-party/fmt")
        if name == "aiter":
            self._add_submodule(Project("composable_kernel", folder, url, None, standins), "3rdparty/composable_kernel")
        self.change({"GENERATION": f"{generation}\n"} if generation else {})

    @property
    def commit(self):
        return self._git("rev-parse", "HEAD")

    def change(self, files):
        """Commit {path: new text, or a function of the old text}, and return the commit."""
        for name, content in files.items():
            path = self.checkout / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(content(path.read_text()) if callable(content) else content)
        self._git("add", "--all")
        self._git("commit", "--allow-empty", "--message", f"Update {self.name}")
        self._publish()
        return self.commit

    def tag(self, name):
        """Put an annotated tag on the head, or move it there."""
        self._git("tag", "--force", "--message", name, name)
        self._publish()

    def archive(self):
        """The address and sha256 of a tar.gz of the head. It has one top folder, and no submodules."""
        path = self._folder / f"{self.name}-{self.commit[:12]}.tar.gz"
        self._git("archive", f"--prefix={self.name}_src/", f"--output={path}", "HEAD")
        return f"{self._folder_url}/{path.name}", hashlib.sha256(path.read_bytes()).hexdigest()

    def _add_submodule(self, project, path):
        self._git("-c", "protocol.file.allow=always", "submodule", "add", project.checkout, path)
        self._git("config", "--file=.gitmodules", f"submodule.{path}.url", f"../{project.name}.git")

    def _publish(self):
        self._git("push", "--mirror", self._published)
        self._git("-C", self._published, "update-server-info")

    def _git(self, *argv):
        env = {f"GIT_{who}_{key}": value for who in ("AUTHOR", "COMMITTER") for key, value in IDENTITY.items()}
        env.update(PATH=os.environ["PATH"], GIT_CONFIG_NOSYSTEM="1")
        # Unit tests use this on Python 3.8, whose subprocess cannot set a umask.
        return call("sh", "-c", 'umask 022; exec git "$@"', "sh", *argv, cwd=self.checkout, env=env).strip()
