"""The types that a new account already has, in the form a client would post them."""

import json
import re
from collections.abc import Iterator

from .calls import Json
from .quirks import Quirks

# The prefix of each scanner's table, view and column types, and its serviceType.
_DATABASES = {
    "azure_sql": "Azure SQL Database",
    "azure_sql_mi": "Azure SQL Managed Instance",
    "azure_sql_dw": "Azure SQL Data Warehouse",
    "azure_synapse_dedicated_sql": "Azure Synapse Analytics",
    "azure_synapse_serverless_sql": "Azure Synapse Analytics",
    "mssql": "SQL Server",
    "hive": "Hive",
    "oracle": "Oracle",
    "postgresql": "PostgreSQL",
    "azure_postgresql": "Azure Database for PostgreSQL",
    "mysql": "MySQL",
    "azure_mysql": "Azure Database for MySQL",
    "azure_mariadb": "Azure Database for MariaDB",
    "aws_rds_postgresql": "Amazon RDS for PostgreSQL",
    "aws_rds_sql": "Amazon RDS for SQL Server",
    "snowflake": "Snowflake",
    "databricks": "Azure Databricks Unity Catalog",
    "db2": "Db2",
    "sap_hana": "SAP HANA",
    "bigquery": "Google BigQuery",
    "teradata": "Teradata",
}
# These call a table's column `<prefix>_column`; the others call it `<prefix>_table_column`.
_SHORT_COLUMN_NAMES = ("azure_sql", "azure_synapse", "mssql", "hive")

_OTHER_DATA_SETS = {
    "Azure Blob Storage": "azure_blob_path azure_blob_resource_set",
    "Azure Data Lake Storage Gen1": "azure_datalake_gen1_path azure_datalake_gen1_resource_set",
    "Azure Data Lake Storage Gen2": "azure_datalake_gen2_path azure_datalake_gen2_resource_set",
    "Azure Files": "azure_file azure_file_directory azure_file_resource_set",
    "Amazon S3": "aws_s3_v2_bucket aws_s3_v2_directory aws_s3_v2_object aws_s3_v2_resource_set",
    "Power BI": "powerbi_dataset",
    "atlas_core": "tabular_schema schema avro_schema spark_ml_model spark_ml_pipeline",
}

# The name formats that types publish in their options.
_SNOWFLAKE_TABLE = "snowflake://{Server}/databases/{Database}/schemas/{Schema}/tables/{Table}"
_NAME_FORMATS = {
    "postgresql_table": "postgresql://servers/{Server}/dbs/{Database}/schemas/{Schema}/tables/{Table}",
    "mysql_table": "mysql://servers/{Server}/dbs/{Database}/tables/{Table}",
    "snowflake_table": _SNOWFLAKE_TABLE,
    "snowflake_table_column": _SNOWFLAKE_TABLE + "/columns/{Column}",
    "oracle_view": "oracle://{Server}/{Schema}/{View}",
    "oracle_view_column": "oracle://{Server}/{Schema}/{View}/{Column}",
    "sap_hana_table": "sap_hana://{Server}/databases/{Database}/schemas/{Schema}/tables/{Table}",
    "bigquery_table": "bigquery://{Project}/{Dataset}/{Table}",
}

_CLASSIFICATIONS = (
    "MICROSOFT.PERSONAL.EMAIL",
    "MICROSOFT.PERSONAL.NAME",
    "MICROSOFT.PERSONAL.IPADDRESS",
    "MICROSOFT.FINANCIAL.CREDIT_CARD_NUMBER",
    "MICROSOFT.FINANCIAL.US.ABA_ROUTING_NUMBER",
    "MICROSOFT.GOVERNMENT.US.SOCIAL_SECURITY_NUMBER",
)


def builtin_types(quirks: Quirks) -> Json:
    entities, relationships = list(_core_entities(quirks)), list(_core_relationships(quirks))
    entities += _rdbms_entities()
    relationships += _rdbms_relationships(are_legacy=not quirks.is_atlas)
    if quirks.is_atlas:
        return {"entityDefs": entities, "relationshipDefs": relationships}
    for service, names in _OTHER_DATA_SETS.items():
        entities += [_entity(name, "DataSet", service=service) for name in names.split()]
    for prefix, service in _DATABASES.items():
        for kind in ("table",) if prefix == "aws_rds_sql" else ("table", "view"):
            parent, column, relationship = _table_types(prefix, kind, service)
            if parent["name"] == "azure_sql_table" and quirks.has_purview_table:
                parent["superTypes"].append("Purview_Table")
            entities += [parent, column]
            relationships.append(relationship)
    return {
        "entityDefs": entities,
        "relationshipDefs": relationships,
        "classificationDefs": [{"name": name} for name in _CLASSIFICATIONS],
    }


