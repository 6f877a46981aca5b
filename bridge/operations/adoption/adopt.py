"""The steps of an adoption: match, take over in place, sync, carry curation over, and if asked retire."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import cache

from bridge.catalog.collections import find_collection
from bridge.catalog.entities import Detail
from bridge.catalog.existing import survey_catalog
from bridge.catalog.old_assets import find_old_assets
from bridge.catalog.types import TypePlan, plan_types
from bridge.mapping.desired import desired_assets
from bridge.model.adoption import Adopted, OldAsset
from bridge.model.entity import Entity
from bridge.model.errors import BridgeError, Halted, SyncWarning
from bridge.model.estate import Estate, fold
from bridge.model.names import AssetId
from bridge.model.outcome import Outcome
from bridge.model.request import parse_request
from bridge.model.text import some_of
from bridge.operations.adoption.carry import Carrier
from bridge.operations.adoption.context import Adoption
from bridge.operations.adoption.report import row
from bridge.operations.reading import stored_views
from bridge.operations.run import Run
from bridge.operations.sync import sync
from bridge.outputs.reply import DATABASES_UNREAD
from bridge.planning.adoption.matching import Matching, Pair, match_twins
from bridge.planning.adoption.retirement import plan_retirement
from bridge.planning.adoption.takeover import is_writable, keep, take_over
from bridge.sources.reading import read_estate
from metamodel import Kind

IsSynced = Callable[[str], bool]
"""Says whether the bridge had assets of its own in a database when the adoption started."""


def adopt(adoption: Adoption) -> None:
    entities, settings, options = adoption.entities, adoption.settings, adoption.options
    if options.retire:
        adoption.require_deletion_allowed()
    types: TypePlan | Halted
    try:
        types = plan_types(entities.http, entities.metamodel, settings.rules)
    except Halted as clash:
        types = clash  # What matches is still worth listing.

    @cache
    def is_synced(database: str) -> bool:
        if isinstance(types, Halted) or entities.metamodel.type_name(Kind.DATABASE) in types.missing:
            return False
        return any(
            "server" in entity.links for entity in entities.by_name([AssetId(Kind.DATABASE, database)], Detail.FULL)
        )

    journal, begun, forbidden = adoption.journal.assets(), adoption.journal.databases(), set[str]()
    all_old = find_old_assets(
        entities, journal.values(), lambda name: fold(name) in begun or is_synced(name), forbidden
    )
    chosen = _choose(adoption, all_old)
    adoption.report.warnings += (unreadable := list(_unreadable(chosen, forbidden)))
    matching = Matching(unmatched=chosen)
    if estate := _read_denodo(adoption, chosen, will_sync=options.apply and not isinstance(types, Halted)):
        desired = desired_assets(estate, settings.prefix, None, settings.linking, settings.rules)
        # Every sync would fail on an unreadable asset under one that was taken over.
        can_take_over = {
            fold(database.name): not (unreadable or is_synced(database.name)) for database in estate.databases
        }
        metamodel = None if isinstance(types, Halted) else entities.metamodel
        matching = match_twins(chosen, desired, journal, metamodel, can_take_over)
    adoption.report.describe(matching, entities.relationship_types(old.entity for old in chosen), settings.prefix)
    if isinstance(types, Halted):
        raise types

    is_carried: Callable[[Entity], bool] = bool  # A dry run expects that all curation can be carried.
    if options.apply and estate and matching.pairs:
        _make_twins(adoption, matching.pairs, all_old, estate, types, is_synced)
        carrier = Carrier(adoption, matching.pairs, all_old)
        carrier.run()
        is_carried = carrier.is_carried
    if options.retire:
        _retire(adoption, matching, is_carried)


def _choose(adoption: Adoption, old_assets: Sequence[OldAsset]) -> list[OldAsset]:
    collection, warnings = find_collection(adoption.entities.http, adoption.options.collection)
    adoption.report.warnings += warnings
    return [
        old
        for old in old_assets
        if adoption.request.asks_for(old.element.database)
        and old.name.startswith(adoption.options.prefix or "")
        and collection in (None, old.entity.collection)
    ]


def _unreadable(old_assets: Sequence[OldAsset], forbidden: set[str]) -> Iterator[SyncWarning]:
    for old in old_assets:
        if names := sorted(str(link) for link in old.entity.relations if link.target in forbidden):
            problem = f"It links to old assets that the app may not read: {some_of(names)}"
            advice = "They are left out, and the rest is adopted by copy. Give the app Data Curator on them"
            yield SyncWarning("asset_forbidden", old.name, f"{problem}. {advice}.")


def _read_denodo(adoption: Adoption, old_assets: Sequence[OldAsset], *, will_sync: bool) -> Estate | None:
    if not (databases := sorted({fold(old.element.database) for old in old_assets} - {""})):
        return None
    denodo, rules, request = adoption.settings.denodo, adoption.settings.rules, parse_request({"databases": databases})
    if not will_sync:  # Matching needs none of the slow queries.
        return read_estate(replace(denodo, column_lineage=False, sources=False), request, rules.filters, adoption.stop)
    survey = survey_catalog(adoption.entities, request, rules)
    return read_estate(denodo, request, rules.filters, adoption.stop, lambda: stored_views(survey))


def _make_twins(
    adoption: Adoption,
    pairs: Sequence[Pair],
    all_old: Sequence[OldAsset],
    estate: Estate,
    types: TypePlan,
    is_synced: IsSynced,
) -> None:
    databases = {pair.twin.database for pair in pairs}
    _sync(adoption, estate, pairs, dry_run=True)  # So that a guard halts it before any write.

    # The types come before the journal, which must not claim what a later, ordinary sync makes.
    adoption.report.has_written = True
    try:
        adoption.workspace.install(types)
    except BridgeError as error:
        adoption.report.has_written = error.code != "types_forbidden"
        raise

    # A namesake is not adopted, but its type and name happen to be the bridge's.
    matched, folded = {pair.old.key for pair in pairs}, set(map(fold, databases))
    others = (old for old in all_old if old.key not in matched and fold(old.element.database) in folded)
    namesakes = [old for old in others if old.entity.id.is_ours]
    adoption.journal.begin({name: not is_synced(name) for name in databases}, _entries(adoption, pairs, namesakes))
    new_namesakes = (old.entity for old in namesakes if not is_synced(old.element.database))
    adoption.workspace.write((keep(entity), entity) for entity in new_namesakes if is_writable(entity))
    adoption.workspace.write(
        (take_over(pair), pair.old.entity) for pair in pairs if _awaits_takeover(adoption, pair, is_synced)
    )
    _sync(adoption, estate, pairs, dry_run=False)


def _sync(adoption: Adoption, estate: Estate, pairs: Sequence[Pair], *, dry_run: bool) -> None:
    """An ordinary sync makes each twin in its old asset's collection, and a database in that of its first old asset."""
    placements: dict[AssetId, str] = {}
    for old, twin, *_ in pairs:
        for asset_id in (twin, AssetId(Kind.DATABASE, twin.database)) if old.entity.collection else ():
            placements.setdefault(asset_id.folded, str(old.entity.collection))
    names = sorted({pair.twin.database for pair in pairs})
    request = parse_request({"databases": names, "onObsolete": "keep", "dryRun": dry_run})
    part = replace(estate, databases=tuple(database for database in estate.databases if database.name in names))
    caller, stop = adoption.options.caller, adoption.stop
    reply = sync(Run(adoption.settings, request, adoption.entities, part, placements, caller=caller, stop=stop))
    message = f"Its sync, run {reply.run_id}, ended: {reply.message}"
    # An asset that the catalog will never take, or that Denodo hides, must not hold up all the others.
    if reply.code in ("assets_rejected", DATABASES_UNREAD):
        adoption.report.warn(reply.code, None, message)
    elif reply.code:
        raise (Halted if reply.status in ("planned", "halted") else BridgeError)(reply.code, message)


