"""Writes the stewards' work as a VQL file. It changes neither Denodo nor the catalog."""

import threading
from pathlib import Path

from bridge.analysis.report import ReportQuery
from bridge.analysis.write_back.choice import Choice
from bridge.analysis.write_back.proposal import propose
from bridge.config.settings import Settings
from bridge.model.errors import BridgeError, Rejected
from bridge.model.write_back import Proposal
from bridge.operations.reports import take_inventory
from bridge.operations.run import RunControl
from bridge.outputs.write_back import HEADING, vql_lines
from bridge.runtime.files import replace_file
from bridge.state.write_back import WriteBackJournal


def write_back(
    settings: Settings, file: Path, scope: ReportQuery, choice: Choice, stop: threading.Event
) -> tuple[Proposal, list[str]]:
    """Returns what the file proposes, and the databases that could not be read."""
    _require_replaceable(file)
    journal = WriteBackJournal(settings.state_dir, settings.prefix)
    additions = journal.additions()
    follows_marks = settings.rules.propagation.is_on
    control = RunControl(stop=stop)
    inventory = take_inventory(settings, scope.databases, control, follows_marks=follows_marks, extras=("tags",))
    proposal = propose(inventory, scope, choice, additions)
    # The journal comes first, so that it knows of everything that a file may have added.
    journal.update(proposal.additions, proposal.forgotten)
    try:
        replace_file(file, vql_lines(proposal))
    except OSError as error:
        raise BridgeError("output_failed", f"{file} was not written: {error.strerror}.") from None
    return proposal, list(filter(scope.shows, inventory.unread_databases))


def _require_replaceable(file: Path) -> None:
    """A slip on the command line must not overwrite an export."""
    if not file.parent.is_dir() or (file.exists() and not file.is_file()):
        raise Rejected("invalid_request", f"Cannot write {file}. Name a file in a folder that exists.")
    if file.exists():
        with file.open("rb") as stream:
            start = stream.read(200).strip()
        if start and not start.startswith(HEADING.encode()):
            advice = "Nothing was written. Name another file, or delete this one"
            raise Rejected("invalid_request", f"{file} exists, and is not from write-back. {advice}.")
