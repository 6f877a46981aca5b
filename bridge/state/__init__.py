"""The files in the state folder: the history, the archive, the adoption journal and the locks."""
