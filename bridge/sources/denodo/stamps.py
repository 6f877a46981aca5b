"""Sums up what Denodo's lists say about a database and each of its views, so that a change shows."""

from collections import defaultdict
from collections.abc import Iterable

from bridge.model.digests import digest_of
from bridge.model.estate import ListedDatabase, ViewRef
from bridge.sources.denodo.associations import Associations
from bridge.sources.denodo.other_elements import OtherElements
from bridge.sources.denodo.procedures import Lists
from bridge.sources.denodo.tags import Tags


def services_by_view(others: Iterable[OtherElements]) -> dict[ViewRef, list[str]]:
    """Names what publishes each view. A web service may publish a view of another database."""
    services = defaultdict(list)
    for service in (service for each in others for service in each.services):
        for view, columns in service.published:
            services[view.folded].append(digest_of(service.name, columns))
    return services


def listed_database(
    name: str,
    lists: Lists,
    tags: Tags,
    associations: Associations,
    others: OtherElements,
    services: dict[ViewRef, list[str]],
    more_facts: object,
) -> ListedDatabase:
    """`more_facts` are those that affect the whole database, such as the account's rights."""
    elements = lists.elements
    tags_by_view = defaultdict(list)
    for (view, column), names in tags.names.items():
        tags_by_view[view].append((column or "", sorted(names)))
    all_wrappers = {kind: digest_of(dates) for kind, dates in elements.wrappers.items()}

    def wrapper_date(view: str) -> str | None:
        """Denodo names a wrapper after its view. If the view was renamed since, any of its kind may be its own."""
        kind = str(elements.views.get(view)).lower()
        return elements.wrappers.get(kind, {}).get(view, all_wrappers.get(kind))

    stamps = {
        view: digest_of(
            row,
            wrapper_date(view),
            sorted(tags_by_view.get(view, ())),
            sorted(services.get(ViewRef(name, view).folded, ())) if services else (),
        )
        for view, row in lists.views.items()
    }
    other_wrappers = [
        (kind, wrapper, date)
        for kind, dates in elements.wrappers.items()
        for wrapper, date in dates.items()
        if str(elements.views.get(wrapper)).lower() != kind
    ]
    parts = (
        *elements.datasources,
        *elements.services,
        *elements.procedures,
        *other_wrappers,
        *associations.rows.values(),
        *associations.principals.items(),
        *others.services,
        *others.procedures,
    )
    # Without dates, a change in a view's columns would go unnoticed.
    shows_changes = not lists.is_cut and all(row.get("last_modification_date") for row in lists.views.values())
    is_consistent = elements.agree_with(lists.views)
    problems = associations.problem, others.services_problem, others.parameters_problem
    stamp = digest_of(name, sorted(map(digest_of, parts)), is_consistent, problems, more_facts)
    return ListedDatabase(stamp if shows_changes else "", stamps)
