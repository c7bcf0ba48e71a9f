"""The fact readers, with their answers checked as the controller checks them."""

from ansible_collections.gpufabric.stack.plugins.module_utils._facts import collect as _collect
from ansible_collections.gpufabric.stack.plugins.module_utils._facts import python_env
from ansible_collections.gpufabric.stack.plugins.module_utils._facts.records import Facts, Python
from ansible_collections.gpufabric.stack.plugins.plugin_utils._model.validation import validated


def collect(**options):
    return validated(Facts, _collect.collect(**options))


def read_python(*arguments):
    return validated(Python | None, python_env.read_python(*arguments))
