"""Reads the Spline agent's plans and events, in versions 1.1 and 1.2 of its producer API.

A plan says what a job reads and writes. Each event is one run of a plan.
"""

import json
import re
import uuid
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from datetime import UTC, datetime
from typing import Annotated, Any

import msgspec

from bridge.mapping.engines import engine_of
from bridge.mapping.tables import read_source_query
from bridge.model.estate import SourceQuery
from bridge.model.jobs import UNCONFIRMED, ColumnEdge, Dataset, JobRun, Output, RunStatus, sortable_time
from bridge.model.location import locate
from bridge.model.redaction import HIDDEN
from bridge.model.text import one_line
from bridge.sources.jobs.documents import MAX_NAME_LENGTH, Name, checked, invalid, plausible
from bridge.sources.jobs.names import dataset_named, file_dataset, jdbc_namespace, job_named
from bridge.sources.jobs.openlineage import row_count

_NAMESPACE = "spline"
_QUERY = re.compile(r":\s*((?:\(\s*)*(?:select[\s*(]|with\s)|\(\s*(?:/\*|--))", re.IGNORECASE)
_PART = r'(?:[\w$#-]++|"[^"]++"|`[^`]++`|\[[^\]]++\])'
_TABLE = re.compile(rf":({_PART}(?:\.{_PART}){{0,2}})(?: [\w (),]*)?$")
"""An alias or a hint may follow the name."""
_MAX_MILLISECONDS = 253_402_300_799_000
_MAX_ORIGINS = 2_000_000
"""Bounds the work of tracing one plan, in which every column may depend on every other."""

_Uri = Annotated[str, msgspec.Meta(min_length=1, max_length=200_000)]
_Origins = frozenset[tuple[Dataset, str]]
"""Each is a dataset and one of its columns."""


class _Json(msgspec.Struct, rename="camel"):
    pass


class _Reference(msgspec.Struct, rename={"attribute": "__attrId", "expression": "__exprId"}):
    attribute: str | None = None
    expression: str | None = None


class _Term(_Json):
    """An attribute or an expression."""

    id: str
    name: str = ""
    child_refs: list[_Reference] | None = None


class _Expressions(_Json):
    functions: list[_Term] | None = None


class _Operation(_Json, kw_only=True):
    id: str
    child_ids: list[str] | None = None
    output: list[str] | None = None


class _Read(_Operation, kw_only=True):
    input_sources: list[_Uri]


class _Write(_Operation, kw_only=True):
    output_source: _Uri


class _Operations(_Json):
    write: _Write
    reads: list[_Read] | None = None
    other: list[_Operation] | None = None


class _Plan(_Json):
    operations: _Operations
    id: Name | None = None
    name: Annotated[str, msgspec.Meta(max_length=MAX_NAME_LENGTH)] | None = None
    attributes: list[_Term] | None = None
    expressions: _Expressions | None = None
    extra_info: dict[str, Any] | None = None


class _Event(_Json):
    plan_id: Name
    timestamp: Annotated[int, msgspec.Meta(ge=0, le=_MAX_MILLISECONDS)]
    error: Any = None
    extra: dict[str, Any] | None = None


def read_plan(document: Any) -> JobRun:
    """Returns a run that has not happened yet, under the plan's id."""
    plan = checked(document, _Plan)
    names = {attribute.id: one_line(attribute.name) for attribute in plan.attributes or ()}
    inputs, read_from = set[Dataset](), defaultdict[str, _Origins](frozenset)
    for read in plan.operations.reads or ():
        columns = {attribute: names[attribute] for attribute in read.output or () if attribute in names}
        for uri in dict.fromkeys(read.input_sources):
            for dataset, sources in _read_datasets(uri, list(columns.values())):
                inputs.add(dataset)
                for attribute, name in columns.items():
                    read_from[attribute] |= {(dataset, column) for column in sources.get(name, ())}
        if sum(map(len, read_from.values())) > _MAX_ORIGINS:
            raise _too_many_edges()
    written = [attribute for attribute in _written_attributes(plan.operations) if attribute in names]
    origins = _trace(plan, written, read_from)
    edges = frozenset(ColumnEdge(*origin, names[attribute]) for attribute in written for origin in origins[attribute])
    output, _ = next(_read_datasets(plan.operations.write.output_source, ()))
    if any(len(part) > MAX_NAME_LENGTH for dataset in (output, *inputs) for part in dataset):
        raise invalid(f"A dataset's name is over {MAX_NAME_LENGTH:,} characters - at `$.operations`")
    job = job_named(_NAMESPACE, plan.name or str((plan.extra_info or {}).get("appName") or "unnamed")[:MAX_NAME_LENGTH])
    plan_id = plan.id or uuid.uuid5(uuid.NAMESPACE_OID, json.dumps([job, output, sorted(inputs), sorted(edges)]))
    return JobRun(
        job, _plan_id(plan_id), "", RunStatus.RUNNING, UNCONFIRMED, frozenset(inputs), (Output(output, edges),)
    )


