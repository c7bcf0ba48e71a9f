"""Follow docs/design.md to add a component to a copy of the project."""

import re

from support.lab.checkout import copy_checkout

PATH = "/etc/profile.d/gpufabric-nccl-debug.sh"


def add_lines(path, diff):
    """Each run of + lines goes after the line of context before it."""
    text = path.read_text()
    for context, added in re.findall(r"^ (.*\n)((?:\+.*\n)+)", diff, re.MULTILINE):
        assert text.count(context) == 1, context
        text = text.replace(context, context + re.sub(r"(?m)^\+", "", added))
    path.write_text(text)


def follow_the_page(project):
    page = (project / "docs/design.md").read_text().partition("## Adding a component")[2]
    for language, name, block in re.findall(r"^```(\w+) (\S+)\n(.*?)^```", page, re.MULTILINE | re.DOTALL):
        if language == "diff":
            add_lines(project / name, block)
        else:
            (project / name).parent.mkdir(parents=True, exist_ok=True)
            (project / name).write_text(block)
    (project / "plugins/plugin_utils/_components/nccl_debug/__init__.py").touch()
    for name in ("meta/main.yml", "tasks/main.yml"):
        copied = (project / "roles/job_env" / name).read_text()
        (project / "roles/nccl_debug" / name).write_text(copied.replace("job_env", "nccl_debug"))


def test_the_design_pages_component_is_checked_applied_repaired_and_removed(lab):
    project = copy_checkout(lab.folder / "project")
    follow_the_page(project)
    node = lab.add("gpu01", toolkit=False)

    def play(playbook, *arguments, level="info"):
        settings = {"gpufabric_components": "nccl_debug", "nccl_debug_level": level}
        env = {"ANSIBLE_CONFIG": str(project / "ansible.cfg")}
        return lab.play(playbook, *arguments, settings=settings, cwd=project, env=env)

    def level_at_login():
        return node.run("sh", "-lc", "echo $NCCL_DEBUG", user="alice").stdout.strip()

    assert "warn, info" in play("site.yml", level="loud").finding(node, "bad_setting")
    assert play("site.yml", "--check").succeeded().states(node) == {"nccl_debug": "pending"}
    assert level_at_login() == ""
    assert play("site.yml").succeeded().states(node) == {"nccl_debug": "applied"}
    assert level_at_login() == "INFO"
    assert play("site.yml").succeeded().changed == 0

    node.run("truncate", "--size=0", PATH)
    assert PATH in play("verify.yml").finding(node, "component_broken")
    assert play("site.yml").succeeded().states(node) == {"nccl_debug": "applied"}
    assert level_at_login() == "INFO"

    assert play("uninstall.yml").succeeded().states(node) == {"nccl_debug": "applied"}
    assert PATH not in node.run("find", "/etc/profile.d").stdout
