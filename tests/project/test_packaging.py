"""shadergen as others get it: a wheel, a git URL, a pre-commit hook and a workflow."""

import asyncio
import os
import shutil
import subprocess
import sys

import pytest
import rattler
import yaml

from support import ROOT, write
from support.inprocess import invoke

pytestmark = pytest.mark.heavy

ACTIONLINT = "actionlint==1.7.12"
PRE_COMMIT = "pre-commit==4.7.0"
GIT = ("git", "-c", "user.name=Test", "-c", "user.email=test@example.invalid")


def run(*command, cwd, status=0, **variables):
    env = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    env |= {name: str(value) for name, value in variables.items()}
    done = subprocess.run(
        list(map(str, command)),
        cwd=cwd,
        env=env,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        encoding="utf-8",
    )
    assert done.returncode == status, done.stdout
    assert "Traceback" not in done.stdout
    return done.stdout


def pip(scripts, *arguments):
    """This environment's pip, on another. Giving that one its own would take seconds."""
    return run(sys.executable, "-m", "pip", "--python", scripts / "python", *arguments, cwd=scripts)


def environment(folder, *requirements):
    run(sys.executable, "-m", "venv", "--without-pip", folder, cwd=folder.parent)
    pip(folder / "bin", "install", "--quiet", "--no-compile", *requirements)
    return folder / "bin"


@pytest.fixture(scope="module")
def clone(tmp_path_factory):
    """A repository of the working tree, as it would be committed."""
    folder = tmp_path_factory.mktemp("clone")
    listed = run("git", "ls-files", "-z", "--cached", "--others", "--exclude-standard", cwd=ROOT)
    for name in filter(lambda name: (ROOT / name).is_file(), listed.split("\0")):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(ROOT / name, folder / name)
    for step in (["init"], ["add", "."], ["commit", "--no-verify", "-m", "A release"]):
        run(*GIT, *step, cwd=folder)
    return folder


def head(clone):
    return run("git", "rev-parse", "HEAD", cwd=clone).strip()


@pytest.mark.parametrize("origin", ["wheel", "git"])
def test_an_install_works_outside_the_checkout(clone, tmp_path, origin):
    # Older versions of pip want a host in a named requirement's URL.
    url = f"git+{clone.as_uri().replace('///', '//localhost/')}@{head(clone)}"
    if origin == "wheel":
        # By way of the sdist, which must therefore be whole too.
        run(sys.executable, "-m", "build", "--outdir", tmp_path / "dist", clone, cwd=tmp_path)
        url = next(tmp_path.glob("dist/*.whl")).as_uri()
    scripts = environment(tmp_path / "env", f"shadergen @ {url}")
    project = tmp_path / "my ops"

    def shadergen(*arguments, **options):
        return run(scripts / "shadergen", *arguments, cwd=project, **options)

    installed = pip(scripts, "freeze").lower()
    assert not [name for name in ("wgpu", "vulkan", "numpy", "rattler") if name in installed]
    run(scripts / "shadergen", "init", project, cwd=tmp_path)
    workflow = yaml.safe_load((project / ".github/workflows/shaders.yml").read_text())
    assert workflow["env"]["SHADERGEN_URL"] == (url if origin == "git" else "")
    shadergen("--help")
    shadergen("init", ".", "--op", "glu")
    # What is not copied in comes from the library in the wheel.
    shutil.rmtree(project / "templates/lib")
    assert "2 ops" in shadergen("build")
    shadergen("check", "out")
    # The script that links WESL must have come with the package too.
    write(project, {"web/a.wesl": "@if(FAST) const a = 1;\n"})
    assert "wesl" in shadergen("check", "web")
    for language in ("c", "ts", "rust"):
        shadergen("vendor", "out", tmp_path / language, "--lang", language)
        shadergen("vendor", "--check", tmp_path / language)
    for command in (["test"], ["bench"], ["tune"], ["run", "glu"]):
        assert "shadergen[run]" in shadergen(*command, status=1)
    empty = {"SHADERGEN_TOOLCHAIN_DIR": tmp_path / "toolchain"}
    assert "shadergen[toolchain]" in shadergen("toolchain", "install", status=1, **empty)

    pip(scripts, "install", "--quiet", "--no-compile", f"shadergen[run] @ {url}")
    shadergen("test")


def test_the_pre_commit_hooks_stop_a_bad_shader_and_a_stale_pack(clone, tmp_path):
    scripts = environment(tmp_path / "env", PRE_COMMIT)
    project = tmp_path / "project"
    invoke("init", project, cwd=tmp_path)
    invoke("build", cwd=project)
    hooks = [{"id": "shadergen-check"}, {"id": "shadergen-build-check"}]
    files = {
        ".pre-commit-config.yaml": yaml.dump(
            {"repos": [{"repo": str(clone), "rev": head(clone), "hooks": hooks}]}
        ),
        "a.comp": '#version 450\n#include "f.h"\nvoid main() { f(); }\n',
        "f.h": "void f() {}\n",
    }
    run("git", "init", cwd=write(project, files))

    def commit(status):
        run("git", "add", ".", cwd=project)
        home = {"PRE_COMMIT_HOME": tmp_path / "hooks"}
        output = run(scripts / "pre-commit", "run", cwd=project, status=status, **home)
        run(*GIT, "commit", "-m", "A change", cwd=project)
        return output

    assert commit(0).count("Passed") == 2
    write(project, {"f.h": "void g() {}\n"})
    assert "a.comp:3: error" in commit(1)
    template = project / "templates/scale_add.wgsl.jinja"
    template.write_text(template.read_text() + "// more\n")
    assert "stale" in commit(1)


def test_the_workflows_pass_actionlint(tmp_path):
    async def install():
        virtual = rattler.VirtualPackage.detect()
        records = await rattler.solve(["conda-forge"], [ACTIONLINT], virtual_packages=virtual)
        await rattler.install(records, tmp_path / "tools", show_progress=False)

    asyncio.run(install())
    invoke("init", "project", cwd=tmp_path)
    workflows = [*tmp_path.glob("project/.github/workflows/*"), *ROOT.glob("examples/github/*")]
    assert len(workflows) == 2
    actionlint = tmp_path / "tools/bin/actionlint"
    run(actionlint, *workflows, cwd=tmp_path)
    broken = tmp_path / "broken.yml"
    broken.write_text(workflows[0].read_text().replace("runner.os", "runner.so"))
    run(actionlint, broken, cwd=tmp_path, status=1)
