"""Write-back proposes the stewards' work as VQL, and takes back only what it added."""

import pytest

from bridge.sources.vql.diff.comparison import compare
from tests.support.data_map import add_term
from tests.support.exports import SHOP, read_text, views_of
from tests.support.paths import shared_file
from tests.support.sensitive import EMAIL_CLASS, classified, classify, column, declassify, settings_as_flags
from tests.support.world import view_name

EXPORT = SHOP + "CREATE VIEW v AS SELECT id, x FROM a;\n"
POLICY = (
    "CREATE GLOBAL_SECURITY_POLICY mask ELEMENTS (ALL VIEWS) RESTRICTION (FILTER = '' MASKING ANY (pii) WITH (HIDE));"
)
NOTHING = "# There is nothing to run."
TAG = "microsoft_personal_email"
HOSTILE = "It's \"odd\";\nDROP DATABASE shop;\nCREATE OR REPLACE VIEW v AS SELECT 1; -- '') /* ${x} \\ 顧客"


class Denodo:
    """An export that stands for a server. Running a file appends it."""

    def __init__(self, world, text):
        self.world, self.text = world, ""
        world.overrides["denodo.url"] = "file:server.vql"
        self.run(text)

    def run(self, text):
        self.text += text
        (self.world.folder / "server.vql").write_text(self.text, "utf-8")
        self.world.sync(exportComplete=True)

    def propose(self, *flags):
        file = self.world.folder / "out.vql"
        done = self.world.command("write-back", "--output", file, *flags, *settings_as_flags(self.world))
        assert done.returncode == 0, done.stderr
        self.printed = done.stdout
        return file.read_text("utf-8")

    def column(self, view, name):
        columns = views_of(read_text(self.world.folder, self.text))[view].columns
        return next(each for each in columns if each.name == name)


@pytest.fixture
def denodo(world):
    return Denodo(world, EXPORT)


def test_the_file_is_read_back_as_just_the_stewards_work_and_then_nothing_more_is_proposed(world):
    bank = shared_file("vql/bank.vql").read_text("utf-8-sig")
    denodo, name = Denodo(world, bank), "denodo_hol_bank"
    classify(world, column(f"{name}.customer_assets.email"))
    add_term(world.purview, "Customer Assets@Glossary")
    world.relate("AtlasGlossarySemanticAssignment", "Customer Assets@Glossary", view_name(name, "customer_assets"))
    world.edit(view_name(name, "bv_bank_rates"), "userDescription", HOSTILE)
    world.edit(column(f"{name}.bank_rates.term"), "userDescription", HOSTILE.replace("\n", "\r\n"))

    world.purview.calls.clear()
    denodo.run(denodo.propose())
    found = compare(read_text(world.folder, bank), read_text(world.folder, denodo.text))
    assert {
        (*change.element.path[1:], field): after
        for change in found.changes
        for field, (_, after) in change.fields.items()
    } == {
        ("customer_assets", "tags"): ["customer_assets", "verified"],
        ("customer_assets", "email", "tags"): [TAG],
        ("bv_bank_rates", "description"): HOSTILE,
        ("bank_rates", "term", "description"): HOSTILE,
    }
    assert (found.status, len(found.changes), found.problems["new"]) == ("changed", 4, ())
    assert NOTHING in denodo.propose()
    world.assert_settled(exportComplete=True)


def test_what_came_back_from_denodo_goes_when_the_steward_withdraws_it(denodo, world):
    world.rules(
        f"tags: {{mail: {{classification: {EMAIL_CLASS}}}}}\npropagate: {{classifications: ['*'], tags: ['mail']}}"
    )
    classify(world, column("shop.a.x"))
    denodo.run(denodo.propose())
    assert (denodo.column("a", "x").tags, denodo.column("v", "x").tags) == (("mail",), ("mail",))
    assert NOTHING in denodo.propose()

    declassify(world, column("shop.a.x"))
    denodo.run("")
    assert classified(world) == {"shop.a.x", "shop.v.x"}
    denodo.run(text := denodo.propose())
    assert (classified(world), denodo.column("v", "x").tags, "DROP" in text) == (set(), (), False)
    assert NOTHING in denodo.propose()


