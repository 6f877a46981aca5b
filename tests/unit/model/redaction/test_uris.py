"""Of a URI, only the parts that are known to be harmless are kept."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bridge.model.location import locate
from bridge.model.redaction import holds_credential, redact_uris

REDACTED = {
    "jdbc:sqlserver://h:1433;databaseName=d;password=SECRET;x=1": "jdbc:sqlserver://h:1433;databaseName=d;password=***",
    "jdbc:sqlserver://h;password={a b;SECRET};databaseName=d": "jdbc:sqlserver://h;password=***;databaseName=d",
    'jdbc:sqlserver://h;password="a;SECRET"': "jdbc:sqlserver://h;password=***",
    "jdbc:sqlserver://h;password=a SECRET;databaseName=R&D": "jdbc:sqlserver://h;password=***;databaseName=R&D",
    "jdbc:sqlserver://h; User ID=a; Access Token = SECRET": "jdbc:sqlserver://h; User ID=***",
    "jdbc:sqlserver://h:1433;user=me@x;password=a@SECRET": "jdbc:sqlserver://h:1433;user=***",
    "jdbc:oracle:thin:app/SECRET@//h:1521/ERP": "jdbc:oracle:thin:***@//h:1521/ERP",
    'jdbc:oracle:thin:my.app/"p@SECRET"@h:1521:SID': "jdbc:oracle:thin:***@h:1521:SID",
    "jdbc:oracle:thin:a/SECRET@(DESCRIPTION=(HOST=h)(PORT=1))": "jdbc:oracle:thin:***@(DESCRIPTION=(HOST=h)(PORT=1))",
    "jdbc:db2://h:50000/db:user=u;password=SECRET;": "jdbc:db2://h:50000/db:user=***;",
    "jdbc:teradata://h/USER=u,PASSWORD=SECRET,DATABASE=d": "jdbc:teradata://h/USER=***,DATABASE=d",
    "jdbc:salesforce:User=a;Password=x@SECRET": "jdbc:salesforce:User=***",
    "jdbc:bigquery://h:443;ProjectId=p;OAuthPvtKey=SECRET": "jdbc:bigquery://h:443;ProjectId=p;OAuthPvtKey=***",
    "jdbc:snowflake://h/?db=d&private_key_base64=SECRET==": "jdbc:snowflake://h/?db=d&private_key_base64=***",
    "https://u:SECRET@h/p": "https://***@h/p",
    "https://SECRET:@h/p": "https://***@h/p",
    "https://u:p@SECRET@h/p": "https://***@h/p",
    "postgresql://u:a/SECRET@h/p": "postgresql://***@h/p",
    "postgresql://u:a b SECRET@h/p": "postgresql://***@h/p",
    "postgresql://u:p@h/db?password=a@SECRET": "postgresql://***",
    "ftp://u:2024/SECRET@h/x": "ftp://***",
    "ftp://u:2024/a=SECRET@h/x": "ftp://***",
    'jdbc:oracle:thin:scott/"a SECRET"@db:1521/x': "jdbc:oracle:thin:***@db:1521/x",
    "Uid=a;Pwd=SECRET;Server=h": "Uid=***;Server=h",
    "Data Source = h; Password = SECRET": "Data Source = h; Password =***",
    "Odd=1; AccountKey=SECRET==": "Odd=1; AccountKey=***",
    "localhost:8080/x?token=SECRET": "localhost:8080/x?token=***",
    "h.com?token=SECRET": "h.com?token=***",
    "ftp://u:p@a.b/SECRET@h/x": "ftp://***",
    "https://h/p?code=SECRET": "https://h/p?code=***",
    "https://h/p?sid=SECRET": "https://h/p?sid=***",
    "https://h/p?SECRET": "https://h/p?***",
    "https://h/p?page=1&pass=a&SECRET=1": "https://h/p?page=1&pass=***",
    "https://h/p#access_token=SECRET": "https://h/p#access_token=***",
    "https://h/p#SECRET": "https://h/p#***",
    "https://h/p;jsessionid=SECRET": "https://h/p;jsessionid=***",
    "https://hooks.example.com/services/T0/SECRET": "https://hooks.example.com/***",
    "https://h/bot1:a1B2c3D4e5SECRETf6G7h8/getMe": "https://h/***/getMe",
    "https://a.com/x,https://u:SECRET@b/y": "https://a.com/x,https://***@b/y",
    "https://a.com/go/https://u:SECRET@b/y": "https://a.com/go/***",
    "redis://h:6379,password=SECRET": "redis://h:6379,password=***",
    "abfss://c@a.dfs.core.windows.net/y=1/a@b?sig=SECRET": "abfss://c@a.dfs.core.windows.net/y=1/a@b?sig=***",
    '<a href="https://h/?code=SECRET">text</a>': '<a href="https://h/?code=***">text</a>',
    "[text](https://h/?code=SECRET).": "[text](https://h/?code=***).",
    "api.example.com/v1?key=SECRET": "api.example.com/v1?key=***",
    "Server=h;Database=d;Pwd=a SECRET;": "Server=h;Database=d;Pwd=***;",
}


@pytest.mark.parametrize(("uri", "expected"), REDACTED.items())
def test_all_but_the_harmless_parts_are_hidden_and_hiding_again_changes_nothing(uri, expected):
    assert redact_uris(f"see {uri} now") == f"see {expected} now"
    assert redact_uris(expected) == expected
    assert "SECRET" not in str(locate(uri)).upper()


@pytest.mark.parametrize(
    "text",
    [
        "the password=hash of it",
        "https://wiki.example.com/pages/viewpage.action?pageId=123&spaceKey=DATA",
        "see https://h/a?page=1 and more text; ask Bob",
        "https://denodo.example.com/catalog/#/view/sales/orders",
        "https://app.powerbi.com/groups/0b1c2d3e-0000-4000-8000-123456789abc/CustomerOrders2024Report",
        "https://medium.com/@user/post",
        "abfss://gold@acme.dfs.core.windows.net/x",
        "hdfs://node:8020/data/@{date}/x",
        "Deleted denodo://prod/sales/views/Odd%20%2F#email/lineage: it is gone",
        "jdbc:denodo://HOST:9999/admin, or https:// or http://",
    ],
)
def test_harmless_text_is_left_alone(text):
    assert redact_uris(text) == text


@pytest.mark.parametrize(
    ("uri", "address"),
    [
        ("s3a://bucket/users/ann@corp.com/a.csv", "s3a://bucket/users/ann@corp.com/a.csv"),
        ("hdfs://node:8020/user/ann@corp.com/a.csv", "None"),
        ("jdbc:oracle:thin:@tcps://db.corp:2484/svc?wallet_location=/x", "oracle://db.corp:2484/svc"),
        ("jdbc:sqlserver://h;databaseName=CRMProdEUv2DB2024", "sqlserver://h/CRMProdEUv2DB2024"),
    ],
)
def test_redaction_never_gives_a_data_source_another_address(uri, address):
    assert str(locate(uri)) == address


PASSWORD_PARTS = st.text("ab1:/@?#;&,.%$!-_", max_size=5)


@given(PASSWORD_PARTS, PASSWORD_PARTS)
def test_a_password_is_hidden_whatever_characters_it_holds(start, end):
    password = f"{start}SECRET{end}"
    for uri in (
        f"ftp://user:{password}@host.example.com/x",
        f"jdbc:oracle:thin:user/{password}@host:1521:SID",
        f"jdbc:sqlserver://host:1433;password={password};encrypt=true",
        f"https://host.example.com/page?anything={password}",
    ):
        assert "SECRET" not in redact_uris(uri) + str(locate(uri)).upper()


@pytest.mark.parametrize(
    ("link", "is_refused"),
    [
        ("https://wiki.example.com/{view}?layout=wide&code=FIN", False),
        ("https://me:pw@wiki.example.com/", True),
        ("https://wiki.example.com/#access_token=abc", True),
        ("https://functions.example.com/api?code=a-key-of-some-length", True),
    ],
)
def test_the_operators_own_link_is_refused_only_for_an_evident_credential(link, is_refused):
    assert holds_credential(link) is is_refused


@pytest.mark.parametrize("start", ["http://", "jdbc:x://h;db=", "s3://b/", ""])
def test_a_very_long_text_is_redacted(start):
    """A cost that grows with the square of the length would stall this test."""
    text = start + "A" * 300_000
    assert redact_uris(f"{text} and ftp://u:SECRET@h") == f"{text} and ftp://***@h"
