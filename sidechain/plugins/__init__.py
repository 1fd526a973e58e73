"""Hosting plugins. The API is `session.Session` and `instance.Instance`, with `requests` and `results` as their types.

Nothing is imported here, so that the server starts fast and a host process never loads the store.
"""
