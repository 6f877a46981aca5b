"""The one writer. No other code may change the catalog."""
