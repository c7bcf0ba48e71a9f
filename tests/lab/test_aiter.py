"""AITER, as a stand-in, on simulated AMD nodes."""

from support.lab.building import evaluate, settings
from support.lab.machines import MI300X_PAIR, MI355X_PAIR
from support.lab.rocm import PYTHON, SITE, install_rocm

DOCKERFILE, WARMUP = "/srv/sglang/rocm.Dockerfile", "/srv/sglang/warmup.py"
JIT = f"{SITE}/_gpufabric/aiter/current/aiter/jit"
IMAGE_CHECKOUT = "/srv/aiter"


def pin(node, gfx942, gfx950):
    stages = {"gfx942": "v0.0.1", "gfx942-rocm700": gfx942, "gfx950": gfx950}
    node.write(DOCKERFILE, "".join(f'FROM $BASE AS {name}\nENV AITER_COMMIT="{v}"\n' for name, v in stages.items()))


def revise(project, name):
    return project.change({"aiter/__init__.py": lambda text: f'{text}REVISION = "{name}"\n'})


def installed(node):
    return evaluate(node, "aiter, triton", "aiter.REVISION, aiter.ARCHS, triton.__version__", PYTHON)


def install_as_an_image_does(node, project):
    """An edited checkout, installed in develop mode."""
    node.run("apt-get", "update")
    node.run("apt-get", "install", "--yes", "--no-install-recommends", "git")
    node.run("git", "clone", project.url, IMAGE_CHECKOUT)
    node.write(f"{IMAGE_CHECKOUT}/aiter/__init__.py", "REVISION, ARCHS = 'image', 'gfx950'\n")
    node.write(f"{IMAGE_CHECKOUT}/aiter/jit/module_image.so", "")
    info = "amd_aiter-0.1.0.dist-info"
    node.write(f"{SITE}/image.pth", f"{IMAGE_CHECKOUT}\n")
    node.write(f"{SITE}/{info}/METADATA", "Metadata-Version: 2.1\nName: amd-aiter\nVersion: 0.1.0\n")
    node.write(f"{SITE}/{info}/RECORD", f"image.pth,,\n{info}/METADATA,,\n{info}/RECORD,,\n")


def test_each_node_gets_its_own_aiter_and_keeps_it_until_a_new_one_works(lab):
    mi300 = lab.add("linux-mi35x-gpu-1", MI300X_PAIR, toolkit=False)
    mi355 = lab.add("linux-mi300-gpu-1", MI355X_PAIR, toolkit=False)
    project = lab.project("aiter")
    project.tag("v0.1.4")
    second = revise(project, "second")
    for node in (mi300, mi355):
        install_rocm(node)
        pin(node, "v0.1.4", second)
    install_as_an_image_does(mi355, project)
    mi300.write(WARMUP, "import aiter\nassert aiter.answer() == 42\n")
    mi355.write(WARMUP, "raise SystemExit('no such kernel')\n")
    wanted = settings(lab, "aiter", gpufabric_python=PYTHON, aiter_repo=project.url, aiter_dockerfile=DOCKERFILE)
    wanted.update(aiter_warmup=True, aiter_warmup_script=WARMUP, aiter_build_requirements=[])

    first = lab.play("site.yml", settings=wanted).succeeded()
    assert (installed(mi300), installed(mi355)) == ("first gfx942 3.5.0", "image gfx950 3.5.0")
    assert (mi300.builds(), mi355.builds()) == (["aiter"], [])
    assert "aiter_warmup_failed" not in first.findings(mi300)
    assert "no such kernel" in first.finding(mi355, "aiter_warmup_failed")

    kernels = mi300.fingerprint(f"{JIT}/module_answer.so")
    again = lab.play("site.yml", settings=wanted).succeeded()
    assert again.changed == 0
    assert "aiter_warmup_failed" in again.findings(mi355)

    # One node has a killed build's lock. The other is pinned to an AITER that does not import.
    mi300.write(f"{JIT}/build/lock_module_other", "")
    third = revise(project, "third")
    pin(mi355, "v0.1.4", project.change({"aiter/__init__.py": "raise ImportError('broken')\n"}))
    assert "broken" in lab.play("site.yml", settings=wanted).finding(mi355, "import_failed")
    assert installed(mi355) == "image gfx950 3.5.0"
    assert mi355.exists(f"{IMAGE_CHECKOUT}/aiter/jit/module_image.so")
    assert not mi300.exists(f"{JIT}/build/lock_module_other")

    pin(mi355, "v0.1.4", third)
    lab.play("site.yml", settings=wanted).succeeded()
    assert installed(mi355) == "third gfx950 3.5.0"
    assert (mi300.builds(), mi355.builds()) == (["aiter"], ["aiter", "aiter"])
    assert len(kernels) == 1
    assert mi300.fingerprint(f"{JIT}/module_answer.so") == kernels
