"""The plan against the real vLLM and SGLang: their metadata, and the calls that their code makes to real DeepEPs."""

import ast
import re
import sys
import venv
import zipfile
from functools import cache

import pytest
from ansible_collections.gpufabric.stack.plugins.module_utils._facts.python_env import read_python
from support.fleet import plan, problems, text
from support.lab.repositories import real_wheel

# The wheel, the classes that call deep_ep.Buffer, and what its torch brings.
CONSUMERS = {
    "vllm": (
        "vllm==0.35.0",
        r"DeepEP(HT|LL).*",
        {"python.torch.version": "2.14.0+cu130"},
    ),
    "sglang": (
        "sglang==1.0.1",
        r"DeepEPBuffer|_DeepEPDispatcherImpl(Base|Normal|LowLatency)",
        {"python.torch.version": "2.15.0+cu132", "python.nvshmem.version": "3.7.2"},
    ),
}
# No registry has a build of the pinned commits, so each is represented by a real wheel from before it.
# Those of tokenspeed-deepep are a third party's uploads: they are read here, and never run.
WITNESSES = {
    "v1 29d31c0": "tokenspeed-deepep==1.2.1.post20251110",
    "v2 d4f41e4": "tokenspeed-deepep==2.0.0.post20260430",
    "sgl-deep-ep==0.1.3.post2": "sgl-deep-ep==0.1.3rc3",
}
FIRST_V1, ITS_WHEEL = "9af0e0d0e74f3577af1979c9b9e1ac2cad0104ee", "sgl-deep-ep==0.1.0"


def archive(requirement):
    return zipfile.ZipFile(real_wheel(requirement, python="3.12"))


def nodes(tree, kind):
    return [node for node in ast.walk(tree) if isinstance(node, kind)]


def classes(requirement, pattern):
    """Those whose names match, in the files that speak of DeepEP's buffers."""
    with archive(requirement) as wheel:
        names = [name for name in wheel.namelist() if re.search(r"(deep_?ep.*|all2all)\.py$", name)]
        found = [node for name in names for node in nodes(ast.parse(wheel.read(name)), ast.ClassDef)]
    return [node for node in found if re.fullmatch(pattern, node.name)]


def keywords(call):
    return {keyword.arg for keyword in call.keywords if keyword.arg}


@cache
def calls_of(requirement, pattern):
    """Each method of the buffer that these classes call, with each argument that they always name.

    Without the methods that they first ask for with hasattr.
    """
    found, optional = set(), set()
    for caller in classes(requirement, pattern):
        for call in nodes(caller, ast.Call):
            if re.fullmatch(r"(self\.|state\.|deep_ep\.)?([bB]uffer|buf)\.\w+", ast.unparse(call.func)):
                found |= {(call.func.attr, name) for name in {"", *keywords(call)}}
            if ast.unparse(call).startswith("hasattr(Buffer, "):
                optional.add(call.args[1].value)
        # Both gather the constructor's arguments in a dict.
        for made in nodes(caller, (ast.Assign, ast.Return)):
            if re.match(r"((buffer_)?kwargs =|return) dict\(\s*(group|low_latency_mode)=", ast.unparse(made)):
                found |= {("__init__", name) for name in keywords(made.value)}
    return {(method, name) for method, name in found if method not in optional}


@cache
def offered_by(requirement, name="Buffer"):
    (buffer,) = classes(requirement, name)
    methods = nodes(buffer, ast.FunctionDef)
    return {(method.name, name) for method in methods for name in ("", *(each.arg for each in method.args.args))}


@pytest.fixture
def planned(tmp_path):
    """The plan for an environment that holds these wheels' files, as a node reads them."""

    def make(consumer, deepep=None, facts=None, **settings):
        venv.create(tmp_path, symlinks=True)
        site = next(tmp_path.glob("lib/*/site-packages"))
        with archive(CONSUMERS[consumer][0]) as wheel:
            wheel.extractall(site, [name for name in wheel.namelist() if name.endswith("dist-info/METADATA")])
        if deepep:
            with archive(deepep) as wheel:
                wheel.extractall(site)
            for extension in site.glob("*.so"):  # so that this Python finds it
                extension.rename(site / extension.name.replace("312", f"3{sys.version_info.minor}"))
        python = read_python(str(tmp_path / "bin/python"))
        read = {"python.packages": python["packages"], "python.deepep": python["deepep"]}
        return plan({**CONSUMERS[consumer][2], **read, **(facts or {})}, gpufabric_components="deepep", **settings)

    return make


@pytest.mark.parametrize(
    ("consumer", "facts", "version"),
    [
        ("vllm", {}, "v2 d4f41e4"),
        ("vllm", {"python.nccl.version": "2.29.7"}, "v1 29d31c0"),
        ("sglang", {}, "sgl-deep-ep==0.1.3.post2"),
        ("sglang", {"python.torch.version": "2.16.0+cu132", "python.nvshmem.version": "3.8.0"}, "v1 29d31c0"),
    ],
)
def test_the_chosen_deepep_takes_every_call(planned, consumer, facts, version):
    assert planned(consumer, facts=facts).decisions["deepep"].step.version == version
    calls = calls_of(*CONSUMERS[consumer][:2])
    assert {("__init__", "allow_mnnvl"), ("low_latency_dispatch", "use_fp8"), ("combine", "config")} <= calls
    assert calls - offered_by(WITNESSES[version]) == set()


def test_v2_takes_the_calls_of_vllms_backend_for_it():
    calls = calls_of(CONSUMERS["vllm"][0], r"DeepEPV2.*")
    assert {("__init__", "num_allocated_qps"), ("dispatch", "do_expand")} <= calls
    assert calls - offered_by(WITNESSES["v2 d4f41e4"], "ElasticBuffer") == set()


def test_the_plan_names_the_argument_that_the_first_default_would_throw_on(planned):
    assert ("__init__", "enable_shrink") in calls_of(*CONSUMERS["vllm"][:2]) - offered_by(ITS_WHEEL)
    assert "vLLM 0.35.0 passes enable_shrink" in text(planned("vllm", deepep_version=FIRST_V1))


def test_sglangs_own_wheel_is_left_alone(planned):
    result = planned("sglang", "sgl-deep-ep==0.1.3rc3")
    assert result.findings == []
    assert "its own sgl-deep-ep 0.1.3rc3, which SGLang 1.0.1 can call" in result.decisions["deepep"].reason


def test_an_installed_wheel_that_vllm_cannot_call_is_told_from_its_files(planned):
    result = planned("vllm", ITS_WHEEL, {"python.torch.version": "2.13.0+cu130"})
    assert problems(result) == {"foreign_install": "error"}
    assert "vLLM 0.35.0 passes enable_shrink to deep_ep.Buffer, which this DeepEP lacks" in text(result)
