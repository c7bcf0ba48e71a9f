import pytest
from ansible_collections.gpufabric.stack.plugins.module_utils._build.compiler_cache import digest_of_included

SOURCE = {
    "setup.py": "",
    "dispatch.cu": '#include "kernels/configs.cuh"\n#  include <combine.cu>\n',
    "combine.cu": "",
    "kernels/configs.cuh": '#include "table.def"\n',
    "kernels/table.def": "",
}


@pytest.mark.parametrize("name", SOURCE)
def test_only_a_change_to_an_included_file_compiles_the_other_cuda_files_again(tmp_path, name):
    (tmp_path / "kernels").mkdir()
    (tmp_path / "gone.h").symlink_to("nowhere")
    for path, text in SOURCE.items():
        (tmp_path / path).write_text(text)
    before = digest_of_included(tmp_path)
    (tmp_path / name).write_text(SOURCE[name] + "// changed\n")
    assert (digest_of_included(tmp_path) == before) == (name in ("setup.py", "dispatch.cu"))
