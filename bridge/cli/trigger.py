"""The `trigger` command, which the sync script in bin/ runs."""

import json
import sys
from pathlib import Path

from bridge.cli.inputs import read_request_file, reading_settings
from bridge.config.server import read_server
from bridge.config.settings import read_state_dir
from bridge.model.errors import EXIT_CODES, Rejected
from bridge.web.client import Client


def trigger_sync(
    config: Path,
    defines: list[str] | None,
    request: Path,
    url: str | None,
    ca_file: Path | None,
    client_cert: Path | None,
) -> int:
    # Only the server's settings are read, so the ENC(...) key is needed only if one of those is encrypted.
    with reading_settings(config, defines) as values:
        token = values.text("server.api-token")
        local = None if url else (read_server(values), read_state_dir(values))
    if url and not url.lower().startswith("https://"):
        raise Rejected("invalid_request", "--url (BRIDGE_URL) must start with https://. Nothing was sent.")
    # Denodo's manual passes conf/input.json. If the current folder has no such file, the installation's is used.
    installed = config.absolute().parent.parent / request
    body = read_request_file(installed if installed.is_file() and not request.exists() else request)
    client = Client.local(*local, client_cert) if local else Client.remote(url or "", token, ca_file, client_cert)
    response = client.sync(body)

    headers = "".join(f"{name.title()}: {value}\n" for name, value in response.headers.items())
    sys.stdout.buffer.write(f"HTTP/1.1 {response.status}\n{headers}\n".encode() + response.data + b"\n")
    try:
        return EXIT_CODES[json.loads(response.data)["status"]]
    except (ValueError, KeyError, TypeError):
        return 1
