"""What the tests of bundles share."""

import json
import zipfile


def cut_off(lab):
    """Take away all that the lab serves. Returns a function that gives the requests made since."""
    for served in list((lab.folder / "www").iterdir()):
        served.rename(lab.folder / f"gone-{served.name}")
    log = lab.folder / "http.log"
    before = log.read_text()
    assert "GET /debian12/" in before
    return lambda: log.read_text().removeprefix(before)


def manifest(bundle):
    return json.loads((bundle / "manifest.json").read_text())


def small_torch_index(lab):
    """An index with numpy, and a torch that only imports. The real one is 3 GB."""
    folder = lab.files / "small/torch"
    folder.mkdir(parents=True)
    folder.with_name("numpy").symlink_to((lab.folder / "www/simple/numpy").resolve())
    files = {
        "torch/__init__.py": "from . import cuda, ops\nfrom .version import __version__\n",
        "torch/cuda.py": "def is_available():\n    return False\n",
        "torch/ops.py": "from ctypes import CDLL as load_library\n",
        "torch/version.py": "__version__ = '2.14.1+cu130'\ncuda = '13.0'\nhip = None\n",
        "torch/lib/libtorch_python.so": "",
        "torch-2.14.1.dist-info/METADATA": "Metadata-Version: 2.1\nName: torch\nVersion: 2.14.1\n",
        "torch-2.14.1.dist-info/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
        "torch-2.14.1.dist-info/RECORD": "",
    }
    with zipfile.ZipFile(folder / "torch-2.14.1-py3-none-any.whl", "w") as wheel:
        for name, content in files.items():
            wheel.writestr(name, content)
    return f"{lab.files_url}/small"
