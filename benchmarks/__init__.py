"""ktlib's speed, beside its peers and across features and sizes. Run `python -m benchmarks --help`."""
