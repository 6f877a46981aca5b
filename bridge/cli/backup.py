"""The `backup` command."""

import json
from pathlib import Path

from bridge.cli.inputs import reading_settings
from bridge.cli.show import say
from bridge.config.settings import read_state_dir
from bridge.state.backup import back_up


def run_backup(config: Path, defines: list[str] | None, folder: Path, as_json: bool) -> None:
    """It converts no file, so a new release can take the backup that the old one would go back to."""
    with reading_settings(config, defines) as values:
        state_dir = read_state_dir(values)
    names = back_up(state_dir, folder.absolute())
    if as_json:
        print(json.dumps({"status": "copied", "folder": str(folder.absolute()), "files": names}))
    else:
        say(f"Copied {', '.join(names)} to {folder}. To use the copy, make it bridge.state-dir.")
