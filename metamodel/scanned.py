"""The kinds that `scan` writes. They have Atlas's generic `rdbms_*` types, which Purview has too.

The bridge never changes these types, so it keeps its notes in custom attributes. Atlas has no type for a schema, so
each is an `rdbms_db`. In a name, `{database}` is `@SOURCE` for the instance, and `@SOURCE.SCHEMA` for all else.
"""

from metamodel.declaration import Declaration, Relationship


def _part_of(target: str, name: str, end: str, other_end: str) -> Relationship:
    return Relationship(name=name, end=end, target=target, other_end=other_end, category="COMPOSITION")


INSTANCE = Declaration(
    noun="source",
    plural="sources",
    description="A database server, or one database of it",
    name_format="/{database}",
    parent=None,
    attributes={"rdbms_type": "string", "hostname": "string", "port": "int", "jdbcAddress": "string"},
    is_described=False,
    is_scanned=True,
)
SCHEMA = Declaration(
    noun="schema",
    plural="schemas",
    description="A schema, or a database of an engine that has no schemas",
    name_format="/{database}",
    parent=_part_of("rdbms_instance", "rdbms_instance_databases", "instance", "databases"),
    attributes={},
    is_described=False,
    is_scanned=True,
)
TABLE = Declaration(
    noun="table",
    plural="tables",
    description="A table or a view",
    name_format="/{database}/tables/{name}",
    parent=_part_of("rdbms_db", "rdbms_db_tables", "db", "tables"),
    attributes=dict.fromkeys(("name_path", "type", "comment"), "string"),
    is_scanned=True,
)
COLUMN = Declaration(
    noun="table column",
    plural="columns",
    description="A column of a table or a view",
    name_format="/{database}/tables/{name}#{detail}",
    parent=_part_of("rdbms_table", "rdbms_table_columns", "table", "columns"),
    attributes={
        **dict.fromkeys(("data_type", "default_value", "comment"), "string"),
        "length": "int",
        "isNullable": "boolean",
        "isPrimaryKey": "boolean",
    },
    is_scanned=True,
)
INDEX = Declaration(
    noun="index",
    plural="indexes",
    description="An index",
    name_format="/{database}/tables/{name}/indexes/{detail}",
    parent=_part_of("rdbms_table", "rdbms_table_indexes", "table", "indexes"),
    attributes={"isUnique": "boolean"},
    links=(
        Relationship(name="rdbms_index_columns", end="columns", target="rdbms_column", other_end="indexes", many=True),
    ),
    is_scanned=True,
)
FOREIGN_KEY = Declaration(
    noun="foreign key",
    plural="foreignKeys",
    description="A foreign key",
    name_format="/{database}/tables/{name}/foreign-keys/{detail}",
    parent=_part_of("rdbms_table", "rdbms_table_foreign_key", "table", "foreign_keys"),
    attributes={},
    links=(
        Relationship(
            name="rdbms_foreign_key_key_columns",
            end="key_columns",
            target="rdbms_column",
            other_end="key_column_references",
            many=True,
        ),
        Relationship(
            name="rdbms_foreign_key_table_references",
            end="references_table",
            target="rdbms_table",
            other_end="foreign_key_references",
        ),
        Relationship(
            name="rdbms_foreign_key_column_references",
            end="references_columns",
            target="rdbms_column",
            other_end="foreign_key_references",
            many=True,
        ),
    ),
    is_scanned=True,
)
