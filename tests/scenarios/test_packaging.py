"""Installed apart from the checkout, the product is whole."""

import subprocess
import sys

import pytest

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
def test_an_install_runs_the_demo_outside_the_checkout(tmp_path, source):
    target = f"git+{ROOT.as_uri()}"
    if source == "wheel":
        run(sys.executable, "-m", "build", "--outdir", tmp_path, ROOT, cwd=tmp_path)
        (target,) = tmp_path.glob("*.whl")
    run(sys.executable, "-m", "venv", "venv", cwd=tmp_path)
    run("venv/bin/pip", "install", "--quiet", "--constraint", ROOT / "requirements.lock", target, cwd=tmp_path)
    assert "HTTP 409" in run("venv/bin/denodo-purview-bridge", "demo", cwd=tmp_path)
    run("venv/bin/denodo-purview-bridge", "init", "site", cwd=tmp_path)
    assert (tmp_path / "site/conf/input.json").exists()
