"""Settings as the manual prints them and as people save them."""

import json
import re
import subprocess

import javaproperties
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bridge.config import jasypt
from bridge.config.properties import read_properties
from bridge.config.server import read_server
from bridge.config.settings import read_log, read_settings
from bridge.config.values import Values
from bridge.model.errors import SettingsError
from bridge.sources.java import find_java
from tests.support.paths import ROOT, java_jar
from tests.support.world import command

MANUAL = """\
# Größe
purview.tenant.id=tenant
purview.client.id=client
purview.client.secret=s3cr#t=~
Purview.endpoint=https://acme.purview.azure.com
denodo.driver-class-name=com.denodo.vdp.jdbc.Driver
denodo.host=vdp
denodo.username=jürgen
denodo.password=ENC(635kapuhKsey8LvAsvCiVQ==)
denodo.url=jdbc:vdb://vdp.example.com:9999/admin
denodo.catalog.url=http://vdp:9090/denodo-data-catalog
prefix.qualilified.name=denodo://prod
server.port=8443
"""
VECTORS = json.loads((ROOT / "tests/data/jasypt-vectors.json").read_bytes())


@pytest.fixture
def load(tmp_path):
    (tmp_path / "lib").mkdir()
    (tmp_path / "lib/driver.jar").touch()
    (tmp_path / "conf").mkdir()

    def load(content=MANUAL, defines=None, **environ):
        file = tmp_path / "conf/application.properties"
        file.write_bytes(content if isinstance(content, bytes) else content.encode())
        values = Values(file, defines, {jasypt.KEY_NAME: "mypassword"} | environ)
        load.settings, load.server, load.warnings = read_settings(values), read_server(values), values.warnings
        read_log(values)
        values.check()
        return load.settings

    return load


def problems(load, *arguments, **options):
    with pytest.raises(SettingsError) as error:
        load(*arguments, **options)
    return error.value.problems


def test_the_manuals_keys_work_as_printed(load, tmp_path):
    settings = load()
    assert (settings.prefix, settings.catalog.endpoint) == ("denodo://prod", "https://acme.purview.azure.com")
    assert (settings.denodo.password, settings.catalog.sign_in.client_secret) == ("admin", "s3cr#t=~")
    assert (settings.denodo.jars, settings.state_dir) == ((tmp_path / "lib/driver.jar",), tmp_path / "var")
    assert (load.server.url, load.warnings) == ("https://127.0.0.1:8443", [])


SAVED_AS = {
    **{name: MANUAL.encode(name) for name in ("utf-8-sig", "utf-16", "latin-1")},
    "crlf": MANUAL.replace("\n", "\r\n"),
    "spaces": MANUAL.replace("\n", " \t\n").replace("id=", "id = "),
    "upper-case keys": re.sub(r"(?m)^[\w.-]+", lambda match: match[0].upper(), MANUAL),
    "regular spellings": MANUAL.replace("qualilified", "qualified").replace("client.secret", "client-secret"),
    "escaped by Java": MANUAL.replace("://", "\\://").replace("ü", "\\u00fc"),
    "quotes": MANUAL.replace("=denodo://prod", '="denodo://prod"').replace("=ENC", "='ENC").replace("==)", "==)'"),
    "continued": MANUAL.replace(":9999", "\\\n    :9999"),
    **{f"endpoint{end}": MANUAL.replace("azure.com", f"azure.com{end}") for end in ("/", "/catalog", "/datamap/api/")},
}


@pytest.mark.parametrize("form", SAVED_AS)
def test_a_file_as_people_save_it_gives_the_same_settings(load, form):
    assert load(SAVED_AS[form]) == load()


def test_windows_paths_keep_their_backslashes(load):
    for written in (r"C:\users\denodo\trust.p12", r"C:\\users\\denodo\\trust.p12"):
        options = load(MANUAL + f'denodo.jvm-options=-Xmx1g "-Dstore={written}"').denodo.jvm_options
        assert options == ("-Xmx1g", r"-Dstore=C:\users\denodo\trust.p12")


def test_the_prefix_defaults_to_the_host(load):
    assert load(PREFIX_QUALIFIED_NAME="").prefix == "denodo://vdp"
    assert load(PREFIX_QUALILIFIED_NAME="", DENODO_HOST="").prefix == "denodo://vdp.example.com"


def test_an_argument_overrides_the_environment_which_overrides_the_file(load):
    text = MANUAL + "denodo.driver-properties.accessToken=file"
    settings = load(text, PURVIEW_CLIENT_SECRET="${as is}", DENODO_DRIVER_PROPERTIES_ACCESSTOKEN="env")
    assert (settings.catalog.sign_in.client_secret, settings.denodo.driver_properties) == (
        "${as is}",
        {"accessToken": "env", "ssl": "true"},
    )
    defines = {"denodo.username": "argument", jasypt.KEY_NAME: "mypassword", "javax.net.ssl.trustStore": "x"}
    denodo = load(defines=defines, DENODO_USERNAME="env", **{jasypt.KEY_NAME: "wrong"}).denodo
    assert (denodo.username, denodo.jvm_options) == ("argument", ("-Djavax.net.ssl.trustStore=x",))


