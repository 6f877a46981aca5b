"""Each declared setting enforces its type and limits, and is checked only by the commands that use it."""

import re

import pytest

from bridge.config.catalog import read_catalog_settings, read_type_prefix
from bridge.config.keys import SETTINGS
from bridge.config.schedule import read_schedule
from bridge.config.server import read_server
from bridge.config.settings import read_log, read_prefix, read_settings, read_state_dir
from bridge.config.values import Values
from bridge.model.errors import SettingsError

COMPLETE = """\
denodo.url=postgresql://localhost/admin
prefix.qualified.name=denodo://prod
purview.endpoint=https://acme.purview.azure.com
purview.tenant.id=tenant
purview.client.id=client
purview.client.secret=secret
"""
NUMBERS = {key: setting for key, setting in SETTINGS.items() if "number" in (setting.allowed_values or "")}


@pytest.fixture
def values_of(tmp_path):
    def values_of(text):
        (tmp_path / "application.properties").write_text(text, encoding="utf-8")
        return Values(tmp_path / "application.properties", environ={})

    return values_of


@pytest.fixture
def read(values_of):
    def read(key, text):
        values = values_of(f"{key}={text}")
        value = getattr(values.section(SETTINGS[key].section), SETTINGS[key].attribute)
        values.check()
        return value

    return read


def test_every_default_is_valid(read):
    defaults = {key: read(key, "") for key, setting in SETTINGS.items() if setting.field.default is not None}
    assert [key for key, value in defaults.items() if value is None] == []
    assert (defaults["deletion.allowed"], defaults["logging.file.max-size"]) == (True, 10 * 2**20)


@pytest.mark.parametrize("key", NUMBERS)
def test_a_number_is_accepted_only_within_its_limits(read, key):
    low, high = map(int, re.findall(r"\d+", NUMBERS[key].allowed_values))
    assert (read(key, low), read(key, high)) == (low, high)
    for text in (low - 1, high + 1, "3.000", "1_0", "many"):
        with pytest.raises(SettingsError, match=rf"{key} \(line 1\) must be a whole number from {low} to {high}\."):
            read(key, text)


@pytest.mark.parametrize(
    ("key", "text", "value"),
    [
        ("deletion.allowed", "FALSE", False),
        ("purview.sign-in", "MANAGED_IDENTITY", "managed-identity"),
        ("jasypt.encryptor.algorithm", "PBEWithMD5AndDES", "PBEWITHMD5ANDDES"),
        ("logging.file.max-size", "2 kb", 2048),
        ("denodo.catalog.url", "https://user:secret@vdp/catalog/?a=b", "https://vdp/catalog"),
        ("webhook.url", "https://chat.test/post?sig=s", "https://chat.test/post?sig=s"),
    ],
)
def test_a_value_is_converted_to_its_type(read, key, text, value):
    assert read(key, text) == value


@pytest.mark.parametrize(
    ("key", "text", "problem"),
    [
        ("deletion.allowed", "never", "must be true or false"),
        ("deletion.max-deletions", "150%", "must be a count such as 50"),
        ("logging.format", "xml", "must be one of text, json"),
        ("denodo.export.encoding", "ansi", "must be an encoding such as utf-8"),
        ("purview.endpoint", "http://acme", "must be an address that starts with https://"),
        ("bridge.rules", "missing.yaml", "names .*missing.yaml, which is not a file"),
        ("bridge.environment", "two words", "must be at most 50 letters"),
    ],
)
def test_a_bad_value_is_refused_with_its_line_and_what_is_allowed(read, key, text, problem):
    with pytest.raises(SettingsError, match=rf"{key} \(line 1\) {problem}"):
        read(key, text)


@pytest.mark.parametrize(
    "key", ["server.api-token", "server.token.etl", "webhook.url", "purview.proxy", "purview.timeout", "logging.level"]
)
def test_a_refused_value_is_never_shown(values_of, key):
    values = values_of(f"{COMPLETE}{key}=hunter2 hunter2")
    read_settings(values), read_server(values), read_log(values)
    with pytest.raises(SettingsError, match=key) as error:
        values.check()
    assert "hunter2" not in str(error.value)


def test_a_command_is_not_stopped_by_a_setting_that_it_does_not_use(values_of):
    values = values_of(COMPLETE + "denodo.url=${UNSET}\ndenodo.password=ENC(no key)\natlas.token=a b\nserver.port=0")
    read_catalog_settings(values), read_state_dir(values), read_log(values), read_schedule(values)
    assert (read_prefix(values), read_type_prefix(values)) == ("denodo://prod", "denodo")
    values.check()


def test_a_problem_names_the_key_in_the_spelling_that_was_used(values_of):
    values = values_of(COMPLETE + "atlas.timeout=0\nserver.token.etl-prod=a b\nserver.role.etl-prod=sync")
    read_catalog_settings(values), read_server(values)
    with pytest.raises(SettingsError) as error:
        values.check()
    assert [problem.split()[0] for problem in error.value.problems] == ["atlas.timeout", "server.token.etl-prod"]
