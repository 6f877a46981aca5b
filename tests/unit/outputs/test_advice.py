import pytest

from bridge.outputs.advice import as_flags
from bridge.web.console.preview_form import in_form_words


@pytest.mark.parametrize(
    ("message", "in_terminal", "in_console"),
    [
        ('Send "prune": true.', "Add --prune.", "Preview with “Also delete excluded and restored assets”."),
        (
            'or send a larger "maxDeletions"',
            "or add a larger --max-deletions",
            "or preview with a larger “Most assets to delete”",
        ),
        ('name it in "dropDatabases"', "name it in --drop-database", "name it in “Dropped databases”"),
        ('Name "full" in "databases"', 'Name "full" in --database', 'Name "full" in “Databases”'),
        ('approve a dry run by its "planId"', "approve a dry run by its --plan-id", "approve a preview"),
        (
            'send "forceDeletion": true with "graceDays": 0',
            "add --force-deletion with --grace-days 0",
            "approve the deletion with “Days of grace” at 0",
        ),
    ],
)
def test_advice_is_put_in_each_fronts_words(message, in_terminal, in_console):
    assert (as_flags(message), in_form_words(message)) == (in_terminal, in_console)


def test_a_scan_has_schemas():
    assert as_flags('name each in "dropDatabases"', is_scan=True) == "name each in --drop-schema"
