"""The `sandbox` command: starts the simulators and writes settings that point at them."""

import json
import signal
import sys
import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from importlib.resources import files
from pathlib import Path
from urllib.parse import quote

from bridge.config.properties import escape_value
from bridge.model.errors import Rejected
from bridge.sandbox.denodo import DenodoSimulator, EstateFileError
from bridge.sandbox.faults import Faults, parse_faults
from bridge.sandbox.purview import AtlasSimulator, PurviewSimulator
from bridge.sources.java import find_java

_HEADING = "# Written by the sandbox, anew at each start. These servers are simulated.\n"


def run_sandbox(estate: Path | None, folder: Path, route: str, fault_rates: str, seed: int, atlas: bool) -> None:
    try:
        faults = Faults(parse_faults(fault_rates), seed) if fault_rates else None
    except ValueError as error:
        raise Rejected("invalid_request", f"--faults: {error}") from None
    stop = threading.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: stop.set())
    with running_sandbox(estate or copy_sample(folder), folder, route, faults, atlas=atlas) as (config, _):
        print("The sandbox is running until you press Ctrl-C. In another terminal, try:")
        print(f"  denodo-purview-bridge plan --config {config} --database '*'", flush=True)
        while not stop.wait(0.5):  # Windows cannot interrupt an endless wait.
            pass


def copy_sample(folder: Path) -> Path:
    estate = folder / "estate.json"
    if not estate.exists():
        folder.mkdir(parents=True, exist_ok=True)
        estate.write_bytes((files("bridge.sandbox") / "sample-estate.json").read_bytes())
    return estate


@contextmanager
def running_sandbox(
    estate: Path, folder: Path, route: str, faults: Faults | None = None, *, atlas: bool = False
) -> Iterator[tuple[Path, PurviewSimulator]]:
    """Yields the settings file and the simulated catalog."""
    config, ready = folder / "application.properties", folder.absolute() / "sandbox.json"
    if config.exists() and not config.read_bytes().startswith(_HEADING.strip().encode()):
        raise Rejected(
            "exists", f"{config} was not written by the sandbox, and would be overwritten. Choose another --dir."
        )
    jar = driver_jar() if route != "postgresql" and find_java() else None
    if route == "jdbc" and not jar:
        raise Rejected("no_jdbc", "JDBC needs Java and PostgreSQL's JDBC jar. bin/test installs both, or says how to.")
    folder.mkdir(parents=True, exist_ok=True)
    ready.unlink(missing_ok=True)
    try:
        with (
            DenodoSimulator(estate) as denodo,
            (AtlasSimulator if atlas else PurviewSimulator)(folder.absolute()) as purview,
        ):
            if faults:
                faults.attach(denodo, purview)
            catalog = catalog_settings(purview) | {"console.catalog-link": "https://portal.example.com/assets/{guid}"}
            config.write_text(_HEADING + sandbox_properties(denodo, catalog, jar), "utf-8")
            facts = {
                "purviewEndpoint": purview.endpoint,
                "caFile": str(purview.ca_file),
                "collectionId": purview.collection_id,
            }
            # Scripts wait for this file, so it is written last and renamed into place.
            ready.with_suffix(".new").write_text(json.dumps(facts, indent=2) + "\n", "utf-8")
            ready.with_suffix(".new").replace(ready)
            yield config, purview
    except EstateFileError as error:
        raise Rejected("bad_estate", str(error)) from None
    finally:
        ready.unlink(missing_ok=True)


def sandbox_properties(denodo: DenodoSimulator, catalog: Mapping[str, str], jar: Path | None) -> str:
    driver = {"denodo.driver-class-name": "org.postgresql.Driver", "denodo.driver-path": str(jar)} if jar else {}
    database = quote(denodo.sign_in_database(), safe="")
    settings = {
        "denodo.url": f"{'jdbc:' if jar else ''}postgresql://127.0.0.1:{denodo.port}/{database}",
        **driver,
        "denodo.host": "sandbox",
        "denodo.username": denodo.user,
        "denodo.password": denodo.password,
        "denodo.catalog.url": "https://denodo.example.com/denodo-data-catalog",
        "prefix.qualilified.name": "denodo://sandbox",
        **catalog,
        "bridge.state-dir": "var",
    }
    return "".join(f"{key}={escape_value(value)}\n" for key, value in settings.items())


def catalog_settings(catalog: PurviewSimulator) -> dict[str, str]:
    if isinstance(catalog, AtlasSimulator):
        return {
            "catalog.kind": "atlas",
            "atlas.url": catalog.endpoint,
            "atlas.username": catalog.username,
            "atlas.password": catalog.password,
            "atlas.ca-file": str(catalog.ca_file),
        }
    return {
        "purview.endpoint": catalog.endpoint,
        "purview.tenant.id": catalog.tenant_id,
        "purview.client.id": catalog.client_id,
        "purview.client.secret": catalog.client_secret,
        "purview.authority": catalog.endpoint,
        "purview.instance-discovery": "false",
        "purview.ca-file": str(catalog.ca_file),
    }


def driver_jar() -> Path | None:
    """PostgreSQL's driver stands in for Denodo's, which may not be redistributed."""
    from_maven = (Path.home() / ".m2/repository/org/postgresql/postgresql").glob("42.*/postgresql-*[0-9].jar")
    candidates = [
        Path(sys.prefix) / "jars/postgresql.jar",
        Path("/usr/share/java/postgresql.jar"),
        *sorted(from_maven),
    ]
    return next((jar for jar in candidates if jar.is_file()), None)
