"""The report of a replay: one HTML page that needs no other file and no script."""
