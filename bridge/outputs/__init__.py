"""What leaves the bridge for other systems than the catalog."""
