"""tests/unit mirrors the source, and the source's records are typed."""

import re
from collections import Counter
from pathlib import Path

import pytest

UNIT = Path(__file__).resolve().parent
ROOT = UNIT.parents[1]
UNTYPED = re.compile(r"\b(?:dict|Dict|Mapping|MutableMapping)\[\s*str,\s*Any\s*\]")
MOST_UNTYPED = 200


def folders_with(pattern, root):
    return {path.parent.relative_to(root) for path in root.rglob(pattern)}


def test_each_folder_of_unit_tests_is_named_for_a_folder_of_the_source():
    source = folders_with("*.py", ROOT / "plugins") | folders_with("*.py", ROOT / "src")
    source |= {"roles" / folder for folder in folders_with("*.py", ROOT / "roles")}
    known = source | {parent for folder in source for parent in folder.parents}
    assert sorted(map(str, folders_with("test_*.py", UNIT) - known)) == []


@pytest.mark.parametrize("side", ["module_utils", "plugin_utils"])
def test_each_package_with_more_than_types_has_a_folder_of_unit_tests(side):
    source = ROOT / "plugins" / side
    code = (path for path in source.glob("*/**/*.py") if path.name not in ("__init__.py", "records.py"))
    packages = {path.relative_to(source).parts[:1] for path in code}
    tested = {folder.parts[:1] for folder in folders_with("test_*.py", UNIT / side)}
    assert packages
    assert sorted(name for (name,) in packages - tested) == []


def test_untyped_dicts_stay_at_the_json_edges():
    paths = [path for folder in ("plugins", "src") for path in (ROOT / folder).rglob("*.py")]
    counts = Counter({str(path.relative_to(ROOT)): len(UNTYPED.findall(path.read_text())) for path in paths})
    assert counts.total() <= MOST_UNTYPED, f"give some a TypedDict or a dataclass; most are in {counts.most_common(10)}"
