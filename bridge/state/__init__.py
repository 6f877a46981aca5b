"""What the bridge keeps in its state folder about syncs."""
