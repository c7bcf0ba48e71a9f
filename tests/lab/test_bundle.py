"""Bare nodes with no package source converge from a bundle alone."""

import json
import tarfile

import pytest
from support.lab import rocm
from support.lab.building import builds, evaluate, settings
from support.lab.bundles import cut_off, manifest, small_torch_index
from support.lab.machines import MI300X_PAIR
from support.lab.podman import inside, install_podman, start_container

TOKEN = "glpat-s3cr3t-t0ken"
APT = ("/etc/apt", "/var/lib/apt/lists")


def test_a_bare_node_converges_from_a_bundle_alone(lab):
    online, bare = lab.add("online", torch=True), lab.add("bare", torch=True)
    deepep, bundle = lab.project("deepep"), lab.folder / "bundle"
    deepep.tag("v1")
    wanted = settings(lab, "rdma,deepep", gpufabric_bundle=bundle, deepep_version="v1", nvshmem_from="wheel")
    wanted["deepep_repo"] = deepep.url.replace("://", f"://ci:{TOKEN}@")

    lab.play("playbooks/bundle.yml", nodes=[online], settings=wanted).succeeded()
    assert not online.exists("/usr/bin/ibv_devinfo")
    assert not online.exists("/opt/env/lib/python3.11/site-packages/_gpufabric/deepep")
    assert list(manifest(bundle)["commits"].values()) == [deepep.commit]
    assert not [file.name for file in bundle.iterdir() if TOKEN.encode() in file.read_bytes()]
    requests = cut_off(lab)

    (build,) = bundle.glob("deepep-*.tar")
    build.rename(lab.folder / "aside")
    untouched, apt = bare.fingerprint("/etc", "/var/lib/dpkg"), bare.fingerprint(*APT)
    refused = lab.play("site.yml", nodes=[bare], settings=wanted)
    assert f"{build.name} is missing" in refused.finding(bare, "bundle_item_missing")
    assert (refused.status(bare), refused.changed) == ("failed", 0)
    assert bare.fingerprint("/etc", "/var/lib/dpkg") == untouched
    assert not bare.exists("/opt/gpufabric")

    (lab.folder / "aside").rename(build)
    first = lab.play("site.yml", nodes=[bare], settings=wanted).succeeded()
    assert first.states(bare) == dict.fromkeys(["rdma", "python_env", "nvshmem", "deepep"], "applied")
    assert evaluate(bare, "deep_ep", "deep_ep.cpu_timeout()") == "100"
    assert builds(lab) == {"online": ["deepep"]}
    assert bare.fingerprint(*APT) == apt
    assert not bare.exists("/opt/gpufabric/bundle")

    again = lab.play("site.yml", nodes=[bare], settings=wanted).succeeded()
    assert (again.changed, again.modules["bare"]) == (0, ["observe", "verify"])
    assert requests() == ""


