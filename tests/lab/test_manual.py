"""The manual's commands, queries and programs work as written, and print what it shows."""

import pytest
from support.lab.manual import Reader
from support.manual import DAY, ENVIRONMENTS, FIRST_SCREEN, GUIDES, ROOT, missing_lines


@pytest.mark.parametrize(
    "pages",
    [
        pytest.param(FIRST_SCREEN, id="readme"),
        pytest.param(GUIDES, id="guides", marks=pytest.mark.thorough),
        pytest.param(DAY, id="an_operators_day", marks=pytest.mark.thorough),
        pytest.param(ENVIRONMENTS, id="environments", marks=pytest.mark.thorough),
    ],
)
def test_a_reader_sees_what_the_manual_shows(lab, pages):
    reader, stale = Reader(lab, pages), []
    for page in pages:
        for command, code, output in reader.follow((ROOT / page).read_text()):
            assert code == command.exit_code, f"{page}: {command.line}\n{output}"
            stale += [f"{page}: {command.line}\n  {line}" for line in missing_lines(command.shown, output)]
    assert not stale, "These lines are no longer printed. Run make manual, and read its changes.\n" + "\n".join(stale)
