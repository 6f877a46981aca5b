"""Moves a view, or renames a database, in the awkward estate."""

import json

from tests.support.world import PREFIX, association, view_name

SALES, SHOP = f"{PREFIX}/sales", f"{PREFIX}/shop"
ORDERS, BOUGHT = view_name("sales", "orders"), view_name("sales_eu", "bought")
MOVE = [{"from": ORDERS, "to": BOUGHT}]
RENAME = [{"from": SALES, "to": SHOP}]


def with_association(world):
    world.database("sales").setdefault("associations", []).append(association("order_snapshot", "orders", "snapshot"))


def move_view(world):
    world.estate = json.loads(json.dumps(world.estate).replace('["sales", "orders"', '["sales_eu", "bought"'))
    view = world.view("sales", "orders")
    world.drop_view("sales", "orders")
    world.database("sales_eu")["views"].append(view | {"name": "bought"})


def rename_database(world):
    world.estate = json.loads(json.dumps(world.estate).replace('"sales"', '"shop"'))
