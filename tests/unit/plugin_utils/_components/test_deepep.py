"""Which DeepEP a node gets, and what its build is refused for."""

import pytest
from ansible_collections.gpufabric.stack.plugins.plugin_utils._components.criteria import waivers
from ansible_collections.gpufabric.stack.plugins.plugin_utils._planning.planner import plan_fleet
from ansible_collections.gpufabric.stack.plugins.plugin_utils._report.summary import summarize_plans
from ansible_collections.gpufabric.stack.plugins.plugin_utils._store.resolver import Resolver
from hypothesis import given
from hypothesis import strategies as st
from support.fleet import SITE, gpus, observation, plan, problems, text
from support.host_faults import EFA, OWN_V1, observe
from support.lab.machines import H100_PAIR
from support.released import INSTALLED, node_of

FIRST_V1 = "9af0e0d0e74f3577af1979c9b9e1ac2cad0104ee"
# The NVSHMEM and NCCL that each requires.
TORCHES = {
    "2.11.0": ("3.4.5", "2.28.9"),
    "2.13.0": ("3.4.5", "2.29.7"),
    "2.14.0": ("3.4.5", "2.30.7"),
    "2.14.1": ("3.4.5", "2.30.7"),
    "2.15.0": ("3.7.2", "2.30.7"),
    "2.16.0": ("3.8.0", "2.32.3"),
}
GB200 = {"os.machine": "aarch64", "gpus": gpus("sm_100")}
V2_5 = {"deepep_preset": "v2.5", "deepep_version": "b" * 40}
FOR_V2_5 = {"toolkit.version": "13.1", "driver.cuda": "13.1", "python.nccl.version": "2.32.3"}
DEBIAN_12, DEBIAN_13 = ({"os.id": "debian", "os.version": release} for release in ("12", "13"))


def package(version, **requires):
    return {"version": version, "location": SITE, "requires": {n.replace("_", "-"): s for n, s in requires.items()}}


VLLM = {"vllm": package("0.35.0", torch="==2.14.0")}
SGLANG = {"sglang": package("1.0.1", torch="==2.15.0", sgl_deep_ep="==0.1.3.post2")}


def stack(torch, packages=None):
    nvshmem, nccl = TORCHES[torch]
    versions = {"python.nvshmem.version": nvshmem, "python.nccl.version": nccl}
    return {**versions, "python.torch.version": f"{torch}+cu130", "python.packages": packages or {}}


def planned(facts=None, seen=None, **settings):
    return plan(facts, seen, gpufabric_components="deepep", **settings)


def step(*arguments, **settings):
    return planned(*arguments, **settings).decisions["deepep"].step


@pytest.mark.parametrize(
    ("facts", "version", "why"),
    [
        (stack("2.14.1"), "v1 29d31c0", "neither vLLM nor SGLang, and it works with NVSHMEM 3.4.5"),
        (stack("2.15.0"), "v1 29d31c0", "works with NVSHMEM 3.7.2"),
        (stack("2.16.0"), "v1 29d31c0", "works with NVSHMEM 3.8.0"),
        (stack("2.14.0", VLLM), "v2 d4f41e4", "vLLM 0.35.0 can use this generation"),
        (stack("2.15.0", VLLM), "v1 29d31c0", "while DeepEP v2 d4f41e4 fails or hangs between nodes with NVSHMEM 3.7"),
        (stack("2.13.0", {"vllm": package("0.30.0")}), "v1 29d31c0", "while DeepEP v2 needs NCCL 2.30.4"),
        ({**stack("2.14.0", VLLM), "python.nccl": None}, "v1 29d31c0", "needs torch's NCCL wheel"),
        (stack("2.14.1", {"vllm": package("0.23.0")}), "v1 29d31c0", "vLLM 0.23.0 can call it"),
        (stack("2.14.1", {"vllm": package("0.1.dev9+g1234567")}), "v2 d4f41e4", "can use this generation"),
        (stack("2.15.0", SGLANG), "sgl-deep-ep==0.1.3.post2", "SGLang 1.0.1 requires this wheel"),
        (stack("2.16.0", SGLANG), "v1 29d31c0", "SGLang 1.0.1 can call it"),
        ({**GB200, **stack("2.14.1")}, "hybrid-ep d28bd67", "Grace Blackwell"),
        ({**GB200, **stack("2.15.0")}, "v1 29d31c0", "while DeepEP hybrid-ep d28bd67 fails or hangs"),
        ({**GB200, **stack("2.13.0", {"vllm": package("0.30.0")})}, "v1 29d31c0", "vLLM 0.30.0 can call it"),
    ],
)
def test_auto_follows_the_consumer_and_torchs_libraries(facts, version, why):
    result = planned(facts)
    assert (problems(result), result.decisions["deepep"].step.version) == ({}, version)
    assert why in result.decisions["deepep"].step.why


