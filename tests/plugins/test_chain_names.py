"""Naming parameters in a chain."""

import pytest

from tests.support.client import ToolError
from tests.support.plugins import misbehaving


def test_a_plugin_that_is_there_twice_is_annotated_and_told_apart(server, load):
    load(misbehaving("Sine"))
    server.edit_chain(edits=[{"op": "add", "plugin": misbehaving("Echo")}] * 2)
    server.annotate_params(params=[{"id": "echo/Time", "aliases": ["time", "gap"]}])
    assert server.get_param(id="echo-2/gap")["id"] == "echo-2/0"
    with pytest.raises(ToolError, match=r"echo/Time.*echo-2/Time"):
        server.get_param(id="delay/Time")
