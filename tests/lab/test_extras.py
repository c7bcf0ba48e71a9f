"""Extra packages, git projects and files, in a small environment of alice's."""

from support.lab.building import evaluate

PYTHON = "/home/alice/env/bin/python"
SITE = "/home/alice/env/lib/python3.11/site-packages"


def test_extras_check_apply_again_break_repair(lab):
    node = lab.add("gpu01")
    node.run("python3", "-m", "venv", "--without-pip", "/home/alice/env", user="alice")
    node.write(f"{SITE}/torch-1.0.dist-info/METADATA", "Name: torch\nVersion: 1.0\n", user="alice")
    node.write("/srv/cache/other", "")
    project, fork = lab.project("extra"), lab.project("extra")
    project.tag("v1")
    fork.change({"pyproject.toml": lambda text: text.replace('name = "extra"', 'name = "torch"')})
    (lab.files / "config.json").write_text("first")
    config = {"url": f"{lab.files_url}/config.json", "dest": "/model/config.json", "trust_first_download": True}
    late = {**config, "url": f"{lab.files_url}/late", "dest": "/home/alice/late", "optional": True}
    git = [{"repo": project.url, "revision": "v1", "editable": True, "path": "/extra"}]
    git[0]["build_constraints"] = ["setuptools<81"]
    wanted = {
        "gpufabric_components": "extras",
        "gpufabric_python": PYTHON,
        "gpufabric_index_url": f"{lab.files_url}/no-index",
        "gpufabric_fallback_index_url": lab.index_url,
        "gpufabric_python_cache": "/srv/cache",
        "extras_pip": ["wheel>=0.40"],
        "extras_git": git,
        "extras_files": [config, late],
    }

    assert lab.play("site.yml", "--check", settings=wanted).succeeded().states(node)["extras"] == "pending"
    assert not node.exists("/opt/gpufabric")

    forked = [*git, {"repo": fork.url, "revision": fork.commit, "optional": True}]
    first = lab.play("site.yml", settings={**wanted, "extras_git": forked}).succeeded()
    assert first.status(node) == "degraded"
    assert "/home/alice/late" in first.finding(node, "optional_extra_failed")
    assert "cannot replace torch" in first.finding(node, "optional_extra_failed")
    assert "needs torch>=99, and the environment has 1.0" in first.finding(node, "environment_package_too_old")
    assert evaluate(node, "importlib.metadata as m", "m.version('torch')", PYTHON) == "1.0"
    assert evaluate(node, "extra, wheel, sortedcontainers", "extra.__file__", PYTHON) == "/extra/extra.py"
    assert node.run("find", "/extra", "/home/alice", "!", "-user", "alice").stdout == ""
    assert sorted(node.run("sh", "-c", "stat -c %U /srv/cache/*").stdout.split()) == ["alice", "root"]

    (lab.files / "late").write_text("late")
    node.run("rm", "-r", f"{SITE}/sortedcontainers", "/model")
    assert "optional_extra_failed" not in lab.play("site.yml", settings=wanted).succeeded().findings(node)
    assert (node.read("/home/alice/late"), node.read("/model/config.json")) == ("late", "first")
    assert evaluate(node, "sortedcontainers", "sortedcontainers.__version__", PYTHON) == "2.4.0"

    again = lab.play("site.yml", settings=wanted).succeeded()
    assert (again.changed, again.states(node)["extras"]) == (0, "current")

    (lab.files / "config.json").write_text("second")
    node.run("rm", "/model/config.json")
    swapped = lab.play("site.yml", settings=wanted)
    assert swapped.status(node) == "failed"
    assert "config.json" in swapped.finding(node, "checksum_mismatch")
