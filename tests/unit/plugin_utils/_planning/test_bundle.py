"""What a plan asks of a bundle, and what it refuses."""

import hashlib
from pathlib import Path

import pytest
import yaml
from ansible_collections.gpufabric.stack.plugins.plugin_utils._planning import bundle_making as making
from ansible_collections.gpufabric.stack.plugins.plugin_utils._planning.instructions import instructions_for
from ansible_collections.gpufabric.stack.plugins.plugin_utils._planning.planner import plan_fleet
from ansible_collections.gpufabric.stack.plugins.plugin_utils._store.bundle import Bundle
from ansible_collections.gpufabric.stack.plugins.plugin_utils._store.resolver import Resolver
from support.fleet import gpus, observation, plan, problems, receipts, text

WANTED = {"gpufabric_components": "rdma,deepep"}
EXAMPLE = Path(__file__).parents[4] / "inventories/examples/air-gap/group_vars/gpu_nodes.yml"
RECORD = {"sha256": hashlib.sha256(b"item").hexdigest(), "size": 4}


@pytest.fixture
def bundle(tmp_path):
    """Has all that the usual node needs."""
    node, made = plan(**WANTED).node, Bundle(tmp_path)
    with made.changing() as manifest:
        for name in [node.steps["deepep"].artifact.name, *(need.name for _name, need in making.all_downloads(node))]:
            made.store.archive(name).write_text("item")
            manifest["items"][name] = RECORD
    return tmp_path


def offline(bundle, facts=None, seen=None, **settings):
    return plan(facts, seen, **WANTED, gpufabric_bundle=str(bundle), **settings)


def test_keys_and_receipts_are_the_same_and_nothing_is_built(bundle):
    planned = offline(bundle)
    assert (problems(planned), planned.supplies) == ({}, [])
    assert receipts(planned) == receipts(plan(**WANTED))


def test_a_converged_node_does_not_look_at_the_bundle(tmp_path):
    planned = offline(tmp_path / "nowhere", seen={"receipts": receipts(plan(**WANTED))})
    assert (problems(planned), instructions_for(planned, Resolver())["steps"]) == ({}, {})


@pytest.mark.parametrize(
    ("harm", "said"), [(Path.unlink, "is missing"), (lambda f: f.write_text("meti"), "is damaged")]
)
def test_a_bad_item_is_named_and_nothing_runs(bundle, harm, said):
    (build,) = bundle.glob("deepep-*.tar")
    harm(build)
    planned = offline(bundle)
    assert f"{build.name} {said}" in text(planned)
    assert planned.runnable == []


def test_only_another_key_needs_the_source(bundle):
    assert [duty.build for duty in offline(bundle, {"gpus": gpus("sm_100")}).supplies] == [True]
    next(bundle.glob("git-*.tar")).unlink()
    assert problems(offline(bundle)) == {}
    assert "DeepEP" in text(offline(bundle, {"gpus": gpus("sm_100")}))


def test_a_tag_comes_from_the_bundle_whatever_the_token(bundle):
    source = {"deepep_repo": "https://ci:secret@example.org/d.git", "deepep_version": "v1"}
    assert "the commit of https://***@example.org/d.git v1" in text(offline(bundle, **source))
    commit = plan(**WANTED).node.steps["deepep"].artifact.inputs["source"]
    with Bundle(bundle).changing() as manifest:
        manifest["commits"]["https://example.org/d.git v1"] = commit
    assert "deepep" in offline(bundle, **source).runnable


@pytest.mark.parametrize(
    ("change", "finding"),
    [
        ({"unfinished": ["gpu09"]}, "bundle_unfinished"),
        ({"format": 2}, "bundle_unusable"),
        ({"items": {"../../etc/shadow": RECORD}}, "bundle_unusable"),
        ({"items": []}, "bundle_unusable"),
        ({"foreseen": {"deepep": "/etc/shadow"}}, "bundle_unusable"),
        ({"commits": {"a b": "--upload-pack=x"}}, "bundle_unusable"),
    ],
)
def test_a_bad_manifest_is_refused(bundle, change, finding):
    with Bundle(bundle).changing() as manifest:
        manifest.update(change)
    planned = offline(bundle)
    assert (problems(planned), instructions_for(planned, Resolver())["steps"]) == ({finding: "error"}, {})


def test_a_gathering_node_gets_only_what_a_missing_build_needs(bundle):
    def installed():
        resolver = Resolver()
        resolver.making = Bundle(bundle)
        return plan_fleet({"gpu01": observation(**WANTED)}, resolver=resolver)["gpu01"].runnable

    assert installed() == []
    next(bundle.glob("deepep-*.tar")).unlink()
    assert installed() == ["python_env", "nvshmem"]


def test_the_example_has_addresses_to_mirror():
    resolver = Resolver()
    resolver.only_listing = True
    plans = plan_fleet({"gpu01": observation(**yaml.safe_load(EXAMPLE.read_text()))}, False, resolver)
    assert {line.split()[0] for line in making.addresses(plans)} == {"apt", "git", "python"}
    assert "error" not in problems(plans["gpu01"]).values()
