"""The parts of the Python package and the command that need no run."""

import io
import json
import os
import re
from pathlib import Path

import pytest
import yaml
from ansible_collections.gpufabric.stack.plugins.plugin_utils._report.build import statistics, timestamp
from ansible_collections.gpufabric.stack.plugins.plugin_utils._report.build_news import BuildNews
from ansible_collections.gpufabric.stack.plugins.plugin_utils._report.outputs.registry import RENDERERS
from support.reports import troubled

import gpufabric
from gpufabric import Event, InventoryError, Report, RunError, SettingError
from gpufabric._cli import main
from gpufabric._events import Outcome
from gpufabric._inputs import extra_vars, split_inventory
from gpufabric._progress import progress_for

ROOT = Path(__file__).parents[3]


@pytest.fixture(scope="module")
def data():
    return json.loads(json.dumps({**troubled(), "scope": None}))


@pytest.fixture
def saved(tmp_path, data):
    (tmp_path / "report.json").write_text(json.dumps(data))
    return str(tmp_path)


def test_the_wheel_needs_what_the_collection_needs():
    declared = re.search(r"^dependencies = (.*)", (ROOT / "pyproject.toml").read_text(), re.MULTILINE)[1]
    assert set((ROOT / "requirements.txt").read_text().split()) <= set(json.loads(declared))


def test_a_listed_host_means_what_it_does_in_a_hostfile():
    hosts = split_inventory(["admin@a:2222", "gpu[01-02] slots=8"])[1]["gpu_nodes"]["hosts"]
    assert hosts == {"a": {"ansible_user": "admin", "ansible_port": 2222}, "gpu01": {"slots": 8}, "gpu02": {"slots": 8}}
    assert list(split_inventory("a,b[1,3],")[1]["gpu_nodes"]["hosts"]) == ["a", "b1", "b3"]


@pytest.mark.parametrize(
    ("inventory", "message"),
    [
        ("no-such-file", "no-such-file does not exist"),
        ([], "lists no hosts"),
        (["a", "{{ b }}"], "item 2"),
        (["a\nb"], "one line"),
        ({"gpu01": {"slots": 8}}, "only hosts, children, vars"),
        ({"all": {"children": {"g": {"hosts": {"{{ b }}": None}}}}}, "no name of a host"),
    ],
)
def test_a_bad_inventory_is_refused(inventory, message):
    with pytest.raises(InventoryError, match=message):
        gpufabric.verify(inventory)


@pytest.mark.parametrize(
    ("settings", "given", "message"),
    [
        ({"gpufabric_components": ["depep"]}, [], "did you mean deepep"),
        ({}, ["a=1 gpufabric_skip=rdma,nvshem"], "did you mean nvshmem"),
        ({}, ["@no-such-file"], "no-such-file cannot be read"),
        ({}, ["settings.yml"], "@file"),
        ({"a": object()}, [], "cannot be the value"),
    ],
)
def test_bad_settings_are_refused(settings, given, message):
    with pytest.raises(SettingError, match=message):
        extra_vars(given, settings)


def test_mistyped_options_and_an_empty_limit_are_refused():
    with pytest.raises(TypeError, match="did you mean limit"):
        gpufabric.apply(["127.0.0.1:1024"], limt="a")
    with pytest.raises(gpufabric.StartError, match="limit is empty"):
        gpufabric.apply(["127.0.0.1:1024"], limit="")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("text", ["---\r\n# note\r\na: |\r\n  é\r\nb:\r\n", '{\r\n\t"a": "é\\n", "b": null}'])
def test_a_settings_file_is_read_however_it_was_saved(tmp_path, encoding, text):
    (tmp_path / "settings").write_bytes(text.encode(encoding))
    inline = extra_vars([f"@{tmp_path}/settings"], None)[0]
    assert inline.startswith("{")
    assert yaml.safe_load(inline.replace("\t", " ")) == {"a": "é\n", "b": None}


def test_a_broken_settings_file_is_not_quoted(tmp_path):
    (tmp_path / "settings").write_text("a: 1\nb: hunter2: x\n")
    with pytest.raises(SettingError, match=r"neither YAML nor JSON: see line 2$"):
        extra_vars([f"@{tmp_path}/settings"], None)


