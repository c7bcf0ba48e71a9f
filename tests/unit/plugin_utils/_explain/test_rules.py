"""Every rule is tried on its example, or on the real jobs that it names."""

import re
from functools import cache

import pytest
from ansible_collections.gpufabric.stack.plugins.module_utils._operations.catalogue import CATALOGUE
from ansible_collections.gpufabric.stack.plugins.plugin_utils._explain.logs import NOT_READ, explain_logs, explain_texts
from ansible_collections.gpufabric.stack.plugins.plugin_utils._explain.rules import rules
from gpu.failing_jobs import JOBS
from support.explained import EXPECTED, JOB_LOGS, assert_right, errors

RULES = [rule for rule in rules().values() if rule.id != NOT_READ]  # test_logs.py gives that one


@cache
def real(job):
    return explain_logs([str(JOB_LOGS / job)], {})


def severities(explanation):
    return {finding["id"]: finding["severity"] for finding in explanation["findings"]}


@pytest.mark.parametrize("rule", RULES, ids=lambda rule: rule.id)
def test_each_rule_has_a_source_and_a_log_that_gives_it(rule):
    assert re.fullmatch(r"https://\S+|.*\d\.\d.*", rule.source)
    assert rule.remedy.endswith(".")
    assert rule.example or rule.real
    for job in rule.real:
        assert rule.id in severities(real(job))
    if rule.example:
        found = severities(explain_texts({"job.log": rule.example}))
        alone = {"symptom": {}, "victim": {rule.id: "info"}}.get(rule.role)
        assert found == ({rule.id: rule.severity} if alone is None else {"unknown_failure": "error", **alone})


def test_rules_name_only_what_exists_and_take_no_id_of_the_catalogue():
    assert not rules().keys() & CATALOGUE.keys()
    assert {name for rule in RULES for name in rule.confirmed_by} <= CATALOGUE.keys()
    assert {name for rule in RULES for name in rule.fatal_with} <= rules().keys()


def test_every_repeat_in_a_pattern_has_a_bound():
    assert [rule.id for rule in RULES if re.search(r"(?<!\\)[*+]|,\}", rule.pattern)] == []


@pytest.mark.parametrize("job", JOBS)
def test_real_jobs_get_their_cause_and_no_other(job):
    assert_right(job, real(job))
    assert len(errors(real(job))) == {"healthy": 0, "other_size": 2}.get(job, 1)


@pytest.mark.parametrize("job", ["stalls", "killed_silently", "killed", "raises"])
def test_the_logs_alone_name_the_same_rank(job):
    assert_right(job, explain_logs(map(str, sorted((JOB_LOGS / job).glob("*.log"), reverse=True)), {}))


def test_survivors_that_were_aborted_at_different_collectives_are_not_behind():
    assert_right("killed_silently", real("killed_silently_aborted"))


@pytest.mark.parametrize(
    ("job", "files", "name"),
    [
        ("stalls", "trace_?", "rank_behind"),
        ("stalls", "*.json", "rank_behind"),
        ("killed", "trace_?", "rank_silent"),
        ("killed_silently_aborted", "trace_?", "rank_silent"),
        ("other_collective", "*.json", EXPECTED["other_collective"][0]),
    ],
)
def test_the_dumps_alone_name_the_rank(job, files, name):
    [finding] = explain_logs(map(str, (JOB_LOGS / job).glob(files)), {})["findings"]
    assert (finding["id"], finding["summary"].endswith("(rank 1)")) == (name, True)
