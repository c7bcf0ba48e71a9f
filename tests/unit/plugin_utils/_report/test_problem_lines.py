from ansible_collections.gpufabric.stack.plugins.module_utils._base.finding import Finding
from ansible_collections.gpufabric.stack.plugins.plugin_utils._report.outputs.registry import RENDERERS
from ansible_collections.gpufabric.stack.plugins.plugin_utils._report.problem_lines import problem_lines
from ansible_collections.gpufabric.stack.plugins.plugin_utils._report.summary import summarize
from support.fleet import observation
from support.made_up_reports import node, rails, report


def errors(count, remedy="Reset it."):
    return Finding("ecc", "error", "a GPU has errors", f"GPU 0: {count}", remedy).record()


def test_each_nodes_value_and_remedy_is_shown_once():
    findings = {"gpu01": [errors(1)], "gpu02": [errors(40, "Replace it.")], "gpu03": [errors(1)]}
    assert list(problem_lines(findings))[1:] == [
        "ERROR gpu[01-03]: a GPU has errors [ecc]",
        "  found on gpu[01,03]: GPU 0: 1",
        "  found on gpu02: GPU 0: 40",
        "  remedy on gpu[01,03]: Reset it.",
        "  remedy on gpu02: Replace it.",
    ]


def test_two_findings_of_a_kind_on_one_node_are_both_shown():
    assert list(problem_lines({"a": [errors(1), errors(2)]}))[2:4] == ["  found: GPU 0: 1", "  found: GPU 0: 2"]


def test_a_thousand_values_stay_short_and_say_what_is_left_out():
    lines = list(problem_lines({f"gpu{n:04}": [errors(f"{n}\nb\nc\nd")] for n in range(1000)}))
    assert len(lines) < 40
    assert "    (1 more in report.json)" in lines
    assert lines[-2] == "  found on gpu[0008-0999]: other values, in report.json"


def test_a_failed_rail_comes_before_waiting_work_and_the_description_of_the_nodes():
    pending = {name: observation(rails(0, 1), gpufabric_components="rdma,job_env") for name in "ab"}
    result = report({**pending, "c": node(rails(0))})
    assert summarize(result)[3].startswith("  found: mlx5_1:1 is missing")
    page = RENDERERS["html"](result)
    assert page.index("mlx5_1:1 is missing") < page.index("needs to be set up") < page.index("CUDA toolkit")
