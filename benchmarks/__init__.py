"""Times crbm beside what a user could write or install instead. See `python -m benchmarks --help`."""
