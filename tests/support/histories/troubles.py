"""What can go wrong during one sync or restore. Each is a context manager."""

import itertools
from contextlib import contextmanager
from dataclasses import replace

from bridge.sandbox.faults import Faults, parse_faults

PROCEDURES = (
    *("GET_ELEMENTS", "GET_VIEWS", "GET_ASSOCIATIONS", "GET_FOREIGN_KEYS", "GET_VIEW_TAGS", "VIEW_DEPENDENCIES"),
    *("GET_VIEW_COLUMNS", "COLUMN_DEPENDENCIES", "GET_SOURCE_TABLE", "GET_SOURCE_COLUMNS", "DESC DATASOURCE"),
    "EFFECTIVE_PERMISSIONS",
)


@contextmanager
def hooked(server, name, hook):
    setattr(server, name, hook)
    try:
        yield
    finally:
        setattr(server, name, None)


@contextmanager
def faults(world, rates, seed):
    injected = Faults(parse_faults(rates), seed)
    injected.attach(world.denodo, world.purview)
    try:
        yield
    finally:
        injected.detach()


def cancelling(world, stop, writes_before):
    writes = itertools.count()

    def before(call):
        if call.is_write and next(writes) >= writes_before:
            stop.set()

    return hooked(world.purview, "before_call", before)


def empty_answers(world, procedure, times):
    asked = itertools.count()

    def around(_session, query, estate, answer):
        result = answer(estate)
        return result._replace(rows=[]) if procedure in query.text and next(asked) < times else result

    return hooked(world.denodo, "around_query", around)


def view_made_again(world, database, view, procedure, queries):
    """The view is absent for some queries, from the procedure's first on."""
    absences = []

    def around(_session, query, estate, answer):
        if len(absences) >= queries or not (absences or procedure in query.text):
            return answer(estate)
        absences.append(query)
        views = {name: other for name, other in estate.databases[database].views.items() if name != view}
        databases = {**estate.databases, database: replace(estate.databases[database], views=views)}
        return answer(replace(estate, databases=databases))

    return hooked(world.denodo, "around_query", around)
