"""A file past a limit is refused with that limit, and one within it is read whole. docs/limits.md lists the limits."""

import itertools
import re

import pytest

from bridge.config.rules import read_rules
from bridge.config.table import read_table
from bridge.config.values import Values
from bridge.mapping.rules.match import compile_pattern
from bridge.model.errors import SettingsError


@pytest.fixture
def setting(tmp_path):
    """Reads the key `denodo.username` from a settings file with this text."""

    def read(text):
        (tmp_path / "application.properties").write_text(text)
        values = Values(tmp_path / "application.properties", environ={})
        value = values.text("denodo.username")
        values.check()
        return value

    return read


@pytest.fixture
def rules(tmp_path):
    def read(text):
        (tmp_path / "rules.yaml").write_text(text)
        (tmp_path / "application.properties").write_text("bridge.rules=rules.yaml")
        values = Values(tmp_path / "application.properties", environ={})
        found = read_rules(values)
        values.check()
        return found

    return read


def tenfold(levels, leaf):
    lines = (f"level{level + 1}=" + f"${{level{level}}}" * 10 for level in range(levels))
    return "\n".join([f"level0={leaf}", *lines, f"denodo.username=a${{level{levels}}}"])


def test_placeholders_that_multiply_are_refused(setting):
    assert setting(tenfold(5, "x")) == "a" + "x" * 100_000
    with pytest.raises(SettingsError, match=r"denodo.username \(line 11\) gets more than 100,000 characters"):
        setting(tenfold(9, "x"))


def test_placeholders_that_multiply_nothing_are_filled(setting):
    assert setting(tenfold(9, "")) == "a"


def test_placeholders_that_nest_too_deeply_are_refused(setting):
    with pytest.raises(SettingsError, match="nested over 10 deep"):
        setting(tenfold(11, ""))


def test_a_large_secret_file_is_refused_and_not_cut(setting, tmp_path):
    (tmp_path / "secret").write_text("x" * 2**16)
    assert len(setting("denodo.username=FILE(secret)")) == 2**16
    (tmp_path / "secret").write_text("x" * (2**16 + 1))
    with pytest.raises(SettingsError, match="larger than 64 KB"):
        setting("denodo.username=FILE(secret)")


def test_a_large_settings_or_rules_file_is_refused(setting, rules):
    for read in (setting, rules):
        with pytest.raises(SettingsError, match="larger than 1 MB"):
            read("#" * (2**20 + 1))


def aliased(names, aliases):
    listed = ", ".join(f"v{number}" for number in range(names))
    return f"rules:\n- &rule {{match: {{name: [{listed}]}}, attributes: {{A: b}}}}\n" + "- *rule\n" * aliases


def test_aliases_that_multiply_the_rules_are_refused(rules):
    assert len(rules(aliased(30, 300)).rules) == 301
    with pytest.raises(SettingsError, match="line 2: aliases repeat more than 1,000,000 characters"):
        rules(aliased(3000, 3000))


def test_a_value_that_contains_itself_is_refused(rules):
    with pytest.raises(SettingsError, match="aliases repeat"):
        rules("rules: &all [*all, *all]")


def test_twenty_thousand_tags_are_read_and_a_repeated_one_is_found(rules):
    text = "tags:\n" + "".join(f"  t{number}:\n" for number in range(20_000))
    with pytest.raises(SettingsError) as error:
        rules(text + "  T0:\n")
    (problem,) = error.value.problems
    assert problem.endswith('line 20002: "T0" is given twice.')


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("code,name\na,b\nc,LONG\n", "a cell of more than 131,072 characters on line 3"),
        ('code;name\na;"LONG"\n', "a cell of more than 131,072 characters on line 2"),
        ("LONG\ncode,name\na,b\n", "a line of more than 131,072 characters"),
    ],
)
def test_a_long_cell_is_refused_with_the_limit(tmp_path, text, cause):
    (tmp_path / "codes.csv").write_text(text.replace("LONG", "x" * 200_000))
    with pytest.raises(ValueError, match=cause):
        read_table(tmp_path / "codes.csv", ("code", "name"), pytest.fail)


@pytest.mark.parametrize("pattern", ["*a" * 30 + "*b", "*" * 60 + "b", "*?" * 30 + "*b"])
def test_a_pattern_with_many_stars_does_not_stall(pattern):
    assert not compile_pattern(pattern).fullmatch("a" * 100)
    assert compile_pattern(pattern).fullmatch("a" * 100 + "b")


def test_a_pattern_matches_and_captures_as_its_plain_translation_does():
    meanings = {"*": "[^/]*", "?": "[^/]", "a": "a", "/": "/", "{x}": "(?P<x>[^/]+?)"}
    folders = ["/" + "".join(letters) for length in range(5) for letters in itertools.product("ab/", repeat=length)]
    for tokens in itertools.product(meanings, repeat=5):
        text = "".join(tokens)
        if "**" not in text and tokens.count("{x}") < 2 and text == text.strip("/"):
            ours, plain = compile_pattern(text, folder=True), re.compile("/" + "".join(map(meanings.get, tokens)))
            for folder in folders:
                found, expected = ours.fullmatch(folder), plain.fullmatch(folder)
                assert (found and found.groupdict()) == (expected and expected.groupdict()), (text, folder)


def test_a_value_on_very_many_lines_does_not_stall(setting):
    assert setting("denodo.username=" + "a\\\n" * 100_000 + "b") == "a" * 100_000 + "b"
