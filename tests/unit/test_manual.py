"""What the manual names exists. tests/lab/test_manual.py runs its commands."""

import ast
import re
import shlex

import jmespath
import pytest
import yaml
from ansible_collections.gpufabric.stack.plugins.plugin_utils._config.settings import specification
from support.lab.manual import EVENTS
from support.manual import (
    DAY,
    ENVIRONMENTS,
    FIRST_SCREEN,
    GAP,
    GUIDES,
    ROOT,
    blocks,
    excerpt,
    missing_lines,
    with_outputs,
)

from gpufabric._cli import _parser

PAGES = {
    str(path.relative_to(ROOT)): path.read_text()
    for pattern in ("*.md", "docs/**/*.md", "roles/*/README.md")
    for path in sorted(ROOT.glob(pattern))
}
WRITTEN = {name: text for name, text in PAGES.items() if not text.startswith("<!-- Generated")}
# The changelog also names what is gone, and the design what a contributor might add.
CURRENT = [name for name in PAGES if name not in ("CHANGELOG.md", "docs/design.md")]
ROLES = {path.name for path in (ROOT / "roles").iterdir()}
FINDINGS = set(re.findall(r"^\| `(\w+)` \|", PAGES["docs/reference/findings.md"], re.MULTILINE))
SETTINGS = {*specification(), *yaml.safe_load((ROOT / "playbooks/vars/awx_settings.yml").read_text())}
SOURCE = "\n".join(
    path.read_text()
    for pattern in ("plugins/**/*.py", "plugins/**/*.yml", "src/**/*.py", "playbooks/**/*.yml", "tests/bench/*.py")
    for path in ROOT.glob(pattern)
)


def prose(text):
    return re.sub(r"^ *```.*?^ *```$", "", text, flags=re.MULTILINE | re.DOTALL)


