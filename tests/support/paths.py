"""Where the tests find what lies outside the repository."""

import os
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
SHARED = ROOT.parent / "shared"
JARS = ROOT / ".venv" / "jars"


def shared_file(name):
    path = SHARED / name
    if not path.exists():
        pytest.skip(f"needs ../shared/{name}, which is not part of the repository")
    return path


def java_jar(name):
    """The path of a test jar. Without it or without Java the test skips, but in CI it fails."""
    from bridge.sources.java import find_java

    jar = JARS / f"{name}.jar"
    if not (jar.exists() and find_java()):
        stop = pytest.fail if os.environ.get("CI") else pytest.skip
        stop(f"needs Java and {name}.jar: run bin/test, which installs them or says how to")
    return jar


def npm_script(name):
    """The path of a script for the browser. Without it the test skips, but in CI it fails."""
    if not (script := ROOT / ".venv" / f"{name}.min.js").exists():
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"needs {script.name}: run bin/test, with npm installed")
    return script
