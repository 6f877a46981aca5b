"""The settings for linking to other tools' assets, and for OpenLineage."""

import re
from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path

from bridge.config.table import read_table
from bridge.config.transport import Receiver, read_receiver
from bridge.config.values import Values
from bridge.mapping.linking import PLACEHOLDERS, Candidate, Linking
from bridge.model.estate import ViewRef
from bridge.model.redaction import holds_credential

_TYPE = r"[A-Za-z][\w ]*"


@dataclass(frozen=True)
class OpenLineageSettings:
    file: Path | None
    receiver: Receiver | None
    api_key: str | None = field(repr=False)


def read_openlineage(values: Values) -> OpenLineageSettings:
    url = values.url("openlineage.url", ("http", "https"))
    api_key, receiver = values.text("openlineage.api-key"), None
    if url:
        endpoint = url if url.endswith("/lineage") else f"{url}/api/v1/lineage"
        receiver = read_receiver(values, "openlineage", endpoint, gets_secret=bool(api_key))
    return OpenLineageSettings(values.path("openlineage.file"), receiver, api_key)


def read_linking(values: Values) -> Linking:
    aliases = {
        host.lower(): tuple(filter(None, re.split(r"[\s,]+", names)))
        for _, host, names in values.members("lineage.host-alias")
    }
    patterns = tuple(pattern for _, _, pattern in sorted(values.members("lineage.file-pattern")))
    return Linking(aliases, _templates(values), patterns, _consumers(values))


def _templates(values: Values) -> dict[str, tuple[Candidate, ...]]:
    templates = {}
    for key, name, text in values.members("lineage.template"):
        match = re.fullmatch(r"([A-Za-z]\w*(?:\s*,\s*[A-Za-z]\w*)*)\s+(\S.*)", text)
        if not match:
            values.problem(key, "must be a type and a name, such as: teradata_table teradata://{host}/{schema}/{table}")
        elif not set(re.findall(r"\{(.*?)\}", match[2])) <= set(PLACEHOLDERS):
            values.problem(key, f"may use only the placeholders {', '.join(PLACEHOLDERS)}")
        else:
            templates[name.lower()] = tuple(Candidate(one.strip(), match[2]) for one in match[1].split(","))
    return templates


def _consumers(values: Values) -> dict[ViewRef, tuple[Candidate, ...]]:
    key = "lineage.consumers"
    file = values.existing_file(key)
    consumers: dict[ViewRef, dict[Candidate, None]] = defaultdict(dict)
    try:
        for line, cells in (
            read_table(file, ("database", "view", "qualifiedName"), values.warnings.append) if file else ()
        ):
            if missing := [name for name in ("database", "view", "qualifiedname") if name not in cells]:
                raise ValueError(f"has no {missing[0]} on line {line}")
            name, type_name = cells["qualifiedname"], cells.get("type", "DataSet")
            if not re.fullmatch(_TYPE, type_name):
                raise ValueError(f"has no type's name under `type` on line {line}")
            if holds_credential(name):
                raise ValueError(f"has a credential in the name on line {line}")
            consumers[ViewRef(cells["database"], cells["view"]).folded][Candidate(type_name, name)] = None
    except ValueError as error:
        values.problem(key, f"names {file}, which {error}")
    return {view: tuple(found) for view, found in consumers.items()}