@pytest.mark.parametrize("found", [{}, {"mode": "early"}, {"time": "2020-01-01T00:00:00+00:00"}, {"ok": True}])
def test_only_this_runs_final_report_is_returned(tmp_path, data, found):
    outcome, own = Outcome(tmp_path), {**data, "time": timestamp()}
    (tmp_path / "report.json").write_text(json.dumps({**own, **found}))
    result = {
        "path": f"{tmp_path}/report.json",
        "ansible_stats": {"data": {"gpufabric_report": statistics(own)}},
    }
    outcome.note({"event": "runner_on_ok", "event_data": {"task_action": "gpufabric.stack.report", "res": result}})
    if found:
        with pytest.raises(RunError, match="another run has replaced"):
            outcome.report()
    else:
        assert outcome.report().data == own


@pytest.mark.parametrize(
    ("action", "result", "error"),
    [
        ("guard", {"cause": "inventory", "msg": "There are too few."}, InventoryError),
        ("guard", {"cause": "setting", "msg": "gpufabric_inventory is no setting"}, SettingError),
        ("guard", {"msg": "Invalid host pattern 'a['"}, InventoryError),
        ("plan", {"msg": "/srv/inventory/reports cannot be written"}, SettingError),
    ],
)
def test_a_refusal_is_told_apart_by_its_cause_and_not_by_its_words(tmp_path, action, result, error):
    outcome = Outcome(tmp_path)
    data = {"task_action": f"gpufabric.stack.internal.{action}", "host": "a", "res": result}
    outcome.note({"event": "runner_on_failed", "event_data": data})
    outcome.exit_code = 2
    with pytest.raises(error, match=re.escape(result["msg"])):
        outcome.report()


@pytest.mark.parametrize(("undone", "kind"), [(["a: deepep 1.2", "b: pplx 1"], "warning"), ([], "ok")])
def test_a_plan_that_undoes_a_rollback_is_a_warning(tmp_path, undone, kind):
    data = {"task_action": "gpufabric.stack.internal.plan", "task": "Plan", "res": {"rollbacks_undone": undone}}
    event = Outcome(tmp_path).note({"event": "runner_on_ok", "event_data": data})
    assert event == Event(kind, None, "Plan", "\n".join(undone))


def test_a_report_is_typed(data):
    report = Report(data)
    assert not report.ok
    assert report.hosts["gpu05"].status == "unreachable"
    assert [found.host for found in report.findings if found.id == "pcie_narrow"] == ["gpu03", "gpu04"]
    assert report.query("hosts.gpu03.findings[0].evidence") == "x8 of x16"


@pytest.mark.parametrize(
    ("result", "dry_run", "told"),
    [
        ({"changed": True, "installed": ["a"], "reinstalled": ["b"]}, True, "would install a, b"),
        ({"changed": True, "diff": [{"after_header": "/etc/a"}, {}]}, True, "would change /etc/a"),
        ({"changed": True, "diff": 5, "installed": 5}, True, "would change"),
        ({}, True, "checked"),
        ({"changed": True, "installed": ["a"]}, False, "changed"),
    ],
)
def test_the_progress_of_a_dry_run_says_would(tmp_path, result, dry_run, told):
    data, stream = {"host": "gpu01", "task": "Install", "res": result}, io.StringIO()
    progress_for(stream).show(Outcome(tmp_path, dry_run).note({"event": "runner_on_ok", "event_data": data}))
    assert stream.getvalue() == f"gpu01: Install: {told}\n"


@pytest.mark.parametrize("name", RENDERERS)
def test_the_command_renders_as_the_collection_does(saved, data, capsys, name):
    assert main(["report", saved, "--format", name]) == 0
    assert capsys.readouterr().out == RENDERERS[name](data)


def test_the_command_queries_and_compares(saved, data, tmp_path, capsys):
    assert main(["report", saved, "--query", "counts.unreachable"]) == 0
    assert capsys.readouterr().out == "1\n"
    hosts = {**data["hosts"], "gpu01": {**data["hosts"]["gpu01"], "status": "failed"}}
    (tmp_path / "old.json").write_text(json.dumps({**data, "hosts": hosts}))
    assert main(["report", saved, "--compare", f"{saved}/old.json"]) == 0
    assert "gpu01: status: failed -> ready" in capsys.readouterr().out


