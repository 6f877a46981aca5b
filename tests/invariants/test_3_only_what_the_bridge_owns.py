"""Rule 3: other people's assets, fields and links survive."""

from tests.support.world import PREFIX, derived, is_upsert, once, view_name

ORDERS = view_name("sales", "orders")
EMAIL = f"{ORDERS}#email"
PROCESS = view_name("sales", "three_way/lineage")


def test_curation_survives_updates_of_the_same_assets(synced):
    names = (ORDERS, EMAIL, f"{PREFIX}/sales", PROCESS)
    curated = [synced.curate(name) for name in names]
    synced.database("sales")["description"] = synced.view("sales", "orders")["description"] = "new"
    synced.view("sales", "orders")["columns"][1].update(description="new", type="xml")
    synced.view("sales", "three_way")["dependsOn"].pop()
    synced.sync()
    assert [synced.curation(name) for name in names] == curated
    assert [synced.entity(name)["attributes"]["description"] for name in names[:3]] == ["new"] * 3
    synced.assert_settled()


def test_a_columns_user_description_follows_source_until_a_steward_edits_it(synced):
    def after_denodo_says(text):
        synced.view("sales", "orders")["columns"][1]["description"] = text
        synced.sync()
        return synced.entity(EMAIL)["attributes"].get("userDescription")

    assert [after_denodo_says(text) for text in ("one", None, "two")] == ["one", None, "two"]
    synced.edit(EMAIL, "userDescription", "mine")
    assert [after_denodo_says(text) for text in ("three", None)] == ["mine", "mine"]


def test_a_steward_who_edits_between_the_read_and_the_write_wins(synced):
    synced.view("sales", "orders")["columns"][1]["description"] = "from Denodo"
    curated = []
    synced.purview.before_call = once(lambda _: curated.append(synced.curate(EMAIL)), is_upsert)
    assert synced.sync()["columns"]["updated"] == 1
    assert [synced.curation(EMAIL)] == curated
    assert synced.entity(EMAIL)["attributes"]["description"] == "from Denodo"


def test_hand_drawn_lineage_survives_a_change_of_inputs(synced):
    synced.create("azure_blob_path", "https://a.blob.core.windows.net/c/in")
    synced.create("azure_blob_path", "https://a.blob.core.windows.net/c/out")
    drawn = ["https://a.blob.core.windows.net/c/in", view_name("sales", "weblogs")]
    for name in drawn:
        synced.relate("dataset_process_inputs", name, PROCESS)
    synced.relate("process_dataset_outputs", PROCESS, "https://a.blob.core.windows.net/c/out")
    synced.relate("direct_lineage_dataset_dataset", drawn[0], view_name("sales", "three_way"))
    synced.assert_settled()

    synced.view("sales", "three_way").update(derived("three_way", "sales.bvxa", columns=("id", "a")))
    synced.sync()
    assert synced.linked(PROCESS, "inputs") == sorted([*drawn, view_name("sales", "bvxa")])
    synced.view("sales", "three_way")["dependsOn"] = []
    assert synced.sync(forceDeletion=True)["retainedAssets"] == [PROCESS]
    assert synced.linked(PROCESS, "inputs") == sorted(drawn)
    assert len(synced.linked(PROCESS, "outputs")) == 2
    assert synced.linked(view_name("sales", "three_way"), "sources") == drawn[:1]
    synced.assert_settled()


def test_assets_of_another_prefix_or_name_format_are_never_touched(synced):
    synced.overrides["prefix.qualified.name"] = f"{PREFIX}/sales"
    synced.sync(newPrefix=True)
    del synced.overrides["prefix.qualified.name"]
    database = {"db": {"guid": synced.entity(f"{PREFIX}/sales_eu")["guid"]}}
    strangers = [
        "denodo://other/sales_eu/views/x",
        f"{PREFIX}/sales_eu/views/not encoded",
        f"{PREFIX}2/sales_eu/views/x",
    ]
    for name in strangers:
        synced.create("denodo_view", name, database)
    before = set(synced.entities())
    synced.drop_database("sales_eu")
    deleted = synced.sync(forceDeletion=True, dropDatabases=["sales_eu"])["deletedAssets"]
    assert len(deleted) == 9
    assert set(synced.entities()) == before - set(deleted) >= set(strangers)


def test_a_database_outside_the_request_is_neither_written_nor_deleted_from(synced):
    synced.drop_view("sales", "snapshot")
    synced.view("sales", "orders")["description"] = "changed"
    synced.assert_settled("sales_eu", forceDeletion=True)
