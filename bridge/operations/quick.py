"""The start of a quick sync: compares Denodo's lists with the index, and ends the sync if there is nothing new."""

from collections.abc import Collection, Mapping
from contextlib import suppress

from bridge.catalog.databases import read_databases
from bridge.catalog.entities import Entities
from bridge.model.asset import PENDING_RENAMES
from bridge.model.digests import digest_of, plain
from bridge.model.errors import BridgeError
from bridge.model.estate import Listing, fold
from bridge.model.index import Index, ViewEntry
from bridge.operations.run import Run
from bridge.outputs.reply import Reply
from bridge.planning.binding import refuse_newer_format, refuse_other_source
from bridge.planning.index.quick import choose
from bridge.state.history import History

RETRY_SECONDS = 15 * 60
"""A halt, or something that could not be read, is looked into again this often, even if Denodo lists nothing new."""


class NothingNew(Exception):
    def __init__(self, reply: Reply) -> None:
        self.reply = reply


class QuickCheck:
    def __init__(self, run: Run, entities: Entities, index: Index, context: str, whole: Collection[str]) -> None:
        """`whole` are the folded names of the databases in which nothing may be skipped."""
        self._run, self._entities, self._index, self._context, self._whole = run, entities, index, context, whole

    def skipped_views(self, listing: Listing) -> Mapping[str, Mapping[str, ViewEntry]]:
        """Raises NothingNew."""
        run, settings = self._run, self._run.settings
        server, databases = read_databases(self._entities)
        guids = {fold(database.id.database): database.guid for database in databases}
        can_trust_index = (
            server is not None
            and not refuse_newer_format(server)
            and not refuse_other_source(settings.prefix, settings.denodo.address, server.attributes)
            and not any(PENDING_RENAMES in database.attributes for database in databases)
        )
        choice = choose(self._index if can_trust_index else {}, listing, guids, run.request, self._whole)
        if choice.digest is None:
            run.unchanged_databases = [name for name in listing.databases if fold(name) in guids]
            held = [name for name in listing.databases if fold(name) not in guids]
            raise NothingNew(Reply(status="planned" if run.request.dry_run else "synced", held_databases=held))
        if not (self._whole or run.request.dry_run):
            period = int(run.started.timestamp()) // RETRY_SECONDS
            run.work_digest = digest_of(choice.digest, plain(server and server.attributes), self._context, period)
            self._end_if_tried()
        return choice.skipped

    def _end_if_tried(self) -> None:
        """If the same work came to nothing a moment ago, as in a halt, that reply still stands."""
        run = self._run
        history = History(run.settings.state_dir, run.settings.prefix)
        with suppress(BridgeError):
            last = history.last_like(run.id, run.caller, run.request.as_sent())
            if last and last.work_digest == run.work_digest and (reply := history.reply(last.id)):
                run.is_replay = True
                raise NothingNew(Reply.model_validate_json(reply))