@pytest.mark.parametrize(("text", "message"), [("[", "cannot be read"), ('{"schema": 1, "hosts": {}}', "is damaged")])
def test_an_error_is_json_too(tmp_path, capsys, text, message):
    (tmp_path / "report.json").write_text(text)
    assert main(["report", str(tmp_path), "--json"]) == 2
    assert message in json.loads(capsys.readouterr().out)["message"]


def test_accept_needs_its_nodes_named_and_gives_the_setting_for_one_run(monkeypatch, capsys):
    runs = []

    def note(playbook, inventory, settings, options, keep_report):
        runs.append((playbook, options["limit"], options["extra_vars"]))
        raise gpufabric.StartError("enough")

    monkeypatch.setattr("gpufabric._cli.run", note)
    assert (main(["accept", "-i", "a,b"]), runs) == (2, [])
    assert "with -l" in capsys.readouterr().err
    main(["accept", "-i", "a,b", "-l", "b"])
    assert runs == [("verify", "b", ["gpufabric_accept_hardware=true"])]


def on_a_terminal(monkeypatch, events):
    monkeypatch.setenv("TERM", "xterm")
    screen, terminal = os.openpty()
    with open(terminal, "w") as stream, open(screen, "rb", buffering=0) as shown:
        progress = progress_for(stream)
        for event in events:
            progress.show(event)
        print("end", file=stream, flush=True)
        text = b""
        while b"end" not in text:
            text += shown.read(4096)
    return text


def test_a_terminal_gets_a_live_line_for_each_node(monkeypatch):
    steps = (("started", "a"), ("started", "bb"), ("ok", "a"))
    text = on_a_terminal(monkeypatch, [Event(kind, host, "Observe") for kind, host in steps])
    assert text.endswith(b"\x1b[2A\x1b[Ja   done     Observe\r\nbb  running  Observe\r\nend\r\n")


def test_a_build_shows_its_log_once_and_then_its_time_and_last_line(tmp_path, monkeypatch):
    outcome, stream = Outcome(tmp_path), io.StringIO()
    told = ("building; its log is /opt/a.log", "20 s: [1/2] nvcc", "40 s: [2/2] \x1b[2Jc++")
    lines = (BuildNews("gpu01", f"deepep-{'0' * 20}", text).line() for text in told)
    events = [outcome.note({"event": "verbose", "stdout": line}) for line in lines]
    assert events[1] == Event("building", "gpu01", "deepep", "20 s: [1/2] nvcc")
    progress_for(stream).show(events[1])
    assert stream.getvalue() == "gpu01: deepep: 20 s: [1/2] nvcc\n"
    assert on_a_terminal(monkeypatch, events).decode().split("\x1b[1A\x1b[J") == [
        "gpu01: deepep: building; its log is /opt/a.log\r\ngpu01  building deepep\r\n",
        "gpu01  building deepep, 20 s: [1/2] nvcc\r\n",
        "gpu01  building deepep, 40 s: [2/2]  [2Jc++\r\nend\r\n",
    ]


def test_each_build_of_one_component_on_one_node_shows_its_log(monkeypatch):
    told = ("building; its log is /opt/a.log", "9 s: done", "building; its log is /opt/b.log")
    text = on_a_terminal(monkeypatch, [Event("building", "gpu01", "deepep", one) for one in told]).decode()
    assert [one for one in told if f"gpu01: deepep: {one}\r\n" in text] == [told[0], told[2]]


@pytest.mark.parametrize("step", ["pathlib.Path.read_bytes", "gpufabric._report.intact", "gpufabric._cli._json"])
def test_a_report_too_large_for_the_memory_gives_a_message(saved, monkeypatch, capsys, step):
    def exhausted(first, *more):
        if getattr(first, "name", "") == "galaxy.yml":
            return b"version: 1"
        raise MemoryError

    monkeypatch.setattr(step, exhausted)
    assert main(["report", saved, "--query", "ok"]) == 2
    assert "does not fit into the memory" in capsys.readouterr().err


@pytest.mark.parametrize(("command", "mode"), [("verify", "refused"), ("bundle", None)])
def test_a_refused_command_leaves_no_current_report(saved, data, command, mode):
    assert main([command, "-i", f"{saved}/missing", "-e", f"gpufabric_report_dir={saved}"]) == 2
    assert Report.load(saved).mode == (mode or data["mode"])
