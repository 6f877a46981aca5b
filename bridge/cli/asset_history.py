"""The command `runs --asset`."""

import json
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from bridge.cli.inputs import prepare_state, reading_settings
from bridge.cli.show import field_lines, say
from bridge.config.settings import read_prefix, read_state_dir
from bridge.model.request import invalid_query
from bridge.operations.asset_history import AssetChange, AssetQuery, AssetState, asset_history
from bridge.state.history import History


def show_asset_history(config: Path, defines: list[str] | None, flags: dict[str, Any], as_json: bool) -> None:
    with reading_settings(config, defines) as values:
        state_dir, prefix = read_state_dir(values), read_prefix(values)
    prepare_state(values, state_dir)
    try:
        query = AssetQuery.model_validate(flags)
    except ValidationError as error:
        raise invalid_query(error) from None
    found = asset_history(History(state_dir, prefix), prefix, query)
    if as_json:
        print(json.dumps(found.model_dump(by_alias=True)))
    elif found.state:
        _show_state(found.state, found.asset)
    else:
        for change in found.changes:
            _show_change(change, prefix)


def _show_change(change: AssetChange, prefix: str) -> None:
    say(f"{change.time}  {change.action}  {change.asset.removeprefix(f'{prefix}/')}", "bold")
    notes = [f"run {change.run_id} by {change.caller}"]
    notes += [f"ticket {change.ticket}"] if change.ticket else []
    notes += [f"last modified in Denodo by {change.modifier}"] if change.modifier else []
    notes += [] if change.is_confirmed else ["the run was cut off, and may not have written this"]
    say(f"  {'; '.join(notes)}", "dim")
    for field in change.fields if change.action not in ("create", "delete") else ():
        for line in field_lines(field.field, field.before, field.after, field.cause):
            say(f"  {line}")


def _show_state(state: AssetState, latest_name: str) -> None:
    if state.asset is None:
        say(f"At {state.at}, the catalog did not have {latest_name}.")
        return
    say(f"{state.asset} at {state.at}", "bold")
    for field, value in state.fields.items():
        say(f"  {field}: {json.dumps(value, ensure_ascii=False)}")
    if not state.is_confirmed:
        say("The last run that changed it was cut off, and may not have written its changes.")
    if not state.is_complete:
        say("The history does not reach back to its creation, so fields that have not changed since are missing.")
