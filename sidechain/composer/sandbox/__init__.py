"""Runs code and engines in processes that can touch only what they were given."""
