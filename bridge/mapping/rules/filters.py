"""Leaves databases and views out of a sync."""

from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, replace

from bridge.mapping.rules.match import Match, Subject
from bridge.model.estate import UNKNOWN, Database, Exclusion, Gap, Unknown, View, fold
from bridge.model.text import some_of


def view_subject(database: str, view: View) -> Subject:
    return Subject(
        ("view", view.kind), database, view.name, view.folder or "/", view.name, view.tags, view.tags_complete
    )


@dataclass(frozen=True)
class Filters:
    include: tuple[Match, ...] = ()
    exclude: tuple[Match, ...] = ()

    def keeps_database(self, name: str) -> bool:
        """An exclude removes a whole database only if it has no other condition than the database's name."""
        excludes = [match for match in self.exclude if match.patterns.keys() == {"database"}]
        if any(_covers_database(match, name) for match in excludes):
            return False
        return not self.include or any(_covers_database(match, name) for match in self.include)

    def undecided(self, database: Database) -> Iterator[Gap]:
        if names := [name for name, exclusion in database.excluded.items() if not exclusion.is_decided]:
            message = f"A filter needs the tags or the folder of {some_of(names)}, which could not be read."
            yield Gap(database.name, "filter_undecided", f"{message} They are left as they are.")

    def gaps(self, databases: Iterable[Database], visible: Collection[str]) -> Iterator[Gap]:
        for database in databases:
            yield from self.undecided(database)
        # An include that matches no database is most likely a typing error.
        includes = [match for match in self.include if "database" in match.patterns]
        if not all(any(_covers_database(match, name) for name in visible) for match in includes):
            yield Gap(None, "filter_unmatched", "An include in the rules file matches no database that Denodo shows.")

    def keeps_view(self, database: str, view: View) -> bool | Unknown:
        """Returns UNKNOWN if the answer depends on tags or a folder that could not be read."""
        subject = view_subject(database, view)
        excluded = _any_matches(self.exclude, subject)
        included = _any_matches(self.include, subject)
        if excluded is True or (self.include and included is False):
            return False
        return UNKNOWN if UNKNOWN in (excluded, included) else True

    def is_withdrawn(self, database: str, view: View, synced_folder: str | None, synced_tags: Iterable[str]) -> bool:
        """Whether a synced view is now excluded because someone tagged it or moved it in Denodo.

        A view that only a new filter on names or folders excludes does not count, because that filter may be a mistake.
        """
        by_tag = tuple(match for match in self.exclude if "tag" in match.patterns)
        as_synced = replace(view, folder=synced_folder, tags=tuple(synced_tags), tags_complete=True)
        return (
            _any_matches(by_tag, view_subject(database, view)) is True or self.keeps_view(database, as_synced) is True
        )

    def applied_to(self, database: Database) -> Database:
        """Moves the filtered views to `excluded`. To be safe, that includes those that a filter cannot decide on."""
        if not (self.include or self.exclude):
            return database
        verdicts = {view.name: self.keeps_view(database.name, view) for view in database.views}
        return replace(
            database,
            views=tuple(view for view in database.views if verdicts[view.name] is True),
            excluded={
                fold(view.name): Exclusion(view, is_decided=verdicts[view.name] is False)
                for view in database.views
                if verdicts[view.name] is not True
            },
        )


def _covers_database(match: Match, name: str) -> bool:
    return "database" not in match.patterns or any(pattern.fullmatch(name) for pattern in match.patterns["database"])


def _any_matches(matches: tuple[Match, ...], subject: Subject) -> bool | Unknown:
    results = [match.captures(subject) for match in matches]
    if any(isinstance(result, dict) for result in results):
        return True
    return UNKNOWN if UNKNOWN in results else False
