"""The Jinja filters that format values for the pages. Jinja escapes their results."""

import json
import re
from collections.abc import Callable, Mapping
from datetime import datetime
from functools import partial
from typing import Any, NamedTuple
from urllib.parse import quote

from flask import url_for
from markupsafe import Markup

from bridge.config.console import ConsoleSettings
from bridge.model.names import AssetId, parse_any, title_of
from bridge.model.redaction import hide_credentials
from bridge.model.search import CONTACTS
from bridge.model.text import counted, well_formed, where_they_differ
from bridge.state.records import FieldChange, RunRecord
from bridge.web.console.preview_form import in_form_words
from metamodel import Kind

_MAX_CHARACTERS = 300
_MAX_LINES = 20
_OBJECT_ID = re.compile(r"\b[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}\b", re.IGNORECASE)
_CURATION_LABELS = {
    "userDescription": "description",
    "Owner": "owner",
    "Expert": "expert",
    "link (inputToProcesses)": "read by the process",
    "link (outputFromProcesses)": "written by the process",
}
_KINDS = {"plan": "Preview", "load": "Snapshot load", "jobs": "Job lineage"}
_ENDINGS = {
    **dict.fromkeys(("synced", "restored", "applied"), "finished"),
    "planned": "ready",
    "partial": "partly done",
    "busy": "not started",
    "rejected": "refused",
}


class Sides(NamedTuple):
    """The lines that a change removes, and those that it adds."""

    removed: list[str]
    added: list[str]


def filters(prefix: str, console: ConsoleSettings, catalog_link: str | None) -> dict[str, Callable[..., Any]]:
    def catalog_url(guid: str) -> str | None:
        return catalog_link and catalog_link.replace("{guid}", quote(guid, safe=""))

    return {
        "asset": partial(title_of, prefix),
        "asset_url": partial(_asset_url, prefix),
        "breakable": _breakable,
        "catalog_url": catalog_url,
        "advice": in_form_words,
        "counted": counted,
        "curation_line": partial(_curation_line, console.people),
        "is_web_address": lambda text: bool(re.fullmatch(r"https?://[^\s@]+", str(text))),
        "moment": lambda text: f"{datetime.fromisoformat(text):%Y-%m-%d %H:%M %Z}",
        "number": "{:,}".format,
        "people": partial(with_names, console.people),
        "redacted": lambda value: hide_credentials(str(value)),
        "run_kind": _run_kind,
        "run_title": lambda run: f"{_run_kind(run)} {_ENDINGS.get(run.ending, run.ending)}",
        "sides": _sides,
        "short_sides": _short_sides,
        "spaced": lambda name: re.sub("(?<=[a-z])(?=[A-Z])|_", " ", name).capitalize(),
    }


def encodable(value: object) -> object:
    """Every value on a page passes through this. Markup stays markup."""
    if not isinstance(value, str):
        return value
    return Markup(well_formed(value)) if isinstance(value, Markup) else well_formed(value)


def with_names(people: Mapping[str, str], text: object) -> str:
    """The catalog knows a contact only by its object id in Entra."""
    return _OBJECT_ID.sub(lambda found: people.get(found[0].lower(), f"Entra id {found[0]}"), str(text))


def _curation_line(people: Mapping[str, str], line: str) -> str:
    """The history stores a line such as `userDescription: …`, in the catalog's words."""
    label, _, value = line.partition(": ")
    return f"{_CURATION_LABELS.get(label, label)}: {with_names(people, value) if label.lower() in CONTACTS else value}"


def page_for(asset_id: AssetId) -> tuple[AssetId, str | None]:
    """The asset whose page shows this one, and the column to trace there."""
    if asset_id.parent and asset_id.kind in (Kind.COLUMN, Kind.TABLE_COLUMN):
        return asset_id.parent, asset_id.detail
    return page_for(asset_id.parent) if asset_id.parent and asset_id.kind is Kind.PROCESS else (asset_id, None)


def _asset_url(prefix: str, name: str, column: str | None = None) -> str | None:
    """None for another tool's asset, which has no page."""
    if (asset_id := parse_any(prefix, name)) is None or asset_id.kind is Kind.SERVER:
        return None
    asset_id, own_column = page_for(asset_id)
    column = own_column or column
    anchor = "lineage" if column else None
    # Only the qualified name tells apart two views whose names differ just in case.
    if asset_id.kind is Kind.VIEW and type(asset_id.name) is type(asset_id.database) is str:
        return url_for("console.view", database=asset_id.database, view=asset_id.name, column=column, _anchor=anchor)
    return url_for("console.asset", name=asset_id.qualified(prefix), column=column, _anchor=anchor)


def _breakable(name: str) -> Markup:
    """Lets a long name wrap between its parts, and not within one."""
    return Markup("<wbr>").join(re.split(r"(?<=\w[./#_])", str(name)))


def _run_kind(run: RunRecord) -> str:
    return "Scan" if run.kind == "sync" and run.request.get("source") else _KINDS.get(run.kind, run.kind.capitalize())


def _sides(change: FieldChange) -> Sides:
    if isinstance(change.before, list) and isinstance(change.after, list):
        before, after = set(change.before), set(change.after)
        return Sides(_lines(sorted(before - after)), _lines(sorted(after - before)))
    return Sides(_lines([change.before]), _lines([change.after]))


def _short_sides(sides: Sides) -> Sides:
    """Of two long texts, it keeps the part in which they differ."""
    if len(sides.removed) == len(sides.added) == 1:
        return Sides(*([text] for text in where_they_differ(sides.removed[0], sides.added[0], _MAX_CHARACTERS)))
    return Sides(*([_cut(line) for line in lines[:_MAX_LINES]] for lines in sides))


def _cut(text: str) -> str:
    return text if len(text) <= _MAX_CHARACTERS else text[:_MAX_CHARACTERS] + "…"


def _lines(values: list[Any]) -> list[str]:
    return [value if isinstance(value, str) else json.dumps(value) for value in values if value is not None]
