"""A mistyped or removed key stops the start. Spring's own keys do not."""

import pytest

from bridge.config.declarations import REMOVED_KEYS, ServerKeys
from bridge.config.keys import SETTINGS
from bridge.config.values import Values
from bridge.model.errors import SettingsError


def load(tmp_path, text="", defines=None, **environ):
    (tmp_path / "application.properties").write_text(text)
    values = Values(tmp_path / "application.properties", defines, environ)
    values.check()
    return values


@pytest.mark.parametrize(
    ("typo", "meant"),
    [
        ("deletion.alowed", "deletion.allowed"),
        ("deletions.allowed", "deletion.allowed"),
        ("deletion.enabled", "deletion.allowed"),
        ("denodo.user", "denodo.username"),
        ("bridge.rule", "bridge.rules"),
        ("brigde.rules", "bridge.rules"),
        ("bridge.rules-file", "bridge.rules"),
        ("server.api-tokn", "server.api-token"),
        ("server.api-key", "server.api-token"),
        ("server.tokens.airflow", "server.token.NAME"),
        ("server.token", "server.token.NAME"),
        ("server.ssl.client-cas", "server.ssl.client-ca"),
        ("prefix.qualifed.name", "prefix.qualified.name"),
        ("denodo.driver-property.ssl", "denodo.driver-properties.NAME"),
    ],
)
def test_a_typo_in_the_file_or_an_argument_is_refused_with_the_right_spelling(tmp_path, typo, meant):
    for text, defines in ((f"{typo}=x", None), ("", {typo: "x"})):
        with pytest.raises(SettingsError, match=f'Did you mean "{meant}"'):
            load(tmp_path, text, defines)


@pytest.mark.parametrize("name", ["DELETION_ALOWED", "BRIDGE_RULE", "SERVER_API_TOKN", "SERVER_TOKENS_AIRFLOW"])
def test_a_typo_in_the_environment_is_refused(tmp_path, name):
    with pytest.raises(SettingsError, match=name):
        load(tmp_path, **{name: "x"})


@pytest.mark.parametrize("place", ["file", "placeholder", "argument", "environment"])
@pytest.mark.parametrize(("removed", "replacement"), REMOVED_KEYS.items())
def test_a_removed_key_stops_the_start_and_names_its_replacement(tmp_path, removed, replacement, place):
    variable = removed.upper().replace(".", "_").replace("-", "_")
    arguments = {
        "file": {"text": f"{removed}=5"},
        "placeholder": {"text": f"{removed}=${{{variable}:5}}"},
        "argument": {"defines": {removed: "5"}},
        "environment": {variable: "5"},
    }
    assert replacement in SETTINGS
    with pytest.raises(SettingsError, match=f'is no longer a setting. Rename it to "{replacement}"'):
        load(tmp_path, **arguments[place])


@pytest.mark.parametrize(
    ("spelling", "key"),
    [
        ("prefix.qualilified.name", "prefix.qualified.name"),
        ("logging.level.root", "logging.level"),
        ("atlas.ca-file", "purview.ca-file"),
        ("atlas.concurrency", "purview.concurrency"),
    ],
)
def test_the_spellings_of_the_manual_of_spring_and_of_the_docs_still_work(tmp_path, spelling, key):
    assert load(tmp_path, f"{spelling}=x").text(key) == "x"


def test_other_programs_variables_and_the_users_placeholders_pass(tmp_path):
    names = "DENODO_HOME DENODO_PORT DENODO_TOKEN ATLAS_PORT BRIDGE_URL BRIDGE_CA_FILE SERVER_ROLE"
    names += " SERVER_SSL_KEY_STORE_TYPE JASYPT_ENCRYPTOR_IV_GENERATOR_CLASSNAME"
    names += " DENODO_PASSWORD_QA TF_PURVIEW_CLIENT_ID DENODO_DB_PASSWORD WEBHOOK_URL_2"
    text = "denodo.password=${DENODO_PASSWORD2}\ndenodo.port=9996\ndenodo.url=postgresql://h:${denodo.port}/admin"
    assert load(tmp_path, text, **dict.fromkeys([*names.split(), "DENODO_PASSWORD2"], "x")).warnings == []


@pytest.mark.parametrize(
    "key",
    [
        "spring.application.name",
        "server.servlet.context-path",
        "server.ssl.trust-store-password",
        "server.ssl.trust-certificate-private-key",
        "server.ssl.key-store-provider",
        "server.ssl.key-store-type",
        "server.ssl.keyStoreType",
        "jasypt.encryptor.iv-generator-classname",
        "logging.config",
        "logging.level.io",
        "logging.file.path",
        "management.server.port",
        "jasypt.encryptor.pool-size",
        "password",
    ],
)
def test_springs_own_keys_are_only_a_warning(tmp_path, key):
    assert load(tmp_path, f"{key}=x").warnings == [f'Unknown key "{key}" (line 1) is ignored.']


@pytest.mark.parametrize("other", ["etl_prod", "etl.prod", "ETL-prod"])
def test_two_names_that_differ_only_in_case_or_punctuation_clash(tmp_path, other):
    first = "server.token.etl-prod=a\nserver.role.etl-prod=delete\n"
    for text, defines in ((f"{first}server.token.{other}=b", None), (first, {f"server.token.{other}": "b"})):
        with pytest.raises(SettingsError, match=r"clashes with server\.token\.etl-prod"):
            load(tmp_path, text, defines)


def test_a_variable_still_overrides_a_name_with_a_dash(tmp_path):
    values = load(tmp_path, "server.token.etl-prod=a", SERVER_TOKEN_ETL_PROD="b")
    assert values.section(ServerKeys).tokens == {"etl-prod": "b"}
