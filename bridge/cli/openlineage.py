"""The `openlineage` command."""

import sys
import threading
from pathlib import Path

from bridge.cli.inputs import reading_settings
from bridge.config.denodo import read_denodo
from bridge.config.lineage import read_linking, read_openlineage
from bridge.config.rules import read_rules
from bridge.config.settings import read_log, read_prefix
from bridge.model.errors import Rejected
from bridge.model.request import parse_request
from bridge.model.text import counted, one_line
from bridge.outputs.openlineage.delivery import deliver
from bridge.outputs.openlineage.events import events_of
from bridge.outputs.openlineage.merging import Reading
from bridge.runtime.log import start_log
from bridge.sources.reading import read_estate, require_named_databases


def export_events(
    config: Path, defines: list[str] | None, databases: list[str], file: Path | None, url: str | None
) -> None:
    if file or url:
        defines = [
            *(defines or ()),
            f"openlineage.file={file.absolute() if file else ''}",
            f"openlineage.url={url or ''}",
        ]
    with reading_settings(config, defines) as values:
        denodo, linking, target = read_denodo(values), read_linking(values), read_openlineage(values)
        prefix, log_settings = read_prefix(values), read_log(values)
        filters = read_rules(values).filters
    if not (target.file or target.receiver):
        raise Rejected("invalid_request", "Say where the events go, with --output FILE or --url URL.")
    start_log(log_settings)
    request, stop = parse_request({"databases": databases}), threading.Event()
    estate = read_estate(denodo, request, filters, stop)
    require_named_databases(estate, request)
    for gap in estate.gaps:
        print(one_line(f"Warning: {gap.message}"), file=sys.stderr)
    # The file in the settings is shared with the syncs. One named by --output holds only this export.
    reading = None if file else Reading(estate, prefix, request, filters, linking)
    print(f"Wrote {counted(deliver(events_of(estate, prefix, linking), target, reading, stop), 'event')}.")