@given(
    st.sampled_from(sorted(TORCHES)),
    st.sampled_from([{}, VLLM, {"vllm": package("0.16.0")}]),
    st.sampled_from([{}, SGLANG, {"sglang": package("0.5.18", torch="==2.13.0", sgl_deep_ep="==0.1.0")}]),
    st.sampled_from([{}, GB200]),
)
def test_auto_always_has_a_deepep_that_every_consumer_can_call(torch, vllm, sglang, hardware):
    result = planned({**hardware, **stack(torch, {**vllm, **sglang})})
    assert "deepep" in result.runnable
    assert "does not have" not in text(result)


@pytest.mark.parametrize(
    ("facts", "settings", "words"),
    [
        (stack("2.14.0", VLLM), {"deepep_version": FIRST_V1}, "vLLM 0.35.0 passes enable_shrink to deep_ep.Buffer"),
        (stack("2.13.0", VLLM), {"deepep_wheel": "sgl-deep-ep==0.1.0"}, "passes enable_shrink"),
        (
            {**GB200, **stack("2.11.0", {"sglang": package("0.5.16")})},
            {"deepep_version": FIRST_V1},
            "SGLang 0.5.16 passes use_fabric",
        ),
    ],
)
def test_the_plan_says_what_the_consumer_cannot_call(facts, settings, words):
    result = planned(facts, **settings)
    assert problems(result) == {"deepep_unexpected": "warning"}
    assert words in text(result)


def brought(torch, name, deepep, consumer, *interface):
    return {**stack(torch, {**consumer, name: deepep}), "python.deepep": {"interface": ["Buffer", *interface]}}


@pytest.mark.parametrize(
    "facts",
    [
        brought("2.15.0", "sgl-deep-ep", package("0.1.3.post2", torch="==2.15.0"), SGLANG),
        brought("2.14.0", "deep-ep", package("2.0.0+d4f41e4"), VLLM, "enable_shrink"),
    ],
)
def test_a_deepep_that_the_consumer_brought_is_left_alone_even_when_named(facts):
    result = planned(facts)
    assert (result.findings, result.decisions["deepep"].state) == ([], "left_out")
    assert "has its own" in result.decisions["deepep"].reason
    assert "deepep" in planned(facts, deepep_replace=True).runnable
    assert problems(planned(facts, deepep_preset="v1"))["foreign_install"] == "error"


@pytest.mark.parametrize(
    ("facts", "words"),
    [
        (brought("2.16.0", "sgl-deep-ep", package("0.1.3.post2", torch="==2.15.0"), SGLANG), "made for torch==2.15.0"),
        (brought("2.14.0", "deep-ep", package("1.2.1"), VLLM), "passes enable_shrink"),
    ],
)
def test_one_that_it_cannot_use_is_named_and_not_replaced_unasked(facts, words):
    result = planned(facts)
    assert (problems(result), result.runnable) == ({"foreign_install": "error"}, [])
    assert words in text(result)


def test_patches_that_name_no_commit_stay_on_the_one_that_they_were_written_for():
    edits = {"deepep_edits": [{"path": "a", "find": "b", "replace": "c"}]}
    assert step(**edits).version == "v1 9af0e0d"
    assert step(stack("2.15.0"), **edits).version == step(stack("2.14.0", VLLM), **edits).version == "v1 29d31c0"


def fleet_of(**nodes):
    return {name: result.decisions["deepep"] for name, result in plan_fleet(nodes).items()}


def test_an_installed_node_is_told_of_the_newer_default_and_moves_when_asked():
    kept = plan_fleet({"gpu01": node_of("default")})["gpu01"]
    assert "deepep stays at v1 9af0e0d; the default is now v1 29d31c0" in text(kept)
    assert (kept.decisions["deepep"].state, problems(kept)["newer_default"]) == ("current", "info")
    assert fleet_of(gpu01=node_of("default", gpufabric_rebuild="deepep"))["gpu01"].step.version == "v1 29d31c0"


@pytest.mark.parametrize(
    ("facts", "version"),
    [
        ({"python.packages": VLLM}, "v2 d4f41e4"),
        (stack("2.15.0"), "v1 29d31c0"),
        ({"python.packages": {"vllm": package("0.24.0")}}, "v1 9af0e0d"),
    ],
)
def test_an_earlier_default_is_replaced_only_when_it_is_wrong_for_the_node(facts, version):
    assert fleet_of(gpu01=node_of("default", facts=facts))["gpu01"].step.version == version


def test_a_new_node_joins_only_the_nodes_that_are_like_it():
    fleet = fleet_of(gpu01=node_of("default"), like=node_of("default", False), other=node_of("b200", False))
    assert [decision.step.version for decision in fleet.values()] == ["v1 9af0e0d", "v1 9af0e0d", "v1 29d31c0"]


