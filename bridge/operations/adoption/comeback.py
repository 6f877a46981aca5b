"""Brings retired assets back for an undoing, whichever runs retired them and whatever was restored since."""

from collections.abc import Iterator, Sequence

from bridge.catalog.conflicts import outlasting_conflicts
from bridge.catalog.curation import all_relations
from bridge.catalog.reinstatement import key_of, living, reinstate
from bridge.catalog.restoration import Restored
from bridge.model.outcome import Archived
from bridge.operations.adoption.job import Job
from bridge.state.journal import Adopted


class Comeback:
    def __init__(self, job: Job, copied: Sequence[Adopted]) -> None:
        self._job, self._names = job, job.archive.names()
        self._last = {key_of(one.raw): one for run in job.journal.retirements() for one in job.archive.deletions(run)}
        keys, unrestored = {(one.type, one.name) for one in copied}, job.archive.unrestored()
        self._alive = living(job.entities, keys | self._last.keys())
        self.due = {
            key: one
            for key, one in self._last.items()
            if key in keys and (key not in self._alive or one.raw["guid"] in unrestored)
        }
        self.gone = keys - self._alive.keys() - self.due.keys()
        """Deleted by hand, or the archive no longer has them."""

    def run(self) -> Restored:
        """It can be repeated until `finish`."""
        done, archived = Restored(self._job.report.run_id), [*self.due.values(), *self._neighbours()]
        outlasting_conflicts(lambda: reinstate(self._job.entities, archived, done, self._names))
        return done

    def finish(self, done: Restored) -> None:
        self._job.archive.mark_restored(done.brought_back(self.due.values()))

    def _neighbours(self) -> Iterator[Archived]:
        """Those that are back already, with just their links to these: only the first to be retired recorded one."""
        for key, one in self._last.items():
            history = [
                {"attributes": {}, "relationshipAttributes": {link.attribute: [link.reference]}}
                for link in (all_relations(one) if key in self._alive and key not in self.due else ())
                if (link.reference.get("typeName"), self._names.get(link.reference["guid"])) in self.due
            ]
            if history:
                yield Archived(one.raw, history)
