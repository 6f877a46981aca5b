"""The `demo` command: starts the simulators and the real service, and sends the service a few syncs."""

import contextlib
import json
import os
import signal
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

from bridge.cli.demo_story import add_scanned_assets, curate, edit_denodo, write_extras
from bridge.cli.exports import read_export_argument
from bridge.cli.sandbox import copy_sample, running_sandbox
from bridge.cli.show import say, show_reply
from bridge.cli.starter import templates
from bridge.config.keys import family_member, known_key
from bridge.config.server import read_server
from bridge.config.settings import read_state_dir
from bridge.config.values import Values
from bridge.model.errors import BridgeError, Rejected
from bridge.outputs.reply import Reply
from bridge.sources.vql.export import DEFAULT_DATABASE
from bridge.web.client import Client

_BRIDGE = (sys.executable, "-P", "-m", "bridge")


def run_demo(route: str, serve: bool) -> None:
    with _scratch_folder() as folder:
        estate = copy_sample(folder)
        write_extras(estate, folder / "people.csv")
        for example in ("rules.yaml", "codes.csv"):
            (folder / example).write_text(templates()[example], "utf-8")
        with (
            running_sandbox(estate, folder, route) as (config, purview),
            _running_service(config, serve, {"BRIDGE_RULES": "rules.yaml", "CONSOLE_PEOPLE": "people.csv"}) as client,
        ):
            add_scanned_assets(purview)
            url = Values(config, environ={}).text("denodo.url")
            say(f"A simulated Denodo is at {url}, and the bridge at {client.url}.")
            request: dict[str, object] = {
                "databases": ["*"],
                "collectionId": "Denodo",
                "forceDeletion": False,
            }
            _sync_step(
                client,
                "1. The first sync fills the catalog, with the tags, owners and links of conf/rules.yaml.",
                request,
                "synced",
            )
            _sync_step(client, "2. Nothing has changed, so the second sync writes nothing.", request, "synced")
            say()
            say("A published column can now be traced to the table that Purview's own scan found.", "bold")
            _run_command(config, "lineage", "reporting", "revenue", "revenue")
            curate(purview)
            edit_denodo(estate)
            say()
            say("Stewards now describe some assets, and a Power BI dataset starts to read a view.", "bold")
            caption = "3. In Denodo, that view and a column are dropped, and another view is renamed. The sync halts."
            halt = _sync_step(client, caption, request, "halted")
            if serve:
                _keep_serving(client, "There you can review the halt, search, trace lineage and make reports.")
                return
            caption = "4. The sync is sent again with forceDeletion, and with the rename, which keeps the curation."
            approved = request | {"forceDeletion": True, "renames": halt.rename_suggestions}
            reply = _sync_step(client, caption, approved, "synced")
            say()
            say("5. Suppose that the deletion was a mistake. The restore command undoes it.", "bold")
            _run_command(config, "restore", reply.run_id or "")
    say()
    say("That was all simulated. To use your own servers, start with: denodo-purview-bridge init DIR")


def run_export_demo(export: Path, encoding: str | None, serve: bool) -> None:
    if not export.exists():
        raise Rejected("export_unreadable", f"There is no {export}. Name a .vql file, or a folder of them.")
    settings = {"DENODO_URL": export.absolute().as_uri()}
    if encoding:
        settings["DENODO_EXPORT_ENCODING"] = encoding
    if DEFAULT_DATABASE in read_export_argument(export, encoding).assumed:
        say(f'The export names no database, so the demo calls it "{DEFAULT_DATABASE}".')
        settings["DENODO_EXPORT_DATABASE"] = DEFAULT_DATABASE
    with (
        _scratch_folder() as folder,
        running_sandbox(copy_sample(folder), folder, "postgresql") as (config, _),
        _running_service(config, serve, settings) as client,
    ):
        say(f"Syncing {export} into a simulated Purview. Nothing leaves this machine.", "bold")
        reply = Reply.model_validate_json(client.sync(b'{"databases": ["*"]}').data)
        # This catalog has no scanned assets, so warnings about missing sources would only be noise.
        reply.warnings = [warning for warning in reply.warnings if not warning.code.startswith("source_not")]
        if reply.status != "synced":
            raise BridgeError(reply.code or "demo_failed", reply.message or "The sync failed.")
        show_reply(reply)
        if serve:
            _keep_serving(client, "Browse your views and their lineage there.")
            return
    say()
    say("Add --serve to browse the result. For your own catalog, run `init DIR` and set denodo.url=file:EXPORT.vql.")


