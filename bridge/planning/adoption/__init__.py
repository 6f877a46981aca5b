"""Plans the steps of an adoption, and of its undoing."""
