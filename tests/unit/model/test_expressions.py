"""Whether a column's data reaches an expression's result only through a stopping function."""

import pytest

from bridge.model.expressions import is_only_inside_calls


@pytest.mark.parametrize(
    ("expression", "is_stopped"),
    [
        ("hash(email)", True),
        ('HASH ( lower(c."email") )', True),
        ("concat(hash(email), name)", True),
        ("concat(hash(name), email)", False),
        ("hash(email) || email", False),
        ("unhash(email)", False),
        ("concat('hash(', email, ')')", False),
        ("", False),
    ],
)
def test_a_function_stops_only_what_it_encloses(expression, is_stopped):
    assert (
        is_only_inside_calls(expression, lambda name: name.lower() == "hash", "email", ["email", "name"]) is is_stopped
    )
