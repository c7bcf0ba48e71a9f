"""The fact readers, with their answers checked as the controller checks them."""

import json
import sys

from ansible_collections.gpufabric.stack.plugins.module_utils._facts import collect as _collect
from ansible_collections.gpufabric.stack.plugins.module_utils._facts import python_env
from ansible_collections.gpufabric.stack.plugins.module_utils._facts.records import Facts, Python


def checked(record, value):
    """The readers' tests also run on a node's oldest Python, where the controller's code does not."""
    if value is not None and sys.version_info >= (3, 10):
        from ansible_collections.gpufabric.stack.plugins.plugin_utils._model.validation import validated

        validated(record, json.loads(json.dumps(value)))
    return value


def collect(**options):
    return checked(Facts, _collect.collect(**options))


def read_python(*arguments, **options):
    return checked(Python, python_env.read_python(*arguments, **options))