def _entries(adoption: Adoption, pairs: Sequence[Pair], namesakes: Sequence[OldAsset]) -> list[Adopted]:
    """An entity that will be written in place is noted whole, so that an undoing can give it back."""
    in_place = [*(pair.old for pair in pairs if pair.in_place), *namesakes]
    originals = {
        entity.guid: document for entity, document in adoption.entities.documents(old.entity.guid for old in in_place)
    }
    twins = [
        Adopted(old.key, twin.database, twin.qualified(adoption.settings.prefix), originals.get(old.entity.guid), text)
        for old, twin, _, text in pairs
    ]
    return twins + [
        Adopted(old.key, old.element.database, old.name, originals.get(old.entity.guid)) for old in namesakes
    ]


def _awaits_takeover(adoption: Adoption, pair: Pair, is_synced: IsSynced) -> bool:
    """Any new name shows that it is done, unless the old name happens to be the twin's."""
    if pair.old.name == pair.twin.qualified(adoption.settings.prefix):
        return pair.in_place and not is_synced(pair.twin.database)
    return pair.in_place and pair.old.entity.qualified_name == pair.old.name


def _retire(adoption: Adoption, matching: Matching, is_carried: Callable[[Entity], bool]) -> None:
    old_assets, report = {pair.old.entity.guid: pair.old for pair in matching.pairs}, adoption.report
    relationship_types = adoption.entities.relationship_types(old.entity for old in old_assets.values())
    plan, outcome = plan_retirement(matching, is_carried, relationship_types, adoption.workspace.differ), Outcome()
    try:
        if adoption.options.apply and plan.deletions:
            adoption.journal.note_retirement(report.run_id)
            adoption.workspace.apply(plan, outcome)
    finally:
        report.deleted = [entity.qualified_name for entity in (outcome.deleted if report.applied else plan.deletions)]
        spared = [(old_assets[entity.guid], reason) for entity, reason in outcome.spared]
        report.kept = [row(old, reason=reason) for old, reason in (*plan.kept, *spared)]
