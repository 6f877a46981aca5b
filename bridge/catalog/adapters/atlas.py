"""Apache Atlas."""

import base64
import itertools
from collections.abc import Iterator
from typing import Any, cast

from azure.core.pipeline.policies import HeadersPolicy, SansIOHTTPPolicy

from bridge.catalog.adapters.adapter import Adapter, Advice, Reads, SignIn
from bridge.config.catalog import AtlasSignIn, CatalogSettings
from bridge.config.transport import tls_advice
from bridge.model.capabilities import Capabilities

_CHECK_CREDENTIALS = "Check atlas.username and atlas.password, or atlas.token"


def _signing_policy(settings: CatalogSettings) -> SansIOHTTPPolicy[Any, Any]:
    sign_in = cast(AtlasSignIn, settings.sign_in)
    if sign_in.token:
        return HeadersPolicy({"Authorization": f"Bearer {sign_in.token}"})
    credentials = base64.b64encode(f"{sign_in.username}:{sign_in.password}".encode()).decode()
    return HeadersPolicy({"Authorization": f"Basic {credentials}"})


def _describe_sign_in(settings: CatalogSettings) -> str:
    sign_in = cast(AtlasSignIn, settings.sign_in)
    return "by token" if sign_in.token else f"as {sign_in.username}"


def _search_pages(catalog: Reads, type_name: str, page_size: int) -> Iterator[list[str]]:
    query = {"typeName": type_name, "excludeDeletedEntities": True, "limit": page_size}
    for offset in itertools.count(0, page_size):
        hits = catalog.search("/atlas/v2/search/basic", query | {"offset": offset}).get("entities") or ()
        yield [hit["guid"] for hit in hits]
        if len(hits) != page_size:
            return


ATLAS = Adapter(
    capabilities=Capabilities(
        name="Atlas",
        has_collections=False,
        has_contacts=False,
        has_versions=False,
        updates_managed_attributes=False,
        shows_column_mapping=False,
    ),
    base_path="/api",
    api_version=None,
    lacking_supertypes=("azure_resource", "Purview_Table"),
    sign_in=SignIn(
        authority="Atlas",
        policy=_signing_policy,
        describe=_describe_sign_in,
        renewals=0,  # Trying a wrong password again could lock the user out.
    ),
    advice=Advice(
        unauthorized=_CHECK_CREDENTIALS,
        forbidden=lambda endpoint, cause: (
            "Let the user read, create, update and delete the bridge's types and entities"
        ),
        types_forbidden="a user who may create types",
        untrusted=tls_advice("atlas"),
        sign_in_failed=_CHECK_CREDENTIALS,
    ),
    search_pages=_search_pages,
    asset_link=lambda endpoint: endpoint + "/index.html#!/detailPage/{guid}",
)
