"""What any part of the process may need: the log, retries, threads and private files."""
