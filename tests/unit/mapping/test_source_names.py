"""From a data source's URI to the names under which Purview's scanners file its tables and files."""

import pytest

from bridge.mapping.files import file_candidates
from bridge.mapping.linking import Linking
from bridge.mapping.tables import table_candidates, tables_behind
from bridge.model.estate import BaseViewSource, Endpoint, View
from bridge.model.location import locate

METASTORE = "11111111-2222-3333-4444-555555555555"
VIEW = View("v", "base", None, None, (), True, (), True, None)


@pytest.mark.parametrize(
    ("uri", "type_name", "name"),
    [
        ("sqlserver://S.database.windows.net;database=d", "azure_sql_table", "mssql://s.database.windows.net/d/s/t"),
        ("sqlserver://s.database.windows.net;database=d", "azure_sql_dw_table", "mssql://s.database.windows.net/d/s/t"),
        (
            "sqlserver://m.public.z.database.windows.net:3342;databaseName=d",
            "azure_sql_mi_view",
            "mssql://m.public.z.database.windows.net:3342/d/s/t",
        ),
        (
            "sqlserver://w.sql.azuresynapse.net;databaseName=d",
            "azure_synapse_dedicated_sql_table",
            "mssql://w.sql.azuresynapse.net/d/s/t",
        ),
        (
            "sqlserver://w-ondemand.sql.azuresynapse.net;databaseName=d",
            "azure_synapse_serverless_sql_view",
            "mssql://w-ondemand.sql.azuresynapse.net/d/s/t",
        ),
        ("sqlserver://h;databaseName=d", "mssql_table", "mssql://h/MSSQLSERVER/d/s/t"),
        ("sqlserver://h\\ERP:1500;databaseName=d", "mssql_view", "mssql://h:1500/ERP/d/s/t"),
        ("sqlserver://;serverName=h;databaseName={d}", "mssql_table", "mssql://h/MSSQLSERVER/d/s/t"),
        ("sqlserver://;serverName=h\\SQL-1;databaseName=R&D", "mssql_table", "mssql://h/SQL-1/R&D/s/t"),
        ("datadirect:oracle://h:1521;ServiceName=ERP", "oracle_table", "oracle://h/s/t"),
        ("jtds:sqlserver://h:1433/d;instance=ERP", "mssql_table", "mssql://h/ERP/d/s/t"),
        ("oracle:thin:@h:1521:XE", "oracle_table", "oracle://h/s/t"),
        ("oracle:thin:u/p@(DESCRIPTION=(ADDRESS=(HOST=h)(PORT=1)))", "oracle_view", "oracle://h/s/t"),
        ("postgresql://h/d?ssl=true", "postgresql_table", "postgresql://servers/h:5432/dbs/d/schemas/s/tables/t"),
        (
            "postgresql://a.postgres.database.azure.com/d",
            "azure_postgresql_table",
            "postgresql://a.postgres.database.azure.com/d/s/t",
        ),
        ("mysql://h:3307,other:3306/d", "mysql_table", "mysql://servers/h:3307/dbs/s/tables/t"),
        ("mysql://a.mysql.database.azure.com/d", "azure_mysql_table", "mysql://a.mysql.database.azure.com/s/t"),
        (
            "snowflake://a.snowflakecomputing.com/?db=d&x=1",
            "snowflake_table",
            "snowflake://a.snowflakecomputing.com/databases/D/schemas/s/tables/t",
        ),
        (
            "databricks://adb:443/default;ConnCatalog=c",
            "databricks_table",
            f"databricks://{METASTORE}/catalogs/c/schemas/s/tables/t",
        ),
        ("databricks://adb:443/default", "hive_table", "s.t@adb"),
        ("db2://h:50001/D:user=u;", "db2_table", "db2://servers/h:50001/databases/D/schemas/s/tables/t"),
        ("sap://h:30015/?databaseName=D", "sap_hana_view", "sap_hana://h/databases/D/schemas/s/views/t"),
        ("bigquery://https://www.googleapis.com/bigquery/v2:443;ProjectId=p-1", "bigquery_table", "bigquery://p-1/s/t"),
    ],
)
def test_each_engine_has_its_scanners_name(uri, type_name, name):
    location = locate(f"jdbc:{uri}")
    (table,) = tables_behind(VIEW, BaseViewSource(Endpoint(None, location), None, "s", "t"), location)
    assert (type_name, name) in table_candidates(table, "ds", None, Linking({"adb": (METASTORE,)}))


