"""The plans of nixl, mooncake and mori."""

import pytest
from support.fleet import SITE, gpus, plan, problems, receipts, text

TOOLKIT = {"kind": "rocm", "home": "/opt/rocm", "version": "7.0", "archs": None, "cccl": None, "compat": None}
ROCM = {"platform": "rocm", "toolkit": TOOLKIT, "gpus": gpus("gfx950"), "python.torch.cuda": None}
ROCM["python.torch.hip"] = "7.0.51831-a3e329ad8"
JAMMY = {"os.version": "22.04", "python.abi": "cp310", "python.version": "3.10.12"}
VERBS = ["libibverbs1", "ibverbs-providers"]


def decision(name, facts=None, seen=None, **settings):
    return plan(facts, seen, gpufabric_components=name, **settings).decisions[name]


def package(name, facts=None, **settings):
    return decision(name, facts, **settings).step.parameters["package"]


def having(*own, **requires):
    """The environment's own packages, and a vLLM if it is to require something."""
    packages = {one.partition("==")[0]: {"version": one.partition("==")[2], "location": SITE} for one in own}
    if requires:
        packages["vllm"] = {"version": "0.20.0", "location": SITE, "requires": requires}
    return {"python.packages": packages}


def test_auto_includes_only_what_is_configured():
    assert not {"nixl", "mooncake", "mori"} & set(plan().decisions)
    assert {"nixl", "mooncake", "mori"} & set(plan(nixl_version="1.4.1").decisions) == {"nixl"}


@pytest.mark.parametrize(
    ("name", "facts", "project", "system"),
    [
        ("nixl", {}, "nixl-cu13", []),
        ("nixl", {"python.torch.cuda": "12.8", "toolkit": None}, "nixl-cu12", []),
        ("nixl", {"rdma.stack": "efa"}, "nixl-cu13", ["libhwloc15"]),
        ("mooncake", {}, "mooncake-transfer-engine-cuda13", ["libcurl4t64", "libnuma1", *VERBS]),
        ("mooncake", {"rdma.stack": "doca", **JAMMY}, "mooncake-transfer-engine-cuda13", ["libcurl4", "libnuma1"]),
        ("mooncake", {"python.torch.cuda": "12.8", "os.id": "rocky"}, "mooncake-transfer-engine", []),
        ("mooncake", ROCM, "mooncake-transfer-engine-rocm", ["libcurl4t64", "libnuma1", *VERBS]),
        ("mori", {**ROCM, **JAMMY}, "amd-mori", ["libgrpc++1", "libprotobuf23", "libnuma1", "libpci3", *VERBS]),
        ("mori", ROCM, "amd-mori", ["libgrpc++1.51t64", "libprotobuf32t64", "libnuma1", "libpci3", *VERBS]),
    ],
)
def test_the_wheel_goes_by_torch_and_the_packages_by_the_system(name, facts, project, system):
    step = decision(name, facts).step
    assert (step.artifact.recipe["source"]["project"], step.artifact.recipe["commands"]) == (project, [])
    assert step.parameters["package"]["os_packages"] == system


def test_no_package_is_installed_on_a_system_that_is_not_managed():
    assert package("mooncake", gpufabric_manage_system=False)["os_packages"] == []


def test_nixl_gets_the_package_that_jobs_import_in_its_own_version():
    assert package("nixl", nixl_version="v1.4.1")["requirements"] == ["nixl==1.4.1"]


def test_it_outlives_another_torch_but_not_another_cuda_major():
    held = {"receipts": receipts(plan(gpufabric_components="nixl"))}
    newer = decision("nixl", {"python.torch.version": "2.15.0"}, held)
    assert (newer.state, newer.step.built_for) == ("current", {})
    assert decision("nixl", {"python.torch.cuda": "12.8", "toolkit": None}, held).state == "pending"


@pytest.mark.parametrize(
    ("name", "facts", "finding", "reason"),
    [
        ("nixl", ROCM, "component_refused", "CUDA 12 or CUDA 13"),
        ("mori", {}, "component_refused", "ROCm 7"),
        ("mooncake", {**ROCM, "python.torch.hip": "6.4.1"}, "component_refused", "torch is for ROCm 6"),
        ("mori", {**ROCM, "python.abi": "cp311"}, "component_refused", "not for cp311 on ubuntu 24.04"),
        ("nixl", {"python.torch.cuda": None}, "torch_missing", "no torch for CUDA"),
        ("nixl", {"python.version": "3.9.2"}, "python_too_old", "has 3.9.2"),
        ("nixl", having(nixl="<1"), "consumer_pin_unmet", "vLLM 0.20.0 requires NIXL<1"),
        ("mooncake", having("mooncake-transfer-engine==0.3.14"), "foreign_install", "mooncake_replace=true"),
        ("nixl", having("nixl==1.3.2", "nixl-cu13==1.3.2", nixl=">=1.4"), "foreign_install", "nixl_replace=true"),
    ],
)
def test_what_cannot_work_is_refused(name, facts, finding, reason):
    planned = plan(facts, gpufabric_components=name)
    assert problems(planned)[finding] == "error"
    assert reason in text(planned)


@pytest.mark.parametrize("version", ["latest", "1.0.1", "1.5.2 --pre", ">=1.4", "1.5.2,1.4.1", "1.*"])
def test_a_version_must_be_one(version):
    assert problems(plan(nixl_version=version)) == {"bad_setting": "error"}


@pytest.mark.parametrize(
    ("requires", "version"),
    [({"nixl": "==1.2.0"}, "1.2.0"), ({"nixl-cu13": ">=1.1,<1.5"}, "1.4.1"), ({"nixl": ">=0.7"}, "1.5.2")],
)
def test_the_consumer_decides_the_version(requires, version):
    step = decision("nixl", having(**requires)).step
    assert (step.version, step.why.startswith("vLLM 0.20.0 requires NIXL")) == (version, True)


def test_a_version_that_vllm_would_refuse_as_it_starts_is_refused():
    facts = {"python.packages": {"vllm": {"version": "0.36.0", "location": SITE, "requires": {}}}}
    planned = plan(facts, gpufabric_components="nixl", nixl_version="1.4.1")
    assert "nixl_version is 1.4.1, and vLLM 0.36.0 requires NIXL>=1.5.0" in text(planned)
    assert problems(planned) == {"consumer_pin_unmet": "error"}


def test_the_users_own_copy_stays_unless_it_is_to_be_replaced():
    own = having("nixl==1.4.1", "nixl-cu12==1.4.1", "nixl-cu13==1.4.1")
    kept = decision("nixl", own)
    assert (kept.state, kept.reason) == ("left_out", "the environment has its own nixl-cu13 1.4.1")
    assert decision("nixl", own, nixl_version="1.5.2").state == "refused"
    assert sorted(package("nixl", own, nixl_replace=True)["replaces"]) == ["nixl", "nixl-cu12", "nixl-cu13"]
