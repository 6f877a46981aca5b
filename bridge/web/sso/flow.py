"""The console's sign-in: OpenID Connect's code flow with PKCE."""

import hmac
import secrets
from typing import NamedTuple

import requests
from authlib.common.errors import AuthlibBaseError
from authlib.integrations.requests_client import OAuth2Session

from bridge.config.roles import Caller
from bridge.config.sso import SsoSettings
from bridge.model.errors import Rejected
from bridge.model.text import one_line
from bridge.web.sso.provider import TIMEOUT_SECONDS, ProviderDown, provider_session
from bridge.web.sso.tokens import Tokens, person_of

CALLBACK_PATH = "/console/sso/callback"


class Attempt(NamedTuple):
    """The browser keeps this in a cookie until it comes back. So an attempt that is never finished costs nothing."""

    state: str
    nonce: str
    verifier: str


def _client(settings: SsoSettings) -> OAuth2Session:
    return OAuth2Session(
        settings.client_id,
        settings.client_secret,
        token_endpoint_auth_method="client_secret_post",
        scope=settings.scope,
        redirect_uri=settings.public_url + CALLBACK_PATH,
        code_challenge_method="S256",
    )


def begin(settings: SsoSettings, tokens: Tokens) -> tuple[str, Attempt]:
    """Returns the provider's address to send the browser to."""
    attempt = Attempt(*(secrets.token_urlsafe(48) for _ in Attempt._fields))
    endpoint = tokens.provider.published().authorization_endpoint
    with _client(settings) as client:
        url, _ = client.create_authorization_url(endpoint, attempt.state, attempt.verifier, nonce=attempt.nonce)
    return url, attempt


def finish(settings: SsoSettings, tokens: Tokens, attempt: Attempt | None, answer: dict[str, str]) -> Caller:
    """`answer` holds the parameters with which the provider sent the browser back."""
    if attempt is None or not _are_equal(attempt.state, answer.get("state")):
        raise Rejected("forbidden", "This sign-in is outdated, or was started in another browser. Sign in again.")
    if "code" not in answer:
        raise _declined(answer.get("error_description") or answer.get("error"))
    claims = tokens.claims(_redeem(settings, tokens, attempt, answer["code"]), [settings.client_id])
    if not _are_equal(attempt.nonce, claims.get("nonce")):
        raise Rejected("forbidden", "The identity provider's answer is for another sign-in. Sign in again.")
    return person_of(claims, settings)


def _redeem(settings: SsoSettings, tokens: Tokens, attempt: Attempt, code: str) -> str:
    endpoint = tokens.provider.published().token_endpoint
    with _client(settings) as client, provider_session(settings, endpoint) as usual:
        client.verify, client.proxies, client.trust_env = usual.verify, usual.proxies, usual.trust_env
        try:
            reply = client.fetch_token(
                endpoint, code=code, code_verifier=attempt.verifier, timeout=TIMEOUT_SECONDS, allow_redirects=False
            )
        except AuthlibBaseError as error:
            raise _declined(f"{error.error}. If that lasts, check sso.client.id and sso.client.secret") from None
        except (requests.RequestException, ValueError) as error:
            raise ProviderDown(f"the call failed with {type(error).__name__}") from None
    if "id_token" not in reply:
        raise _declined("it gave no ID token. Check that sso.scope has openid")
    return str(reply["id_token"])


def _declined(reason: str | None) -> Rejected:
    return Rejected("forbidden", f"The identity provider did not sign you in: {one_line(str(reason)[:300])}.")


def _are_equal(expected: str, given: object) -> bool:
    return hmac.compare_digest(expected.encode(errors="replace"), str(given).encode(errors="replace"))
