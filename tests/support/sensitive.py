"""A small estate through which personal data flows, and shorthand for marking and reporting on it."""

import json

from tests.support.world import PREFIX, command, view_name

EMAIL_CLASS = "MICROSOFT.PERSONAL.EMAIL"
TABLE = "postgresql://servers/pg.example.com:5432/dbs/erp/schemas/public/tables/buyer"
PROPAGATE = "propagate: {tags: [pii], classifications: ['MICROSOFT.PERSONAL.*']}\n"


def column(name):
    """The qualified name for `shop.buyer.email`."""
    database, view, own = name.split(".")
    return f"{view_name(database, view)}#{own}"


def short(qualified_name):
    return qualified_name.removeprefix(f"{PREFIX}/").replace("/views/", ".").replace("#", ".")


def view_over(name, kind="derived", **columns):
    """Each column is given as its origins, or as a pair of its origins and its expression."""
    made = []
    for own, value in columns.items():
        origins, expression = value if isinstance(value, tuple) else (value, None)
        made.append({"name": own, "from": [text.split(".") for text in origins.split()], "expression": expression})
    inputs = sorted({tuple(origin[:2]) for each in made for origin in each["from"]})
    return {"name": name, "kind": kind, "dependsOn": list(map(list, inputs)), "columns": made}


def sensitive_estate():
    source = {
        "name": "erp",
        "kind": "jdbc",
        "adapter": "postgresql",
        "uri": "jdbc:postgresql://pg.example.com:5432/erp",
    }
    buyer = {
        "name": "buyer",
        "kind": "base",
        "datasource": {"database": "shop", "name": "erp", "kind": "jdbc"},
        "source": {"schema": "public", "table": "buyer"},
        "columns": [{"name": "id"}, {"name": "email", "tags": ["pii"]}, {"name": "phone"}],
    }
    contact = view_over(
        "contact",
        id="shop.buyer.id",
        mail="shop.buyer.email",
        digest=("shop.buyer.email", "hash(email)"),
        both=("shop.buyer.email shop.buyer.phone", "concat(hash(phone), email)"),
    )
    shop = {"name": "shop", "datasources": [source], "views": [buyer, contact, view_over("ids", id="shop.buyer.id")]}
    published = view_over("published", "interface", id="shop.contact.id", address="shop.contact.mail")
    services = [
        {"name": "api", "columns": [["web", "published", "address"]]},
        {"name": "harmless", "columns": [["web", "published", "id"]]},
    ]
    return {"databases": [shop, {"name": "web", "views": [published], "webservices": services}]}


REACHED = {"shop.buyer.email", "shop.contact.mail", "shop.contact.digest", "shop.contact.both", "web.published.address"}


def labelled(world, label="pii"):
    return {short(name) for name, found in world.catalog().items() if label in found["labels"]}


def classified(world, classification=EMAIL_CLASS):
    catalog = world.catalog()
    return {short(name) for name, found in catalog.items() if classification in found["classifications"]}


def classify(world, name, classification=EMAIL_CLASS):
    body = [{"typeName": classification, "propagate": False}]
    world.api("POST", f"/atlas/v2/entity/guid/{world.guids()[name]}/classifications", body)


def declassify(world, name, classification=EMAIL_CLASS):
    world.api("DELETE", f"/atlas/v2/entity/guid/{world.guids()[name]}/classification/{classification}")


def scan_buyer(world, table_type="postgresql_table", column_type="postgresql_table_column"):
    """Plays a scan that finds the table under `buyer`, and classifies its e-mail column."""
    guid = world.create(table_type, TABLE)
    for name in ("id", "email", "phone"):
        world.create(column_type, f"{TABLE}#{name}", {"table": {"guid": guid}}, name=name)
    classify(world, f"{TABLE}#email")


def settings_as_flags(world):
    return [f"-D{key}={value}" for key, value in world.overrides.items()]


def report(world, *arguments, code=0):
    world.save()
    done = command("report", *arguments, "--json", "--config", world.config, *settings_as_flags(world))
    assert done.returncode == code, done.stderr
    return json.loads(done.stdout)
