"""Takes every installed plugin through load, describe, set, two renders and a state round trip, by one MCP server.

    python -m scripts.compatibility [FILTER]

It prints each failure with its cause, then a table by vendor. docs/compatibility.md has the last result.
"""

import sys
import tempfile
from collections import Counter, defaultdict

from tests.support.client import Server, ToolError


class CheckError(Exception):
    pass


def require(holds, otherwise):
    if not holds:
        raise CheckError(otherwise)


def check(server):
    params = server.list_params()["params"]
    described = [server.describe_param(id=param["id"]) for param in params[:20]]
    knobs = [each for each in described if each["behavior_class"].startswith("float") and each["min"] != each["max"]]
    knob = knobs[0] if knobs else None
    if knob:
        span = knob["max"] - knob["min"]
        wanted = knob["min"] + 0.37 * span
        got = server.set_param(id=knob["id"], real=wanted)["real"]
        require(abs(got - wanted) <= max(1e-3 * abs(wanted), 1e-4 * span), f"{knob['label']}: {got} for {wanted}")
    renders = [server.render_and_measure(duration_ms=500) for _ in range(2)]
    first, second = (each["measurement"] for each in renders)
    require("non_finite_samples" not in first | second, "its output is not finite")
    before = server.list_params()
    server.save_state(name="check")
    if knob:
        server.set_param(id=knob["id"], normalized=0.9)
    server.reset_init()
    server.load_state(name="check")
    require(server.list_params()["params"] == before["params"], "its values differ after a state round trip")
    return Counter(passed=1, repeatable=first == second, mute="no audio output" in renders[0]["summary"])


def main():
    counts = defaultdict(Counter)
    with tempfile.TemporaryDirectory() as home, Server(home) as server:
        plugins, offset = [], 0
        while offset is not None:
            listed = server.list_plugins(filter=" ".join(sys.argv[1:]), offset=offset)
            plugins, offset = plugins + listed["plugins"], listed.get("next_offset")
        for plugin in plugins:
            group = f"{plugin['vendor'] or 'No vendor'} ({plugin['format']})"
            counts[group]["plugins"] += 1
            instance = None
            try:
                instance = server.load_plugin(plugin=plugin["id"])["instance"]
                counts[group] += check(server)
            except (ToolError, CheckError) as error:
                print(f"{plugin['name']} ({plugin['id']}): {error}", flush=True)
            if instance:
                server.unload_plugin(instance=instance)
    print("\n| Vendor | Plugins | Passed | Rendered the same twice | Have no audio output |\n|---|---|---|---|---|")
    for group, count in [*sorted(counts.items()), ("All", sum(counts.values(), Counter()))]:
        print(f"| {group} | {count['plugins']} | {count['passed']} | {count['repeatable']} | {count['mute']} |")


main()
