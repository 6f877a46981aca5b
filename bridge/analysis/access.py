"""The access report: the roles and users whose grants reach a view, a column or a tag's data."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from bridge.analysis.inventory import Inventory
from bridge.analysis.policies import Policies
from bridge.analysis.report import AccessQuery, Gap, Report, table_of
from bridge.analysis.spread import Spread
from bridge.mapping.flows import Flow
from bridge.mapping.policies import may_bind
from bridge.model.access import ON_DATA, Access, Route
from bridge.model.errors import Rejected
from bridge.model.estate import Policy
from bridge.model.text import counted, suggestion

_NOTES = (
    "Administrators can read everything, and are listed only if Denodo shows them.",
    "Users from a directory such as LDAP are not listed. They have the roles of their groups.",
)


class Row(NamedTuple):
    asset: str
    holder: str
    holder_kind: str
    through: list[str]
    privileges: list[str]
    granted_on: str
    can_read: bool
    restrictions: list[str]
    policies: list[str]


class _Target(NamedTuple):
    name: str
    column: str | None
    """The column's own name. None for a whole view."""


def access_report(inventory: Inventory, query: AccessQuery) -> Report:
    access, policies = inventory.estate.access or Access(), Policies(inventory)
    spread = Spread(inventory, query) if query.tag or query.classification else None
    rows, has_target = list[Row](), False
    for flow in (flow for flow in inventory.desired.flows if query.shows(flow.id.database)):
        targets = list(_reached(inventory, flow, spread) if spread else _named(inventory, flow, query))
        routes = list(access.routes_to(flow.id.database, flow.id.name)) if targets else []
        for target in targets:
            columns = [target.name] if target.column else inventory.lineage.columns_of(target.name).values()
            on_target = list(dict.fromkeys(policy for column in columns for policy in policies.on(column)))
            rows += (_row(target, flow, route, on_target) for route in routes)
            has_target = True
    if not (spread or has_target):
        raise _unknown_asset(inventory, query)
    rows.sort(key=lambda row: row[:6])
    readers = {(row.holder_kind, row.holder) for row in rows if row.can_read}
    roles = sum(kind == "role" for kind, _ in readers)
    gaps = [Gap(None, "grants_unread", problem) for problem in access.problems]
    summary = f"{counted(roles, 'role')} and {counted(len(readers) - roles, 'user')} can read it."
    return Report(
        summary + (" This answer is incomplete, as there may be more grants." if gaps else ""),
        table_of(Row, rows),
        (*gaps, *policies.gaps(), *(spread.gaps() if spread else ())),
        (*(spread.notes() if spread else ()), *_NOTES),
    )


def _reached(inventory: Inventory, flow: Flow, spread: Spread) -> Iterator[_Target]:
    view = inventory.name(flow.id)
    if flow.id in spread.views:
        yield _Target(view, None)
    yield from (
        _Target(name, own) for own, name in inventory.lineage.columns_of(view).items() if name in spread.columns
    )


def _named(inventory: Inventory, flow: Flow, query: AccessQuery) -> Iterator[_Target]:
    """A name may leave out its database, and a column's its view too. A qualified name also works."""
    view = inventory.name(flow.id)
    spellings = (flow.id.name.lower(), f"{flow.id.database}.{flow.id.name}".lower())
    if query.view and query.view.lower() not in (*spellings, view.lower()):
        return
    if query.column is None:
        yield _Target(view, None)
        return
    wanted = query.column.lower()
    own_names = {wanted.removeprefix(f"{spelling}.") for spelling in spellings} | {wanted}
    for own, name in inventory.lineage.columns_of(view).items():
        if own.lower() in own_names or name.lower() == wanted:
            yield _Target(name, own)


def _unknown_asset(inventory: Inventory, query: AccessQuery) -> Rejected:
    name = ".".join(filter(None, (query.view, query.column)))
    views = (f"{flow.id.database}.{flow.id.name}" for flow in inventory.desired.flows)
    advice = "" if query.column else suggestion(name, views)
    return Rejected("unknown_asset", f'Denodo shows no {"column" if query.column else "view"} "{name[:200]}".{advice}')


def _row(target: _Target, flow: Flow, route: Route, policies: Sequence[Policy]) -> Row:
    grant, restrictions = route.grant, []
    if not route.can_connect:
        restrictions.append(f"no CONNECT on {flow.id.database}")
    if not route.is_admin:
        if grant.columns is not None:
            restrictions.append(f"only the columns {', '.join(grant.columns)}")
        restrictions += (restriction.text for restriction in grant.restrictions)
    return Row(
        target.name,
        route.holder.name,
        route.holder.kind,
        list(route.through),
        sorted(grant.privileges & ON_DATA),
        str(route.scope),
        route.can_read and (route.is_admin or target.column is None or grant.covers(target.column)),
        restrictions,
        [policy.name for policy in policies if may_bind(policy, route)],
    )
