"""Sidechain beside its peers, on the same work in one run. docs/benchmarks.md gives the method."""
