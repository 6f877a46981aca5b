"""What users ask for: each operation reads, plans, checks and applies."""