def anchors(text):
    headings = re.findall(r"^#+ (.+)$", prose(text), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


def command_lines(text):
    for block in blocks(text):
        yield from block.text.splitlines() if block.language == "sh" else (each.line for each in block.commands)


@pytest.mark.parametrize("page", PAGES)
def test_every_link_and_anchor_leads_somewhere(page):
    for link in re.findall(r"\]\((?!https?:)([^)]+)\)", prose(PAGES[page])):
        name, _sign, anchor = link.partition("#")
        target = (ROOT / page).parent / name if name else ROOT / page
        assert target.exists(), link
        assert not anchor or anchor in anchors(target.read_text()), link


def test_every_page_is_listed():
    for folder, index in (("docs", "README.md"), ("docs/reference", "docs/reference/README.md")):
        listed = {path.rpartition("/")[2] for path in re.findall(r"\]\(([^)#]+)", PAGES[index])}
        assert {path.name for path in (ROOT / folder).glob("*.md")} - listed <= {"README.md"}


@pytest.mark.parametrize("page", CURRENT)
def test_every_setting_exists(page):
    known = SETTINGS | FINDINGS | ROLES | {f"gpufabric_waive_{name}" for name in (*FINDINGS, "ID")}
    # The builders' group, what a run publishes, a metric's start, and the typo that the guide shows being refused.
    known |= {"gpufabric_builders", "gpufabric_report", "gpufabric_slice_ID", "gpufabric_", "gpufabric_componets"}
    known |= {"gpufabric_fabric_", "gpufabric_health_", *(f"{role}_" for role in ROLES)}  # families of names
    known |= {"gdrcopy_sanity", "pplx_kernels", "rdma_rxe", "rdma_packages"}  # programs, modules and a benchmark
    known |= {"mooncake_master"}  # a program
    text = re.sub(
        r"^```promql.*?^```|^gpufabric_\w+\{.*?$|'\^gpufabric_\w+'", "", PAGES[page], flags=re.MULTILINE | re.DOTALL
    )
    assert set(re.findall(rf"(?<![\w/.-])(?:{'|'.join(ROLES)})_\w*(?![\w/]|\.\w)", text)) - known == set()


@pytest.mark.parametrize("page", [name for name in CURRENT if name in WRITTEN and name != "docs/reference/lab.md"])
def test_every_finding_and_key_exists(page):
    """A name like `disk_full` is a finding, a setting or a word of the code, such as a key of the report."""
    names = set(re.findall(r"`([a-z][a-z0-9]*(?:_[a-z0-9]+)+)`", PAGES[page])) - FINDINGS - SETTINGS
    foreign = {"group_vars", "host_vars", "any_errors_fatal", "private_data_dir", "set_stats"}  # Ansible's
    foreign |= {"hostfile_mpi", "peer_access_test"}  # of MSCCL++'s script
    assert {name for name in names - foreign if name not in SOURCE} == set()


@pytest.mark.parametrize("page", [name for name in CURRENT if name in WRITTEN])
def test_every_table_of_findings_has_known_ids(page):
    for table in re.findall(r"^\| (?:Finding|Id) \|.*\n((?:\|.*\n)+)", PAGES[page], re.MULTILINE):
        assert {name for row in table.splitlines() for name in re.findall(r"`(\w+)`", row.split("|")[1])} <= FINDINGS


@pytest.mark.parametrize("page", CURRENT)
def test_every_file_playbook_and_make_target_exists(page):
    text = PAGES[page]
    for path in re.findall(
        r"(?<![\w/.-])(?:playbooks|tests|tools|plugins|inventories|docs|src)/[\w/.-]*\w(?![\w*])", text
    ):
        assert list(ROOT.glob(f"{path}*")), path
    saved = {block.file for block in blocks(text)}
    for playbook in set(re.findall(r"ansible-playbook ([\w/]+\.yml)", text)) - saved:
        assert (ROOT / playbook).exists(), playbook
    targets = re.findall(r"^([\w-]+):", (ROOT / "Makefile").read_text(), re.MULTILINE)
    assert set(re.findall(r"(?:`|^)make ([a-z-]+)(?=`|$| +[#A-Z])", text, re.MULTILINE)) <= set(targets)


@pytest.mark.parametrize("page", WRITTEN)
def test_every_example_is_well_formed(page):
    for line in command_lines(PAGES[page]):
        if line.startswith("gpufabric "):
            arguments = _parser().parse_args(shlex.split(re.split(r" [|>] ", line)[0], comments=True)[1:])
            assert not getattr(arguments, "query", None) or jmespath.compile(arguments.query)
    for block in blocks(PAGES[page]):
        {"python": ast.parse, "yaml": yaml.compose}.get(block.language, str)(block.text)


def test_the_commands_page_has_every_command_and_flag_and_no_other():
    page = PAGES["docs/reference/command.md"]
    commands = next(action.choices for action in _parser()._actions if action.dest == "command")
    assert set(re.findall(r"^\| `([a-z]+)` \|", page, re.MULTILINE)) == set(commands)
    flags = [set(action.option_strings) for command in commands.values() for action in command._actions]
    named = set(re.findall(r"`(--?[a-zA-Z][a-z-]*)", page))
    assert named <= set().union(*flags)
    assert [spellings for spellings in flags if spellings and "-h" not in spellings and not spellings & named] == []


@pytest.mark.parametrize("page", [name for name in CURRENT if name in WRITTEN])
def test_every_example_is_run_or_says_why_not(page):
    for block in blocks(PAGES[page]):
        assert block.event in (None, *EVENTS)
        if block.language not in ("yaml", "ini", "text") and not block.not_run:
            assert page in (*FIRST_SCREEN, *GUIDES, *DAY, *ENVIRONMENTS), block.text
            assert block.commands or f"$ python {block.file}\n" in PAGES[page], block.text


def test_code_names_only_pages_that_exist():
    assert {name for name in re.findall(r"docs/[\w/-]+\.md", SOURCE) if name not in PAGES} == set()


def test_a_shown_line_that_is_gone_or_has_moved_is_noticed():
    assert missing_lines(["one", GAP, "three"], "one\ntwo\nthree\n") == []
    assert missing_lines(["three", "one", "four"], "one\ntwo\nthree\n") == ["one", "four"]
    assert missing_lines(["since 2026-01-01T00:00:00+00:00"], "since 2027-02-03T04:05:06+00:00") == []


def test_capturing_takes_the_new_lines_and_marks_every_gap():
    output = "noise\nOK: 3 ready\nnew line\nprobed gpu01\nmore noise\n"
    assert excerpt([GAP, "OK: 2 ready", "probed gpu1", GAP], output) == [GAP, *output.splitlines()[1:4], GAP]
    page = "Text.\n\n```console\n$ quiet\ngpu01$ loud \\\n  --very\nold\n```\n"
    quiet, loud = blocks(page)[0].commands
    assert (loud.node, loud.line) == ("gpu01", "loud \\\n  --very")
    assert with_outputs(page, [(quiet, "hidden\n"), (loud, "new\n")]) == page.replace("old", "new")
