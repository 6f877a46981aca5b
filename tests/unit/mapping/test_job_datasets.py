import pytest

from bridge.mapping.job_datasets import DatasetNames
from bridge.mapping.linking import Linking
from bridge.model.estate import Address
from bridge.model.jobs import Dataset
from bridge.model.location import locate
from bridge.sources.jobs.names import dataset_named, file_dataset

LAKE = "https://acme.dfs.core.windows.net/gold"
VIEW = "denodo://prod/sales/views/orders"
NAMES = DatasetNames(
    Linking({"vdp-lb": ("vdp",)}, scanned={"erp": locate("jdbc:postgresql://erp/shop")}, prefix="denodo://prod"),
    Address("jdbc", "vdp", 9999),
    "denodo_view",
    {"/mnt/gold": "abfss://gold@acme.dfs.core.windows.net", "/mnt/gold/old": "s3://archive/gold"},
)


def names(dataset):
    return [candidate.qualified_name for candidate in NAMES.lookup(dataset).candidates]


@pytest.mark.parametrize(
    ("namespace", "name", "expected"),
    [
        ("denodo://prod", "sales.orders", VIEW),
        ("denodo://vdp:9999", "sales.ORDERS", VIEW),
        ("jdbc:vdb://vdp-lb:9999/sales?user=a", "orders", VIEW),
        ("denodo://vdp:9999", "admin.sales.orders", VIEW),
        ("postgres://vdp:9996", "sales.public.orders", VIEW),
        ("postgres://erp:5432", "shop.public.orders", "denodo://prod/@erp.public/tables/orders"),
        ("postgres://erp:5432", "shop.ORDERS", "denodo://prod/@erp.public/tables/orders"),
        ("jdbc:postgresql://erp/shop?currentSchema=hr", "staff", "denodo://prod/@erp.hr/tables/staff"),
        ("mysql://db:3306", "shop.orders", "mysql://servers/db:3306/dbs/shop/tables/orders"),
        ("sqlserver://a.database.windows.net:1433", "shop.dbo.T", "mssql://a.database.windows.net/shop/dbo/T"),
        ("sqlserver://db;instanceName=X;databaseName=shop", "dbo.T", "mssql://db/X/shop/dbo/T"),
        ("oracle://db:1521", "ORCL.fin.ledger", "oracle://db/FIN/LEDGER"),
        ("snowflake://org-a", "DB.S.T", "snowflake://org-a.snowflakecomputing.com/databases/DB/schemas/S/tables/T"),
        ("bigquery", "project.set.t", "bigquery://project/set/t"),
        ("abfss://gold@acme.dfs.core.windows.net", "/sales/a.csv", f"{LAKE}/sales/a.csv"),
        ("abfss://gold@acme.blob.core.windows.net", "/hr.pay", f"{LAKE}/hr.pay/{{SparkPartitions}}"),
        ("abfss://gold@acme.dfs.core.windows.net", "/in/*.csv", f"{LAKE}/in/"),
        ("sqlserver://a.database.windows.net;database=db", "[s].[a.b]", "mssql://a.database.windows.net/db/s/a.b"),
        ("dbfs", "/mnt/gold/sales", f"{LAKE}/sales/{{SparkPartitions}}"),
        ("file", "/dbfs/mnt/gold/old/a.csv", "s3://archive/gold/a.csv"),
    ],
)
def test_a_dataset_is_looked_up_under_the_name_that_a_scan_or_a_sync_gives_it(namespace, name, expected):
    assert expected in names(dataset_named(namespace, name))


@pytest.mark.parametrize(
    ("namespace", "name"),
    [
        ("file", "/mnt/golden/a.csv"),
        ("denodo://other:9999", "sales.orders"),
        ("denodo://vdp:19999", "sales.orders"),
        ("kafka://broker:9092", "topic"),
        ("default", "."),
    ],
)
def test_no_name_is_guessed(namespace, name):
    assert names(Dataset(namespace, name)) == []


def test_a_file_is_not_taken_for_the_folder_around_it():
    assert {f"{LAKE}/lake", f"{LAKE}/lake/"}.isdisjoint(names(Dataset("dbfs", "/mnt/gold/lake/sales.orders")))


@pytest.mark.parametrize(
    "uri", ["dbfs:/mnt/gold/sales", "file:/mnt/gold/sales", "abfss://gold@acme.dfs.core.windows.net/sales"]
)
def test_a_folder_from_spline_gets_the_placeholder_of_a_resource_set(uri):
    assert NAMES.placeholders(file_dataset(uri))[0].qualified_name == f"{LAKE}/sales/{{SparkPartitions}}"
