import pytest
from ansible_collections.gpufabric.stack.plugins.module_utils._facts.collect import FACT_NAMES, collect
from ansible_collections.gpufabric.stack.plugins.plugin_utils._config.expressions import expectations
from ansible_collections.gpufabric.stack.plugins.plugin_utils._config.settings import (
    SettingError,
)


@pytest.mark.parametrize(
    ("expression", "told"),
    [
        ("length(gpus) == 8", "backticks"),
        ("lenght(gpus) == `8`", "did you mean length"),
        ("length(gpu) == `8`", "did you mean gpus"),
        ('driver.flavor == "open"', "single quotes"),
        ("contains(gpus)", "takes 2"),
        ("gpus[", "bad expression"),
        ("(" * 999, "bad expression"),
        (True, "as text"),
    ],
)
def test_a_bad_expression_is_refused(expression, told):
    with pytest.raises(SettingError, match=told):
        expectations([expression])


def test_the_names_of_the_facts_are_known(tmp_path):
    assert set(collect(sysroot=str(tmp_path))) == set(FACT_NAMES)
