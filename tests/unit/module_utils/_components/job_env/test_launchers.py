import subprocess

import pytest
from ansible_collections.gpufabric.stack.plugins.module_utils._components.job_env.launchers import (
    plain_text,
    run_script,
)
from ansible_collections.gpufabric.stack.plugins.module_utils._components.job_env.scripts import named_environment_text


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


@pytest.fixture
def run_among(tmp_path):
    prefix = tmp_path / "my prefix"
    for name, variables in {"a": {"ONLY_A": "it's"}, "b": {}}.items():
        home = prefix / "environments" / name
        home.mkdir(parents=True)
        paths = {"LD_LIBRARY_PATH": [f"{home}/nvshmem/current/lib"]}
        (home / "env.sh").write_text(named_environment_text(str(prefix), {"NAME": name, **variables}, paths))
        (home / "programs").write_text(f"# a header\n{tmp_path}/{name}/bin\n")
        (tmp_path / name).mkdir()
        (tmp_path / name / "bin").symlink_to("/bin")
    (tmp_path / "run").write_text(run_script(str(prefix), None, several=True))

    def run(*words, **env):
        argv, env = ["/bin/sh", tmp_path / "run", *words], {"PATH": "/usr/bin:/bin", **env}
        done = subprocess.run(argv, env=env, capture_output=True, text=True, check=False)
        return (done.stdout + done.stderr).strip().replace(str(prefix), "PREFIX")

    return run


def test_the_environment_is_the_named_one_or_the_commands_or_the_active_one(run_among, tmp_path):
    show, active = ("-c", "echo $NAME"), {"CONDA_PREFIX": f"{tmp_path}/b"}
    assert run_among("--env", "b", tmp_path / "a/bin/sh", *show) == "b"
    assert run_among(tmp_path / "a/bin/sh", *show, **active) == "a"
    assert run_among("sh", *show, **active) == "b"
    assert run_among("sh", *show).endswith("name one with --env: a, b")
    for name in ("../environments/a", "*", "a, b"):
        assert "has no environment" in run_among("--env", name, "true")


def test_a_job_keeps_nothing_of_another_environment_and_all_that_is_the_users(run_among, tmp_path):
    nested = ("--env", "a", "sh", tmp_path / "run", "--env", "b", "sh", "-c", 'echo "$NAME|$ONLY_A|$LD_LIBRARY_PATH"')
    assert run_among(*nested) == "b||PREFIX/environments/b/nvshmem/current/lib"
    own = {"NAME": "mine", "ONLY_A": "too", "LD_LIBRARY_PATH": "/my $(libs)"}
    assert run_among(*nested, **own) == "mine|too|/my $(libs):PREFIX/environments/b/nvshmem/current/lib"
