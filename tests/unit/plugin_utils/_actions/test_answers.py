import pytest
from ansible_collections.gpufabric.stack.plugins.plugin_utils._actions.answers import LARGEST_ANSWER, read_answer
from ansible_collections.gpufabric.stack.plugins.plugin_utils._model.validation import Malformed


def test_an_answer_keeps_its_whole_numbers_whole():
    assert repr(read_answer('{"a": [1, 1.5, -2]}')) == "{'a': [1, 1.5, -2]}"


@pytest.mark.parametrize(
    ("text", "fault"),
    [
        (None, "not text"),
        ("", "not JSON"),
        ("[]", "not an object"),
        ('{"a": NaN}', "the number NaN"),
        ('{"a": 1e999}', "the number 1e999"),
        ('{"a": ' + "9" * 5000 + "}", "the number 999"),
        ("[" * 200_000, "nested too deeply"),
        (" " * (LARGEST_ANSWER + 1), "larger than 8 MiB"),
    ],
    ids=["null", "empty", "list", "nan", "infinite", "long number", "deep", "large"],
)
def test_what_no_output_could_hold_is_malformed(text, fault):
    with pytest.raises(Malformed, match=fault):
        read_answer(text)
