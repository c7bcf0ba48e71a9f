import subprocess

import pytest
from ansible_collections.gpufabric.stack.plugins.module_utils._components.job_env.launchers import (
    plain_text,
    run_script,
)


@pytest.fixture
def run(tmp_path):
    (tmp_path / "env.sh").write_text("export GREETING=hello\n")
    (tmp_path / "run").write_text(run_script(str(tmp_path), "/my env/bin"))
    return lambda *words: subprocess.run(
        ["/bin/sh", tmp_path / "run", *words],
        env={"PATH": "/usr/bin:/bin"},
        capture_output=True,
        text=True,
        check=False,
    )


@pytest.mark.parametrize("options", [(), ("--env", "default"), ("--env=default", "--")])
def test_the_command_gets_the_settings_the_programs_and_its_own_words(run, options):
    done = run(*options, "sh", "-c", 'echo "$GREETING|$PATH|$1"; exit 7', "sh", "$(a b)")
    assert (done.returncode, done.stdout) == (7, "hello|/my env/bin:/usr/bin:/bin|$(a b)\n")


@pytest.mark.parametrize(
    ("words", "said"), [((), "usage"), (("--env",), "usage"), (("--env", "x", "true"), "no environment x")]
)
def test_a_wrong_call_is_refused(run, words, said):
    done = run(*words)
    assert (done.returncode, said in done.stderr) == (2, True)


def test_the_plain_file_has_only_what_systemd_and_docker_read_alike():
    lines = plain_text({"A": "=mlx5_0:1,mlx5_1:1", "B": None, "C": "a b", "D": '"quoted"', "E": "a\\b"}).splitlines()
    assert [line for line in lines if not line.startswith("#")] == ["A==mlx5_0:1,mlx5_1:1", "C=a b"]
    assert sum("is left out" in line for line in lines) == 2
