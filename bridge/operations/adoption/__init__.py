"""Takes over from Denodo's own bridge, keeping what stewards have put on its assets."""
