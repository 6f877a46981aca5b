"""Checks the provider's tokens, and works out who their holder is."""

import re
from collections.abc import Collection, Mapping
from contextlib import suppress
from typing import Any

import jwt

from bridge.config.roles import Caller, Role
from bridge.config.sso import SsoSettings
from bridge.mapping.rules.rules import OBJECT_ID
from bridge.model.errors import Rejected
from bridge.model.text import one_line
from bridge.web.sso.provider import Provider, ProviderDown, ProviderMetadata

Claims = Mapping[str, Any]

_LEEWAY_SECONDS = 60
_TENANT_IN_ISSUER = re.compile(r"/([0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12})(?:/|/v2\.0)?$", re.IGNORECASE)
_FAULTS: dict[type[jwt.PyJWTError], str] = {
    jwt.ExpiredSignatureError: "it has expired",
    jwt.ImmatureSignatureError: "it is not valid yet",
    jwt.InvalidAudienceError: "it is for another audience",
    jwt.InvalidIssuerError: "it is from another issuer or tenant",
    jwt.MissingRequiredClaimError: "it lacks an expiry, an issuer or an audience",
}


def refusal(cause: str) -> Rejected:
    return Rejected("unauthorized", f"The token is refused, because {cause}. Get a new one.")


class Tokens:
    def __init__(self, settings: SsoSettings) -> None:
        self.provider = Provider(settings, settings.issuer)
        # Entra describes its version 1.0 tokens at the same address without /v2.0.
        self._version_1 = Provider(settings, settings.issuer.removesuffix("/v2.0"))

    def load_keys(self) -> None:
        """A request with a large body is let in only if its token's key is known already."""
        for provider in (self.provider, self._version_1):
            with suppress(ProviderDown):
                provider.published()

    def claims(self, token: str, audiences: Collection[str], *, may_wait: bool = True) -> Claims:
        """Without `may_wait`, it uses only the keys that it has."""
        try:
            key_id = jwt.get_unverified_header(token).get("kid")
            is_version_1 = jwt.decode(token, options={"verify_signature": False}).get("ver") == "1.0"
            provider = self._version_1 if is_version_1 else self.provider
            published = provider.published(key_id) if may_wait else provider.known
            if published is None or (key := _key(published, key_id)) is None:
                raise jwt.InvalidSignatureError
            claims: Claims = jwt.decode(
                token,
                key.key,
                algorithms=["RS256"],
                audience=audiences,
                issuer=[published.issuer],
                leeway=_LEEWAY_SECONDS,
                options={"require": ["exp", "iss", "aud"]},
            )
        except (jwt.PyJWTError, TypeError, ValueError, RecursionError) as error:
            cause = next((text for kind, text in _FAULTS.items() if isinstance(error, kind)), None)
            raise refusal(cause or "it is malformed, or not signed with a key of the identity provider") from None
        tenant = _TENANT_IN_ISSUER.search(published.issuer)
        if tenant and str(claims.get("tid", tenant[1] if not _is_entra(claims) else "")).lower() != tenant[1].lower():
            raise refusal("it is from another tenant")
        return claims


def _is_entra(claims: Claims) -> bool:
    """Another provider may have a UUID in its address too, but names no tenant."""
    return claims.get("ver") in ("1.0", "2.0")


def _key(published: ProviderMetadata, key_id: str | None) -> jwt.PyJWK | None:
    """A provider that has only one key need not name it."""
    if key_id is None and len(published.keys) == 1:
        return next(iter(published.keys.values()))
    return published.keys.get(key_id)


def caller_of_access_token(claims: Claims, settings: SsoSettings) -> Caller:
    if "nonce" in claims:
        raise refusal("it is an ID token, and the API takes only access tokens")
    # Only `oid` is sure to be the same as in the person's ID token. Without it, one person could count as two.
    if "scp" in claims and "oid" in claims and claims.get("idtyp") != "app":
        return person_of(claims, settings)
    app_id = claims.get("azp") or claims.get("appid") if claims.get("idtyp") == "app" else None
    name = _printable(f"app:{app_id or _lasting_id(claims)}")
    return Caller(name, _role_of(claims, settings, name), is_from_provider=True)


def person_of(claims: Claims, settings: SsoSettings) -> Caller:
    """The name is only shown. It can change, and so decides nothing."""
    if _is_entra(claims) and "oid" not in claims:
        raise refusal("it lacks the object id. Check that sso.scope has profile")
    shown = next(filter(None, map(claims.get, ("preferred_username", "upn", "email", "name"))), _lasting_id(claims))
    name = _printable(f"person:{shown}")
    return Caller(name, _role_of(claims, settings, name), _lasting_id(claims), is_from_provider=True)


def _lasting_id(claims: Claims) -> str:
    if not (found := claims.get("oid") or claims.get("sub")):
        raise refusal("it does not say whose it is")
    return _printable(str(found))


def _printable(text: str) -> str:
    return one_line(text[:200])


def _role_of(claims: Claims, settings: SsoSettings, name: str) -> Role:
    def listed(key: str) -> list[str]:
        value = claims.get(key) or []
        return [str(item).lower() for item in (value if isinstance(value, list) else [value])]

    # People may be free to name a group, so a group's name must not pass for an app role.
    groups = [group if OBJECT_ID.fullmatch(group) else f"group:{group}" for group in listed("groups")]
    held = (*listed("roles"), *listed("oid"), *groups)
    if roles := [settings.roles[item] for item in held if item in settings.roles]:
        return max(roles)
    message = f"{name.partition(':')[2]} has none of the app roles or groups that the settings sso.role.* name."
    if "_claim_names" in claims or claims.get("hasgroups"):
        message += " The account is in too many groups for a token to list them, so it needs an app role."
    raise Rejected("forbidden", f"{message} Ask an administrator of the identity provider to assign one.")