@pytest.mark.thorough
@pytest.mark.parametrize("torch", ["small", "real"])
def test_a_bundle_with_torch_gdrcopy_mscclpp_and_extras(lab, torch):
    online, bare = lab.add("online"), lab.add("bare")
    bundle, gdrcopy, extra, download = lab.folder / "bundle", *map(lab.project, ("gdrcopy", "extra", "download"))
    gdrcopy.tag("v2.5.2")
    (lab.files / "config.json").write_text("first")
    wanted = settings(lab, "mscclpp", lab.project("mscclpp"), gpufabric_python=None, gpufabric_bundle=bundle)
    wanted.update(
        gpufabric_components="gdrcopy,mscclpp,extras,ssh_mesh",
        gpufabric_index_url=lab.index_url.replace("://", f"://ci:{TOKEN}@"),
        python_env_torch_index_url=small_torch_index(lab) if torch == "small" else None,
        gdrcopy_repo=gdrcopy.url,
        mscclpp_downloads={n: {"repo": download.url, "version": "main"} for n in ("json", "nanobind", "dlpack")},
        extras_pip=["wheel>=0.40"],
        extras_git=[{"repo": extra.url, "revision": "main", "editable": True, "path": "/extra"}],
        extras_files=[{"url": f"{lab.files_url}/config.json", "dest": "/model/config", "trust_first_download": True}],
    )

    def gather(**more):
        return lab.play("playbooks/bundle.yml", nodes=[online], settings={**wanted, **more})

    listed = gather(gpufabric_bundle_list=True).succeeded().output
    assert f"git {gdrcopy.url}" in listed
    assert "/torch/" in listed
    assert TOKEN not in listed
    assert "GET" not in (lab.folder / "http.log").read_text()
    assert not bundle.exists()

    (lab.files / "config.json").rename(lab.files / "late")
    assert gather(gpufabric_components="extras").rc != 0
    assert manifest(bundle)["unfinished"] == ["online"]
    assert online.run("find", "/opt/gpufabric", "-mindepth", "1").stdout == ""
    (lab.files / "late").rename(lab.files / "config.json")
    # What the gathering node has installed is bundled all the same.
    online.run("sh", "-c", "apt-get update && apt-get install --yes --no-install-recommends libnuma-dev")
    gather().succeeded()
    members = [name for file in bundle.glob("debs-*.tar") for name in names_in(file)]
    assert [name for name in members if "libnuma-dev_" in name]
    requests = cut_off(lab)

    first = lab.play("site.yml", nodes=[bare], settings=wanted).succeeded()
    assert set(first.states(bare).values()) == {"applied"}
    python = "/opt/gpufabric/venv/bin/python"
    assert evaluate(bare, "mscclpp, extra, wheel", "extra.__file__", python) == "/extra/extra.py"
    assert (bare.read("/model/config"), bare.builds()) == ("first", [])

    lab.play("site.yml", nodes=[bare], settings={**wanted, "gpufabric_rebuild": "mscclpp"}).succeeded()
    assert bare.builds() == ["mscclpp"]
    assert requests() == ""


def names_in(archive):
    with tarfile.open(archive) as tar:
        return tar.getnames()


@pytest.mark.thorough
def test_a_bundle_for_sglang_and_for_a_container(lab):
    amd, host = lab.add("amd", MI300X_PAIR, toolkit=False), lab.add("host", torch=True)
    sglang, checkout = lab.project("sglang"), "/home/alice/sglang"
    sglang.change({"sgl-kernel/note_build.sh": (sglang.checkout / "note_build.sh").read_text()})
    rocm.install_rocm(amd)
    amd.run("git", "clone", sglang.url, checkout, user="alice")
    install_podman(host)
    start_container(host, lambda root: host.run("python3", "-m", "venv", "--without-pip", f"{root}/opt/venv"))
    kinds = {
        "amd": {
            "gpufabric_python": rocm.PYTHON,
            "sglang_rocm_checkout": checkout,
            "gpufabric_trusted_users": "alice",
            "gpufabric_components": "sglang_rocm",
        },
        "host": {"gpufabric_container": "box", "extras_pip": ["sortedcontainers"], "gpufabric_components": "extras"},
    }
    inventory = lab.folder / "hosts.json"
    inventory.write_text(json.dumps({"gpu_nodes": {"hosts": kinds}}))
    wanted = {"gpufabric_index_url": lab.index_url, "gpufabric_bundle": lab.folder / "bundle"}

    lab.play("playbooks/bundle.yml", inventory=inventory, settings=wanted).succeeded()
    amd.run("rm", "-r", "/opt/gpufabric")
    requests = cut_off(lab)
    lab.play("site.yml", inventory=inventory, settings=wanted).succeeded()
    assert amd.run("/opt/venv/bin/sglang", user="alice").stdout.strip() == "first gfx942 1"
    assert inside(host, "python3", "-c", "import sortedcontainers as s; print(s.__version__)").strip() == "2.4.0"
    assert (amd.builds(), requests()) == (["sgl-kernel"], "")
