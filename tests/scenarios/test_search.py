"""The console's search, which syncs fill."""

import pytest

from tests.support.console import console_of
from tests.support.world import derived, view_name

OWNER = "8c1f6a52-0000-4000-8000-000000000001"


@pytest.fixture
def console(synced):
    with console_of(synced, "read") as console:
        yield console


def add_views(world, *views):
    world.database("empty")["views"] = list(views)
    world.sync()


def test_an_exact_name_comes_first_then_names_then_tags_then_descriptions(synced, console):
    synced.estate["tags"].append({"name": "zebra"})
    add_views(
        synced,
        derived("described", description="Counts each zebra"),
        derived("tagged", tags=["zebra"]),
        derived("zebra_crossings", columns=("zebra_id", "other")),
        derived("zebras"),
        derived("holder", columns=("Zebra",)),
    )
    assert console.found("zebra") == ["Zebra", "zebras", "zebra_crossings", "zebra_id", "tagged", "described"]
    assert console.found("empty.holder.zebra") == ["Zebra"]
    assert console.found("zebra", kind="column") == ["Zebra", "zebra_id"]
    assert console.found(tag="ZEBRA") == ["tagged"]
    assert console.found("zebra", database="sales") == []
    assert "Matches its description: Counts each zebra" in console.get("search", q="zebra").text


@pytest.mark.parametrize(
    ("name", "typed"),
    [
        ("Año_fiscal", "ANO"),
        ("cafe_sales", "café"),
        ("Straße", "STRASSE"),
        ("Łódź_stores", "lodz"),
        ("顧客の住所", "住所"),
        ("netRevenueQuarter", "revenue"),
        ("netRevenueQuarter", "netrev"),
        ("first_nickname", "firstNickname"),
        ("%%", "%%"),
        ('a" OR b:*', 'a" OR b:*'),
    ],
)
@pytest.mark.many_cases
def test_it_ignores_case_and_accents_and_reads_nothing_as_syntax(synced, console, name, typed):
    add_views(synced, derived(name))
    assert console.found(typed) == [name]


def test_it_finds_a_pasted_qualified_name_and_the_table_behind_a_view(console):
    assert console.found(view_name("sales", "orders"))[0] == console.found("sales/views/orders")[0] == "orders"
    assert console.found(view_name("sales", "orders#email")) == ["email"]
    assert console.found("Order Lines") == ["orders"]


def test_it_names_the_databases_that_it_does_not_have_yet(synced, console):
    next((synced.folder / "var").glob("search-*")).unlink()
    synced.sync("empty")
    assert "Search does not have sales, sales_eu yet" in console.get("search", q="orders").text


def test_it_finds_a_word_far_into_a_description_and_shows_that_part(synced, console):
    add_views(synced, derived("long", description="filler " * 500 + "quokka"))
    assert console.get("search", q="quokka").all("mark") == ["quokka"]


def test_stewards_work_is_found_after_the_next_sync_though_the_view_is_unchanged(synced, console):
    synced.sync()
    synced.curate(view_name("sales", "rates"))
    synced.curate(view_name("sales", "orders") + "#id")
    synced.sync()
    for text in ("steward's words", "finance", "gold", "term", "PERSONAL.EMAIL", "ask first"):
        assert {"rates", "id"} <= set(console.found(text)), text


def test_an_owner_is_shown_and_found_by_the_name_in_the_people_file(synced):
    (synced.folder / "people.csv").write_text(f"userPrincipalName,displayName,id\nz@example.com,Zoë Adler,{OWNER}\n")
    synced.rules(f"version: 1\nrules:\n  - match: {{view: rates, kind: view}}\n    owners: [{OWNER}]\n")
    synced.sync()
    with console_of(synced, **{"console.people": "people.csv"}) as console:
        assert console.found("zoe adler") == console.found(OWNER) == ["rates"]
        assert "Matches its owner: Zoë Adler" in console.get("search", q="zoe").text
        assert "Owner Zoë Adler from the rules" in console.view("sales", "rates").text
    with console_of(synced) as console:
        assert f"Owner Entra id {OWNER}" in console.view("sales", "rates").text


def test_it_follows_a_halt_a_deletion_a_restore_and_a_rename(synced, console):
    synced.drop_view("sales", "snapshot")
    synced.sync(expect="halted")
    assert console.found(kind="view", obsolete="on") == ["snapshot"]
    run = synced.sync(forceDeletion=True)["runId"]
    assert console.found("snapshot", kind="view") == []
    synced.restore(run)
    assert console.found("snapshot", kind="view") == ["snapshot"]
    synced.view("sales", "rates")["name"] = "tariffs"
    synced.sync(renames=[{"from": "sales/views/rates", "to": "sales/views/tariffs"}])
    assert {"rates", "tariffs"} & set(console.found(kind="view")) == {"tariffs"}


def test_an_asset_that_was_deleted_by_hand_is_forgotten(synced, console):
    guid = synced.guids()[view_name("sales", "snapshot")]
    synced.api("DELETE", f"/atlas/v2/entity/guid/{guid}")
    synced.drop_view("sales", "snapshot")
    synced.sync()
    assert console.found("snapshot", kind="view") == []


@pytest.mark.parametrize("damage", [lambda file: file.unlink(), lambda file: file.write_bytes(b"x" * 9000)])
def test_a_lost_or_damaged_search_file_fails_no_sync_and_is_filled_again(synced, console, damage):
    synced.sync()
    before = console.found()
    (file,) = (synced.folder / "var").glob("search-*")
    damage(file)
    assert "next sync fills" in console.get("search").text
    assert console.view("sales", "orders").status == 200
    synced.sync()
    synced.sync(quick=True)
    assert console.found() == before != []


def test_a_dry_run_puts_nothing_into_it_and_no_secret_gets_there(synced, console):
    synced.database("empty")["views"] = [derived("planned")]
    synced.sync(dryRun=True, expect="planned")
    assert console.found("planned") == []
    synced.edit(view_name("sales", "rates"), "userDescription", "See postgresql://bob:canary@db/x")
    synced.sync()
    (file,) = (synced.folder / "var").glob("search-*")
    assert (b"canary" in file.read_bytes(), console.found("see postgresql")) == (False, ["rates"])


def test_a_page_past_the_last_shows_the_last(synced, console):
    add_views(synced, *(derived(f"yak{number}") for number in range(60)))
    assert "Page 2 of 2" in console.get("search", q="yak", page=9).text
