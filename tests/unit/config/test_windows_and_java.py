"""Settings as users of Windows, and of the manual's Java bridge, write them."""

import pytest

from bridge.config import jasypt
from bridge.config.properties import read_properties
from bridge.config.values import Values


@pytest.mark.parametrize(
    "line",
    [
        r"denodo.password=FILE(C:\secrets\pw.txt)",
        r"denodo.driver-properties.ticketCache=C:\temp\krb5cc",
        r"denodo.driver-properties.sslrootcert=\\share\certs\root.pem",
        r"schedule.request.nightly=requests\nightly.json",
    ],
)
def test_single_backslashes_in_a_path_stay(tmp_path, line):
    (tmp_path / "settings").write_text(line)
    (only,), problems = read_properties(tmp_path / "settings")
    assert (f"{only.name}={only.value}", problems) == (line, [])


@pytest.mark.parametrize("variable", ["JAVA_OPTS", "JAVA_TOOL_OPTIONS"])
@pytest.mark.parametrize(
    ("key", "options"),
    [("k3y", "-Xmx1g -D{}=k3y -Dother=1"), ("two words", '-D{}="two words"'), ("two words", "'-D{}=two words' -Xmx1g")],
)
def test_the_manuals_key_is_read_from_javas_options(tmp_path, variable, key, options):
    (tmp_path / "settings").write_text(f"denodo.password={jasypt.encrypt('secret', key)}")
    values = Values(tmp_path / "settings", environ={variable: options.format(jasypt.KEY_NAME)})
    assert values.text("denodo.password") == "secret"