def test_a_bundle_of_the_earlier_default_still_serves_a_bare_node(monkeypatch):
    class Bundle:
        def record(self, name):
            return {"sha256": ""} if name == INSTALLED["default"]["deepep"]["artifact"] else None

    monkeypatch.setattr(Resolver, "bundle", lambda self, folder: Bundle())
    bare = observation(gpufabric_components="deepep", gpufabric_bundle="/bundle")
    assert plan_fleet({"gpu01": bare}, applying=False)["gpu01"].decisions["deepep"].step.version == "v1 9af0e0d"


@pytest.mark.parametrize(
    ("wheel", "nccl"),
    [("deep_ep-2.0.0+abc1234", "2.30.4"), ("tokenspeed_deepep-2.1.0.post1", "2.30.4"), ("deep_ep-2.5.0", "2.32.3")],
)
def test_a_wheel_file_gets_the_rules_of_its_own_generation(wheel, nccl):
    address = {"deepep_url": f"https://files.invalid/{wheel}-cp312-cp312-linux_x86_64.whl", "deepep_checksum": "0" * 64}
    refused = planned({**FOR_V2_5, **stack("2.11.0")}, **address)
    assert problems(refused) == {"nccl_too_old": "error"}
    assert f"python_env_nccl={nccl}" in text(refused)


def test_the_cpu_timeout_is_edited_where_each_generation_has_it():
    (edit,) = step(deepep_preset="v2", deepep_cpu_timeout=7).artifact.recipe["edits"]
    assert edit["path"] == "csrc/kernels/legacy/compiled.cuh"
    assert edit["replace"] == "#define LEGACY_NUM_CPU_TIMEOUT_SECS 7\n"
    assert "num_cpu_timeout_secs" in text(planned(FOR_V2_5, deepep_cpu_timeout=7, **V2_5))


@pytest.mark.parametrize(
    ("facts", "seen", "settings", "finding", "words"),
    [
        ({**FOR_V2_5, **DEBIAN_12}, {}, V2_5, "gcc_too_old", "debian 12 has no package of GCC 13. Use debian 13 or"),
        (FOR_V2_5, {"cxx": "/usr/bin/x86_64-linux-gnu-g++-12"}, V2_5, "gcc_too_old", "Set gpufabric_gcc=13."),
        (FOR_V2_5, {}, {**V2_5, "gpufabric_gcc": 12}, "gcc_too_old", "GCC 13 or later for <format>"),
        ({**DEBIAN_13, "toolkit.version": "12.6", "python.torch.cuda": "12.6"}, {}, {}, "gcc_too_new", "_gcc=13."),
        ({}, {}, {"gpufabric_gcc": 0}, "bad_setting", "a major version such as 13"),
    ],
)
def test_a_compiler_that_cannot_build_it_is_refused_by_the_plan(facts, seen, settings, finding, words):
    refused = planned(facts, seen, **settings)
    assert (problems(refused), refused.runnable) == ({finding: "error"}, [])
    assert words in text(refused)


def test_the_remedy_installs_that_compiler_and_a_build_that_exists_needs_none():
    old = {"cxx": "/usr/bin/g++-12"}
    recipe = step(FOR_V2_5, old, gpufabric_gcc=13, **V2_5).artifact.recipe
    assert {"g++-13", "libdw-dev"} <= set(recipe["packages"])
    assert recipe["env"]["CXX"] == "g++-13"
    assert "deepep" in planned(FOR_V2_5, {**old, "artifacts": [step(FOR_V2_5, **V2_5).artifact.name]}, **V2_5).runnable


def test_a_waiver_of_the_former_warning_about_gcc_is_still_accepted():
    assert waivers({"gpufabric_waive": {"gcc_may_be_too_old": "we have GCC 13"}})


def on_adapters(machine, facts=None, **settings):
    return plan_fleet({"gpu01": observe(machine, facts=facts, gpufabric_components="deepep", **settings)})


@pytest.mark.parametrize(("preset", "finding"), [("v1", "ibgda_needs_mlx5"), ("v2", "deepep_not_for_efa")])
def test_a_node_with_efa_is_told_before_the_build(preset, finding):
    plans = on_adapters(EFA, deepep_preset=preset)
    assert problems(plans["gpu01"]) == {finding: "warning"}
    assert "amazon-contributing/DeepEP" in text(plans["gpu01"])
    assert any(line.startswith("gpu01: deepep") and finding in line for line in summarize_plans(plans))
    assert problems(on_adapters(H100_PAIR, deepep_preset=preset)["gpu01"]) == {}


def test_a_fork_is_not_judged_and_an_installed_v1_is_left_to_its_check():
    fork = {"deepep_preset": "v2", "deepep_repo": "https://git.example/fork.git", "deepep_version": "a" * 40}
    assert problems(on_adapters(EFA, **fork)["gpu01"]) == {}
    assert problems(on_adapters(EFA, OWN_V1, deepep_replace=True)["gpu01"]) == {}
