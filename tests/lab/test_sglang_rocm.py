"""SGLang for ROCm, as a stand-in on simulated GPUs."""

from support.lab.building import evaluate, settings
from support.lab.machines import MI300X_PAIR
from support.lab.rocm import PYTHON, SITE, install_rocm

CHECKOUT = "/home/alice/sglang"
INIT = f"{CHECKOUT}/python/sglang/__init__.py"
# Bytecode that Python uses without a look at the source.
STALE = f"""
import importlib.util, py_compile
cached, mode = importlib.util.cache_from_source("{INIT}"), py_compile.PycInvalidationMode.UNCHECKED_HASH
py_compile.compile("/home/alice/old/sglang/__init__.py", cached, invalidation_mode=mode)
"""


def test_sglang_check_apply_again_fail_and_become_editable(lab):
    node = lab.add("amd01", MI300X_PAIR, toolkit=False)
    project = lab.project("sglang")
    project.change({"sgl-kernel/note_build.sh": (project.checkout / "note_build.sh").read_text()})
    install_rocm(node)
    node.run("git", "clone", project.url, CHECKOUT, user="alice")
    # An older editable install, an older kernel package, and too old a dependency.
    node.write("/home/alice/old/sglang/__init__.py", "NOTE = 'old'\n", user="alice")
    node.write(f"{SITE}/__editable__.sglang-0.1.pth", "/home/alice/old\n")
    node.write(f"{SITE}/sgl_kernel/__init__.py", "arch = 'old'\n")
    node.write(f"{SITE}/sortedcontainers.py", "")
    node.write(f"{SITE}/sortedcontainers-1.0.dist-info/METADATA", "Name: sortedcontainers\nVersion: 1.0\n")
    node.run(PYTHON, "-c", STALE, user="alice")
    wanted = settings(lab, "sglang_rocm", gpufabric_python=PYTHON, sglang_rocm_checkout=CHECKOUT)
    wanted["gpufabric_trusted_users"] = "alice"
    before = node.fingerprint(CHECKOUT)

    def command():
        return node.run("/opt/venv/bin/sglang", user="alice").stdout.strip()

    assert lab.play("site.yml", "--check", settings=wanted).succeeded().states(node)["sglang_rocm"] == "pending"
    assert evaluate(node, "sglang", "sglang.NOTE", PYTHON) == "old"

    assert lab.play("site.yml", settings=wanted).succeeded().states(node)["sglang_rocm"] == "applied"
    assert command() == "first gfx942 1"
    assert evaluate(node, "torch", "torch.__file__", PYTHON) == f"{SITE}/torch/__init__.py"
    assert lab.play("site.yml", settings=wanted).succeeded().changed == 0
    assert node.fingerprint(CHECKOUT) == before

    source = node.read(INIT)
    node.write(INIT, "raise ImportError('broken')\n", user="alice")
    assert "import_failed" in str(lab.play("site.yml", settings=wanted).findings(node))
    assert command() == "first gfx942 1"

    node.write(INIT, source, user="alice")
    before = node.fingerprint(CHECKOUT)
    lab.play("site.yml", settings={**wanted, "sglang_rocm_editable": True, "sglang_rocm_extras": "dev_hip"}).succeeded()
    assert command() == "first gfx942 1"
    assert node.fingerprint(CHECKOUT) == before
    assert node.run("git", "-C", CHECKOUT, "status", "--porcelain", user="alice").stdout == ""
    node.write(INIT, source.replace("first", "edited"), user="alice")
    assert command() == "edited gfx942 1"
    assert node.builds() == ["sgl-kernel"]