@pytest.mark.parametrize(
    "uri",
    [
        "jdbc:postgresql://u:SECRET@h/d",
        "jdbc:postgresql://u:a/b?SECRET@h/d",
        "jdbc:postgresql://h/d?password=a@SECRET",
        "jdbc:oracle:thin:u/SECRET@x@h:1/d",
        "jdbc:oracle:thin:@h:1/d?password=a@SECRET",
        "jdbc:sqlserver://h;password={x;database=SECRET}",
        "jdbc:sqlserver://h;password={a}}b;database=SECRET}",
        "jdbc:mysql://u:p;SECRET@h/d",
        "ftp://me@example.com:SECRET@h/a.csv",
        "https://h.execute-api.eu-west-1.amazonaws.com/SECRET",
        "HTTP 'http.Connection' GET '' AUTHENTICATION BASIC (USER 'u' PASSWORD '/SECRET==')",
        "jdbc:teradata://h/PASSWORD=SECRET",
        "jdbc:databricks://h:443;PWD=SECRET",
        "s3a://KEY:a/SECRET@bucket/f.csv",
        "https://hooks.example.com/SECRET/data.json",
        "https://a.blob.core.windows.net/c/f.csv?sig=SECRET",
        "S3 'hdfs.S3Connection' 's3://bucket/f.csv' AWSSECRETKEY = '/SECRET'",
    ],
)
def test_no_credential_survives_in_a_location(uri):
    assert "GET ''" in uri or locate(uri).host.partition(".")[0] in ("h", "bucket", "hooks", "a")
    assert "secret" not in repr(locate(uri)).lower()


def names(uri, **linking):
    return [candidate.qualified_name for candidate in file_candidates(locate(uri), Linking(**linking))]


@pytest.mark.parametrize(
    ("uri", "type_name", "name"),
    [
        ("wasbs://c@a.blob.core.windows.net//d/F.CSV", "azure_blob_path", "https://a.blob.core.windows.net/c/d/F.csv"),
        (
            "https://a.dfs.core.windows.net/c/my%20f.csv",
            "azure_datalake_gen2_path",
            "https://a.dfs.core.windows.net/c/my f.csv",
        ),
        ("adl://a.azuredatalakestore.net/f.csv", "azure_datalake_gen1_path", "adl://a.azuredatalakestore.net/f.csv"),
        ("https://a.file.core.windows.net/s/f.csv", "azure_file", "https://a.file.core.windows.net/s/f.csv"),
        ("S3 'hdfs.S3Connection' 's3://b/' FILENAMEPATTERN = 'f.csv'", "aws_s3_v2_object", "s3://b/f.csv"),
        ("s3a://b/k/f.csv", "aws_s3_v2_object", "s3://b/k/f.csv"),
        ("https://b.s3.eu-west-1.amazonaws.com/f.csv", "aws_s3_v2_object", "s3://b/f.csv"),
        ("https://s3.amazonaws.com/b/f.csv", "aws_s3_v2_object", "s3://b/f.csv"),
    ],
)
def test_each_store_tries_the_exact_path_first(uri, type_name, name):
    assert file_candidates(locate(uri), Linking())[0] == (type_name, name)


@pytest.mark.parametrize(
    ("path", "form"),
    [
        (f"{METASTORE}/f.csv", "{GUID}/f.csv"),
        ("data12.csv", "data{N}.csv"),
        ("clip7.mp4", "clip{N}.mp4"),
        ("0a3f/f.csv", "{HEX}/f.csv"),
        ("de-CH/f.csv", "{LOC}/f.csv"),
        ("cy_gb/234/33/22.json", "{LOC}/{N}/{N}/{N}.json"),
        ("en_au/2024/03/09/23.csv", "en_au/{Year}/{Month}/{Day}/{N}.csv"),
        ("2024/03/09/f.csv", "{N}/{N}/{N}/f.csv"),
        ("7/Queries_2020-01-31_10-5-2.tsv", "{N}/Queries_{Year}-{Month}-{Day}_{N}-{N}-{N}.tsv"),
        ("v2/20240309.csv", "v2/{Year}{Month}{Day}.csv"),
        ("t/year=2024/x=1/part-00000-c000.snappy.parquet", "t/{SparkPartitions}"),
        ("t.parquet", "t.parquet/{SparkPartitions}"),
        ("logs/@{LOG_DATE}.log", "logs/{Year}-{Month}-{Day}.log"),
        ("t/", "t/{SparkPartitions}"),
    ],
)
def test_resource_set_forms(path, form):
    assert f"https://a.dfs.core.windows.net/c1/{form}" in names(f"abfss://c1@a.dfs.core.windows.net/{path}")


def test_the_order_is_exact_then_own_patterns_then_forms_then_folder():
    found = names("s3://b/d/f1.csv", file_patterns=("s3://b/other/{X}.csv", "s3://b/d/{Name}.csv"))
    assert found == ["s3://b/d/f1.csv", "s3://b/d/{Name}.csv", "s3://b/d/f{N}.csv", "s3://b/d/", "s3://b/d"]


