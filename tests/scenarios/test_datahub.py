"""`datahub` writes a file that DataHub's own tools accept, and give back."""

import json
import subprocess
import sys

import pytest

from bridge.model.errors import Rejected
from bridge.model.estate import UNKNOWN
from bridge.operations.datahub import require_datahub
from bridge.sources.vql.export import read_export
from tests.support.curated import THREE_WAY, curate_everything, save
from tests.support.exports import SHARED
from tests.support.paths import shared_file
from tests.support.world import REPORT, command, declare_consumers, environment, scan, view_name

pytest.importorskip("datahub", reason="needs the extra `datahub`")

KEYS = """CONNECT DATABASE shop;
CREATE DATASOURCE JDBC erp DATABASEURI = '{uri}' USERNAME = 'scott';
CREATE WRAPPER JDBC w DATASOURCENAME = erp {place} RELATIONNAME = 'ORDERS'
  OUTPUTSCHEMA (id = 'ID' :'java.lang.Integer', buyer = 'BUYER' :'java.lang.Integer');
CREATE TABLE orders I18N us_pst (id:int, buyer:int) CONSTRAINT 'k' PRIMARY KEY ('id')
  ADD SEARCHMETHOD w (OUTPUTLIST (id, buyer) WRAPPER (jdbc w));
CREATE TABLE "buyers, (all)" I18N us_pst (number:int);
CREATE ASSOCIATION bought REFERENTIAL CONSTRAINT ENDPOINT buyer "buyers, (all)" PRINCIPAL (1)
  ENDPOINT orders orders (0,*) ADD MAPPING number = buyer;
"""


def urn(name, platform="denodo"):
    return f"urn:li:dataset:(urn:li:dataPlatform:{platform},{name},PROD)"


def aspects_in(file):
    return {(each["entityUrn"], each["aspectName"]): each["aspect"]["json"] for each in json.loads(file.read_text())}


def export(folder, vql, *options):
    done = command("datahub", "--export", vql, "--output", folder / "out.json", "--json", *options, cwd=folder)
    assert done.returncode == 0, done.stdout + done.stderr
    return folder / "out.json"