def _core_entities(quirks: Quirks) -> Iterator[Json]:
    yield _entity("Referenceable", "", "qualifiedName!")
    yield _entity(
        "Asset",
        "Referenceable",
        "name! description owner displayName" + " userDescription" * quirks.has_user_description,
    )
    yield _entity("DataSet", "Asset")
    yield _entity("Process", "Asset", "inputs:array<DataSet> outputs:array<DataSet>")
    described = "qualifiedName! name! shortDescription longDescription usage"
    of_purview = "" if quirks.is_atlas else " status nickName resources:array<map<string,string>>"
    yield _entity("AtlasGlossaryTerm", "", f"{described} abbreviation examples:array<string>{of_purview}")
    yield _entity("AtlasGlossary", "", f"{described} language")
    if quirks.is_atlas:
        return
    yield _entity("hive_view_query", "Process", "columnMapping", service="Hive")
    yield _entity("column", "DataSet", "type", options=_column_options("column", "type"))
    if quirks.has_azure_resource:
        yield _entity("azure_resource", "Asset", "subscriptionId resourceGroupName location createTime:date")
    if quirks.has_purview_table:
        yield _entity("Purview_Table", "Asset")


def _core_relationships(quirks: Quirks) -> Iterator[Json]:
    """An end reads `type.attribute`, then `*` for a SET and `+` for the container."""
    assignment = ("AtlasGlossaryTerm.assignedEntities*", "Referenceable.meanings*")
    details = "description expression status confidence:int createdBy steward source"
    yield _relationship("AtlasGlossarySemanticAssignment", "ASSOCIATION", *assignment, details)
    yield _relationship("AtlasGlossaryTermAnchor", "COMPOSITION", "AtlasGlossary.terms*+", "AtlasGlossaryTerm.anchor")
    data_set, process = "DataSet.inputToProcesses*", "Process.inputs*+"
    first, second = (process, data_set) if quirks.is_atlas or quirks.process_is_first_input_end else (data_set, process)
    yield _relationship("dataset_process_inputs", "AGGREGATION", first, second)
    yield _relationship("process_dataset_outputs", "AGGREGATION", "Process.outputs*+", "DataSet.outputFromProcesses*")
    if quirks.is_atlas:
        return
    hierarchy = "AtlasGlossaryTerm.childrenTerms*+", "AtlasGlossaryTerm.parentTerm"
    yield _relationship("AtlasGlossaryTermHierarchyLink", "AGGREGATION", *hierarchy)
    yield _relationship("tabular_schema_columns", "COMPOSITION", "tabular_schema.columns*+", "column.composeSchema")
    for name, first, second, attributes in (
        ("direct_lineage_dataset_dataset", "DataSet.sinks*", "DataSet.sources*", "columnMapping"),
        ("tabular_schema_datasets", "DataSet.tabular_schema", "tabular_schema.associatedDataSets*", ""),
        ("dataset_attached_schemas", "DataSet.attachedSchema*", "schema.dataSets*", ""),
        ("avro_schema_associatedEntities", "avro_schema.associatedEntities*", "DataSet.schema*", ""),
        ("spark_ml_model_dataset", "spark_ml_model.dataset", "DataSet.model", ""),
        ("spark_ml_pipeline_dataset", "spark_ml_pipeline.dataset", "DataSet.pipeline", ""),
    ):
        yield _relationship(name, "ASSOCIATION", first, second, attributes)


def _rdbms_entities() -> Iterator[Json]:
    for name, attributes in (
        ("instance", "rdbms_type! platform cloudOrOnPrem hostname port:int protocol contact_info comment"),
        ("db", "prodOrOther contact_info"),
        ("table", "name_path createTime:date comment type contact_info"),
        ("column", "data_type length:int default_value comment isNullable:boolean isPrimaryKey:boolean"),
        ("index", "index_type isUnique:boolean comment"),
        ("foreign_key", ""),
    ):
        yield _entity(f"rdbms_{name}", "DataSet", attributes, "rdbms")


