"""Qualified names are a stored format."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bridge.model.names import SERVER, AssetId, parse
from metamodel import Kind


@pytest.mark.parametrize(
    ("asset_id", "name"),
    [
        (SERVER, "p"),
        (AssetId(Kind.DATABASE, "a b"), "p/a%20b"),
        (AssetId(Kind.DATASOURCE, "db", "Shop", "jdbc"), "p/db/datasources/jdbc/Shop"),
        (AssetId(Kind.VIEW, "db", "a-._~/{é}"), "p/db/views/a-._~%2F%7B%C3%A9%7D"),
        (AssetId(Kind.COLUMN, "db", "v", "a#b%"), "p/db/views/v#a%23b%25"),
        (AssetId(Kind.PROCESS, "db", "v"), "p/db/views/v/lineage"),
        (AssetId(Kind.PROCESS, "db", "v", "12"), "p/db/views/v/lineage/12"),
        (AssetId(Kind.PROCESS, "db", "v", "consumers"), "p/db/views/v/consumers"),
    ],
)
def test_the_format_never_changes(asset_id, name):
    assert asset_id.qualified("p") == name
    assert parse("p", asset_id.kind, name) == asset_id


@given(st.tuples(*[st.text(min_size=1)] * 3), st.sampled_from([Kind.COLUMN, Kind.DATASOURCE]))
def test_any_name_comes_back_from_its_qualified_name_and_from_no_other_kind(parts, kind):
    name = AssetId(kind, *parts).qualified("denodo://h")
    assert [parse("denodo://h", other, name) for other in Kind] == [
        AssetId(kind, *parts) if other is kind else None for other in Kind
    ]
