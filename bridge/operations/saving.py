"""Reads the bridge's assets as a snapshot's records, and saves them."""

from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from itertools import chain
from pathlib import Path
from typing import NamedTuple

from bridge.catalog.collections import list_collections
from bridge.catalog.definitions import read_definitions
from bridge.catalog.entities import Detail
from bridge.catalog.glossary import read_terms
from bridge.catalog.prefix_reader import ALL_SEARCHED, read_assets
from bridge.catalog.reader import Found
from bridge.mapping.linking import Candidate
from bridge.model.curation import TERM_END
from bridge.model.entity import Entity
from bridge.model.errors import Rejected, Stopped, SyncWarning
from bridge.model.names import SERVER
from bridge.model.snapshot import FORMAT, VERSION, Context, Header, Record, SavedAsset, SavedCollection, saved_type
from bridge.operations.catalog_run import CatalogRun
from bridge.operations.workspace import Workspace
from bridge.planning.transfer.saving import Saver
from bridge.planning.transfer.secrets import without_credentials
from bridge.state.snapshot_file import write_snapshot
from metamodel import LINEAGE_ENDS, PROCESS_ENDS, Kind


class Saved(NamedTuple):
    assets: int
    curated: int
    warnings: list[SyncWarning]


def save_snapshot(run: CatalogRun, file: Path) -> Saved:
    warnings: list[SyncWarning] = []
    assets = curated = 0

    def counting(records: Iterable[Record]) -> Iterator[Record]:
        nonlocal assets, curated
        for record in records:
            if run.stop.is_set():
                raise Stopped
            if isinstance(record, SavedAsset):
                assets, curated = assets + 1, curated + record.is_curated
            yield record

    with run.workspace() as workspace:
        write_snapshot(file, counting(snapshot_records(run, workspace, warnings)))
    return Saved(assets, curated, warnings)


def snapshot_records(run: CatalogRun, workspace: Workspace, warnings: list[SyncWarning]) -> Iterator[Record]:
    """All of the prefix. `warnings` is complete once the last record has been taken."""
    entities = workspace.entities
    read = partial(read_assets, entities, lambda _: True, run.outside_denodo())
    found = read([Kind.DATABASE, Kind.VIEW, Kind.INSTANCE, Kind.JOB])
    present = {entity.id.folded for entity in found.entities if entity.id.kind in (Kind.SERVER, Kind.DATABASE)}
    if found.neighbours or any(
        each.id.kind is Kind.VIEW and each.id.folded.parent not in present for each in found.entities
    ):
        found = read(ALL_SEARCHED)  # Someone has deleted a database's own asset.
    for entity in found.neighbours:
        message = "Its database's asset is gone, and the catalog's search does not have it yet. Sync that database."
        warnings.append(SyncWarning("not_saved", entity.qualified_name, message))
    if not found.entities:
        raise Rejected("unknown_prefix", f"The catalog has no assets under {entities.prefix}. Check the settings.")
    terms, assets = read_records(workspace, found, found.entities, warnings)
    marks = {mark for entity in found.entities for mark in entity.marks}
    links = {link.type_name for entity in found.entities for link in entity.relations if _needs_type(link.end)}
    link_types = (saved_type(name, entities.metamodel) for name in links)
    records = chain(
        [Header(record="header", format=FORMAT, version=VERSION, prefix=entities.prefix)],
        _collections(workspace, run.catalog.endpoint, found.entities),
        read_definitions(entities.http, entities.metamodel, marks, link_types),
        terms,
        assets,
    )
    return (without_credentials(record, entities.prefix, warnings) for record in records)


def read_records(
    workspace: Workspace, found: Found, chosen: Sequence[Entity], warnings: list[SyncWarning]
) -> tuple[Sequence[Context], Iterator[SavedAsset]]:
    """The terms and the assets, for some of the entities that were found."""
    entities, known = workspace.entities, (*found.entities, *found.neighbours)
    relations = [link for entity in chosen for link in entity.relations]
    terms = read_terms(entities, {str(link.target) for link in relations if link.end == TERM_END})
    unread = {str(link.target) for link in relations if link.end != TERM_END} - found.outside.keys()
    linked = list(entities.by_guid(sorted(unread - {each.guid for each in known}), Detail.BARE, forbidden=set()))
    others = {each.guid: Candidate(each.type_name, each.qualified_name) for each in linked if not each.id.is_ours}
    warnings += terms.warnings
    saver = Saver(
        (*known, *(each for each in linked if each.id.is_ours)),
        found.outside | others | terms.names,
        workspace.pasts(chosen, warnings),
        entities.prefix,
        entities.metamodel,
        warnings,
    )
    return terms.records, saver.records(chosen)


def _needs_type(end: str) -> bool:
    """Every catalog has terms and lineage."""
    return end not in (TERM_END, *PROCESS_ENDS, *LINEAGE_ENDS)


def _collections(workspace: Workspace, endpoint: str, saved: Sequence[Entity]) -> Iterator[SavedCollection]:
    http = workspace.entities.http
    ids = sorted({entity.collection for entity in saved if entity.collection})
    listed = {collection.id: collection for collection in (ids and list_collections(http)) or ()}
    root = http.adapter.guess_root(endpoint, next((each.collection for each in saved if each.id == SERVER), None))
    for id_ in ids:
        if collection := listed.get(id_):
            yield SavedCollection(record="collection", **collection._asdict())
        else:
            yield SavedCollection(record="collection", id=id_, is_root=id_ == root)
