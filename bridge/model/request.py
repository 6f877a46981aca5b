"""The sync request, read the same way from HTTP, a file and command-line flags."""

import json
import re
from collections.abc import Mapping
from functools import lru_cache
from itertools import accumulate
from typing import Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    PlainSerializer,
    ValidationError,
    WithJsonSchema,
    model_validator,
)
from pydantic.alias_generators import to_camel

from bridge.model.errors import Rejected
from bridge.model.estate import fold
from bridge.model.policy import DeletionPolicy, Limit
from bridge.model.text import suggestion

ALL = "*"
MAX_BYTES = 1024 * 1024
MAX_DATABASES = 1000
MAX_RENAMES = 100
MAX_NESTING = 10
SOURCE_NAME = re.compile("[A-Za-z0-9][A-Za-z0-9_-]{0,49}")


def _flag(value: object) -> bool:
    # The manual's own example sends "false" as a string.
    word = str(value).strip().lower()
    if word not in ("true", "false"):
        raise ValueError("must be true or false")
    return word == "true"


def _names(value: object) -> tuple[str, ...]:
    if not isinstance(value, list | tuple) or not all(isinstance(name, str) and name.strip() for name in value):
        raise ValueError('must be a list of database names, such as ["sales"]')
    if len(value) > MAX_DATABASES:
        raise ValueError(f'may list at most {MAX_DATABASES:,} databases; ["*"] means all')
    return tuple({fold(name): name for name in value}.values())


def _not_empty(names: tuple[str, ...]) -> tuple[str, ...]:
    if not names:
        raise ValueError('must name at least one database; ["*"] means all')
    return names


def _collection(value: object) -> str | None:
    if value is not None and not isinstance(value, str):
        raise ValueError("must be a collection's id or friendly name, in quotes")
    return (value or "").strip() or None


def _source(value: object) -> str | None:
    if value is not None and not (isinstance(value, str) and SOURCE_NAME.fullmatch(value)):
        raise ValueError("must be the NAME in a setting source.NAME.url")
    return value and value.lower()


def _on_obsolete(value: object) -> str:
    if (word := str(value).lower()) not in ("halt", "keep"):
        raise ValueError('must be "halt" or "keep". To delete, send "forceDeletion": true')
    return word


def _days(value: object) -> int | None:
    if value is not None and not re.fullmatch(r"[0-9]{1,4}", str(value)):
        raise ValueError("must be a whole number of days, at most 9999")
    return None if value is None else int(str(value))


def _limit(value: object) -> Limit | None:
    return None if value is None else Limit.parse(str(value))


def _plan_id(value: object) -> str:
    # An empty id is refused, so that a script with an unset variable cannot apply a plan that nobody reviewed.
    if not (isinstance(value, str) and value.strip()):
        raise ValueError("must be the planId of a dry run")
    return value.strip().lower()


def _ticket(value: object) -> str | None:
    if value is not None and not (isinstance(value, str) and len(value) <= 200):
        raise ValueError("must be a text of at most 200 characters")
    return (value or "").strip() or None


def _renames(value: object) -> tuple[tuple[str, str], ...]:
    if not isinstance(value, list) or not all(
        isinstance(pair, dict)
        and sorted(map(str.lower, pair)) == ["from", "to"]
        and all(isinstance(name, str) for name in pair.values())
        for pair in value
    ):
        raise ValueError('must be a list such as [{"from": "sales/views/old", "to": "sales/views/new"}]')
    if len(value) > MAX_RENAMES:
        raise ValueError(f"may list at most {MAX_RENAMES}. Send the rest in another sync")
    pairs = ({key.lower(): name for key, name in pair.items()} for pair in value)
    return tuple((pair["from"], pair["to"]) for pair in pairs)


_TEXT = {"type": "string"}
_PAIR = {
    "type": "object",
    "properties": {"from": _TEXT, "to": _TEXT},
    "required": ["from", "to"],
    "additionalProperties": False,
}

