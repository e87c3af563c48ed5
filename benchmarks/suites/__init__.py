"""One module for each suite, with its `cells(data)` and the `PEERS` that take part."""

SUITES = ("main", "wide", "units", "likelihood", "process", "check")
