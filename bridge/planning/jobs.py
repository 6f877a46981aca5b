"""Plans the processes of jobs.

A process keeps the lineage that it has in three cases:

- It is from a later run than this state folder knows of.
- The job names the same datasets as before, but fewer are found. A setting such as a mount is missing then.
- It is linked to an asset that the app may no longer read, whose edges would otherwise be lost.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import count, takewhile

from bridge.mapping.desired import MAX_NAME_BYTES, shorten
from bridge.mapping.jobs import overflow_id, process_id, subject_of
from bridge.mapping.linking import ExternalLookup
from bridge.mapping.marks import Marker
from bridge.mapping.rules.rules import Rules
from bridge.model.asset import MAX_VALUE_BYTES, SOURCE_DIGEST, Asset, Link, Value
from bridge.model.entity import Entity
from bridge.model.errors import SyncWarning
from bridge.model.jobs import NO_COUNT, Dataset, JobStep
from bridge.model.names import AssetId
from bridge.model.text import some_of
from bridge.planning.at_risk import LastCheck
from bridge.planning.change import Change, Differ
from bridge.planning.claims import claim_for
from bridge.planning.column_mapping import MAPPING, Edge, spread, write_mapping
from bridge.planning.existing import Outside, Vocabulary
from bridge.planning.ownership import CLAIMS, curation_of, has_claimed, stewards_edges
from bridge.planning.plan import Plan, children_first
from bridge.planning.warnings import field_warnings, mark_warnings

LINEAGE_TIME, LAST_RUN_TIME, UNLINKED = "lineageTime", "lastRunTime", "unlinked"


@dataclass(frozen=True, kw_only=True)
class JobsPlan(Plan):
    unlinked: Mapping[AssetId, Sequence[str]]
    """For each process, the datasets and columns that the catalog lacks."""
    warnings: tuple[SyncWarning, ...]

    @property
    def changes_lineage(self) -> bool:
        return any(each.entity is None or each.links or MAPPING in each.attributes for each in self.changes)


@dataclass(frozen=True)
class Datasets:
    """What the catalog has of the jobs' datasets."""

    lookups: Mapping[Dataset, ExternalLookup]
    outside: Outside

    def guid(self, dataset: Dataset) -> str | None:
        return self.outside.first_of(self.lookups[dataset].candidates)

    def is_absent(self, dataset: Dataset) -> bool:
        """A name that the app may not look up is not known to be absent."""
        return not self.guid(dataset) and self.outside.unchecked.isdisjoint(self.lookups[dataset].candidates)

    def column(self, guid: str, name: str) -> str | None:
        """As the catalog spells it. A dataset without any columns there is taken to have this one."""
        schema = self.outside.schemas.get(guid)
        return schema.spelled(name) if schema else name


def plan_jobs(
    steps: Iterable[JobStep],
    stored: Mapping[AssetId, Entity],
    datasets: Datasets,
    rules: Rules,
    vocabulary: Vocabulary,
    *,
    prefix: str,
    collection: str | None,
) -> JobsPlan:
    """`stored` has the steps' processes, their overflows included."""
    differ = Differ(prefix, vocabulary, names=datasets.outside.names, follows_source=True, origin="the job")
    marker, changes, stale = Marker(rules), list[Change](), list[Entity]()
    unlinked, warnings = {}, list[SyncWarning]()
    for step in steps:
        main = process_id(step.job, step.output)
        edges, unlinked[main] = _edges(step, datasets)
        if unlinked[main]:
            message = f"It is not linked to {some_of(unlinked[main])}. {_advice(step, datasets)}"
            warnings.append(SyncWarning("dataset_not_found", main.qualified(prefix), message))
        marks = marker.marks(subject_of(step.job, step.output))
        for asset, is_needed in _processes(step, edges, unlinked[main], stored, datasets):
            entity = stored.get(asset.id)
            if entity and not (is_needed or curation_of(entity)):
                stale.append(entity)
                continue
            asset = asset._replace(marks=marks, collection=stored[main].collection if main in stored else collection)
            changes += filter(None, [change := differ.change(asset, entity)])
            warnings += field_warnings(asset, entity, change, differ) if entity else ()
            warnings += mark_warnings(asset, entity, differ)
    warnings += (SyncWarning(code, None, message) for code, message in marker.problems)
    return JobsPlan(
        differ=differ,
        changes=tuple(changes),
        deletion_waves=children_first(stale),
        reason_to_spare=LastCheck(stale),
        unlinked=unlinked,
        warnings=tuple(warnings),
    )


