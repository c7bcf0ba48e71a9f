"""What is done about a dpkg that was interrupted."""

import pytest
from ansible_collections.gpufabric.stack.plugins.module_utils._base.problem import Problem
from ansible_collections.gpufabric.stack.plugins.module_utils._base.process import Completed
from ansible_collections.gpufabric.stack.plugins.module_utils._os_packages.apt import commands as _commands
from ansible_collections.gpufabric.stack.plugins.module_utils._os_packages.apt import dpkg as _dpkg
from ansible_collections.gpufabric.stack.plugins.module_utils._os_packages.apt import install
from ansible_collections.gpufabric.stack.plugins.module_utils._os_packages.apt.transaction import Transaction
from ansible_collections.gpufabric.stack.plugins.module_utils._runtime.context import Context
from ansible_collections.gpufabric.stack.plugins.module_utils._undo.os_packages import remove_packages
from ansible_collections.gpufabric.stack.plugins.module_utils._undo.outcome import Outcome


def entry(name, state, more=""):
    return f"Package: {name}\nStatus: install ok {state}\nArchitecture: amd64\nVersion: 1\n{more}\n"


@pytest.fixture
def dpkg(tmp_path, monkeypatch):
    """A database, and the dpkg commands that were run on it."""
    for name in ("updates", "info"):
        (tmp_path / name).mkdir()
    (tmp_path / "status").write_text(entry("ours", "installed") + entry("libc-bin", "installed"))
    (tmp_path / "info/libc-bin.triggers").write_text("interest-await ldconfig\n")
    commands = []
    monkeypatch.setattr(_dpkg, "DATABASE", tmp_path)
    monkeypatch.setattr(_commands, "run", lambda argv, **options: commands.append(argv) or Completed(0, "", ""))
    return lambda: [argv[2:] for argv in commands if argv[0] == "dpkg"]


def repair(folder, journal, new=(), replaced=()):
    (folder / "updates/0000").write_text(journal)
    Transaction(str(folder)).begin(list(new), list(replaced))
    install.repair(Context({"prefix": str(folder), "allow_busy": True}))


def test_the_journal_outranks_the_status_file(tmp_path, dpkg):
    (tmp_path / "updates/0000").write_text(entry("ours", "half-installed"))
    assert (_dpkg.installed_versions(), _dpkg.unfinished_packages()) == ({"libc-bin": "1"}, {"ours": False})


def test_only_a_package_that_the_transaction_brought_is_ever_removed(tmp_path, dpkg):
    journal = entry("ours", "half-installed") + entry("fresh", "half-installed")
    repair(tmp_path, journal + entry("libc-bin", "half-configured", "Config-Version: 1\n"), ["fresh"], ["ours"])
    assert dpkg() == [["--configure", "--pending"], ["--remove", "fresh"]]


@pytest.mark.parametrize(
    ("journal", "new"),
    [
        (entry("ours", "unpacked") + entry("theirs", "unpacked"), ["ours"]),
        (entry("libc-bin", "half-configured", "Config-Version: 0\n"), ["ours"]),
        (entry("nvidia-dkms-580", "half-configured"), ["nvidia-dkms-580"]),
        (entry("ours", "installed") + entry("nvidia-dkms-580", "triggers-pending"), ["ours"]),
        (entry("ours", "installed"), []),
    ],
)
def test_dpkg_is_not_run_on_work_that_is_not_ours_or_on_a_driver(tmp_path, dpkg, journal, new):
    with pytest.raises(Problem, match="left alone"):
        repair(tmp_path, journal, new)
    assert dpkg() == []


@pytest.mark.parametrize(("check_mode", "commands"), [(True, []), (False, [["--configure", "--pending"]])])
def test_an_uninstall_first_finishes_a_transaction_of_ours(tmp_path, dpkg, check_mode, commands):
    (tmp_path / "updates/0000").write_text(entry("ours", "unpacked"))
    Transaction(str(tmp_path)).begin([], ["ours"])
    outcome = Outcome(Context({"prefix": str(tmp_path), "allow_busy": True}, check_mode))
    assert remove_packages(outcome, [], []) == set()
    assert (dpkg(), outcome.result()["changed"]) == (commands, True)


@pytest.mark.parametrize(("broken", "runs"), [("theirs", False), ("wanted", True), ("begun", True)])
def test_apt_is_not_run_while_someone_elses_package_is_half_configured(tmp_path, dpkg, monkeypatch, broken, runs):
    (tmp_path / "status").write_text(entry(broken, "half-configured"))
    Transaction(str(tmp_path)).begin([], ["begun"] if broken == "begun" else [])
    installs = []
    monkeypatch.setattr(
        install, "when_unlocked", lambda context, argv: installs.append(argv[0]) or Completed(0, "", "")
    )
    try:
        install.install(Context({"prefix": str(tmp_path), "allow_busy": True}), ["wanted"])
    except Problem as problem:
        installs.append(problem.finding.evidence)
    assert installs[-1] == ("apt-get" if runs else "unfinished: theirs")


@pytest.mark.parametrize(
    ("said", "remedy"),
    [
        ("The following held packages will be changed:\n  libverbs1\n", "Run apt-mark unhold libverbs1, "),
        (" verbs-dev : Depends: libverbs1 (= 2) but 1 is to be installed\n", "Run apt-mark unhold libverbs1, "),
        (" verbs-dev : Depends: other but it is not installable\n", "Repair the node's package sources"),
    ],
)
def test_a_held_package_is_named_if_it_is_in_the_way(tmp_path, dpkg, said, remedy):
    entries = entry("libverbs1", "installed") + entry("driver", "installed")
    (tmp_path / "status").write_text(entries.replace("install ok", "hold ok"))
    outcome = Completed(100, f"No longer required:\n  driver\n{said}", "E: you have held broken packages.\n")
    assert _commands.apt_failure(["verbs-dev"], outcome).finding.remedy.startswith(remedy)
