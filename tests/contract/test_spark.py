"""A real Spark job, with OpenLineage's real listener, reports to the service."""

import json
import os
import subprocess
from pathlib import Path

import pytest

from tests.support.databases import PASSWORD
from tests.support.paths import java_jar
from tests.support.scans import PUBLISHED, publish_customers, scan_source, table_name, use
from tests.support.service import serving, wait_for

JOB = """
import json, sys
from pyspark.sql import SparkSession, functions

given = json.load(sys.stdin)
spark = SparkSession.builder.config(map=given["settings"]).getOrCreate()
customers = spark.read.jdbc(given["url"], "public.customers", properties=given["account"])
contacts = customers.where("id > 0").select(functions.lower("email").alias("contact"))
contacts.write.jdbc(given["url"], "public.contacts", "append", given["account"])
spark.stop()
"""


@pytest.mark.skipif(not os.environ.get("SPARK_TEST_HOME"), reason="needs Spark: run bin/test-spark")
@pytest.mark.parametrize("catalog", ["simulated-purview"], indirect=True)
def test_lineage_leads_from_a_published_column_to_the_jobs_input(any_world, postgresql):
    world, shop, home = any_world, postgresql.new_database(), Path(os.environ["SPARK_TEST_HOME"])
    shop.run(
        "CREATE TABLE customers AS SELECT 1 AS id, 'Ann@example.com'::text AS email",
        "CREATE TABLE contacts (contact text)",
        "GRANT INSERT ON contacts TO reader",
    )
    use(world, shop)
    publish_customers(world, shop, "contacts", "contact")
    scan_source(world)
    world.sync()
    own = {"server.token.spark": "token-of-spark", "server.role.spark": "lineage", "server.ssl.enabled": "false"}
    with serving(world, **own, **world.overrides) as served:
        jars = [java_jar("postgresql"), *(home / "listener").glob("*.jar")]
        settings = {
            "spark.master": "local[1]",
            "spark.app.name": "contacts",
            "spark.ui.enabled": "false",
            "spark.driver.bindAddress": "127.0.0.1",
            "spark.driver.host": "127.0.0.1",
            "spark.driver.extraClassPath": os.pathsep.join(map(str, jars)),
            "spark.extraListeners": "io.openlineage.spark.agent.OpenLineageSparkListener",
            "spark.openlineage.transport.type": "http",
            "spark.openlineage.transport.url": served.url.replace("https://localhost", "http://127.0.0.1"),
            "spark.openlineage.transport.compression": "gzip",
            "spark.openlineage.transport.auth.type": "api_key",
            "spark.openlineage.transport.auth.apiKey": "token-of-spark",
        }
        account = {"user": "reader", "password": PASSWORD, "driver": "org.postgresql.Driver"}
        given = {"settings": settings, "url": shop.settings()["source.erp.url"], "account": account}
        variables = {"PATH": f"{home / 'bin'}{os.pathsep}{os.environ['PATH']}", "SPARK_LOCAL_IP": "127.0.0.1"}
        words = [home / "bin/python", "-c", JOB]
        subprocess.run(words, input=json.dumps(given), text=True, cwd=world.folder, env=variables, check=True)
        source = table_name(shop, "customers")
        wait_for(lambda: (source, "email", table_name(shop, "contacts"), "contact") in world.column_edges())
    defines = [f"-D{key}={value}" for key, value in world.overrides.items()]
    nodes = json.loads(world.command("lineage", "shop", "published", "mail", "--json", *defines).stdout)["nodes"]
    assert (nodes[0]["id"], nodes[-1]["id"]) == (f"{PUBLISHED}#mail", f"{source}#email")
    assert PASSWORD.encode() not in (world.folder / "var/jobs.sqlite3").read_bytes()
