"""Reads one database in two stages: first its lists, and then the columns and inputs of its views."""

import logging
from collections.abc import Collection, Iterator, Mapping
from dataclasses import replace

from bridge.mapping.rules.filters import Filters
from bridge.model.estate import Database, Gap, ListedDatabase, Rights, Unknown, ViewRef
from bridge.model.text import some_of
from bridge.sources.denodo.associations import Associations, confirm_associations, read_associations
from bridge.sources.denodo.cache import Cache, Seen
from bridge.sources.denodo.database import build_database, find_gaps
from bridge.sources.denodo.losses import SeenOf, doubted_inputs, doubted_tags, with_catalogs_evidence
from bridge.sources.denodo.other_elements import OtherElements, read_other_elements
from bridge.sources.denodo.procedures import DatabaseRows, Lists, read_lists, read_rows, unlisted
from bridge.sources.denodo.session import Refused, Session, remedy_for
from bridge.sources.denodo.stamps import listed_database
from bridge.sources.denodo.tags import Tags, read_tags
from bridge.sources.source import StoredView

log = logging.getLogger(__name__)


class DatabaseReading:
    """The rows read for one database. How far they can be trusted depends on the rights that are passed in later."""

    rows: DatabaseRows

    def __init__(self, session: Session, name: str, filters: Filters, with_tags: bool) -> None:
        self.name = name
        self._filters = filters
        self._associations, self.others = Associations(), OtherElements()
        self.tags, self.tags_refused = Tags(), ""
        self.has_unconfirmed_tags = False
        self._doubted_tags: Collection[str] = ()
        self._lists: Lists | None = None
        try:
            self._lists = read_lists(session, name)
        except Refused as error:
            self.rows = unlisted(error)
            return
        self._associations = read_associations(session, name)
        self.others = read_other_elements(session, name, self._lists.elements)
        try:
            if with_tags:
                self.tags = read_tags(session, name, self._lists.views)
        except Refused as error:
            self.tags_refused = error.cause

    def listed(self, services: dict[ViewRef, list[str]], rights: Rights, more_facts: object) -> ListedDatabase:
        if self._lists is None:
            return ListedDatabase("", {})
        grants = [has(self.name) for has in (rights.sees_all_of, rights.executes, rights.writes, rights.administers)]
        facts = (grants, rights.server_admin, rights.is_known, bool(self.tags_refused), more_facts)
        return listed_database(self.name, self._lists, self.tags, self._associations, self.others, services, facts)

    def read_views(self, session: Session, skipped: Collection[str]) -> None:
        if self._lists is None:
            return
        if skipped:
            self._associations = Associations()
        else:
            log.info('Reading Denodo database "%s"', self.name)
        self.rows = read_rows(session, self.name, self._lists, skipped)

    def seen_before(
        self, stored: Mapping[ViewRef, StoredView], caches: Mapping[ViewRef, Cache]
    ) -> Iterator[tuple[ViewRef, Seen]]:
        """Yields what earlier syncs saw of each view that the catalog has."""
        for view in (ViewRef(self.name, name) for name in self.rows.views):
            if view in stored:
                yield view, with_catalogs_evidence(caches[view], stored[view], view, self.rows, self.tags)

    def confirm(
        self, session: Session, all_rows: Mapping[str, DatabaseRows], visible: Collection[str], seen_of: SeenOf
    ) -> None:
        """Asks again about what the catalog would lose. Call it once every database has been read."""
        name, rows = self.name, self.rows
        self._associations = confirm_associations(session, name, self._associations, rows.elements.associations)
        self.rows = replace(rows, doubted_dependencies=dict(doubted_inputs(session, name, all_rows, visible, seen_of)))
        try:
            if self.tags.complete_views:
                self._doubted_tags = doubted_tags(session, name, rows, self.tags, seen_of)
                self.tags = self.tags.doubting(self._doubted_tags)
        except Refused as error:
            self.tags, self.tags_refused = self.tags.doubting(rows.views), error.cause
            self.has_unconfirmed_tags = True

    def database(self, description: str | Unknown | None, rights: Rights) -> Database:
        database = self.tags.added_to(build_database(self.name, description, self.rows, rights))
        return self._filters.applied_to(self.others.added_to(self._associations.added_to(database, rights)))

    def gaps(self, database: Database, rights: Rights) -> Iterator[Gap]:
        yield from find_gaps(database, self.rows, rights)
        yield from self.others.gaps(self.name)
        if cause := self._associations.problem_for(rights):
            message = f'The associations of "{self.name}" could not all be read ({cause}), so they stay as they are.'
            yield Gap(self.name, "associations_unread", f"{message} {remedy_for(cause)}.")
        if views := sorted(self._doubted_tags):
            message = f"Denodo's answers on the tags of {some_of(views)} disagree, so the catalog keeps those it has."
            advice = "If the server's last tag was taken off a view, drop that tag in Denodo, or edit the view."
            yield Gap(self.name, "tags_unread", f"{message} {advice}", tuple(views))
