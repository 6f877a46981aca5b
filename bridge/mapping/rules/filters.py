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
        def named_by(match: Match) -> bool:
            return "database" not in match.patterns or any(one.fullmatch(name) for one in match.patterns["database"])

        if any(named_by(match) for match in self.exclude if match.patterns.keys() == {"database"}):
            return False
        return not self.include or any(map(named_by, self.include))

    def undecided(self, database: Database) -> Iterator[Gap]:
        if names := [name for name, exclusion in database.excluded.items() if not exclusion.is_decided]:
            message = f"A filter needs the tags of {some_of(names)}, which could not be read."
            yield Gap(database.name, "filter_undecided", f"{message} They are left as they are.")

    def gaps(self, databases: Iterable[Database], visible: Collection[str]) -> Iterator[Gap]:
        yield from (gap for database in databases for gap in self.undecided(database))
        # Most likely a slip.
        patterns = (match.patterns["database"] for match in self.include if "database" in match.patterns)
        if any(not any(one.fullmatch(name) for one in some for name in visible) for some in patterns):
            yield Gap(None, "filter_unmatched", "An include in the rules file matches no database that Denodo shows.")

    def keeps_view(self, database: str, view: View) -> bool | Unknown:
        subject = view_subject(database, view)
        excluded, included = (_any(matches, subject) for matches in (self.exclude, self.include))
        if excluded is True or (self.include and included is False):
            return False
        return UNKNOWN if UNKNOWN in (excluded, included) else True

    def is_withdrawn(self, database: str, view: View, synced_folder: str | None, synced_tags: Iterable[str]) -> bool:
        """Whether a view that is synced, and now excluded, was taken out of sight in Denodo: by a tag or by a move.

        One that only a new filter on names or folders excludes was not. That filter may be a slip.
        """
        by_tag = tuple(match for match in self.exclude if "tag" in match.patterns)
        as_synced = replace(view, folder=synced_folder, tags=tuple(synced_tags), tags_complete=True)
        return _any(by_tag, view_subject(database, view)) is True or self.keeps_view(database, as_synced) is True

    def applied_to(self, database: Database) -> Database:
        """A view whose tags could not be read may be one that must stay out, so it is left out too."""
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


def _any(matches: tuple[Match, ...], subject: Subject) -> bool | Unknown:
    results = [match.captures(subject) for match in matches]
    if any(isinstance(result, dict) for result in results):
        return True
    return UNKNOWN if UNKNOWN in results else False