def test_a_tag_that_a_developer_gave_is_never_removed(world):
    denodo = Denodo(
        world,
        f"{EXPORT}{POLICY}CREATE TAG {TAG} ADD_TO (VIEWS () COLUMNS (shop.a.x)) REMOVE_FROM (VIEWS () COLUMNS ());",
    )
    for name in ("shop.a.x", "shop.a.y"):
        classify(world, column(name))
    denodo.run(text := denodo.propose())
    assert f'ALTER TAG "{TAG}"' in text
    for name in ("shop.a.x", "shop.a.y"):
        declassify(world, column(name))
    denodo.run(denodo.propose())
    assert (denodo.column("a", "x").tags, denodo.column("a", "y").tags) == ((TAG,), ())


def test_a_tag_that_a_policy_names_is_flagged_and_left_out_unless_asked_for(world):
    denodo = Denodo(world, EXPORT + POLICY)
    classify(world, column("shop.a.x"))
    flag = f"--classification={EMAIL_CLASS}=PII"
    text = denodo.propose(flag)
    assert (NOTHING in text, "POLICY" in text, "policy mask" in denodo.printed) == (True, True, True)
    denodo.run(text := denodo.propose(flag, "--include-policy-tags"))
    assert ("# POLICY" in text, denodo.column("a", "x").tags) == (True, ("pii",))

    declassify(world, column("shop.a.x"))
    denodo.run(denodo.propose(flag))
    assert denodo.column("a", "x").tags == ("pii",)


def test_an_existing_tag_is_left_out_if_the_policies_cannot_be_read(synced):
    classify(synced, column("sales.orders.id"))
    synced.grant(dict.fromkeys(("sales", "sales_eu", "empty"), "metadata"))
    file = synced.folder / "out.vql"
    for tag, is_written in (("pii", False), ("fresh", True)):
        synced.command("write-back", "--output", file, "--classification", f"*={tag}")
        assert (f'TAG "{tag}"' in file.read_text()) is is_written


def test_an_export_without_policies_does_not_vouch_for_a_developers_tag(denodo, world):
    classify(world, column("shop.a.x"))
    text = denodo.propose(f"--classification={EMAIL_CLASS}=pii")
    assert (NOTHING in text, "a policy that was not read" in text) == (True, True)


def test_a_tag_that_may_still_propagate_is_not_removed(denodo, world):
    world.rules("propagate: {classifications: ['*']}")
    for name in ("shop.a.x", "shop.v.x"):
        classify(world, column(name))
    denodo.run(denodo.propose())
    for name in ("shop.a.x", "shop.v.x"):
        declassify(world, column(name))
    world.overrides["lineage.columns"] = "false"
    assert (NOTHING in denodo.propose(), "stays" in denodo.printed) == (True, True)
    del world.overrides["lineage.columns"]
    denodo.run(denodo.propose())
    assert denodo.column("v", "x").tags == ()


def test_only_what_is_chosen_is_written_or_removed(denodo, world):
    classify(world, column("shop.a.x"))
    world.edit(view_name("shop", "v"), "userDescription", "Ours")
    assert ("Ours" in (text := denodo.propose("--descriptions")), TAG in text) == (True, False)
    denodo.run(denodo.propose())
    declassify(world, column("shop.a.x"))
    world.edit(view_name("shop", "v"), "userDescription", "")
    assert NOTHING in denodo.propose("--term", "*")


def test_denodos_own_description_comes_back_when_the_steward_withdraws_theirs(denodo, world):
    for text in ("First", "Second"):
        for name in ("shop.a.id", "shop.v.x"):
            world.edit(column(name), "userDescription", text)
        denodo.run(denodo.propose())
    assert (denodo.column("a", "id").description, denodo.column("v", "x").description) == ("Second", "Second")
    world.edit(column("shop.a.id"), "userDescription", "Proposed, but never run")
    denodo.propose()
    for name in ("shop.a.id", "shop.v.x"):
        world.edit(column(name), "userDescription", "")
    denodo.run("")
    denodo.run(denodo.propose())
    assert (denodo.column("a", "id").description, denodo.column("v", "x").description) == ("The key", None)
    assert world.attribute(column("shop.v.x"), "userDescription") is None
    assert NOTHING in denodo.propose()


