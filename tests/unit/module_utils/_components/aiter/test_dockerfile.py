import pytest
from ansible_collections.gpufabric.stack.plugins.module_utils._components.aiter.dockerfile import (
    LARGEST,
    read_dockerfile,
    source_edits,
    stage_pins,
)
from hypothesis import given
from hypothesis import strategies as st

LAST_STAGE = 'FROM ${GPU_ARCH}\nARG AITER_COMMIT=""\nENV AITER_COMMIT="${AITER_COMMIT:-${AITER_COMMIT_DEFAULT}}"\n'
STAGES = st.dictionaries(
    st.from_regex(r"gfx9[45][02](-rocm7[02][04])?", fullmatch=True),
    st.from_regex(r"v0\.1\.[0-9](\.post1)?|[0-9a-f]{40}", fullmatch=True),
)


@given(
    STAGES,
    st.sampled_from(['ENV AITER_COMMIT="{}"', "env\tAITER_COMMIT {}", "ENV A=1 \\\n# why\n AITER_COMMIT_DEFAULT='{}'"]),
    st.sampled_from(["\n", "\r\n", "\n\n"]),
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
)
def test_each_stage_has_its_own_pin_however_the_file_is_saved(tmp_path_factory, stages, line, newline, encoding):
    text = "".join(f"FROM $BASE AS {name.upper()}\n{line.format(pin)}\n" for name, pin in stages.items()) + LAST_STAGE
    path = tmp_path_factory.getbasetemp() / "rocm.Dockerfile"
    path.write_bytes(text.strip().replace("\n", newline).encode(encoding))
    assert read_dockerfile(path)["pins"] == stages


@given(st.lists(st.sampled_from(["FROM", "ENV", "RUN", "AS", "a", "AITER_COMMIT", *"=\"'\\#$\n\n", "<<a"])))
def test_any_text_gives_literal_pins_or_a_message(words):
    try:
        pins = stage_pins(" ".join(words))
    except ValueError as error:
        pins = {"error": "" if "cannot be read" not in str(error) else "named"}
    assert all(pin and "$" not in pin for pin in pins.values())


@pytest.mark.parametrize(
    ("text", "pins"),
    [
        ("FROM x AS a\nFROM x AS b\nENV AITER_COMMIT=v2", {"b": "v2"}),
        ("FROM x AS a\n# ENV AITER_COMMIT=v1\nARG AITER_COMMIT=v2\nENV OLD_AITER_COMMIT=v3", {}),
        ("FROM --platform=p x AS a\nENV AITER_COMMIT=v1\nFROM a AS b", {"a": "v1", "b": "v1"}),
        ("FROM x AS a\nRUN python <<'END'\nfrom os import path\nEND\nENV AITER_COMMIT=v1", {"a": "v1"}),
    ],
)
def test_only_a_stages_own_or_inherited_env_counts(text, pins):
    assert stage_pins(text) == pins


def test_a_huge_file_is_refused(tmp_path):
    (tmp_path / "file").write_bytes(b"#" * (LARGEST + 1))
    with pytest.raises(ValueError, match="1 MiB"):
        read_dockerfile(tmp_path / "file")


def test_changes_to_aiters_source_are_listed_with_their_arch():
    """The two forms of SGLang's docker/rocm.Dockerfile at 004ae46."""
    text = """\
RUN git clone $REPO && cd aiter && git checkout -f $AITER_COMMIT \\
 && if [ "${GPU_ARCH_LIST}" = "gfx1250" ]; then \\
    git revert --no-commit 1234567; \\
 fi && git cherry-pick 89abcde
RUN cd aiter && pip install -e . && echo "export PYTHONPATH=/work/aiter" >> /etc/bash.bashrc
RUN python3 <<'PY'
file = Path("/work/aiter/csrc/utils.py")
file.write_text(file.read_text().replace("a", "b"))
PY
RUN cd mori && git revert 7654321 && sed -i s/a/b/ setup.py
"""
    assert source_edits(text) == [
        {"arch": "gfx1250", "edit": "git revert --no-commit 1234567"},
        {"arch": None, "edit": "git cherry-pick 89abcde"},
        {"arch": None, "edit": "an edit of aiter/csrc/utils.py"},
    ]
