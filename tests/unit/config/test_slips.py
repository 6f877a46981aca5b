"""A key that is nearly one of ours stops the start. Spring's own keys do not."""

import pytest

from bridge.config.values import Values
from bridge.model.errors import SettingsError


def load(tmp_path, text="", defines=None, **environ):
    (tmp_path / "application.properties").write_text(text)
    values = Values(tmp_path / "application.properties", defines, environ)
    values.check()
    return values


@pytest.mark.parametrize(
    ("slip", "meant"),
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
def test_a_slip_in_the_file_or_an_argument_is_refused_with_the_right_spelling(tmp_path, slip, meant):
    for text, defines in ((f"{slip}=x", None), ("", {slip: "x"})):
        with pytest.raises(SettingsError, match=f'Did you mean "{meant}"'):
            load(tmp_path, text, defines)


@pytest.mark.parametrize("name", ["DELETION_ALOWED", "BRIDGE_RULE", "SERVER_API_TOKN", "SERVER_TOKENS_AIRFLOW"])
def test_a_slip_in_the_environment_is_refused(tmp_path, name):
    with pytest.raises(SettingsError, match=name):
        load(tmp_path, **{name: "x"})


def test_other_programs_variables_and_the_users_placeholders_pass(tmp_path):
    names = "DENODO_HOME DENODO_PORT DENODO_TOKEN ATLAS_PORT BRIDGE_URL BRIDGE_CA_FILE SERVER_ROLE"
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
    assert [member[1:] for member in values.members("server.token")] == [("etl-prod", "b")]
