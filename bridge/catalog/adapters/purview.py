"""Microsoft Purview's Data Map."""

import re
from collections.abc import Iterator, Sequence
from urllib.parse import parse_qsl, urlsplit

from bridge.catalog import sign_in
from bridge.catalog.adapters.adapter import Adapter, Advice, Reads, SignIn
from bridge.model.capabilities import Capabilities
from bridge.model.entity import Collection


def _search_pages(catalog: Reads, type_name: str, page_size: int) -> Iterator[list[str]]:
    query = {"keywords": None, "limit": page_size, "filter": {"entityType": type_name}}
    while True:
        page = catalog.search("/search/query", query)
        yield [hit["id"] for hit in page.get("value") or () if "id" in hit]
        if not page.get("continuationToken"):
            return
        query["continuationToken"] = page["continuationToken"]


def _search_word(catalog: Reads, word: str, type_names: Sequence[str]) -> dict[str, str]:
    query = {"keywords": word, "limit": 1000, "filter": {"or": [{"entityType": name} for name in type_names]}}
    hits = catalog.search("/search/query", query).get("value") or ()
    return {hit["id"]: hit.get("qualifiedName") or "" for hit in hits if "id" in hit}


def _list_collections(catalog: Reads) -> list[Collection]:
    collections: list[Collection] = []
    queries_sent = []
    query = [("api-version", "2019-11-01-preview")]
    while query and query not in queries_sent:
        queries_sent.append(query)
        page = catalog.get("/collections", query, base="/account")
        collections += (
            Collection(found["name"], found.get("friendlyName") or found["name"], not found.get("parentCollection"))
            for found in page.get("value") or ()
        )
        # Only the link's query is used, so that the token never follows a link to another host.
        query = parse_qsl(urlsplit(page.get("nextLink") or "").query)
    return collections


def _guess_root(endpoint: str, servers_collection: str | None) -> str | None:
    """The root has the account's name, which a classic host shows. The portal gives others six random characters."""
    if account := re.fullmatch(r"([^.]+)\.purview\.azure\.\w+", urlsplit(endpoint).hostname or ""):
        return account[1]
    return None if re.fullmatch(r"[a-z0-9]{6}", servers_collection or "") else servers_collection


def _asset_link(endpoint: str) -> str | None:
    """Microsoft does not document this address. It is the one that the classic portal's own links have."""
    account = re.fullmatch(r"([^.]+)\.purview\.azure\.com", urlsplit(endpoint).hostname or "")
    return f"https://web.purview.azure.com/resource/{account[1]}/main/catalog/entity?guid={{guid}}" if account else None


def _forbidden_advice(endpoint: str, cause: str) -> str:
    if "AccountProtectedByPrivateEndpoint" in cause:
        return (
            "The account takes calls only through its private endpoint, so run the bridge inside that network, "
            "and check that DNS gives the private address for purview.endpoint"
        )
    if (urlsplit(endpoint).hostname or "").endswith("purview-service.microsoft.com"):
        return (
            "The new portal's host can refuse an app whatever its roles on collections, so set purview.endpoint to "
            "https://ACCOUNT.purview.azure.com, or put the app in a group that has the tenant's Data Curator role group"
        )
    return "Give the app the Data Curator role on the collection"


PURVIEW = Adapter(
    capabilities=Capabilities(
        name="Purview",
        has_collections=True,
        has_contacts=True,
        has_versions=True,
        updates_managed_attributes=True,
        shows_column_mapping=True,
    ),
    base_path="/datamap/api",
    api_version="2023-09-01",
    lacking_supertypes=(),
    sign_in=SignIn(
        authority="Azure",
        policy=sign_in.signing_policy,
        describe=sign_in.describe,
        renewals=3,  # Azure can revoke a token before it expires.
    ),
    advice=Advice(
        unauthorized="Check purview.scope, and that the app belongs to the account's tenant",
        forbidden=_forbidden_advice,
        types_forbidden="the Data Curator role on the root collection",
        untrusted="Name the CA that issued its certificate in purview.ca-file",
        sign_in_failed="Check purview.tenant.id, the purview.client.* settings and the network",
        by_sign_in_code={
            "AADSTS7000215": "Correct purview.client.secret. It is the secret's value, not its id",
            "AADSTS7000222": "The client secret has expired. Make a new one in Entra",
            "AADSTS700016": "Correct purview.client.id, or purview.tenant.id: this tenant has no such app",
            "AADSTS700027": "Upload the certificate to the app registration",
            "AADSTS90002": "Correct purview.tenant.id",
            "AADSTS70011": "Correct purview.scope",
        },
    ),
    search_word=_search_word,
    search_pages=_search_pages,
    asset_link=_asset_link,
    list_collections=_list_collections,
    guess_root=_guess_root,
)
