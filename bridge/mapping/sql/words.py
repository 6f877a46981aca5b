"""The words that sqlglot parses as columns, although an engine gives them another meaning."""

import re

from sqlglot import exp

_EVERYWHERE = r"current_(date|time|timestamp|user|schema|role|catalog)|localtime(stamp)?|(session|system)_user"
_PSEUDO_COLUMNS = {
    "bigquery": r"_partition(time|date)|_table_suffix|_file_name",
    "databricks": r"_metadata|user",
    "db2": r"user|rownum|rowid|sysdate|current_(server|timezone|path|sqlid)",
    "hive2": r"input__file__name|(block|row)__offset__inside__(file|block)|(row|grouping)__id",
    "mysql": r"_rowid|utc_(date|time|timestamp)",
    "oracle": r"rownum|rowid|level|sysdate|systimestamp|user|uid|ora_rowscn|connect_by_is(leaf|cycle)"
    r"|(session|db)timezone|versions_((start|end)(scn|time)|xid|operation)",
    "postgresql": r"user|ctid|[xc](min|max)|tableoid",
    "redshift": r"user|sysdate|current_user_id|\$path|\$size",
    "sap": r"current_(utc(date|time|timestamp)|connection)|sysuuid|\$rowid\$",
    "snowflake": r"metadata\$\w+",
    "sqlserver": r"user|\$identity|\$rowguid|\$node_id|\$edge_id",
    "teradata": r"date|time|user|session|database|account|role|profile|rowid|partition",
}
_PERHAPS_IN_OTHER_ENGINES = re.compile(r"user|rownum|rowid|sysdate|today|current", re.IGNORECASE)

_DATE_PART = re.compile(
    r"(sql_tsi_)?(millennium|century|decade|(iso_?)?(year|week)|quarter|month|day|hour|minute|(milli|micro|nano)?second"
    r"|weekday|dayof(week|month|year)(_?iso)?|epoch(_\w+)?|tzoffset|timezone_(hour|minute))s?"
    r"|y|yy|yyyy|yr|q|qq|qtr|m|mm|mon|wk|ww|w|d|dd|dy|dw|dow|doy|h|hh|hr|mi|min|n|s|ss|sec|ms|mcs|us|ns"
)
_DATE_FUNCTION = re.compile(r"date|time|trunc|last_day|next_day|previous_day|extract", re.IGNORECASE)


def is_pseudo_column(column: exp.Column, scheme: str) -> bool:
    name = "_metadata" if column.table.lower() == "_metadata" else column.name.lower()
    if column.this.args.get("quoted") and not name.startswith("$"):
        return False
    if column.table and name in ("nextval", "currval") and scheme in ("oracle", "snowflake", "db2", "sap"):
        return True
    if name == "level" and scheme != "oracle":
        query = column.find_ancestor(exp.Select)
        return bool(query and query.args.get("connect"))
    is_keyword = name in ("user", "date", "time", "session", "database", "account", "role", "profile")
    if column.table and is_keyword:
        return False
    return bool(re.fullmatch(f"{_EVERYWHERE}|{_PSEUDO_COLUMNS.get(scheme, _EVERYWHERE)}", name))


def is_date_part(column: exp.Column) -> bool:
    """Whether the word stands where sqlglot expects a unit, as `day` in DATEADD(day, 1, born)."""
    is_unit = column.arg_key in ("unit", "part") or (
        isinstance(column.parent, exp.Extract) and column.arg_key == "this"
    )
    return is_unit and _is_like_date_part(column)


def may_be_keyword(column: exp.Column, scheme: str) -> bool:
    """Whether it is like a unit in a call that sqlglot does not know, or like a keyword of an unknown engine."""
    call = column.parent
    if isinstance(call, exp.Anonymous) and _DATE_FUNCTION.search(call.name) and _is_like_date_part(column):
        return True
    return scheme not in _PSEUDO_COLUMNS and not column.table and bool(_PERHAPS_IN_OTHER_ENGINES.fullmatch(column.name))


def may_be_column(word: exp.Var) -> bool:
    """Whether sqlglot has taken a word for a unit, although no unit has that name."""
    return (
        word.arg_key == "unit"
        and not isinstance(word.parent, exp.Interval)
        and not _DATE_PART.fullmatch(word.name.lower())
    )


def _is_like_date_part(column: exp.Column) -> bool:
    return not column.table and not column.this.args.get("quoted") and bool(_DATE_PART.fullmatch(column.name.lower()))
