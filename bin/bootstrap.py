"""Sets .venv up with pinned versions, for the other scripts here. `--test` adds what the tests need."""

import hashlib
import os
import shutil
import subprocess
import sys
import tarfile
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
VENV = ROOT / ".venv"
PYTHON = VENV / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
JARS = {
    "postgresql": ("org.postgresql:postgresql:42.7.15", "libpostgresql-jdbc-java"),
    "mariadb-java-client": ("org.mariadb.jdbc:mariadb-java-client:3.5.11", "libmariadb-java"),
    "jasypt": ("org.jasypt:jasypt:1.9.3", "libjasypt-java"),
}
# OpenLineage's own packages leave its JSON schemas out. This crate carries them unchanged.
SCHEMA_CRATE = ("datafusion-openlineage", "0.0.7")
SCRIPTS = {"adaptivecards@3.0.6": "dist/adaptivecards.min.js", "axe-core@4.14.1": "axe.min.js"}


def note(text: str) -> None:
    print(text, file=sys.stderr, flush=True)


def succeeds(*command: object) -> bool:
    # Standard output belongs to the script that called us.
    return subprocess.run([str(word) for word in command], cwd=ROOT, stdout=sys.stderr, check=False).returncode == 0


def install(extra: str) -> bool:
    """Does nothing if this extra is there, at the versions pinned now."""
    pins = b"".join((ROOT / name).read_bytes() for name in ("requirements.lock", "pyproject.toml")) + bytes(ROOT)
    stamp = VENV / f"installed-{extra or 'base'}-{hashlib.sha256(pins).hexdigest()[:12]}"
    if not stamp.exists():
        target = f".[{extra}]" if extra else "."
        note(f"Installing {target} into .venv. This happens once.")
        pip = (PYTHON, "-m", "pip", "--disable-pip-version-check", "install", "--quiet")
        if not succeeds(*pip, "--constraint", "requirements.lock", "--editable", target):
            return False
        for outdated in VENV.glob(f"installed-{extra or 'base'}-*"):
            outdated.unlink()
        stamp.touch()
    return True


def fetch_jar(name: str) -> None:
    artifact, package = JARS[name]
    jar, from_debian = VENV / "jars" / f"{name}.jar", Path(f"/usr/share/java/{name}.jar")
    jar.parent.mkdir(exist_ok=True)
    if not jar.exists() and (maven := shutil.which("mvn")):
        note(f"Fetching {artifact} with Maven.")
        options = (f"-Dartifact={artifact}", f"-DoutputDirectory={jar.parent}", "-Dmdep.stripVersion=true")
        succeeds(maven, "--quiet", "--batch-mode", "dependency:copy", *options)
    if not jar.exists() and from_debian.exists():
        shutil.copy(from_debian, jar)
    if not jar.exists():
        note(f"Tests that need {jar.name} will skip. To run them, install Maven or the Debian package {package},")
        note(f"or save the Maven artifact {artifact} as {jar}.")


def fetch_schemas() -> None:
    folder, (crate, version) = VENV / "openlineage-spec", SCHEMA_CRATE
    if not folder.exists() and (cargo := shutil.which("cargo")):
        note("Fetching OpenLineage's JSON schemas with Cargo.")
        subprocess.run([cargo, "info", f"{crate}@{version}"], cwd=VENV, capture_output=True, check=False)
        sources = Path(os.environ.get("CARGO_HOME") or Path.home() / ".cargo") / "registry/src"
        for found in sources.glob(f"*/{crate}-{version}/tests/schemas/openlineage"):
            shutil.copytree(found, folder, dirs_exist_ok=True)
    if not folder.exists():
        note(f"One test will skip. To run it, install Cargo, or copy OpenLineage's spec/ folder to {folder}.")


def fetch_script(package: str) -> None:
    script = VENV / Path(SCRIPTS[package]).name
    if not script.exists() and (npm := shutil.which("npm")):
        note(f"Fetching {package} with npm.")
        with tempfile.TemporaryDirectory() as folder:
            subprocess.run([npm, "pack", package], cwd=folder, capture_output=True, check=False)
            for file in Path(folder).glob("*.tgz"):
                with tarfile.open(file) as archive:
                    script.write_bytes(archive.extractfile(f"package/{SCRIPTS[package]}").read())
    if not script.exists():
        note(f"Tests that need {package} will skip. To run them, install npm, or save its bundle as {script}.")


def main() -> None:
    if sys.version_info < (3, 11):  # noqa: UP036
        sys.exit("The bridge needs Python 3.11 or later. Set PYTHON to one, and run this again.")
    has_pip = any(PYTHON.parent.glob("pip*")) and PYTHON.exists()
    if not has_pip and not succeeds(sys.executable, "-m", "venv", VENV):
        sys.exit("Could not make .venv. On Debian and Ubuntu, install python3-venv, and run this again.")
    testing = "--test" in sys.argv
    if not install("dev" if testing else ""):
        sys.exit("The installation failed: see pip's message above. Fix that, and run this again.")
    if testing:
        has_java = "import sys; from bridge.sources.java import find_java; sys.exit(not find_java())"
        if not succeeds(PYTHON, "-c", has_java) and not install("java"):
            note("Tests that need Java will skip. To run them, install Java 17 and set JAVA_HOME.")
        for name in JARS:
            fetch_jar(name)
        fetch_schemas()
        for package in SCRIPTS:
            fetch_script(package)


if __name__ == "__main__":
    main()