@contextlib.contextmanager
def _scratch_folder() -> Iterator[Path]:
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # SIGTERM then stops the service too.
    with tempfile.TemporaryDirectory(prefix="bridge-demo-") as name:
        yield Path(name)


def _keep_serving(client: Client, advice: str) -> None:
    say()
    say(f"The console is at {client.url}/console/", "bold green")
    say(f"Sign in with this token, which lasts as long as the demo: {client.token}")
    say(f"{advice} Ctrl-C ends the demo.")
    sys.stdout.flush()
    with contextlib.suppress(KeyboardInterrupt):
        while True:
            time.sleep(1)


def _sync_step(client: Client, caption: str, request: dict[str, object], expected: str) -> Reply:
    say()
    say(caption, "bold")
    response = client.sync(json.dumps(request).encode())
    say(f"POST /api/sync {json.dumps(request)} -> HTTP {response.status}", "cyan")
    reply = Reply.model_validate_json(response.data)
    show_reply(reply, reword=str)  # The demo sends JSON requests, so the advice keeps their words.
    if reply.status != expected:
        raise BridgeError("demo_failed", f'The demo expected "{expected}", so it stops here.')
    return reply


def _run_command(config: Path, *words: str) -> None:
    say(f"denodo-purview-bridge {' '.join(words)}", "cyan")
    sys.stdout.flush()
    if subprocess.run([*_BRIDGE, *words, "--config", str(config)], env=_environment(), check=False).returncode:
        raise BridgeError("demo_failed", "That command failed, so the demo stops here.")


def _environment() -> dict[str, str]:
    """Drops the user's own settings from the environment, so that the demo cannot write to a real server."""
    inherited = {
        name: value
        for name, value in os.environ.items()
        if not (known_key(name) or family_member(name) or name.upper().startswith(("AZURE_", "MSAL_", "PG")))
    }
    return inherited | {"LOGGING_LEVEL": "warn", "NO_PROXY": "*", "no_proxy": "*"}


@contextlib.contextmanager
def _running_service(config: Path, for_a_browser: bool, settings: dict[str, str]) -> Iterator[Client]:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        overrides = settings | {"SERVER_PORT": str(probe.getsockname()[1])}
    if for_a_browser:
        # A browser would warn about a self-signed certificate. On loopback, it accepts a Secure cookie over HTTP.
        overrides |= {"SERVER_SSL_ENABLED": "false", "SCHEDULE_CRON_nightly": "0 2 * * *"}
        overrides |= {"SCHEDULE_REQUEST_nightly": '{"databases": ["*"], "onObsolete": "keep"}'}
    environment, command = _environment() | overrides, [*_BRIDGE, "serve", "--config", str(config)]
    log_file = config.with_name("service.log")
    with (
        log_file.open("wb") as log,
        subprocess.Popen(command, env=environment, stdout=log, stderr=log) as service,
    ):
        try:
            yield _wait_until_ready(service, Values(config, environ=overrides), log_file)
        finally:
            service.terminate()


def _wait_until_ready(service: "subprocess.Popen[bytes]", values: Values, log_file: Path) -> Client:
    deadline = time.monotonic() + 60
    while service.poll() is None and time.monotonic() < deadline:
        with contextlib.suppress(BridgeError):
            client = Client.local(read_server(values), read_state_dir(values))
            client.health()
            return client
        time.sleep(0.1)
    raise BridgeError("demo_failed", f"The service did not start: {log_file.read_text(errors='replace')}")