def read_execution(document: Any, find_plan: Callable[[str], JobRun | None]) -> JobRun:
    event = checked(document, _Event)
    if (plan := find_plan(_plan_id(event.plan_id))) is None:
        raise invalid("No plan has this id. Send the plan first - at `$.planId`")
    time = sortable_time(datetime.fromtimestamp(event.timestamp / 1000, UTC))
    metrics = (event.extra or {}).get("writeMetrics")
    rows = row_count(metrics.get("numOutputRows") if isinstance(metrics, dict) else None)
    has_failed = event.error is not None
    return plan._replace(
        id=f"{plan.id}@{event.timestamp}",
        time=plausible(time, "timestamp"),
        status=RunStatus.FAILED if has_failed else RunStatus.COMPLETE,
        confirmed_at=UNCONFIRMED if has_failed else time,
        outputs=tuple(output._replace(rows=rows) for output in plan.outputs),
    )


def _plan_id(given: object) -> str:
    return one_line(str(given)).lower()


def _read_datasets(uri: str, columns: Sequence[str]) -> Iterator[tuple[Dataset, Mapping[str, Sequence[str]]]]:
    """Yields at least one dataset. Each comes with its own columns behind each of `columns`.

    A JDBC source is `<connection URL>:<table>`. Its URL may hold a password, and its table may be a query.
    """
    same = {name: [name] for name in columns}
    if not uri.lower().startswith("jdbc:"):
        yield file_dataset(uri), same
        return
    end = _QUERY.search(uri) or _TABLE.search(uri, max(len(uri) - 1000, 0))
    location = locate(uri[: end.start()] if end else uri)
    namespace = jdbc_namespace(location) if location else "jdbc"
    if location and end and end.re is _TABLE:
        unquoted = engine_of(location.scheme).unquoted
        parts = (part[1:-1] if part[0] in '"`[' else unquoted(part) for part in re.findall(_PART, end[1]))
        yield _table(namespace, *parts), same
        return
    text = uri[end.start(1) :] if end else ""
    query = read_source_query(f"SELECT * FROM {text}" if text.startswith("(") else text, location, columns)
    if not (isinstance(query, SourceQuery) and query.tables):
        yield dataset_named(namespace, HIDDEN), {}
        return
    for table in query.tables:
        sources = defaultdict(list)
        for own, output in table.columns:
            sources[output].append(one_line(own))
        yield _table(namespace, table.catalog, table.schema, table.table), sources


def _table(namespace: str, *parts: str | None) -> Dataset:
    quoted = (f'"{part}"' if "." in part else part for part in parts if part)
    return Dataset(one_line(namespace), one_line(".".join(quoted)))


def _written_attributes(operations: _Operations) -> Sequence[str]:
    """An operation that lists no output passes its child's on."""
    unvisited = {each.id: each for each in (*(operations.reads or ()), *(operations.other or ()))}
    operation: _Operation | None = operations.write
    while operation and not operation.output:
        operation = unvisited.pop(operation.child_ids[0], None) if operation.child_ids else None
    return operation.output or () if operation else ()


def _trace(plan: _Plan, written: Sequence[str], read_from: Mapping[str, _Origins]) -> dict[str, _Origins]:
    """Follows each attribute back to those that were read. It uses a stack, because chains can be very long."""
    functions = plan.expressions and plan.expressions.functions
    children = {
        (is_attribute, term.id): [
            (each.attribute is not None, each.attribute or each.expression or "") for each in term.child_refs or ()
        ]
        for is_attribute, terms in ((True, plan.attributes), (False, functions))
        for term in terms or ()
    }
    origins = {(True, attribute): found for attribute, found in read_from.items()}
    stack, entered, work = [(True, attribute) for attribute in written], set(), 0
    while stack:
        if stack[-1] in origins:
            stack.pop()
        elif stack[-1] not in entered:
            entered.add(stack[-1])
            stack += [child for child in children.get(stack[-1], ()) if child not in entered]
        else:
            term = stack.pop()
            parts = [origins[child] for child in children.get(term, ()) if origins.get(child)]
            origins[term] = parts[0] if len(parts) == 1 else frozenset().union(*parts)
            if (work := work + (sum(map(len, parts)) if len(parts) > 1 else 0)) > _MAX_ORIGINS:
                raise _too_many_edges()
    if sum(len(origins[True, attribute]) for attribute in written) > _MAX_ORIGINS:
        raise _too_many_edges()
    return {attribute: origins[True, attribute] for attribute in written}


def _too_many_edges() -> Exception:
    return invalid(f"Tracing its columns takes more than {_MAX_ORIGINS:,} steps - at `$.attributes`")
