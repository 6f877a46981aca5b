"""Tells apart the elements whose names differ only in case, such as the columns `amount` and `"Amount"`.

A catalog may ignore case, and the planner takes a change of case for a rename. So all but one of such names get a
number, which goes into the qualified name: `#amount` and `#Amount@2`.

| The element                                                 | gets                                     |
|-------------------------------------------------------------|------------------------------------------|
| has an asset of exactly its name                            | that asset's number, for good            |
| is the only new name, and one asset's name has gone         | that asset's number: it is a rename      |
| is new                                                      | the first free number, lower case first  |
"""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import count

from bridge.model.entity import Entity
from bridge.model.estate import CaseTwin, Database, Estate, View, ViewRef, fold, number_of, numbered
from bridge.model.names import AssetId, encode
from metamodel import Kind

_Stored = Mapping[AssetId, Sequence[str]]
"""The names in the catalog. The key is their folded id without the name itself."""


def has_number(asset_id: AssetId) -> bool:
    return isinstance(asset_id.name, CaseTwin) or isinstance(asset_id.detail, CaseTwin)


def with_twins_numbered(estate: Estate, entities: Collection[Entity] = ()) -> Estate:
    """`entities` are the bridge's assets in the catalog, as far as they are known."""
    stored = _stored_names(entities)
    databases = [_database(database, stored) for database in estate.databases]
    twins = {
        ViewRef(database.name, view.name): view.name
        for database in databases
        for view in (*database.views, *(exclusion.view for exclusion in database.excluded.values()))
        if isinstance(view.name, CaseTwin)
    }

    def with_inputs(view: View) -> View:
        """An input that has no asset must not be taken for its twin that has one."""
        return replace(view, inputs=tuple(ViewRef(ref.database, twins.get(ref, ref.name)) for ref in view.inputs))

    if twins:
        databases = [replace(database, views=tuple(map(with_inputs, database.views))) for database in databases]
    return replace(estate, databases=tuple(databases))


def _stored_names(entities: Collection[Entity]) -> _Stored:
    views = {entity.guid: entity.id for entity in entities if entity.id.kind is Kind.VIEW}
    stored = defaultdict(list)
    for entity in entities:
        asset_id = entity.id
        if asset_id.kind is Kind.COLUMN:
            # In the middle of a rename, a column's qualified name still has its view's old name.
            view = views.get(next(iter(entity.links.get("view", ())), ""), asset_id)
            stored[view._replace(kind=Kind.COLUMN, detail="").folded].append(asset_id.detail)
        elif asset_id.kind is not Kind.PROCESS:
            stored[asset_id._replace(name="").folded].append(asset_id.name)
    return stored


def number_twins(names: Iterable[str], stored: Sequence[str]) -> dict[str, str]:
    """Returns the spelling of each name, by the table above."""
    spellings = {name: numbered(name, 1) for name in names}
    groups: dict[str, tuple[list[str], dict[str, int]]] = defaultdict(lambda: ([], {}))
    for name in spellings:
        groups[name.lower()][0].append(name)
    for name in stored:
        groups[name.lower()][1].setdefault(name, number_of(name))
    for shown, held in groups.values():
        # A catalog that ignores case merges only ASCII letters, because the others are percent-encoded.
        names_clash = len({encode(str(name)).lower() for name in (*shown, *held)}) < len({*shown, *held})
        if not names_clash and set(held.values()) <= {1}:
            continue
        new = sorted((name for name in shown if name not in held), key=lambda name: (name != name.lower(), name))
        vacated = [held[name] for name in held.keys() - shown]
        taken = set(held.values())
        free = vacated if len(new) == len(vacated) == 1 else (number for number in count(1) if number not in taken)
        numbers = held | dict(zip(new, free, strict=False))
        spellings |= {name: numbered(name, numbers[name]) for name in shown}
    return spellings


def _database(database: Database, stored: _Stored) -> Database:
    def stored_names(kind: Kind, name: str = "", detail: str = "") -> Sequence[str]:
        return stored.get(AssetId(kind, database.name, name, detail).folded, ())

    def spellings(kind: Kind, names: Iterable[str], detail: str = "") -> dict[str, str]:
        return number_twins(names, stored_names(kind, detail=detail))

    left_out = {exclusion.view.name.lower(): exclusion for exclusion in database.excluded.values()}
    views = spellings(Kind.VIEW, (view.name for view in (*database.views, *(view for view, _ in left_out.values()))))
    associations = spellings(Kind.ASSOCIATION, (association.name for association in database.associations))
    sources = {
        kind: spellings(Kind.DATASOURCE, (source.name for source in database.datasources if source.kind == kind), kind)
        for kind in {source.kind for source in database.datasources}
    }
    # A new view may be an old one under a new name, so it takes over the numbers of a view that has gone.
    gone = set(map(fold, stored_names(Kind.VIEW))) - set(map(fold, views.values()))
    inherited = [_numbered_groups(stored_names(Kind.COLUMN, name)) for name in sorted(gone)]
    inherited = list(filter(None, inherited))

    def with_columns(view: View) -> View:
        name, names = views[view.name], {column.name for column in view.columns}
        held = stored_names(Kind.COLUMN, name) or next((old for old in inherited if names.issuperset(old)), ())
        has_numbers = any(isinstance(known, CaseTwin) for known in (view.name, name, *names, *held))
        if not has_numbers and len(set(map(str.lower, names))) == len(names):
            return view
        spelled = number_twins(names, held)
        return replace(view, name=name, columns=tuple(c._replace(name=spelled[c.name]) for c in view.columns))

    # A filter lists one name for twins that it leaves out, so it stands for each of their assets.
    published = {fold(views[view.name]) for view in database.views}
    excluded = {
        fold(name): exclusion._replace(view=replace(exclusion.view, name=name))
        for name in (*stored_names(Kind.VIEW), *views.values())
        if (exclusion := left_out.get(name.lower())) and fold(name) not in published
    }
    return replace(
        database,
        views=tuple(map(with_columns, database.views)),
        excluded=excluded,
        datasources=tuple(replace(source, name=sources[source.kind][source.name]) for source in database.datasources),
        associations=tuple(replace(link, name=associations[link.name]) for link in database.associations),
    )


def _numbered_groups(names: Sequence[str]) -> list[str]:
    """Returns the names that have a number, and their twins."""
    groups = {name.lower() for name in names if isinstance(name, CaseTwin)}
    return [name for name in names if name.lower() in groups] if groups else []
