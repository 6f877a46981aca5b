"""The settings for linking to other tools' assets, and for OpenLineage."""

import re
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from bridge.config.declarations import LineageKeys, OpenLineageKeys
from bridge.config.keys import Member
from bridge.config.table import read_table
from bridge.config.transport import Receiver, read_receiver
from bridge.config.values import Values
from bridge.mapping.linking import PLACEHOLDERS, Candidate, Linking
from bridge.model.estate import ViewRef
from bridge.model.redaction import holds_credential

_TYPE_NAME = r"[A-Za-z][\w ]*"


@dataclass(frozen=True)
class OpenLineageSettings:
    file: Path | None
    receiver: Receiver | None
    api_key: str | None = field(repr=False)


def read_openlineage(values: Values) -> OpenLineageSettings:
    keys = values.section(OpenLineageKeys)
    receiver = None
    if keys.url:
        base, mark, query = keys.url.partition("?")
        endpoint = (base if base.endswith("/lineage") else f"{base}/api/v1/lineage") + mark + query
        # A query often holds a key.
        receiver = read_receiver(values, keys, "openlineage.url", endpoint, gets_secret=bool(keys.api_key or query))
    return OpenLineageSettings(keys.file, receiver, keys.api_key)


def read_linking(values: Values) -> Linking:
    keys = values.section(LineageKeys)
    aliases = {host.lower(): tuple(re.findall(r"[^\s,]+", names)) for host, names in keys.host_aliases.items()}
    pattern_names = sorted(keys.file_patterns, key=lambda name: Member("lineage.file-pattern", name).key)
    patterns = tuple(keys.file_patterns[name] for name in pattern_names)
    consumers = _consumers(values, keys.consumers) if keys.consumers else {}
    return Linking(
        aliases, _templates(values, keys.templates), patterns, consumers, has_consumers_file=bool(keys.consumers)
    )


def _templates(values: Values, texts: dict[str, str]) -> dict[str, tuple[Candidate, ...]]:
    templates = {}
    for name, text in texts.items():
        key = f"lineage.template.{name}"
        match = re.fullmatch(r"([A-Za-z]\w*(?:\s*,\s*[A-Za-z]\w*)*)\s+(\S.*)", text)
        if not match:
            values.problem(key, "must be a type and a name, such as: teradata_table teradata://{host}/{schema}/{table}")
        elif not set(re.findall(r"\{(.*?)\}", match[2])) <= set(PLACEHOLDERS):
            values.problem(key, f"may use only the placeholders {', '.join(PLACEHOLDERS)}")
        else:
            templates[name.lower()] = tuple(Candidate(type_name.strip(), match[2]) for type_name in match[1].split(","))
    return templates


def _consumers(values: Values, file: Path) -> dict[ViewRef, tuple[Candidate, ...]]:
    try:
        return read_consumers(file, values.warnings.append)
    except ValueError as error:
        values.problem("lineage.consumers", f"names {file}, which {error}")
        return {}


def read_consumers(file: Path, warn: Callable[[str], None]) -> dict[ViewRef, tuple[Candidate, ...]]:
    """A ValueError's text continues a sentence that starts with the file's name."""
    consumers: dict[ViewRef, dict[Candidate, None]] = defaultdict(dict)
    for line, cells in read_table(file, ("database", "view", "qualifiedName"), warn):
        if missing := [name for name in ("database", "view", "qualifiedname") if name not in cells]:
            raise ValueError(f"has no {missing[0]} on line {line}")
        name, type_name = cells["qualifiedname"], cells.get("type", "DataSet")
        if not re.fullmatch(_TYPE_NAME, type_name):
            raise ValueError(f"has no valid type name under `type` on line {line}")
        if holds_credential(name):
            raise ValueError(f"has a credential in the name on line {line}")
        consumers[ViewRef(cells["database"], cells["view"]).folded][Candidate(type_name, name)] = None
    return {view: tuple(candidates) for view, candidates in consumers.items()}
