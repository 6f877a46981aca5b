"""What cannot be understood is reported with its place, and is unknown, not absent."""

import pytest

from tests.support.exports import SHOP, sync_export
from tests.support.world import codes, total, view_name

V = "CREATE OR REPLACE VIEW v AS SELECT x, y FROM a;\n"
W = "CREATE OR REPLACE VIEW w AS SELECT z FROM b;\n"
LINE = SHOP.count("\n") + 1
DAMAGE = {
    "CREATE OR REPLACE VIEW v AS SELECT x, FROM a;\n": "lacks a column",
    "CREATE OR REPLACE VIEW v AS SELECT x FROM a SOMETHING NEW 1;\n": "syntax that the bridge does not know",
    "CREATE OR REPLACE VIEW v AS SELECT (x FROM a;\n": "bracket is never closed",
    "CREATE OR REPLACE VIEW v DESCRIPTION = 'it's' AS SELECT x FROM a;\n": "quote is never closed",
    "CREATE OR REPLACE VIEW v AS SELECT x FROM a\n": "semicolon",
    "CREATE OR REPLACE VIEW v AS SELECT ${column} FROM a;\n": "placeholder",
    "CRAETE OR REPLACE VIEW v AS SELECT x FROM a;\n": "does not start with a VQL keyword",
    "CREATE OR REPLACE FUTURE VIEW v AS SELECT x FROM a;\n": "kind of view",
    "CREATE OR REPLACE VIEW 'v' AS SELECT x FROM a;\n": "name is missing",
    f"<<<<<<< HEAD\n{V.replace('CREATE', ' CREATE')}": "does not start with a VQL keyword",
}


@pytest.mark.parametrize("damaged", DAMAGE)
@pytest.mark.many_cases
def test_a_damaged_view_is_reported_and_kept_while_the_rest_syncs(world, damaged):
    sync_export(world, SHOP + V)
    before = world.catalog()
    reply = sync_export(world, SHOP + damaged + W, exportComplete=True, forceDeletion=True)
    [message] = [warning["message"] for warning in reply["warnings"] if warning["code"] == "statement_unread"]
    assert f"export.vql, line {LINE}: " in message
    assert DAMAGE[damaged] in message
    after = world.catalog()
    assert (total(reply, "deleted"), view_name("shop", "w") in after) == (0, True)
    kept = [name for name in before if name.startswith(view_name("shop", "v"))]
    assert [after[name] for name in kept] == [before[name] for name in kept]


@pytest.mark.parametrize("tail", ["CREATE OR REPLACE VIEW v AS SELECT x FROM a", "", "/* never closed"])
def test_a_download_that_stopped_early_deletes_nothing(world, tail):
    sync_export(world, SHOP + V + W)
    reply = sync_export(world, f"ENTER SINGLE USER MODE;{SHOP}{tail}", exportComplete=True, forceDeletion=True)
    assert (world.writes, "statement_unread" in codes(reply)) == (0, True)
