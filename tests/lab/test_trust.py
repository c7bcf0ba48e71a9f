"""Tokens reach no log, root runs nothing of a user's, and a node's output is data. See docs/limits-and-trust.md."""

import contextlib
import hashlib
import json
from dataclasses import replace
from pathlib import Path
from urllib.parse import quote

import pytest
from support import garbling
from support.lab.building import evaluate, settings
from support.lab.environments import oldest_ansible
from support.lab.machines import H100_PAIR, MI300X_PAIR
from support.lab.private_server import private_server
from support.lab.rocm import PYTHON as ROOTS_PYTHON
from support.lab.rocm import install_rocm
from support.lab.sandbox import SERVER

PYTHON = "/home/alice/env/bin/python"
STEM = "made-up-token"  # the same in every encoding
TOKENS = {use: f"{STEM}-{use}/+'é" for use in ("repo", "index", "fallback", "mirror", "proxy", "file")}
QUERY = f"signature={STEM}-query%2F"
TRACES = ("/opt/gpufabric", "/home", "/root", "/srv", "/var/log", "/run/log", "/tmp", "/var/tmp")
WHO = "/tmp/ran-as"
NOTE_WHO = f"(umask 0; id -un >>{WHO})"


def alices_environment(node):
    node.run("python3", "-m", "venv", "--without-pip", "/home/alice/env", user="alice")


def arguments_with(text):
    """Of every process on this machine, so of the nodes' and the controller's too."""
    for path in Path("/proc").glob("[0-9]*/cmdline"):
        with contextlib.suppress(OSError):
            if text in (argv := path.read_text(errors="replace")):
                yield argv


def assert_no_token(node, results):
    for result in results:
        files = "".join(path.read_text() for path in result.report_dir.iterdir())
        assert [line for line in (result.output + files).splitlines() if STEM in line] == []
    journal = node.run("journalctl", "--all", "--output=verbose").stdout
    assert "Invoked with" in journal
    assert "COMMAND=" in journal
    assert [line for line in journal.splitlines() if STEM in line] == []
    assert node.run("grep", "-rlFf", "-", *TRACES, input=STEM, check=False).stdout == ""


@pytest.fixture
def private(lab):
    """Makes the address of something in the lab that needs that token. `used` has those that arrived."""
    used, shown = set(), set()

    def on_request(passwords):
        used.update(passwords)
        shown.update(arguments_with(STEM))

    with private_server(lab, [*TOKENS.values(), QUERY], on_request) as server:

        def address(use, url):
            user = "" if use == "query" else f"deploy:{quote(TOKENS[use], safe=chr(39))}@"
            return url.replace(SERVER, user + server) + (f"?{QUERY}" if use == "query" else "")

        address.used = used
        yield address
    assert shown == set()


def test_tokens_work_and_leave_no_trace(lab, private):
    node, project = lab.add("gpu01", toolkit=False), lab.project("extra")
    project.tag("v1")
    alices_environment(node)
    (lab.files / "model").write_text("model")
    file = {"url": f"{lab.files_url}/model", "checksum": hashlib.sha256(b"model").hexdigest()}
    wanted = {
        "gpufabric_components": "extras",
        "gpufabric_python": PYTHON,
        "gpufabric_python_cache": "/srv/cache",
        "gpufabric_index_url": private("index", f"{lab.files_url}/no-index"),
        "gpufabric_fallback_index_url": private("fallback", lab.index_url),
        "gpufabric_proxy": private("proxy", f"http://{SERVER}"),
        "gpufabric_mirrors": {"https://upstream.invalid/": private("mirror", f"{lab.files_url}/")},
        "extras_git": [{"repo": private("repo", project.url), "revision": "v1", "editable": True}],
        "extras_files": [
            {**file, "url": private("file", file["url"]), "dest": "/srv/a"},
            {**file, "url": private("query", file["url"]), "dest": "/srv/b"},
            {**file, "url": "https://upstream.invalid/model", "dest": "/srv/c"},
        ],
    }
    good = lab.play("site.yml", "-vvv", settings=wanted).succeeded()
    assert evaluate(node, "extra, sortedcontainers", "True", PYTHON) == "True"
    assert private.used == {*TOKENS.values(), QUERY}

    missing = {"repo": private("repo", f"{lab.files_url}/missing.git"), "optional": True}
    wanted["extras_git"] = [{**missing, "revision": revision} for revision in ("v1", project.commit)]
    wanted["extras_pip"] = [{"requirement": "missing", "optional": True}]
    wanted["extras_files"] = [{**file, "url": private("query", f"{lab.files_url}/missing"), "dest": "/srv/d"}]
    bad = lab.play("site.yml", "-vvv", settings=wanted)
    assert "/missing?***" in bad.finding(node, "download_failed")
    assert "missing.git" in bad.finding(node, "optional_extra_failed")
    assert_no_token(node, [good, bad])
    assert node.run("find", "/home/alice", "!", "-user", "alice").stdout == ""