def _rdbms_relationships(*, are_legacy: bool) -> Iterator[Json]:
    """Purview still shows most of these ends among the attributes too. A patch of Atlas's has stopped that."""
    for name, first, second in (
        ("instance_databases", "instance.databases*+", "db.instance"),
        ("db_tables", "db.tables*+", "table.db"),
        ("table_columns", "table.columns*+", "column.table"),
        ("table_indexes", "table.indexes*+", "index.table"),
        ("table_foreign_key", "table.foreign_keys*+", "foreign_key.table"),
        ("index_columns", "index.columns*", "column.indexes*"),
        ("foreign_key_key_columns", "foreign_key.key_columns*", "column.key_column_references*"),
        ("foreign_key_table_references", "foreign_key.references_table", "table.foreign_key_references*"),
        ("foreign_key_column_references", "foreign_key.references_columns*", "column.foreign_key_references*"),
    ):
        category = "COMPOSITION" if "+" in first else "ASSOCIATION"
        definition = _relationship(f"rdbms_{name}", category, f"rdbms_{first}", f"rdbms_{second}")
        for end in (definition["endDef1"], definition["endDef2"]):
            end["isLegacyAttribute"] = are_legacy and not end["name"].endswith("_references")
        yield definition


def _table_types(prefix: str, kind: str, service: str) -> tuple[Json, Json, Json]:
    parent = f"{prefix}_{kind}"
    short = prefix.startswith(_SHORT_COLUMN_NAMES)
    column = f"{prefix}_column" if short and kind == "table" else f"{parent}_column"
    data_type = "type" if prefix == "hive" else "data_type" if short else "dataType"
    mandatory = "!" if column == "azure_sql_column" else ""
    options = {"schemaElementsAttribute": "columns", "purviewEntityExtDef": json.dumps(_name_format(parent))}
    return (
        _entity(parent, "DataSet", "createTime:date modifiedTime:date", service, options),
        _entity(column, "DataSet", data_type + mandatory, service, _column_options(column, data_type)),
        _relationship(f"{parent}_columns", "COMPOSITION", f"{parent}.columns*+", f"{column}.{kind}"),
    )


def _column_options(name: str, data_type: str) -> Json:
    extension = {**_name_format(name), "search": {"searchBehavior": "RelevantSearch"}}
    return {"schemaAttributes": json.dumps([data_type]), "purviewEntityExtDef": json.dumps(extension)}


def _name_format(type_name: str) -> Json:
    if type_name not in _NAME_FORMATS:
        return {}
    template = _NAME_FORMATS[type_name]
    pattern = re.sub(r"\{(\w+)\}", r"(?<\1>[^/]+)", template) + "$"
    if "://servers/" in template:
        pattern = pattern.replace("<Server>[^/]+", "<Server>[^/]+:[^/]+")
        template = template.replace("{Server}", "{Server}:1234")
    return {"qualifiedNamePattern": pattern, "qualifiedNameSample": re.sub("[{}]", "", template)}


def _entity(
    name: str, supertype: str, attributes: str = "", service: str = "atlas_core", options: Json | None = None
) -> Json:
    return {
        "name": name,
        "superTypes": supertype.split(),
        "serviceType": service,
        "attributeDefs": _attributes(attributes),
        "options": options,
    }


def _attributes(text: str) -> list[Json]:
    """Each word is `name` or `name:type`, with `!` after a mandatory one."""
    attributes = []
    for word in text.split():
        name, _, type_name = word.rstrip("!").partition(":")
        attributes.append(
            {
                "name": name,
                "typeName": type_name or "string",
                "isOptional": not word.endswith("!"),
                "isUnique": name == "qualifiedName",
                "cardinality": "SET" if type_name.startswith("array<") else "SINGLE",
            }
        )
    return attributes


def _relationship(name: str, category: str, first: str, second: str, attributes: str = "") -> Json:
    return {
        "name": name,
        "relationshipCategory": category,
        "propagateTags": "ONE_TO_TWO" if name == "process_dataset_outputs" else "NONE",
        "endDef1": _end(first),
        "endDef2": _end(second),
        "attributeDefs": _attributes(attributes),
    }


def _end(text: str) -> Json:
    type_name, name = text.rstrip("*+").split(".")
    return {
        "type": type_name,
        "name": name,
        "cardinality": "SET" if "*" in text else "SINGLE",
        "isContainer": "+" in text,
        "isLegacyAttribute": type_name == "Process",
    }