Flag = Annotated[
    bool, BeforeValidator(_flag), WithJsonSchema({"anyOf": [{"type": "boolean"}, {"enum": ["true", "false"]}]})
]
Names = Annotated[tuple[str, ...], BeforeValidator(_names)]
_Limit = Annotated[
    Limit | None,
    BeforeValidator(_limit),
    PlainSerializer(lambda limit: str(limit).replace(",", "")),
    WithJsonSchema({"anyOf": [{"type": "integer", "minimum": 0}, {"type": "string", "pattern": "^[0-9.]+ ?%?$"}]}),
]
_Renames = Annotated[
    tuple[tuple[str, str], ...],
    BeforeValidator(_renames),
    PlainSerializer(lambda pairs: [{"from": old, "to": new} for old, new in pairs]),
    WithJsonSchema({"type": "array", "items": _PAIR, "maxItems": MAX_RENAMES}),
]


class SyncRequest(BaseModel):
    model_config = ConfigDict(alias_generator=to_camel, extra="forbid", frozen=True)

    databases: Annotated[Names, AfterValidator(_not_empty)]
    source: Annotated[str | None, BeforeValidator(_source)] = None
    """Makes it a scan of this source. `databases` then names its schemas."""
    collection_id: Annotated[str | None, BeforeValidator(_collection)] = None
    collection_for_new: Annotated[str | None, BeforeValidator(_collection)] = None
    """The collection for the databases that are not in the catalog yet. The others stay where they are."""
    force_deletion: Flag = False
    dry_run: Flag = False
    move_assets: Flag = False
    move_strays: Flag = False
    rebind: Flag = False
    new_prefix: Flag = False
    prune: Flag = False
    full: Flag = False
    quick: Flag = False
    export_complete: Flag = False
    on_obsolete: Annotated[Literal["halt", "keep"], BeforeValidator(_on_obsolete)] = "halt"
    grace_days: Annotated[int | None, BeforeValidator(_days)] = None
    max_deletions: _Limit = None
    plan_id: Annotated[str | None, BeforeValidator(_plan_id)] = None
    renames: _Renames = ()
    drop_databases: Names = ()
    ticket: Annotated[str | None, BeforeValidator(_ticket)] = None

    @model_validator(mode="before")
    @classmethod
    def _spell_keys(cls, body: Mapping[str, Any]) -> dict[str, Any]:
        spelled = with_usual_keys(body)
        return {"databases": [ALL], **spelled} if spelled.get("source") else spelled

    @model_validator(mode="after")
    def _check_consistency(self) -> Self:
        if self.force_deletion and self.on_obsolete == "keep":
            raise ValueError('"forceDeletion": true and "onObsolete": "keep" contradict each other')
        if self.collection_for_new and (self.collection_id or self.source):
            other = "source" if self.source else "collectionId"
            raise ValueError(f'"collectionForNew" does not go with "{other}". Leave one out')
        if self.source and self.renames:
            raise ValueError('A scan takes no "renames". To keep a renamed table\'s curation, use the command carry')
        if self.quick and (self.full or self.source):
            raise ValueError(f'"quick": true does not go with "{"full" if self.full else "source"}". Leave one out')
        if ALL in self.drop_databases:
            raise ValueError('"dropDatabases" must name each database; "*" is not allowed there')
        return self

    @property
    def everything(self) -> bool:
        return ALL in self.databases

    @property
    def deletes_unattended(self) -> bool:
        """Whether it deletes without a person having seen the plan."""
        return self.force_deletion and not (self.plan_id or self.dry_run)

    @property
    def concerns_every_asset(self) -> bool:
        """Whether it may change an asset whose element has not changed. The index is then of no use."""
        flags = (self.full, self.prune, self.move_assets, self.move_strays, self.rebind, self.new_prefix)
        return any(flags) or bool(self.renames or self.drop_databases)

    @property
    def named(self) -> tuple[str, ...]:
        """Every database that the request names."""
        return tuple(name for name in self.databases + self.drop_databases if name != ALL)

    def as_sent(self) -> dict[str, Any]:
        """Returns the request as JSON, in a form that `parse_request` reads back unchanged."""
        return self.model_dump(mode="json", by_alias=True, exclude_defaults=True)

    def policy(self, settings: DeletionPolicy) -> DeletionPolicy:
        """A request can set its own grace period and limit, but cannot allow what the settings forbid."""
        grace_days = settings.grace_days if self.grace_days is None else self.grace_days
        return settings._replace(grace_days=grace_days, limit=self.max_deletions or settings.limit)

    def asks_for(self, database: str) -> bool:
        """Whether "databases" covers the database."""
        return self.everything or fold(database) in _folded(self.databases)

    def reads(self, database: str) -> bool:
        """Whether the sync must read the database, either to sync it or to drop it."""
        return self.asks_for(database) or self.drops(database)

    def drops(self, database: str) -> bool:
        return fold(database) in _folded(self.drop_databases)


