"""Turns an Estate into the assets that the catalog should hold."""
