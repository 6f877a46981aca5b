"""The `init` command."""

import os
import secrets
from importlib.resources import files
from pathlib import Path

from bridge.cli.scripts import scripts
from bridge.config.properties import escape_value
from bridge.model.errors import Rejected

_PREFIX_LINE = "#prefix.qualilified.name=denodo://production"


def templates() -> dict[str, str]:
    return {entry.name: entry.read_text("utf-8") for entry in (files("bridge.cli") / "templates").iterdir()}


def write_starter(folder: Path, prefix: str | None) -> None:
    conf = folder if folder.name == "conf" else folder / "conf"
    settings = conf / "application.properties"
    if settings.exists():
        raise Rejected("exists", f"{settings} would be overwritten. Nothing was written. Choose another folder.")
    # A clone of the repository already has the example files.
    texts = {conf / name: text for name, text in templates().items() if not (conf / name).exists()}
    # The prefix is random, because two installations with one prefix would overwrite each other's assets.
    prefix = prefix or f"denodo://server-{secrets.token_hex(3)}"
    prefix_line = "prefix.qualilified.name=" + escape_value(prefix)
    for subfolder in (conf, conf.parent / "lib"):
        subfolder.mkdir(parents=True, exist_ok=True)
    for path, text in texts.items():
        # The settings will hold secrets.
        with open(path, "x", encoding="utf-8", opener=lambda name, flags: os.open(name, flags, 0o600)) as stream:
            stream.write(text.replace(_PREFIX_LINE, prefix_line))
    _write_scripts(conf.parent / "bin")
    print(f"Wrote {settings}, which only you can read. An example request and example rules are beside it. Next:")
    print(f"  1. Fill in the settings. Before the first sync, check the prefix: {prefix}")
    print(f"  2. For JDBC, put Denodo's driver jar in {conf.parent / 'lib'}")
    print(f"  3. denodo-purview-bridge plan --config {settings} --database '*'")
    print(f"The scripts that start the service and ask it for a sync are in {conf.parent / 'bin'}")


def _write_scripts(folder: Path) -> None:
    """A clone has its own, which stay."""
    folder.mkdir(exist_ok=True)
    for name, text in scripts().items():
        if not (script := folder / name).exists():
            script.write_text(text, "utf-8", newline="")
            script.chmod(0o755)