def _edges(step: JobStep, datasets: Datasets) -> tuple[set[Edge], list[str]]:
    """Also returns what is not in the catalog."""
    guids = {dataset: guid for dataset in step.datasets if (guid := datasets.guid(dataset))}
    missing, edges = {str(dataset) for dataset in step.datasets if dataset not in guids}, set()
    for source, source_column, column in step.edges.items if step.output in guids else ():
        if source in guids and source in step.inputs.items:
            ends = ((source, source_column), (step.output, column))
            spelled = [datasets.column(guids[dataset], name) for dataset, name in ends]
            missing |= {f"{dataset}#{name}" for (dataset, name), found in zip(ends, spelled, strict=True) if not found}
            if spelled[0] and spelled[1]:
                names = datasets.outside.names
                edges.add(Edge(names[guids[source]], names[guids[step.output]], spelled[0], spelled[1]))
    return edges, sorted(missing)


def _advice(step: JobStep, datasets: Datasets) -> str:
    missing = [dataset for dataset in step.datasets if not datasets.guid(dataset)]
    if not all(map(datasets.is_absent, missing)):
        return "The app may not look that up. On Purview, it needs Data Reader there."
    if not all(datasets.lookups[dataset].candidates for dataset in missing):
        return "The bridge cannot tell the name in the catalog. Set jobs.mount.NAME, source.NAME.url or a template."
    tried = dict.fromkeys(datasets.lookups[dataset].candidates[0].qualified_name for dataset in missing)
    return f"It will be linked once the catalog has {some_of(list(tried)) or 'that'}."


def _processes(
    step: JobStep, edges: set[Edge], unlinked: Sequence[str], stored: Mapping[AssetId, Entity], datasets: Datasets
) -> Iterator[tuple[Asset, bool]]:
    """Yields the main process and its overflows, each with whether the step still needs it."""
    main_id = process_id(step.job, step.output)
    main, own = stored.get(main_id), _description(step)
    stored_run = main.attributes.get(LAST_RUN_TIME, "") if main else ""
    last_run = _last_run(step) if step.last_run.time >= stored_run else {}
    inputs = tuple(dict.fromkeys(filter(None, map(datasets.guid, sorted(step.inputs.items)))))
    output = tuple(filter(None, [datasets.guid(step.output)]))
    digest = claim_for(step.output, *sorted(step.inputs.items))
    if main and main.attributes.get(LINEAGE_TIME, "") > step.inputs.time:
        yield Asset(main_id, own | last_run), True
        return
    own[LINEAGE_TIME] = step.inputs.time or None
    if main and main.attributes.get(SOURCE_DIGEST) == digest and len(inputs + output) < len(_linked(main)):
        yield Asset(main_id, own | last_run), True
        return

    if main and any(guid not in datasets.outside.names for guid in _linked(main)):
        yield Asset(main_id, own | last_run), True
        return

    is_checked = all(datasets.guid(dataset) or datasets.is_absent(dataset) for dataset in step.inputs.items)
    link = partial(Link, complete=False, complete_outside=is_checked)
    groups = list(spread(edges, len((write_mapping(stewards_edges(main)) or "").encode()) if main else 0))
    lineage: dict[str, Value] = {SOURCE_DIGEST: digest, UNLINKED: shorten(", ".join(unlinked), MAX_VALUE_BYTES) or None}
    # If the job has never sent column lineage to this state folder, what the catalog has stays.
    lineage |= {MAPPING: write_mapping(groups[0] if groups else ())} if step.edges.items else {}
    outputs = Link(output, complete=False, complete_outside=bool(output))
    yield Asset(main_id, own | last_run | lineage, {"inputs": link(inputs), "outputs": outputs}), True

    by_name = {datasets.outside.names[guid]: guid for guid in inputs}
    numbers = takewhile(lambda number: number <= len(groups) or overflow_id(main_id, number) in stored, count(2))
    for number in numbers if step.edges.items else ():
        group = groups[number - 1] if number <= len(groups) else []
        attributes = _description(step, f" ({number})") | {MAPPING: write_mapping(group)}
        sources = tuple(dict.fromkeys(by_name[edge.source] for edge in group))
        yield (
            Asset(overflow_id(main_id, number), attributes, {"inputs": link(sources), "outputs": outputs}),
            bool(group),
        )


def _description(step: JobStep, ending: str = "") -> dict[str, Value]:
    return {
        "name": shorten(step.job.name, MAX_NAME_BYTES - len(ending)) + ending,
        "jobNamespace": step.job.namespace,
        "jobName": step.job.name,
        "outputName": shorten(str(step.output), MAX_VALUE_BYTES),
    }


def _last_run(step: JobStep) -> dict[str, Value]:
    """The count is a text, because a catalog may not let a number be cleared."""
    time, run, status, rows = step.last_run
    row_count = None if rows == NO_COUNT else str(rows)
    return {LAST_RUN_TIME: time, "lastRunId": run, "lastRunStatus": status.name, "lastRunRowCount": row_count}


def _linked(process: Entity) -> list[str]:
    """The guids of the inputs and outputs that the bridge linked."""
    return [guid for end in CLAIMS for guid in process.links.get(end, ()) if has_claimed(process, end, guid)]