def assert_accepted(file):
    check = [sys.executable, "-m", "datahub", "check", "metadata-file", str(file)]
    done = subprocess.run(check, env=environment(HOME=str(file.parent)), capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


def through_datahub_lite(file):
    from datahub.ingestion.source.file import read_metadata_file
    from datahub.lite.lite_util import get_datahub_lite

    lite = get_datahub_lite({"type": "duckdb", "config": {"file": str(file.with_suffix(".duckdb"))}})
    for proposal in read_metadata_file(file):
        lite.write(proposal)
    return lite


@pytest.mark.slow
@pytest.mark.parametrize("name", SHARED)
@pytest.mark.exhaustive_cases("training")
def test_datahub_accepts_a_real_export_and_gives_back_its_views_edges_and_tags(tmp_path, name):
    from datahub.metadata.urns import DatasetUrn, SchemaFieldUrn

    vql = shared_file(f"vql/{name}.vql")
    file = export(tmp_path, vql)
    assert_accepted(file)
    lite, views = through_datahub_lite(file), dict(read_export(vql).views())
    datasets = {each for each in lite.list_ids() if each.startswith("urn:li:dataset:")}
    assert datasets == {urn(".".join(ref)) for ref in views}

    def column(field_urn):
        field = SchemaFieldUrn.from_string(field_urn)
        return DatasetUrn.from_string(field.parent).name, field.field_path

    stored_edges, stored_tags = set(), set()
    for dataset in datasets:
        stored, view = lite.get(dataset, None), DatasetUrn.from_string(dataset).name
        for lineage in stored.get("upstreamLineage", {}).get("fineGrainedLineages", ()):
            own = (each for each in lineage["upstreams"] if "dataPlatform:denodo" in each)
            stored_edges |= {(*column(each), *column(lineage["downstreams"][0])) for each in own}
        for part in (stored, *stored.get("schemaMetadata", {}).get("fields", ())):
            stored_tags |= {
                (view, part.get("fieldPath"), tag["tag"]) for tag in part.get("globalTags", {}).get("tags", ())
            }
    columns = [(".".join(ref), each) for ref, view in views.items() for each in view.columns]
    assert stored_edges == {
        (".".join(origin.view), origin.name, view, each.name)
        for view, each in columns
        for origin in (() if each.origins is UNKNOWN else each.origins)
    }
    tags = {(view, each.name, tag) for view, each in columns for tag in each.tags}
    tags |= {(".".join(ref), None, tag) for ref, view in views.items() for tag in view.tags}
    assert stored_tags == {(view, name, f"urn:li:tag:{tag}") for view, name, tag in tags}
    assert stored_edges


@pytest.mark.parametrize(
    ("uri", "place", "platform", "table", "column"),
    [
        ("jdbc:postgresql://db/erp", "SCHEMANAME = 'Fin'", "postgres", "erp.Fin.ORDERS", "ID"),
        ("jdbc:sqlserver://db;databaseName=erp", "", "mssql", "erp.dbo.ORDERS", "ID"),
        ("jdbc:oracle:thin:@db:1521/erp", "", "oracle", "scott.orders", "id"),
        ("jdbc:mariadb://db/erp", "", "mariadb", "erp.ORDERS", "ID"),
        ("jdbc:snowflake://acme.snowflakecomputing.com/?db=erp", "", "snowflake", "erp.public.orders", "id"),
    ],
)
def test_a_table_has_the_urn_that_datahubs_own_source_gives_it(tmp_path, uri, place, platform, table, column):
    (tmp_path / "shop.vql").write_text(KEYS.format(uri=uri, place=place))
    lineage = aspects_in(export(tmp_path, "shop.vql"))[urn("shop.orders"), "upstreamLineage"]
    assert [upstream["dataset"] for upstream in lineage["upstreams"]] == [urn(table, platform)]
    assert lineage["fineGrainedLineages"][1]["upstreams"] == [f"urn:li:schemaField:({urn(table, platform)},{column})"]


def test_keys_instances_and_awkward_names(tmp_path):
    (tmp_path / "shop.vql").write_text(KEYS.format(uri="jdbc:postgresql://db/erp?password=hunter2", place=""))
    file = export(tmp_path, "shop.vql", "--instance", "ERP=eu")
    aspects, buyers = aspects_in(file), urn("shop.buyers%2C %28all%29")
    schema = aspects[urn("shop.orders"), "schemaMetadata"]
    assert schema["primaryKeys"] == ["id"]
    assert schema["foreignKeys"] == [
        {
            "name": "bought",
            "foreignDataset": buyers,
            "foreignFields": [f"urn:li:schemaField:({buyers},number)"],
            "sourceFields": [f"urn:li:schemaField:({urn('shop.orders')},buyer)"],
        }
    ]
    assert aspects[urn("shop.orders"), "upstreamLineage"]["upstreams"][0]["dataset"] == urn(
        "eu.erp.public.ORDERS", "postgres"
    )
    assert "hunter2" not in file.read_text()


def test_the_catalog_and_its_snapshot_give_the_same_curation(world):
    curate_everything(world)
    rules, files = "-Dbridge.rules=rules.yaml", [world.folder / name for name in ("a.json", "b.json", "c.json")]
    reply = json.loads(world.command("datahub", "--output", files[0], rules, "--json").stdout)
    world.command("datahub", "--output", files[1], rules, "--snapshot", save(world))
    world.command("datahub", "--output", files[2], rules, "--no-catalog")
    assert files[0].read_text() == files[1].read_text()
    assert "steward's words" not in files[2].read_text()
    assert_accepted(files[0])

    aspects, orders = aspects_in(files[0]), urn("sales.orders")
    assert aspects[orders, "editableDatasetProperties"]["description"] == "In a steward's words"
    assert aspects[orders, "editableSchemaMetadata"]["editableSchemaFieldInfo"][0]["fieldPath"] == "email"
    assert {"urn:li:tag:gold", "urn:li:tag:Secret"} < {tag["tag"] for tag in aspects[orders, "globalTags"]["tags"]}
    assert len(aspects[orders, "ownership"]["owners"]) == 3
    properties = aspects[orders, "datasetProperties"]["customProperties"]
    assert {"Facts.tier": "gold", "Secret.level": "3", "Bridge.Team": "sales"}.items() < properties.items()
    email = aspects[orders, "schemaMetadata"]["fields"][1]
    assert "urn:li:glossaryTerm:Contact@Company" in [term["urn"] for term in email["glossaryTerms"]["terms"]]
    assert aspects["urn:li:glossaryTerm:Money_Umsatz €@Company", "glossaryTermInfo"]["definition"] == "Net"
    assert orders in [upstream["dataset"] for upstream in aspects[urn("sales.rates"), "upstreamLineage"]["upstreams"]]
    left_out = {warning["asset"] for warning in reply["warnings"] if warning["code"] == "not_exported"}
    assert left_out == {f"{THREE_WAY}/lineage"}


def test_a_catalog_that_is_down_fails_and_names_the_way_round(synced):
    synced.purview.stop()
    done = synced.command("datahub", "--output", synced.folder / "out.json", "-Dpurview.max-attempts=1")
    assert (done.returncode, "--no-catalog" in done.stdout, (synced.folder / "out.json").exists()) == (1, True, False)


def test_without_the_extra_it_says_what_to_install(monkeypatch):
    monkeypatch.setattr("bridge.operations.datahub.find_spec", lambda name: None)
    with pytest.raises(Rejected, match=r"\[datahub\]"):
        require_datahub()


def test_a_hidden_database_is_no_success_and_its_curation_is_listed(synced):
    synced.edit(view_name("sales", "orders"), "userDescription", "Years of work")
    synced.grant({"sales_eu": "admin"})
    done = synced.command("datahub", "--output", synced.folder / "out.json", "--json")
    assert (done.returncode, "sales" in json.loads(done.stdout)["unreadDatabases"], "Years of work" in done.stdout) == (
        1,
        True,
        True,
    )


def test_what_feeds_a_views_report_does_not_feed_the_view(world):
    scan(world)
    declare_consumers(world, f"sales,orders,powerbi_dataset,{REPORT}")
    world.sync()
    world.relate("dataset_process_inputs", view_name("sales", "rates"), view_name("sales", "orders") + "/consumers")
    world.command("datahub", "--output", world.folder / "out.json")
    assert "sales.rates" not in json.dumps(
        aspects_in(world.folder / "out.json")[urn("sales.orders"), "upstreamLineage"]
    )


@pytest.mark.parametrize("options", [("--instance", "epr=eu"), ("--output", "shop.vql"), ("--env", "live")])
def test_a_slip_in_the_flags_is_refused(tmp_path, options):
    (tmp_path / "shop.vql").write_text(KEYS.format(uri="jdbc:postgresql://db/erp", place=""))
    assert command("datahub", "--export", "shop.vql", "--output", "out.json", *options, cwd=tmp_path).returncode == 2
