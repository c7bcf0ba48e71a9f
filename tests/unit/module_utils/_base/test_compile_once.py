import json
import subprocess
import sys
import zipfile

from ansible_collections.gpufabric.stack.plugins.module_utils._base import compile_once as _compile_once

PROGRAM = """
import inspect, json, sys
sys.path.insert(0, sys.argv[1])
import ours._base.compile_once
compiled = []
sys.addaudithook(lambda event, details: event == "compile" and compiled.append(details[1]))
from ours.inner import leaf
from ours._base import sibling
print(json.dumps([compiled, leaf.__file__, leaf.__loader__.archive, inspect.getsource(leaf)]))
"""


def test_a_zipped_file_is_compiled_once_and_keeps_its_name_and_source(tmp_path):
    payload = tmp_path / "payload.zip"
    with zipfile.ZipFile(payload, "w") as archive:
        archive.write(_compile_once.__file__, "ours/_base/compile_once.py")
        archive.writestr("ours/_base/__init__.py", "")
        for name in ("__init__", "inner/__init__", "inner/leaf", "_base/sibling"):
            archive.writestr(f"ours/{name}.py", "VALUE = 1\n")
    compiled, *leaf = json.loads(subprocess.check_output([sys.executable, "-I", "-c", PROGRAM, payload]))
    assert compiled == [f"{payload}/ours/{name}.py" for name in ("inner/__init__", "inner/leaf", "_base/sibling")]
    assert leaf == [compiled[1], str(payload), "VALUE = 1\n"]
