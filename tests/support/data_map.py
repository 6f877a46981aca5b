"""Shorthand for building Data Map requests and for playing a client of the simulated Purview."""

from dataclasses import replace
from urllib.parse import quote

import requests
from azure.identity import ClientSecretCredential

SCOPE = "https://purview.azure.net/.default"
BULK = "/atlas/v2/entity/bulk"
TYPEDEFS = "/atlas/v2/types/typedefs"
OWNERS = {"Owner": [{"id": "00000000-0000-4000-8000-000000000001", "info": "Finance"}]}


def sign_in_options(sim):
    """Keeps an azure-identity credential on the simulator and away from Microsoft's hosts."""
    return {
        "authority": sim.endpoint,
        "disable_instance_discovery": True,
        "connection_verify": str(sim.ca_file),
    }


def credential(sim):
    return ClientSecretCredential(sim.tenant_id, sim.client_id, sim.client_secret, **sign_in_options(sim))


def signed_in(sim):
    """A function like `requests.request` that takes a path and carries a token."""
    with credential(sim) as source:
        headers = {"Authorization": f"Bearer {source.get_token(SCOPE).token}"}

    def send(method, path, **options):
        # Per request, because REQUESTS_CA_BUNDLE would override a session's setting.
        options = {"verify": str(sim.ca_file), "timeout": 10, **options}
        sent = headers | options.pop("headers", {})
        return requests.request(method, sim.endpoint + path, headers=sent, **options)

    return send


def switch(sim, **quirks):
    sim.quirks = replace(sim.quirks, **quirks)


def ok(sim, method, path, body=None):
    status, reply = sim.call(method, path, body)
    assert status in (200, 204), reply
    return reply


def refused(sim, method, path, body=None):
    """The status and short code of a call that must fail, such as `404-007`."""
    status, reply = sim.call(method, path, body)
    assert status >= 400, reply
    if reply is None:
        return str(status)
    code = reply.get("errorCode") or reply["error"]["code"]
    return f"{status}-{code.removeprefix(f'ATLAS-{status}-00-')}"


def entity(type_name, name, attributes=None, related=None, **fields):
    return {
        "typeName": type_name,
        "attributes": {"qualifiedName": name, "name": name, **(attributes or {})},
        "relationshipAttributes": related or {},
        **fields,
    }


def table(name, attributes=None, related=None, **fields):
    return entity("contract_table", name, attributes, related, **fields)


def column(name, parent, **fields):
    return entity("contract_column", name, related={"table": parent}, **fields)


def named(name, type_name="contract_table"):
    return {"typeName": type_name, "uniqueAttributes": {"qualifiedName": name}}


def upsert(sim, *entities, query=""):
    return ok(sim, "POST", f"{BULK}?{query}", {"entities": entities})


def upsert_refused(sim, *entities, query=""):
    return refused(sim, "POST", f"{BULK}?{query}", {"entities": entities})


def add_table(sim, name, *columns, query=""):
    """Create a table with columns named `<table>#<column>`, and return the table's guid."""
    children = [column(f"{name}#{each}", {"guid": "-1"}) for each in columns]
    return upsert(sim, table(name, guid="-1"), *children, query=query)["guidAssignments"]["-1"]


def by_name(name, type_name="Referenceable"):
    return f"/atlas/v2/entity/uniqueAttribute/type/{type_name}?attr:qualifiedName={quote(name, safe='')}"


def read(sim, name):
    return ok(sim, "GET", by_name(name))["entity"]


def names(sim):
    return sorted(found["attributes"]["qualifiedName"] for found in sim.entities())


def members(sim, name, attribute):
    found = read(sim, name)["relationshipAttributes"][attribute]
    return sorted(member["displayText"] for member in found if member["relationshipStatus"] == "ACTIVE")


def mutated(reply):
    return {
        kind: sorted(header["attributes"]["qualifiedName"] for header in headers)
        for kind, headers in reply.get("mutatedEntities", {}).items()
        if headers
    }


def attribute(name, type_name="string", **fields):
    return {"name": name, "typeName": type_name, "isOptional": True, **fields}


def entity_def(name, *attributes, supertypes=("DataSet",), **fields):
    return {"name": name, "superTypes": supertypes, "attributeDefs": attributes, **fields}


def relationship_def(category, first=None, second=None):
    """`shelf.books` and `book.shelf`, with whatever the two dictionaries change."""
    container = category != "ASSOCIATION"
    return {
        "name": "shelf_books",
        "relationshipCategory": category,
        "endDef1": {"type": "shelf", "name": "books", "cardinality": "SET", "isContainer": container} | (first or {}),
        "endDef2": {"type": "book", "name": "shelf", "cardinality": "SINGLE"} | (second or {}),
    }


def library(*relationships):
    return {"entityDefs": [entity_def("shelf"), entity_def("book")], "relationshipDefs": relationships}


def add_term(catalog, name):
    """Creates the term `Term@Glossary` with its glossary, and returns its guid."""
    short, _, glossary = name.partition("@")
    term = entity("AtlasGlossaryTerm", name, {"name": short}, {"anchor": {"guid": "-1"}}, guid="-2")
    return upsert(catalog, entity("AtlasGlossary", glossary, guid="-1"), term)["guidAssignments"]["-2"]


def install_test_types(catalog):
    """A table with its columns, and two classifications that only Purview has by itself."""
    quiet = {"purviewEntityExtDef": '{"search": {"searchBehavior": "RelevantSearch"}}'}
    ends = {"type": "contract_table", "name": "columns"}, {"type": "contract_column", "name": "table"}
    for group, definition in (
        ("entityDefs", entity_def("contract_table", attribute("createTime", "date"))),
        ("entityDefs", entity_def("contract_column", options=quiet)),
        ("entityDefs", entity_def("contract_file")),
        ("relationshipDefs", relationship_def("COMPOSITION", *ends) | {"name": "contract_table_columns"}),
        ("classificationDefs", {"name": "MICROSOFT.PERSONAL.NAME"}),
        ("classificationDefs", {"name": "MICROSOFT.PERSONAL.EMAIL"}),
    ):
        if catalog.call("GET", f"/atlas/v2/types/typedef/name/{definition['name']}")[0] == 404:
            ok(catalog, "POST", TYPEDEFS, {group: [definition]})


def table_with_facts(catalog):
    """The path of the table `t`, in a catalog with the business metadata group `facts`."""
    options = {"applicableEntityTypes": '["DataSet"]', "maxStrLength": "5"}
    group = {"name": "facts", "attributeDefs": [attribute(name, options=options) for name in "ab"]}
    ok(catalog, "POST", TYPEDEFS, {"businessMetadataDefs": [group]})
    return f"/atlas/v2/entity/guid/{add_table(catalog, 't', 'a')}"
