"""A file as an editor or a shell saves it gives the intended value, or a warning."""

import unicodedata

import pytest

from bridge.config.rules import read_rules
from bridge.config.table import read_table
from bridge.config.values import Values
from bridge.mapping.rules.match import Subject


def values_with(folder, setting, file, text):
    (folder / file).write_text(text, "utf-8")
    (folder / "application.properties").write_text(setting)
    return Values(folder / "application.properties", environ={})


@pytest.mark.parametrize("text", ["a b", "a b\r\n", "a b\n   \n", "\n \na b\n\n"])
def test_blank_lines_in_a_secret_file_are_not_part_of_the_secret(tmp_path, text):
    values = values_with(tmp_path, "denodo.password=FILE(secret)", "secret", text)
    assert (values.text("denodo.password"), values.warnings) == ("a b", [])


@pytest.mark.parametrize("secret", ["hunter2 ", " hunter2", "hunter2\xa0"])
def test_a_space_around_a_secret_in_a_file_is_kept_with_a_warning(tmp_path, secret):
    values = values_with(tmp_path, "denodo.password=FILE(secret)", "secret", f"{secret}\r\n")
    assert values.text("denodo.password") == secret
    assert values.warnings == [
        "denodo.password (line 1) starts or ends with a space in its file, which counts as part of it."
    ]


@pytest.mark.parametrize("line", ["gold;Final", "```"])
def test_a_row_without_the_separator_gets_a_warning(tmp_path, line):
    (tmp_path / "codes.csv").write_text(f"code,name\nraw,\n{line}\n")
    warnings = []
    rows = read_table(tmp_path / "codes.csv", ("code", "name"), warnings.append)
    assert rows[0].cells == {"code": "raw"}
    assert warnings == [f'{tmp_path / "codes.csv"} has no "," on line 3, so all of that line is read as one cell.']


@pytest.mark.parametrize("form", ["NFC", "NFD"])
def test_rules_with_decomposed_accents_match_either_spelling(tmp_path, form):
    text = unicodedata.normalize("NFD", "tags: {dueño: {label: owner}}\nfilters: {exclude: {view: año_*}}")
    rules = read_rules(values_with(tmp_path, "bridge.rules=rules.yaml", "rules.yaml", text))
    tag, view = (unicodedata.normalize(form, name) for name in ("dueño", "año_2020"))
    assert rules.tags[tag].label == "owner"
    assert rules.filters.exclude[0].captures(Subject(("view",), "d", view, view=view))


def test_an_empty_file_means_none_with_a_warning(tmp_path):
    values = values_with(tmp_path, "bridge.rules=empty", "empty", "\n")
    assert (read_rules(values).rules, read_table(tmp_path / "empty", ("code",), values.warnings.append)) == ((), [])
    assert [f"{tmp_path / 'empty'} is empty" in warning for warning in values.warnings] == [True, True]