@lru_cache(maxsize=32)
def _folded(names: tuple[str, ...]) -> frozenset[str]:
    """A sync asks about each database many times, and a request can name a thousand."""
    return frozenset(map(fold, names))


def with_usual_keys(body: Mapping[str, Any]) -> dict[str, Any]:
    """Keys match in any letter case, because PowerShell's users write them with a capital."""
    spellings = {key.lower(): key for key in map(to_camel, SyncRequest.model_fields)}
    return _without_repeats([(spellings.get(key.lower(), key), value) for key, value in body.items()])


def read_json(data: bytes) -> dict[str, Any]:
    if len(data) > MAX_BYTES:
        raise too_large()
    text = data.decode(json.detect_encoding(data), errors="replace")  # json.loads refuses a bad byte below.
    # The depth is checked first, because json.loads recurses. The pattern skips brackets inside strings.
    brackets = re.findall(r'"(?:[^"\\]|\\.)*+"?|([][{}])', text, re.DOTALL)
    if max(accumulate(1 if bracket in "[{" else -1 for bracket in brackets if bracket), default=0) > MAX_NESTING:
        raise Rejected("invalid_json", f"The request is nested too deeply: more than {MAX_NESTING} levels.")
    try:
        body = json.loads(data, object_pairs_hook=_without_repeats)
        # This rejects half a surrogate pair, which would otherwise fail later in a driver.
        json.dumps(body, ensure_ascii=False).encode()
    except json.JSONDecodeError as error:
        problem = f"{error.msg}, at line {error.lineno}, column {error.colno}"
        raise Rejected("invalid_json", f"The request is not JSON: {problem}.") from None
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise Rejected("invalid_json", f"Line {line} of the request is not valid UTF-8. Save it as UTF-8.") from None
    except ValueError:
        message = "The request holds an oversized number or broken text."
        raise Rejected("invalid_json", message) from None
    if not isinstance(body, dict):
        raise Rejected("invalid_json", 'The request must be a JSON object, such as {"databases": ["sales"]}.')
    return with_usual_keys(body)


def invalid_query(error: ValidationError) -> Rejected:
    problems = (f'"{str(problem["loc"][0])[:80]}": {problem["msg"]}.' for problem in error.errors()[:10])
    return Rejected("invalid_request", " ".join(problems))


def too_large() -> Rejected:
    return Rejected("too_large", 'The request is larger than 1 MB. Name fewer databases, or use ["*"].')


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    body: dict[str, Any] = {}
    for key, value in pairs:
        if key in body:
            raise Rejected("invalid_json", f"The request has the key {key[:80]!a} twice. Keep one.")
        body[key] = value
    return body


def parse_request(body: Mapping[str, Any]) -> SyncRequest:
    if re.search("[\ud800-\udfff]", json.dumps(body, ensure_ascii=False)):
        raise Rejected("invalid_request", "The request holds text that is not UTF-8. Check the terminal's encoding.")
    try:
        return SyncRequest.model_validate(body)
    except ValidationError as error:
        problems = [_explain(problem) for problem in error.errors()[:10]]
        raise Rejected("invalid_request", " ".join(problems)) from None


def _explain(problem: Mapping[str, Any]) -> str:
    key = "".join(map(str, problem["loc"][:1]))[:80]
    if problem["type"] == "extra_forbidden":
        known = map(to_camel, SyncRequest.model_fields)
        return f'Unknown key "{key}".{suggestion(key, known, closeness=0)}'
    if problem["type"] == "missing":
        return f'"{key}" is missing. Name the databases to sync; ["*"] means all.'
    reason = problem["msg"].removeprefix("Value error, ")
    return f'"{key}" {reason}.' if key else f"{reason}."