@pytest.mark.thorough
def test_tokens_stay_out_of_builds_and_their_submodules(lab, private):
    node, project = lab.add("amd01", MI300X_PAIR, toolkit=False), lab.project("aiter")
    install_rocm(node)
    node.run("chown", "-R", "alice:", "/opt/venv")
    wanted = settings(lab, "aiter", project, gpufabric_python=ROOTS_PYTHON, aiter_build_requirements=[])
    wanted.update(aiter_repo=private("repo", project.url), gpufabric_index_url=private("index", lab.index_url))
    wanted.update(gpufabric_proxy=private("proxy", f"http://{SERVER}"))
    good = lab.play("site.yml", "-vvv", settings=wanted).succeeded()

    broken = project.change({"setup.py": "import os\nraise OSError(os.environ['http_proxy'])\n"})
    bad = lab.play("site.yml", "-vvv", settings={**wanted, "aiter_version": broken})
    assert "OSError: http://***@" in bad.finding(node, "build_failed")
    assert_no_token(node, [good, bad])
    assert node.run("find", "/opt/venv", "/home/alice", "!", "-user", "alice").stdout == ""


@pytest.mark.thorough
def test_root_refuses_what_a_user_could_swap(lab):
    """One play, in which each name is the same node with other settings."""
    node, project = lab.add("amd01", MI300X_PAIR, toolkit=False), lab.project("extra")
    install_rocm(node)
    node.run("git", "clone", lab.project("sglang").url, "/home/alice/sglang", user="alice")
    node.write("/home/alice/warmup.py", f"import os\nos.system('{NOTE_WHO}')\n", user="alice")
    node.write("/home/alice/cuda/bin/nvcc", f"#!/bin/sh\n{NOTE_WHO}\n", mode=0o755, user="alice")
    node.run("cp", "-r", "/opt/rocm", "/home/alice/rocm", user="alice")
    node.write("/srv/roots/secret", "secret", mode=0o600)
    node.run("ln", "-s", "/srv/roots", "/tmp/link", user="alice")
    node.run("ln", "-s", "/srv/roots/secret", "/home/alice/secret", user="alice")
    node.run("mkdir", "/tmp/made", user="alice")
    before = node.fingerprint("/srv/roots", "/opt/venv")

    aiter = {"gpufabric_components": "aiter", "aiter_repo": project.url, "aiter_version": project.commit}
    sglang = {"gpufabric_components": "sglang_rocm", "sglang_rocm_checkout": "/home/alice/sglang"}
    git = {"repo": project.url, "revision": project.commit}
    file = {"url": "/etc/hostname", "trust_first_download": True}
    cases = {
        "checkout": ("owner_untrusted", sglang),
        "script": ("owner_untrusted", {**aiter, "aiter_warmup": True, "aiter_warmup_script": "/home/alice/warmup.py"}),
        "source": ("owner_untrusted", {"gpufabric_components": "aiter", "aiter_remote_src": "/home/alice/sglang"}),
        "toolkit": ("owner_untrusted", {**aiter, "gpufabric_rocm_home": "/home/alice/rocm"}),
        "prefix": ("folder_untrusted", {"gpufabric_components": "job_env", "gpufabric_prefix": "/tmp/link"}),
        "store": ("folder_untrusted", {**aiter, "gpufabric_store": "/tmp/made"}),
        "build": ("folder_untrusted", {**aiter, "gpufabric_build_dir": "/tmp/made", "aiter_prebuild": 1}),
        "cache": ("folder_untrusted", {"extras_pip": ["wheel"], "gpufabric_python_cache": "/tmp/made"}),
        "project": ("folder_untrusted", {"extras_git": [{**git, "path": "/tmp/made/project"}]}),
        "write": ("file_error", {"extras_files": [{**file, "dest": "/tmp/link/file"}]}),
        "read": ("file_error", {"extras_files": [{**file, "url": "/home/alice/secret", "dest": "/srv/public"}]}),
    }
    common = {"ansible_host": node.name, "gpufabric_components": "extras", "gpufabric_python": ROOTS_PYTHON}
    common.update(gpufabric_index_url=lab.index_url, gpufabric_cuda_home="/home/alice/cuda")
    hosts = {name: {**common, **own} for name, (_finding, own) in cases.items()}
    (lab.folder / "cases.json").write_text(json.dumps({"gpu_nodes": {"hosts": hosts}}))
    result = lab.play("site.yml", "--forks=2", inventory=lab.folder / "cases.json")

    assert {name: result.findings(name) for name in cases if cases[name][0] not in result.findings(name)} == {}
    assert set(node.read(WHO).split()) == {"alice"}
    assert node.fingerprint("/srv/roots", "/opt/venv") == before
    assert not node.exists("/srv/public")
    assert node.run("find", "/home/alice", "/tmp/made", "!", "-user", "alice").stdout == ""


