"""Hands and ears for audio. The Python API is in `sidechain.plugins` and `sidechain.analysis`."""
