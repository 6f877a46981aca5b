"""Leaves databases and views out of a sync."""

from collections.abc import Collection
from dataclasses import dataclass, replace

from bridge.estate import UNKNOWN, Database, Unknown, View, fold
from bridge.rules.match import Match, Subject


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

    def includes_none_of(self, databases: Collection[str]) -> bool:
        """Whether an include names no database that there is, which is most likely a slip."""
        patterns = (match.patterns["database"] for match in self.include if "database" in match.patterns)
        return any(not any(one.fullmatch(name) for one in some for name in databases) for some in patterns)

    def keeps_view(self, database: str, view: View) -> bool | Unknown:
        subject = view_subject(database, view)
        excluded, included = (_any(matches, subject) for matches in (self.exclude, self.include))
        if excluded is True or (self.include and included is False):
            return False
        return UNKNOWN if UNKNOWN in (excluded, included) else True

    def applied_to(self, database: Database) -> Database:
        """A view whose tags could not be read may be one that must stay out, so it is left out too."""
        if not (self.include or self.exclude):
            return database
        verdicts = {view.name: self.keeps_view(database.name, view) for view in database.views}
        return replace(
            database,
            views=tuple(view for view in database.views if verdicts[view.name] is True),
            excluded={fold(name): verdict is False for name, verdict in verdicts.items() if verdict is not True},
        )


def _any(matches: tuple[Match, ...], subject: Subject) -> bool | Unknown:
    results = [match.captures(subject) for match in matches]
    if any(isinstance(result, dict) for result in results):
        return True
    return UNKNOWN if UNKNOWN in results else False
