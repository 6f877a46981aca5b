"""Literals are hidden. A setting shows them, but never in a call that takes a key."""

import pytest

from bridge.model.redaction import hide_literals, quote_cause


@pytest.mark.parametrize(
    ("expression", "hidden", "shown"),
    [
        ("ssn = '078-05-1120'", "ssn = '***'", "ssn = '078-05-1120'"),
        ("decrypt('KEY', c)", "decrypt('***', c)", "decrypt('***', c)"),
        ("DECRYPT (1234, c) + 5", "DECRYPT ('***', c) + 5", "DECRYPT ('***', c) + 5"),
        ("hash(concat('SALT', c)) || 'x'", "hash(concat('***', c)) || '***'", "hash(concat('***', c)) || 'x'"),
        ("my_hmac(c, ')', 'KEY')", "my_hmac(c, '***', '***')", "my_hmac(c, '***', '***')"),
        ("concat('it''s', \"o'clock\")", "concat('***', \"o'clock\")", "concat('it''s', \"o'clock\")"),
        ("concat('token=', 'abc')", "concat('***', '***')", "concat('***', '***')"),
        ("concat('https://h/?x=abc', id)", "concat('***', id)", "concat('https://h/?x=***', id)"),
        ("a /* it's KEY */+ 'cut off", "a + '***'", "a + 'cut off"),
    ],
)
def test_which_literals_are_hidden(expression, hidden, shown):
    assert (hide_literals(expression), hide_literals(expression, show_harmless=True)) == (hidden, shown)
    assert (hide_literals(hidden), hide_literals(shown, show_harmless=True)) == (hidden, shown)


def test_an_error_that_quotes_a_key_call_is_cut_there():
    assert quote_cause("View 'v' can't run decrypt('KE", []) == "View 'v' can't run decrypt(***)"
