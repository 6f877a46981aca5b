"""The steps of an adoption: match, take over in place, sync, carry over, and if asked retire."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import cache
from itertools import groupby

from bridge.catalog.collections import find_collection
from bridge.catalog.curation import relations
from bridge.catalog.http import Json
from bridge.catalog.old_assets import Old, find_old_assets
from bridge.catalog.types import TypePlan, install_types, plan_types
from bridge.mapping.desired import desired_assets
from bridge.model.errors import BridgeError, Halted, SyncWarning
from bridge.model.estate import Estate, fold
from bridge.model.names import AssetId, parse
from bridge.model.request import parse_request
from bridge.model.text import some_of
from bridge.operations.adoption.items import noun_of
from bridge.operations.adoption.job import Job
from bridge.operations.adoption.report import Left, Paired
from bridge.operations.adoption.syncing import move_twins, sync_twins
from bridge.planning.adoption.carrying import Carrier, curation_of
from bridge.planning.adoption.matching import Match, Matching, match_twins
from bridge.planning.adoption.retirement import Retirement
from bridge.planning.adoption.takeover import keep, take_over
from bridge.sources.reading import read_estate
from bridge.state.archive import RunArchive
from bridge.state.journal import Adopted
from metamodel import Kind


def adopt(job: Job) -> None:
    entities, options, report = job.entities, job.options, job.report
    if options.retire:
        job.require_deletion_allowed()
    types: TypePlan | Halted
    try:
        types = plan_types(entities.http, entities.metamodel, job.settings.rules)
    except Halted as clash:
        types = clash  # What matches is still worth listing.
    journal, begun = job.journal.assets(), job.journal.databases()

    @cache
    def is_synced(database: str) -> bool:
        if isinstance(types, Halted) or entities.metamodel.type_name(Kind.DATABASE) in types.missing:
            return False
        found = entities.ours(entities.by_name([AssetId(Kind.DATABASE, database)]))
        return any("server" in entity.links for entity in found)

    closed: set[str] = set()
    every = find_old_assets(entities, journal, lambda database: fold(database) in begun or is_synced(database), closed)
    olds = _chosen(job, every)
    report.warnings += (unread := list(_unread(olds, closed)))
    databases = {fold(old.id.database) for old in olds if old.id.database}
    estate = _read_denodo(job, sorted(databases)) if databases else None
    matching = Matching(unmatched=list(olds))
    if estate:
        settings, serving = job.settings, None if isinstance(types, Halted) else entities.metamodel
        desired = desired_assets(estate, settings.prefix, None, settings.linking, settings.rules)
        # Every sync would fail on a closed asset under one that was taken over.
        can_take = {fold(one.name): not (unread or is_synced(one.name)) for one in estate.databases}
        matching = match_twins(olds, desired, journal, serving, can_take)
    _describe(job, matching)
    if isinstance(types, Halted):
        raise types
    retirement = Retirement(entities, job.relationships, matching)
    if not (options.apply and estate and matching.matched):
        if options.retire:
            report.deleted = [old.name for old in retirement.plan(lambda _: True)]
            report.kept = [_left(old, reason) for old, reason in retirement.kept]
        return

    matches = matching.matched
    homes = _homes(matches, is_synced)
    sync_twins(job, estate, dict.fromkeys(homes), dry_run=True)  # So that a guard halts it before any write.
    _install_types(job, types)  # Before the journal, which must not claim what a later, ordinary sync makes.
    new = {name: not is_synced(name) for name in homes}
    namesakes, batch_size = _namesakes(job, matches, every, set(map(fold, homes))), job.settings.catalog.batch_size
    job.journal.begin(new, _entries(job, matches, namesakes))
    keep(entities, [old for old in namesakes if not is_synced(old.id.database)], every, batch_size)
    take_over(entities, [match for match in matches if match.in_place], is_synced, batch_size)
    sync_twins(job, estate, homes)
    move_twins(job, matches)

    twins = {(one.type, one.name): one.twin for one in journal}
    earlier = {old.guid: parse(entities.prefix, old.id.kind, twins.get(old.key, "")) for old in every}
    carrier = Carrier(entities, job.relationships, job.journal)
    try:
        carrier.carry(matches, {guid: twin for guid, twin in earlier.items() if twin})
    finally:
        report.warnings += sorted(carrier.warnings, key=lambda warning: warning.asset or "")
    if options.retire:
        _retire(job, retirement, matches, carrier)


def _chosen(job: Job, olds: Sequence[Old]) -> list[Old]:
    options = job.options
    collection, warnings = find_collection(job.entities.http, options.collection)
    job.report.warnings += warnings
    return [
        old
        for old in olds
        if job.request.asks_for(old.id.database)
        and old.name.startswith(options.prefix or "")
        and collection in (None, old.raw.get("collectionId"))
    ]


def _unread(olds: Sequence[Old], closed: set[str]) -> Iterator[SyncWarning]:
    for old in olds if closed else ():
        names = {
            link.reference["guid"]: link.reference.get("displayText") or link.reference["guid"]
            for link in relations(old.raw)
            if link.reference["guid"] in closed
        }
        if names:
            found = f"It links to old assets that the app may not read: {some_of(sorted(names.values()))}"
            advice = "They are left out, and the rest is adopted by copy. Give the app Data Curator on them"
            yield SyncWarning("asset_forbidden", old.name, f"{found}. {advice}.")


def _install_types(job: Job, types: TypePlan) -> None:
    job.report.has_written = True
    try:
        install_types(job.entities.http, job.entities.metamodel, types)
    except BridgeError as error:
        job.report.has_written = error.code != "types_forbidden"
        raise


def _read_denodo(job: Job, databases: list[str]) -> Estate:
    settings = job.settings.denodo
    if not job.options.apply:  # Matching needs none of the slow queries.
        settings = replace(settings, column_lineage=False, sources=False)
    return read_estate(settings, parse_request({"databases": databases}), job.settings.rules.filters, job.stop)


def _describe(job: Job, matching: Matching) -> None:
    report = job.report
    for match in matching.matched:
        nouns = sorted(set(map(noun_of, curation_of(match, match.old.raw, job.relationships, {}))))
        twin = match.twin.qualified(job.settings.prefix)
        report.matched.append(Paired(match.old.name, match.twin.kind.noun, twin, match.in_place, nouns))
    report.ambiguous = [_left(old, reason) for old, reason in matching.ambiguous]
    for old in matching.unmatched:
        element = ".".join(filter(None, old.id[1:]))
        if old.id.kind is Kind.PROCESS:
            reason = f"the bridge has no lineage for {element}" if element else "it does not make one old view"
        elif not old.id.database or (old.id.kind is Kind.COLUMN and not old.id.name):
            reason = f"it has no {'viewName' if old.id.database else 'vdbName'}"
        else:
            reason = f"Denodo does not show {element}, or a filter leaves it out"
        report.unmatched.append(_left(old, reason))


def _left(old: Old, reason: str) -> Left:
    return Left(old.name, old.id.kind.noun, reason)


def _homes(matches: Sequence[Match], is_synced: Callable[[str], bool]) -> dict[str, str | None]:
    """For each database, the collection that its new assets go to, if it has none yet: that of its first old asset."""
    by_database = groupby(sorted(matches, key=lambda match: match.twin.database), key=lambda match: match.twin.database)
    return {name: None if is_synced(name) else next(some).old.raw.get("collectionId") for name, some in by_database}


def _namesakes(job: Job, matches: Sequence[Match], every: Sequence[Old], databases: set[str]) -> list[Old]:
    """Those that are not adopted, but whose type and name happen to be the bridge's."""
    matched = {match.old.key for match in matches}
    others = (old for old in every if old.key not in matched and fold(old.id.database) in databases)
    return [old for old in others if any(job.entities.ours([old.raw]))]


def _entries(job: Job, matches: Sequence[Match], namesakes: Sequence[Old]) -> Iterator[Adopted]:
    for old, twin, in_place, denodos_text in matches:
        original = old.raw | {"denodosText": denodos_text} if in_place else None
        yield Adopted(*old.key, twin.database, twin.qualified(job.settings.prefix), original, {})
    for old in namesakes:  # They must outlive an undoing.
        yield Adopted(*old.key, old.id.database, old.name, old.raw, {})


def _retire(job: Job, retirement: Retirement, matches: Sequence[Match], carrier: Carrier) -> None:
    by_guid, report = {match.old.guid: match for match in matches}, job.report

    def is_carried(raw: Json) -> bool:
        items = curation_of(by_guid[raw["guid"]], raw, job.relationships, carrier.successors)
        settled = carrier.settled.get(raw["guid"])
        return settled is not None and all(settled.get(key) == value for key, value in items.items())

    try:
        if retirement.plan(is_carried):
            job.journal.note_retirement(report.run_id)
            retirement.run(RunArchive(job.archive, report.run_id), is_carried)
    finally:
        report.deleted = [old.name for old in retirement.retired]
        report.kept = [_left(old, reason) for old, reason in retirement.kept]