def test_a_developers_later_description_is_not_taken_back(denodo, world):
    world.edit(view_name("shop", "v"), "userDescription", "Ours")
    denodo.run(denodo.propose() + "CONNECT DATABASE shop; ALTER VIEW v DESCRIPTION = 'Theirs';")
    world.edit(view_name("shop", "v"), "userDescription", "")
    assert NOTHING in denodo.propose()


def test_a_text_that_a_column_only_inherits_is_kept_when_the_one_below_changes(denodo, world):
    world.edit(column("shop.v.id"), "userDescription", "Wrong")
    denodo.run("")
    world.edit(column("shop.v.id"), "userDescription", "Shared")
    denodo.run("CONNECT DATABASE shop; ALTER TABLE a (ALTER COLUMN id ADD (DESCRIPTION = 'Shared'));")
    world.edit(column("shop.a.id"), "userDescription", "Below")
    denodo.run(denodo.propose())
    assert (denodo.column("a", "id").description, denodo.column("v", "id").description) == ("Below", "Shared")


def test_a_description_is_plain_text_with_no_secret_and_within_denodos_limit(denodo, world):
    entity = world.entity(view_name("shop", "v"))
    entity["attributes"]["userDescription"] = "<p>A &amp; <b>B</b></p><p>See https://wiki/x?id=42\u202e</p>"
    entity["customAttributes"] = {"microsoft_isDescriptionRichText": "true"}
    world.api("POST", "/atlas/v2/entity/bulk", {"entities": [entity]})
    world.edit(view_name("shop", "a"), "userDescription", "x" * 4001)
    world.edit(view_name("shop", "b"), "userDescription", "See https://u:canary@host/x")
    text = denodo.propose()
    assert """ALTER VIEW "v" DESCRIPTION = 'A & B\nSee https://wiki/x?id=42';""" in text
    assert ("ALTER TABLE" in text, "over 4,000 characters" in denodo.printed) == (False, True)
    assert ("canary" in text, "holds a credential" in text) == (False, True)
    denodo.run(text)
    assert NOTHING in denodo.propose()


def test_a_file_that_is_run_late_is_still_taken_back(denodo, world):
    classify(world, column("shop.a.x"))
    world.edit(column("shop.a.id"), "userDescription", "Ours")
    waiting = denodo.propose()
    declassify(world, column("shop.a.x"))
    world.edit(column("shop.a.id"), "userDescription", "")
    assert NOTHING in denodo.propose()
    denodo.run(waiting)
    denodo.run(denodo.propose())
    assert (denodo.column("a", "x").tags, denodo.column("a", "id").description) == ((), "The key")

    assert NOTHING in denodo.propose()
    denodo.run(waiting.replace("CREATE TAG", "ALTER TAG"))  # A developer now does the same by hand.
    assert NOTHING in denodo.propose()


def test_a_mistyped_name_is_pointed_out(denodo, world):
    classify(world, column("shop.a.x"))
    denodo.propose("--classification", "MICROSOFT.PERSONAL.EMALE")
    assert f'Did you mean "{EMAIL_CLASS}"?' in denodo.printed


def test_another_file_is_never_overwritten(denodo, world):
    done = world.command("write-back", "--output", world.folder / "server.vql", *settings_as_flags(world))
    assert (done.returncode, (world.folder / "server.vql").read_text()) == (2, EXPORT)


def test_a_damaged_journal_writes_no_file(denodo, world):
    (world.folder / "var/write-back.sqlite3").write_bytes(b"")
    done = world.command("write-back", "--output", world.folder / "out.vql", *settings_as_flags(world))
    assert (done.returncode, "write-back.sqlite3" in done.stderr, (world.folder / "out.vql").exists()) == (
        1,
        True,
        False,
    )
