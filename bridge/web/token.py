"""The token that the service makes when the settings give it none."""

import logging
import secrets
from dataclasses import replace
from pathlib import Path

from bridge.config.server import ServerSettings

log = logging.getLogger(__name__)


def own_token_file(state_dir: Path) -> Path:
    return state_dir / "api-token"


def read_own_token(state_dir: Path) -> str:
    """Returns an empty string if the service has not made a token."""
    try:
        return own_token_file(state_dir).read_text("ascii", errors="ignore").strip()
    except FileNotFoundError:
        return ""


def with_own_token(server: ServerSettings, state_dir: Path) -> ServerSettings:
    """Reuses the stored token at every start, until someone deletes its file."""
    if not server.needs_own_token:
        return server
    file = own_token_file(state_dir)
    if not read_own_token(state_dir):
        file.write_text(secrets.token_urlsafe(32) + "\n", "ascii")
    log.info("No token is set, so the API and the console take the one in %s", file)
    return replace(server, api_token=read_own_token(state_dir))