@pytest.mark.parametrize(
    ("text", "value"),
    [("${WHO}", "env"), ("${NOBODY:a:b}", "a:b"), ("${NOBODY:${WHO}}-${denodo.host}", "env-vdp"), ("a${b", "a${b")],
)
def test_placeholders_work_as_in_spring(load, text, value):
    assert load(MANUAL.replace("jürgen", text), WHO="env").denodo.username == value


def test_a_near_miss_stops_the_start_and_another_unknown_key_is_a_warning(load):
    (problem,) = problems(load, MANUAL + "denodo.pasword=x\nspring.main.banner-mode=off")
    assert problem.startswith('denodo.pasword (line 14) is not a setting. Did you mean "denodo.password"?')
    load(MANUAL + "spring.main.banner-mode=off")
    (warning,) = load.warnings
    assert "spring.main.banner-mode" in warning


def test_every_problem_is_listed_at_once(load):
    text = MANUAL.replace("https://acme", "http://acme").replace("8443", "many").replace("purview.client.id=client", "")
    text += "server.api-token=a b\nlogging.level=loud\ndenodo.driver-path=nowhere\ndenodo.username=${denodo.username}"
    text += "\npurview.ca-file=application.properties\npurview.scope=${UNSET}"
    listed = problems(load, text, **{jasypt.KEY_NAME: "wrong"})
    assert {problem.split()[0] for problem in listed} == {
        "purview.endpoint",
        "server.port",
        "purview.client.id",
        "server.api-token",
        "logging.level",
        "denodo.driver-path",
        "denodo.username",
        "denodo.password",
        "purview.ca-file",
        "purview.scope",
    }
    assert f"denodo.password (line 9) cannot be decrypted. {jasypt.KEY_NAME}" in " ".join(listed)


@pytest.mark.parametrize("address", ["127.0.0.1", "::"])
def test_every_address_needs_a_token_or_the_opt_out(load, address):
    load(SERVER_ADDRESS=address)
    assert (load.server.is_open, load.server.needs_own_token) == (False, True)
    load(SERVER_ADDRESS=address, SERVER_API_TOKEN="t")
    assert (load.server.is_open, list(load.server.callers)) == (False, ["t"])
    load(SERVER_ADDRESS=address, SERVER_ALLOW_UNAUTHENTICATED="true")
    assert (load.server.is_open, load.server.needs_own_token) == (True, False)


@pytest.mark.parametrize("named", [False, True])
@pytest.mark.parametrize("vector", VECTORS, ids=lambda vector: vector["algorithm"])
def test_each_value_that_jasypt_encrypted_opens(load, vector, named):
    text = MANUAL + f"denodo.password={vector['encrypted']}\n"
    text += f"jasypt.encryptor.key-obtention-iterations={vector['iterations']}\n"
    text += f"jasypt.encryptor.algorithm={vector['algorithm']}" if named else ""
    assert load(text, **{jasypt.KEY_NAME: vector["password"]}).denodo.password == vector["plain"]


def test_a_wrong_key_never_yields_a_password():
    for vector in VECTORS:
        for number in range(10):
            with pytest.raises(ValueError, match="cannot be decrypted"):
                jasypt.decrypt(vector["encrypted"][4:-1], f"wrong{number}")


def test_jasypt_itself_reads_what_encrypt_writes(load):
    jar = java_jar("jasypt")
    encrypted = command("encrypt", input="pass word!\n", **{jasypt.KEY_NAME: "mypassword"}).stdout.strip()
    java = next(path for folder in find_java().parents for path in folder.glob("bin/java"))
    options = "algorithm=PBEWITHHMACSHA512ANDAES_256 ivGeneratorClassName=org.jasypt.iv.RandomIvGenerator verbose=false"
    tool = [java, "-cp", jar, "org.jasypt.intf.cli.JasyptPBEStringDecryptionCLI", *options.split()]
    output = subprocess.check_output([*tool, "password=mypassword", f"input={encrypted[4:-1]}"], text=True)
    assert output.strip() == load(DENODO_PASSWORD=encrypted).denodo.password == "pass word!"


@given(
    st.dictionaries(st.text("abc.-_ =:é#", min_size=1), st.text(st.characters(codec="utf-8", exclude_characters="\0"))),
    st.sampled_from(["\n", "\r\n"]),
    st.sampled_from(["utf-8-sig", "utf-16", "latin-1"]),
)
def test_whatever_java_writes_is_read_back(tmp_path_factory, entries, newline, encoding):
    """The exception is unescaped spaces at the end of a value, which the bridge drops."""
    file = tmp_path_factory.getbasetemp() / "written.properties"
    entries = {key: value.rstrip(" ") for key, value in entries.items()}
    file.write_bytes(javaproperties.dumps(entries).replace("\n", newline).encode(encoding))
    entries_read, problems = read_properties(file)
    assert ({entry.name: entry.value for entry in entries_read}, problems) == (entries, [])


@given(
    st.one_of(
        st.binary(max_size=200),
        st.text('\\u0${}:=\n"ENC()', max_size=40).map(lambda text: f"denodo.url={text}".encode()),
    )
)
def test_no_file_crashes_the_settings_reader(tmp_path_factory, data):
    file = tmp_path_factory.getbasetemp() / "random.properties"
    file.write_bytes(data)

    def read():
        values = Values(file, environ={})
        read_settings(values)
        values.check()

    with pytest.raises(SettingsError):
        read()
