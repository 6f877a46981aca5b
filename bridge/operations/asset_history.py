"""Says what the bridge changed in one asset and when, and what it had written by some time."""

import re
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime, time
from math import inf
from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, WithJsonSchema

from bridge.model.errors import Rejected
from bridge.model.names import AssetId, parse_any
from bridge.operations.recording.entry import timestamp
from bridge.state.asset_history import AssetLookup, Renaming, Written
from bridge.state.history import History
from bridge.state.records import FieldChange, Record
from metamodel import Kind

_MANY_VALUED = ("label", "classification", "term", "Owner", "Expert")
"""A change in one of these fields adds or removes one value."""


def _moment(text: object) -> datetime:
    try:
        moment = datetime.fromisoformat(str(text))
        if re.fullmatch(r"\d{4}-\d\d-\d\d", str(text)):
            moment = datetime.combine(moment, time.max)
        return moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)
    except (ValueError, OverflowError):
        raise ValueError("must be a day such as 2026-03-31, or a time such as 2026-03-31T14:00Z") from None


class AssetQuery(BaseModel):
    model_config = ConfigDict(extra="forbid")

    asset: str = Field(
        max_length=10_000, description="A qualified name, with or without the prefix, or `DATABASE.VIEW`."
    )
    at: Annotated[datetime, BeforeValidator(_moment), WithJsonSchema({"type": "string"})] | None = Field(
        default=None, description="A day, which stands for its end, or a time. UTC is the default."
    )
    columns: bool = Field(default=False, description="Also lists the changes in a view's columns.")


class AssetChange(Record):
    run_id: str
    time: str
    caller: str
    ticket: str | None
    asset: str
    """The qualified name that it had after the change."""
    action: str
    modifier: str | None
    """Who had last modified the element in Denodo, if Denodo said so."""
    is_confirmed: bool
    """False if the run was cut off, so that it may not have written this."""
    fields: list[FieldChange]


class AssetState(Record):
    at: str
    asset: str | None
    """The qualified name that it had then. It is null if the asset did not exist."""
    is_complete: bool
    """False if the history lacks the asset's creation, and so has only the fields that changed since."""
    is_confirmed: bool = True
    """False if the last run that changed it by then was cut off."""
    fields: dict[str, Any]


class AssetHistory(Record):
    asset: str
    """Its latest qualified name."""
    changes: list[AssetChange]
    state: AssetState | None = None


def asset_history(history: History, prefix: str, query: AssetQuery) -> AssetHistory:
    lookup = AssetLookup(history, prefix)
    renamings = lookup.renamings()
    name = _latest_name(lookup, renamings, _qualified(query.asset, prefix))
    writes = sorted(_under_each_name(lookup, renamings, name, query.columns), key=lambda each: each.number)
    if not writes:
        message = (
            f"The history has no change of {name[:300]}. Check the name, or the changes are older than the history."
        )
        raise Rejected("unknown_asset", message)
    if query.at is None:
        return AssetHistory(asset=name, changes=list(map(_as_change, writes)))
    moment, oldest = timestamp(query.at), lookup.oldest_run() or ""
    if moment < oldest:
        raise Rejected("history_too_short", f"The history does not reach back so far. It starts at {oldest}.")
    own = [each for each in writes if "#" in name or "#" not in each.asset]
    earlier = [_as_change(each) for each in writes if each.run.started <= moment]
    return AssetHistory(asset=name, changes=earlier, state=_state_at(moment, own, name))


def _qualified(name: str, prefix: str) -> str:
    for candidate in (name, f"{prefix}/{name}") if "/" in name or "." not in name else ():
        if parse_any(prefix, candidate):
            return candidate
    parts = name.split(".", 2)
    if "/" in name or len(parts) == 1:
        forms = "DATABASE.VIEW, DATABASE.VIEW.COLUMN, or a qualified name as a reply shows it"
        raise Rejected("invalid_request", f'"{name[:200]}" names no asset under {prefix}. Write {forms}.')
    return AssetId(Kind.COLUMN if len(parts) == 3 else Kind.VIEW, *parts).qualified(prefix)


def _latest_name(lookup: AssetLookup, renamings: Sequence[Renaming], name: str) -> str:
    """An old name leads to the renamed asset, unless another asset has taken that name since."""
    since = max((each.number for each in lookup.writes(name)), default=0)
    for renaming in renamings:
        if renaming.number >= since and renaming.old.lower() == name.lower():
            name = renaming.new
    return name


def _under_each_name(lookup: AssetLookup, renamings: Sequence[Renaming], name: str, columns: bool) -> Iterator[Written]:
    """Goes back through the asset's names. What was written under one before it had it belongs to another asset."""
    until = inf
    for renaming in reversed(renamings):
        old, new = renaming.old.lower(), renaming.new.lower()
        if renaming.number >= until or old == new or name.lower() not in (old, new):
            continue
        writes = lookup.writes(name, with_columns=columns)
        is_new_name = new == name.lower()
        # A sync also puts back a name that a steward has edited. That is no rename.
        if is_new_name and not lookup.writes(renaming.old) and writes[0].number < renaming.number:
            continue
        yield from (each for each in writes if renaming.number <= each.number < until)
        if not is_new_name:
            return
        name, until = renaming.old, renaming.number
    yield from (each for each in lookup.writes(name, with_columns=columns) if each.number < until)


def _as_change(written: Written) -> AssetChange:
    run, change = written.run, written.change
    return AssetChange(
        run_id=run.id,
        time=run.started,
        caller=run.caller,
        ticket=run.ticket,
        asset=written.asset,
        action=written.action,
        modifier=change.modifier if change else None,
        is_confirmed=change is None or bool(change.applied),
        fields=change.fields if change else [],
    )


def _state_at(moment: str, writes: Sequence[Written], latest_name: str) -> AssetState:
    fields: dict[str, Any] = {}
    earlier = [each for each in writes if each.run.started <= moment]
    later = writes[len(earlier) :]
    is_complete = False
    for written in earlier:
        if written.action == "create":
            fields, is_complete = {}, written.change is not None
        for change in written.change.fields if written.change and written.action != "delete" else ():
            _apply(change, fields)
    if earlier[-1].action == "delete" if earlier else bool(later) and later[0].action in ("create", "restore"):
        return AssetState(at=moment, asset=None, is_complete=True, fields={})
    # Without the creation, the next change of a field still shows what it was.
    for change in (change for each in later if each.change and not is_complete for change in each.change.fields):
        if change.field not in _MANY_VALUED:
            fields.setdefault(change.field, change.before)
    is_confirmed = not earlier or _as_change(earlier[-1]).is_confirmed
    name = earlier[-1].asset if earlier else fields.get("qualifiedName", latest_name)
    fields = {field: value for field, value in fields.items() if value not in (None, []) and field != "qualifiedName"}
    return AssetState(at=moment, asset=name, is_complete=is_complete, is_confirmed=is_confirmed, fields=fields)


def _apply(change: FieldChange, fields: dict[str, Any]) -> None:
    if change.field in _MANY_VALUED:
        fields[change.field] = sorted({*fields.get(change.field, ()), change.after} - {change.before, None})
    else:
        fields[change.field] = change.after
