"""Installed apart from the checkout, the product is whole."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.installation import START, SYNC, Installation
from tests.support.paths import ROOT
from tests.support.world import environment


def run(*words, cwd):
    done = subprocess.run(words, cwd=cwd, env=environment(), capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.mark.slow
@pytest.mark.skipif("CI" not in environment(), reason="installs from the package index, so it runs when CI is set")
@pytest.mark.timeout(900)
@pytest.mark.parametrize("source", ["wheel", "git"])
def test_an_install_runs_the_demo_and_the_manuals_scripts_outside_the_checkout(world, tmp_path, source):
    target = f"git+{ROOT.as_uri()}"
    if source == "wheel":
        run(sys.executable, "-m", "build", "--outdir", tmp_path, ROOT, cwd=tmp_path)
        (target,) = tmp_path.glob("*.whl")
    run(sys.executable, "-m", "venv", "venv", cwd=tmp_path)
    run("venv/bin/pip", "install", "--quiet", "--constraint", ROOT / "requirements.lock", target, cwd=tmp_path)
    assert "HTTP 409" in run("venv/bin/denodo-purview-bridge", "demo", cwd=tmp_path)
    sync_by_the_scripts_of(tmp_path / "venv/bin/denodo-purview-bridge", world)


def test_init_writes_scripts_that_give_a_sync(world):
    sync_by_the_scripts_of(Path(sys.executable).with_name("denodo-purview-bridge"), world)


def sync_by_the_scripts_of(program, world):
    installation = Installation(world, program)
    world.save()
    with installation.serving("-DDENODO_EXPORT_ENCRYPTION_PASSWORD=key"):
        done = installation.script(SYNC, installation.home / "conf/input.json")
    assert done.returncode == 0, done.stderr
    assert json.loads(done.stdout.splitlines()[-1])["views"]["created"] == 10
    batch_files = [(installation.home / "bin" / name).with_suffix(".bat").read_bytes() for name in (START, SYNC)]
    assert [(b" serve " in text, b" trigger " in text, b"\r\n" in text) for text in batch_files] == [
        (True, False, True),
        (False, True, True),
    ]


def test_in_a_clone_the_scripts_install_new_dependencies_before_they_start(world):
    installation = Installation(world)
    (installation.home / ".venv/bin").mkdir(parents=True)
    (installation.home / ".venv/installed-base-outdated").touch()
    (installation.home / ".venv/bin/denodo-purview-bridge").symlink_to(shutil.which("true"))
    (installation.home / "bin/bootstrap.py").write_text("print('bootstrap ran')")
    assert installation.script(START).stdout == "bootstrap ran\n"
