"""See docs/limits-and-trust.md. tests/lab/test_trust.py has the same rules on nodes, and every garbled answer."""

import ast
import random
from pathlib import Path

import pytest
import yaml
from ansible_collections.gpufabric.stack.plugins.plugin_utils._components.registry import COMPONENTS
from ansible_collections.gpufabric.stack.plugins.plugin_utils._config.settings import SettingError, resolve
from ansible_collections.gpufabric.stack.plugins.plugin_utils._planning.planner import plan_fleet
from support import garbling
from support.fleet import observation, plan, problems

ROOT = Path(__file__).parents[2]
ALICE, BOB = {"uid": 1001, "name": "alice"}, {"uid": 1002, "name": "bob"}  # the environment is alice's
SHELL_MODULES = {"shell", "raw", "script", "expect"}
SHELL_CALLS = {"system", "popen", "getoutput", "getstatusoutput", "_low_level_execute_command", "exec_command"}


def test_the_healthy_fleets_have_work_for_every_component(tmp_path):
    orders = [garbling.run(fleet, tmp_path)[0][garbling.GOOD[0]] for fleet in garbling.ANSWERS]
    assert {name for own in orders for name in own["steps"]} == set(COMPONENTS)


@pytest.mark.parametrize("fleet", garbling.SETTINGS)
def test_a_sample_of_garbled_answers_harms_no_other_node(fleet, tmp_path):
    dice = random.Random(fleet)
    cases = [(place, dice.choice(garbling.GARBAGE)) for place in dice.sample(garbling.everywhere(fleet), 35)]
    assert garbling.faults(fleet, tmp_path, [*cases, (("observe", "prefix_untrusted"), [1])]) == []


@pytest.mark.parametrize(
    "given", [{"gpufabric_proxy": "me:s3cret@proxy:3128"}, {"gpufabric_mirrors": {"https://s3cret@a/": "https://b/"}}]
)
def test_a_token_that_could_not_be_masked_is_refused(given):
    with pytest.raises(SettingError, match=next(iter(given))) as refusal:
        resolve(given)
    assert "s3cret" not in str(refusal.value)


def keys_and_texts(value):
    children = [*value, *value.values()] if isinstance(value, dict) else value if isinstance(value, list) else ()
    return [value] if isinstance(value, str) else [text for child in children for text in keys_and_texts(child)]


def test_no_task_uses_a_shell():
    for path in [*ROOT.glob("roles/*/[th]*/*.yml"), *ROOT.glob("playbooks/*.yml")]:
        for text in keys_and_texts(yaml.load(path.read_text(), yaml.CBaseLoader)):
            assert text.rpartition(".")[2] not in SHELL_MODULES, path
            assert "pipe'" not in text, path


# Ranks need the user's profile. This script is fixed, and what follows it stays arguments.
LOGIN = ["bash", "-l", "-c", 'exec "$@"', "bash"]


def starts_a_shell(node):
    if isinstance(node, ast.keyword):
        return node.arg in ("shell", "use_unsafe_shell")
    if isinstance(node, (ast.List, ast.Tuple)):
        if [getattr(item, "value", None) for item in node.elts] == LOGIN:
            return False
        words = {str(item.value).rpartition("/")[2] for item in node.elts if isinstance(item, ast.Constant)}
        return bool(words & {"sh", "bash", "su"} and words & {"-c", "-lc", "-ec"})
    return isinstance(node, ast.Call) and getattr(node.func, "attr", None) in SHELL_CALLS


def test_no_code_starts_a_shell():
    for path in [*ROOT.glob("plugins/**/*.py"), *ROOT.glob("src/**/*.py")]:
        assert [node.lineno for node in ast.walk(ast.parse(path.read_text())) if starts_a_shell(node)] == [], path


@pytest.mark.parametrize(
    ("component", "owner", "more", "refused"),
    [
        ("deepep", ALICE, {}, False),
        ("deepep", BOB, {}, True),
        ("deepep", BOB, {"gpufabric_trusted_users": "carol, bob"}, False),
        ("deepep", BOB, {"gpufabric_trusted_users": [1002]}, False),
        ("deepep", {"uid": 1000, "name": "ops"}, {}, False),
        ("gdrcopy", ALICE, {}, True),
    ],
)
@pytest.mark.parametrize("owned", ["source", "toolkit"])
def test_whose_source_and_toolkit_are_built_with(component, owner, more, refused, owned):
    source = {"digest": "a" * 64, "is_folder": True, "owner": owner if owned == "source" else None}
    seen = {"login_uid": 1000, "sources": {"/src": source}, "toolkit_owner": owner if owned == "toolkit" else None}
    planned = plan(None, seen, gpufabric_components=component, **{f"{component}_remote_src": "/src"}, **more)
    assert ("owner_untrusted" in problems(planned), component in planned.runnable) == (refused, not refused)


@pytest.mark.parametrize(("owner", "elected"), [(None, "builder"), (BOB, "gpu01")])
def test_a_builder_with_a_users_toolkit_builds_for_nobody(owner, elected):
    builder = {**observation(seen={"toolkit_owner": owner}, gpufabric_components="deepep"), "builder": "only"}
    plans = plan_fleet({"builder": builder, "gpu01": observation(gpufabric_components="deepep")})
    assert [name for name, own in plans.items() for duty in own.supplies if duty.component == "deepep"] == [elected]


@pytest.mark.parametrize(
    ("abi", "refused"), [("cp38", False), ("cp313t", False), ("pypy311", False), ("{{ x }}", True)]
)
def test_the_abi_by_which_a_builder_fetches_a_wheel_must_have_its_form(abi, refused):
    assert garbling.is_refused("builders", ("observe", "facts", "python", "abi"), abi) == refused
