"""Rule 7: each unverified behaviour of Purview, both ways. test_7_every_quirk.py has Denodo's too."""

from dataclasses import fields

import pytest

from bridge.sandbox.purview import Quirks
from tests.support.world import PREFIX, derived, view_name

FLIPPED = [{field.name: not field.default} for field in fields(Quirks) if isinstance(field.default, bool)]
ORDERS = view_name("sales", "orders")


@pytest.mark.parametrize(
    "quirk",
    [
        {},
        {"max_batch": 7},
        *(q for q in FLIPPED if not q.keys() & {"types_forbidden", "is_atlas", "private_endpoint_only"}),
    ],
    ids=str,
)
@pytest.mark.many_cases
def test_the_life_of_a_catalog_ends_the_same(world, quirk):
    world.quirks(world.purview, **quirk)
    first, second = world.purview.collection_id, world.purview.add_collection("Second")
    world.sync(collectionId=first)
    curated = {name: world.curate(name) for name in (ORDERS, f"{ORDERS}#email")}
    world.assert_settled()

    world.database("sales")["description"] = None
    world.view("sales", "orders").update(
        folder="/moved", columns=[{"name": "email", "tags": ["pii", "GDPR: Art. 9"]}, {"name": "new"}]
    )
    world.view("sales", "three_way").update(derived("three_way", "sales.orders", "sales.weblogs"))
    world.view("sales", "it's derived").update(derived("it's derived", columns=("joined", "one")))
    world.view("sales", "weblogs")["datasource"] = {"database": "sales", "name": "feed", "kind": "json"}
    world.drop_view("sales", "rates")
    world.drop_database("sales_eu")
    world.sync(forceDeletion=True, dropDatabases=["sales_eu"])
    world.assert_settled()
    catalog = {name: found for name, found in world.catalog().items() if name.startswith(f"{PREFIX}/")}
    assert len(catalog) == 2 + 5 + 9 + 21 + 1
    assert {found["collection"] for found in catalog.values()} == {first}
    assert "description" not in catalog[f"{PREFIX}/sales"]["attributes"] | catalog[f"{ORDERS}#email"]["attributes"]
    assert catalog[ORDERS]["attributes"]["viewType"] == "base"
    assert catalog[view_name("sales", "three_way/lineage")]["links"]["inputs"] == [
        ORDERS,
        view_name("sales", "weblogs"),
    ]
    assert catalog[view_name("sales", "weblogs")]["links"]["datasource"] == [f"{PREFIX}/sales/datasources/json/feed"]

    world.database("sales")["views"].append(derived("rates", "sales.orders"))
    world.sync(collectionId=second, moveAssets=True)
    assert {found["collection"] for name, found in world.catalog().items() if name.startswith(f"{PREFIX}/")} == {second}
    assert {name: world.curation(name) for name in curated} == curated
    world.assert_settled(collectionId=second)
