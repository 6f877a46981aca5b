"""Writes the proposals as the JSON list that DataHub's `file` source reads, with one on each line."""

import json
from collections.abc import Iterable, Iterator
from pathlib import Path

from datahub.emitter.mcp import MetadataChangeProposalWrapper as Proposal

from bridge.model.errors import BridgeError
from bridge.runtime.files import replace_file


def write_proposals(file: Path, proposals: Iterable[Proposal]) -> int:
    count = 0

    def lines() -> Iterator[str]:
        nonlocal count
        yield "["
        for count, proposal in enumerate(proposals, start=1):
            yield ("," if count > 1 else "") + json.dumps(proposal.to_obj(simplified_structure=True))
        yield "]"

    try:
        replace_file(file, lines())
    except OSError as error:
        raise BridgeError("datahub_failed", f"Cannot write {file}: {error.strerror}.") from None
    return count
