"""Microsoft Purview's Data Map."""

from collections.abc import Iterator
from urllib.parse import parse_qsl, urlsplit

from bridge.catalog import sign_in
from bridge.catalog.adapters.adapter import Adapter, Advice, Reads, SignIn
from bridge.model.capabilities import Capabilities


def _search_pages(catalog: Reads, type_name: str, page_size: int) -> Iterator[list[str]]:
    query = {"keywords": None, "limit": page_size, "filter": {"entityType": type_name}}
    while True:
        page = catalog.search("/search/query", query)
        yield [hit["id"] for hit in page.get("value") or () if "id" in hit]
        if not page.get("continuationToken"):
            return
        query["continuationToken"] = page["continuationToken"]


def _list_collections(catalog: Reads) -> dict[str, str]:
    friendly_names = {}
    queries_sent = []
    query = [("api-version", "2019-11-01-preview")]
    while query and query not in queries_sent:
        queries_sent.append(query)
        page = catalog.get("/collections", query, base="/account")
        for collection in page.get("value") or ():
            friendly_names[collection["name"]] = collection.get("friendlyName") or collection["name"]
        # Only the link's query is used, so that the token never follows a link to another host.
        query = parse_qsl(urlsplit(page.get("nextLink") or "").query)
    return friendly_names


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
        forbidden="Give the app the Data Curator role on the collection",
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
    search_pages=_search_pages,
    list_collections=_list_collections,
)
