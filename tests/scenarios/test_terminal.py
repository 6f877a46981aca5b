"""What the terminal and the log say of a large plan."""

import logging

from bridge.cli.commands import app
from bridge.cli.help import TASKS
from tests.support.world import command, derived


def test_a_halt_lists_views_and_only_counts_their_columns(synced):
    synced.database("empty")["views"] = [derived(name, columns=map(str, range(40))) for name in ("a", "b", "keep")]
    synced.sync()
    del synced.database("empty")["views"][:2]
    lines = synced.command("sync", "-d", "*").stdout.splitlines()
    assert lines[:3] == ["Obsolete:", *(f"  denodo://sandbox/empty/views/{name}  (with 40 columns)" for name in "ab")]
    assert "add --force-deletion to delete them, or --on-obsolete keep" in lines[-1]


def test_the_environments_label_takes_one_line_of_a_plan(world):
    plain = world.command("plan", "-d", "*").stdout.splitlines()
    labelled = world.command("plan", "-d", "*", "-Dbridge.environment=prod").stdout.splitlines()
    assert len(labelled) == len(plain) + 1
    world.overrides["bridge.environment"] = "prod"
    world.sync()
    changed = world.command("plan", "-d", "*", "-Dbridge.environment=test").stdout.splitlines()
    assert [line.partition(": ")[2][:16] for line in changed if line[:1] == "~"] == [
        'label: "prod" ->',
        "label: (none) ->",
    ]


def test_many_warnings_of_one_kind_take_four_lines_of_the_log(synced, caplog):
    orders = synced.view("sales", "orders")
    synced.database("sales")["views"] += [orders | {"name": f"copy{number}"} for number in range(20)]
    with caplog.at_level(logging.WARNING):
        warnings = [each for each in synced.sync()["warnings"] if each["code"] == "source_not_found"]
    assert sum("source is not in the catalog" in line for line in caplog.messages) == 3
    assert f"And {len(warnings) - 3} more source_not_found warnings" in caplog.text


def test_help_lists_each_command_under_one_task():
    names = [each.name or each.callback.__name__ for each in (*app.registered_commands, *app.registered_groups)]
    assert sorted(name for listed in TASKS.values() for name in listed) == sorted(names)
    assert "Get started:\n  demo " in command("--help").stdout
