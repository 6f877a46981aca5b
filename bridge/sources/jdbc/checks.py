"""`doctor`'s checks of a scanned source."""

from collections.abc import Iterator

from bridge.config.denodo import DenodoSettings
from bridge.config.sources import SourceSettings
from bridge.model.errors import BridgeError
from bridge.model.findings import Finding, failure
from bridge.model.text import counted, some_of
from bridge.sources.jdbc.metadata import connected
from bridge.sources.jdbc.reader import allowed_schemas, listed_tables
from bridge.sources.jdbc.visibility import Visibility


def check_source(source: SourceSettings, denodo: DenodoSettings) -> Iterator[Finding]:
    step = f'Source "{source.name}"'
    try:
        with connected(source, denodo) as metadata:
            listed = metadata.schemas()
            visibility = Visibility(metadata, listed)
            tables = {name: len(listed_tables(metadata, name)) for name in allowed_schemas(metadata, source, listed)}
    except BridgeError as error:
        yield failure(step, error.message)
        return
    found = f"{metadata.product} shows {counted(sum(tables.values()), 'table')} in {counted(len(tables), 'schema')}"
    if not any(tables.values()):
        yield Finding(step, "failed", f"{found}.", f"Check source.{source.name}.schemas, and the account's grants.")
    elif unproven := [name for name, number in tables.items() if not visibility.sees_all_of(name, number)]:
        problem = f"{found}, but the account may not see all of {some_of(unproven)}."
        yield Finding(step, "warning", problem, "Deleting a table's asset there will need an approved plan.")
    else:
        yield Finding(step, "ok", f"{found}, and the account sees all of them.")