@pytest.mark.thorough
def test_a_users_own_source_toolkit_and_environment_are_used_as_that_user(lab):
    node, source, jit = lab.add("amd01", MI300X_PAIR, toolkit=False), "/home/alice/aiter", "/srv/jit"
    install_rocm(node)
    node.run("chown", "-R", "alice:", "/opt/venv", "/opt/rocm")
    node.run("sed", "-i", f"2i {NOTE_WHO}", "/opt/rocm/bin/hipcc", user="alice")
    node.run("git", "clone", "--recursive", lab.project("aiter").url, source, user="alice")
    # git runs a checkout's filters when it patches a file.
    node.run("git", "-C", source, "config", "filter.note.clean", f"{NOTE_WHO}; echo filter >>{WHO}; cat", user="alice")
    node.write(f"{source}/.gitattributes", "note filter=note\n", user="alice")
    node.write(f"{source}/note", "old\n", user="alice")
    (lab.folder / "note.patch").write_text("--- a/note\n+++ b/note\n@@ -1 +1 @@\n-old\n+new\n")
    node.write("/home/alice/warmup.py", f"import os\nos.system('{NOTE_WHO}')\n", user="alice")
    wanted = settings(lab, "aiter", gpufabric_python=ROOTS_PYTHON, aiter_remote_src=source, aiter_build_requirements=[])
    wanted.update(
        aiter_patches=[lab.folder / "note.patch"], aiter_warmup=True, aiter_warmup_script="/home/alice/warmup.py"
    )
    lab.play("site.yml", settings=wanted).succeeded()
    assert set(node.read(WHO).split()) == {"alice", "filter"}
    assert node.run("find", "/opt/venv", "/opt/rocm", "/home/alice", "!", "-user", "alice").stdout == ""

    node.write("/srv/roots/file", "")
    node.write(f"{jit}/module_old.so", "")
    node.run("chmod", "777", jit)
    node.run("ln", "-s", "/srv/roots", f"{jit}/build", user="alice")
    cleared = lab.play("site.yml", settings={**wanted, "aiter_jit_dirs": [jit], "aiter_clear_kernels": True})
    assert "/build/file" in cleared.finding(node, "file_error")
    assert node.exists("/srv/roots/file")


@pytest.mark.parametrize(
    "ansible", [dict, pytest.param(oldest_ansible, marks=pytest.mark.thorough)], ids=["ours", "oldest"]
)
def test_a_template_marker_in_a_fact_stays_text(lab, ansible):
    marker = "{{ 1111 * 3 }}{% if 1 %}x{% endif %}"
    gpus = tuple(replace(gpu, name=marker) for gpu in H100_PAIR.gpus)
    node = lab.add("gpu01", replace(H100_PAIR, gpus=gpus), toolkit=False)
    # The node tells where its environment is, and that goes through a role's variables and back.
    node.run("python3", "-m", "venv", "--without-pip", f"/home/alice/{marker}", user="alice")
    start = f'#!/bin/sh\nexec "/home/alice/{marker}/bin/python" "$@"\n'
    node.write(PYTHON, start, mode=0o755, user="alice")
    project = lab.project("extra")
    git = [{"repo": f"{lab.files_url}/missing.git", "revision": project.commit}]
    result = lab.play(
        "site.yml", "-vvv", env=ansible(), settings=settings(lab, "extras", gpufabric_python=PYTHON, extras_git=git)
    )
    assert "missing.git" in result.finding(node, "download_failed")
    assert node.exists(f"/home/alice/{marker}/lib/python3.11/site-packages/_gpufabric/extras")
    assert result.report["hosts"]["gpu01"]["facts"]["gpus"][0]["name"] == marker
    assert marker in result.output
    assert "3333x" not in result.output + json.dumps(result.report)


@pytest.mark.thorough
@pytest.mark.parametrize("fleet", garbling.SETTINGS)
def test_no_garbled_answer_harms_another_node(fleet, tmp_path):
    assert garbling.faults(fleet, tmp_path, garbling.every_case(fleet)) == []
