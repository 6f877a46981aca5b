"""Bytes become the text that was saved, or are refused. An export's encoding is never guessed."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bridge.config.decoding import decode
from bridge.config.denodo import read_denodo
from bridge.config.rules import read_rules
from bridge.config.values import Values
from bridge.model.errors import SettingsError
from bridge.sources.vql.files import ExportError, read_files


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("password", ["pässword", "ñ", "Größe€", "£5", "a§b", "x½¼°"])
def test_a_short_file_keeps_a_password_that_is_not_ascii(tmp_path, encoding, password):
    (tmp_path / "secret").write_bytes(password.encode(encoding))
    file = tmp_path / "application.properties"
    file.write_bytes(f"denodo.password={password}\natlas.password=FILE(secret)".encode(encoding))
    values = Values(file, environ={})
    assert (values.text("denodo.password"), values.text("atlas.password")) == (password, password)


@given(st.text(st.characters(codec="utf-8", exclude_characters="\0\ufeff")))
def test_valid_utf_8_is_never_taken_for_another_encoding(text):
    assert decode(text.encode()) == (text, True)


@pytest.mark.parametrize("data", ["a=b".encode("utf-16-le"), b"a=\x81", b"a=b\0\0\0"])
def test_a_settings_file_in_another_encoding_is_refused(tmp_path, data):
    (tmp_path / "application.properties").write_bytes(data)
    with pytest.raises(SettingsError, match="Save it as UTF-8"):
        Values(tmp_path / "application.properties", environ={})


def rules_of(folder, data):
    (folder / "application.properties").write_text("bridge.rules=rules.yaml")
    (folder / "rules.yaml").write_bytes(data)
    values = Values(folder / "application.properties", environ={})
    rules = read_rules(values)
    values.check()
    return rules


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_rules_may_be_in_any_unicode_form_and_indented_with_no_break_spaces(tmp_path, encoding):
    rules = rules_of(tmp_path, "tags:\n\xa0\xa0pii: {term: Größe@Glossary}".encode(encoding))
    assert rules.tags["pii"].term == "Größe@Glossary"


def test_rules_that_are_not_unicode_are_refused_with_the_line(tmp_path):
    with pytest.raises(SettingsError, match="line 2: this is not UTF-8 text"):
        rules_of(tmp_path, "tags:\n  pii: {term: Größe@Glossary}".encode("cp1252"))


@pytest.mark.parametrize(
    ("data", "problem"),
    [
        ("# Año\n# b\n".encode() + b"# \xe9\n", "Line 3 is not valid utf-8"),
        (b"\xef\xbb\xbf# a\r\n\xe9", "Line 2 is not valid utf-8"),
        ("# a\r# Año".encode("cp1252"), "Line 2 is not valid utf-8"),
        ("# a\n# b".encode("utf-16")[:-1], "Line 2 is not valid utf-16-le"),
        ("# a".encode("utf-16-le"), "line 1 has a NUL character"),
    ],
)
def test_an_export_with_a_bad_byte_is_refused_with_the_line_and_the_setting(tmp_path, data, problem):
    (tmp_path / "export.vql").write_bytes(data)
    with pytest.raises(ExportError, match=rf"{problem}.*denodo\.export\.encoding"):
        list(read_files(tmp_path / "export.vql", None, "utf-8"))


@pytest.mark.parametrize(
    ("saved_as", "setting"), [("cp932", "Shift_JIS"), ("utf-8", ""), ("utf-8-sig", "windows-1252"), ("utf-16", "")]
)
def test_an_export_is_read_in_the_named_encoding_unless_it_has_a_byte_order_mark(tmp_path, saved_as, setting):
    (tmp_path / "export.vql").write_bytes("# 機密 ${a}".encode(saved_as))
    (tmp_path / "export.properties").write_bytes("a=売上".encode(saved_as))
    (tmp_path / "application.properties").write_text(f"denodo.url=file:export.vql\ndenodo.export.encoding={setting}")
    export = read_denodo(Values(tmp_path / "application.properties", environ={})).export
    (file,) = read_files(export.path, export.properties, export.encoding)
    assert (file.text, file.properties) == ("# 機密 ${a}", {"a": "売上"})
