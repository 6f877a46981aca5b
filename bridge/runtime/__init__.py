"""What any part of the process may need: the log, threads and private files."""