@pytest.mark.parametrize("file", ["r1.pdf", "r1.XLSX", "r1.docx", "r1.pptx"])
def test_office_documents_and_pdfs_are_never_grouped(file):
    assert names(f"s3://b/2024/{file}") == [f"s3://b/2024/{file.lower()}", "s3://b/2024/", "s3://b/2024"]


def test_a_path_full_of_numbers_gives_a_bounded_list():
    assert len(names("s3://b/" + "1/" * 500 + "f.csv")) < 30


@pytest.mark.parametrize(
    ("uri", "expected"),
    [
        # Each form is one that the driver's manual gives. The result is host, port, database and schema.
        ("oracle:thin:@h:1522:XE", "h 1522 XE -"),
        ("oracle:thin:@//h:1522/erp.example.com", "h 1522 erp.example.com -"),
        ("oracle:thin:@tcps://h:2484/erp?wallet_location=/w", "h 2484 erp -"),
        ("oracle:thin:@h/erp:pooled", "h - erp -"),
        ("oracle:thin:u/p@(DESCRIPTION=(ADDRESS=(HOST=h)(PORT=1))(CONNECT_DATA=(SID=x)))", "h 1 x -"),
        ('oracle:thin:@(DESCRIPTION=(ADDRESS=(HOST=h))(SECURITY=(SSL_SERVER_CERT_DN="EMAIL=a@b.org")))', "h - - -"),
        ("oracle:thin:@(DESCRIPTION = (ADDRESS = (PROTOCOL = TCP)(HOST = h)(PORT = 1)))", "h 1 - -"),
        ("oracle:thin:@erp_high?TNS_ADMIN=/wallet", None),
        ("oracle:oci:@ERP", None),
        ("oracle:thin:@ldap://directory:389/erp,cn=OracleContext", None),
        ("mysql://h:3307,other/d", "h 3307 d -"),
        ("mysql:loadbalance://h,other/d", "h - d -"),
        ("mysql://address=(host=h)(port=3307)/d", "h 3307 d -"),
        ("mysql://(host=h,port=3307)/d", "h 3307 d -"),
        ("mariadb:aurora://h/d", "h - d -"),
        ("mysql:///d", None),
        ("postgresql://[::1]:5433/d?currentSchema=s", "[::1] 5433 d s"),
        ("postgresql://h:1,other:2/d?targetServerType=primary", "h 1 d -"),
        ("postgresql://h/d?options=-c%20search_path=s,public", "h - d s"),
        ('aws-wrapper:postgresql://h/d?currentSchema="Sales"', "h - d Sales"),
        ("databricks://h:443/default;catalog=c;schema=s", "h 443 c s"),
        ("postgresql:d", None),
        ("redshift:iam://h.example.com:5439/d", "h.example.com 5439 d -"),
        ("redshift:iam://cluster:us-west-2/d", None),
        ("sqlserver://h;user=u;password=p;databaseName=d", "h - d -"),
        ("db2://h:50000/D:currentSchema=S;", "h 50000 D S"),
        ("sap://h:30015;other:30015/?databaseName=D&currentschema=S", "h 30015 D S"),
        ("teradata://h/USER=u,PASSWORD=p,DATABASE=d,DBS_PORT=1026", "h 1026 d -"),
        ("snowflake://h/?warehouse=w&db=d&schema=s", "h - d s"),
        ("hive2://h:10000/d;principal=hive/h@REALM", "h 10000 d -"),
        ("databricks://h:443/s;httpPath=/sql/1.0/w", "h 443 - s"),
        ("databricks://h:443/default;httpPath=/sql/1.0/w;ConnCatalog=c;ConnSchema=s", "h 443 c s"),
        ("spark://h:443/s;transportMode=http", "h 443 - s"),
        ("trino://h:8443/c/s?SSL=true", "h 8443 c s"),
        ("bigquery://https://g.example.com/bigquery/v2:443;ProjectId=p;DefaultDataset=s", "g.example.com - p s"),
        ("bigquery://https://g.example.com/bigquery/v2:443;OAuthType=3", "g.example.com - - -"),
        ("awsathena://AwsRegion=eu-west-1;S3OutputLocation=s3://bucket/out/", None),
        ("sqlite:C:/data/a.db", None),
    ],
)
def test_each_drivers_uri_forms(uri, expected):
    found = locate(f"jdbc:{uri}")
    parts = found and (found.host, found.port, found.database, found.schema)
    assert (parts and " ".join(str(part or "-") for part in parts)) == expected


def test_a_sql_server_on_another_port_is_not_taken_for_the_default_instance():
    location = locate("jdbc:sqlserver://h:14330;databaseName=d")
    (table,) = tables_behind(VIEW, BaseViewSource(Endpoint(None, location), None, "s", "t"), location)
    assert {candidate.qualified_name for candidate in table_candidates(table, "ds", None, Linking())} == {
        "mssql://h:14330/MSSQLSERVER/d/s/t"
    }
