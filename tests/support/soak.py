"""Many controllers make mixed calls through MCP while their host is killed again and again."""

import contextlib
import itertools
import os
import random
import signal
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

from tests.support.client import ToolError
from tests.support.plugins import is_gone, misbehaving, plugin_server, processes_of


@dataclass
class Outcome:
    calls: int = 0
    kills: int = 0
    refusals: int = 0
    lost_writes: int = 0
    violated_leases: int = 0
    processes_left: int = 0


def soak(home, controllers, calls, kills):
    """Each controller writes a band of its own, and all fight over the last band, which they lease."""
    outcome, numbers = Outcome(), itertools.count(1)

    def work(number, server):
        rng, own, contested = random.Random(number), f"Band {number + 1} Gain", "Band 100 Gain"
        expected, holding = {own: 0}, False
        while outcome.calls < calls or outcome.kills < kills:
            outcome.calls = next(numbers)
            action = rng.choices(["write", "read", "lease", "poll", "render"], [8, 8, 2, 1, 0.3])[0]
            label, gain_db = rng.choice([own, contested]), rng.randrange(-20, 20) / 2
            try:
                if action == "write":
                    server.set_param(id=label, real=gain_db)
                    expected |= {label: gain_db} if label == own or holding else {}
                elif action == "read" and label in expected:
                    wrong = server.get_param(id=label)["real"] != expected[label]
                    outcome.lost_writes += wrong and label == own
                    outcome.violated_leases += wrong and label == contested
                elif action == "lease" and holding:
                    outcome.violated_leases += server.release_lease(section="Band 100")["resolution"] != "applied"
                    holding, expected = False, {own: expected[own]}
                elif action == "lease":
                    holding = server.acquire_lease(section="Band 100")["resolution"] == "applied"
                elif action == "render":
                    server.render_and_measure(duration_ms=200)
                else:
                    server.poll_events()
            except ToolError as error:
                if "holds a lease" in str(error):
                    outcome.refusals += 1
                    outcome.violated_leases += holding or label == own
                elif "killed or died" not in str(error):
                    raise
        outcome.lost_writes += server.get_param(id=own)["real"] != expected[own]

    with contextlib.ExitStack() as stack:
        servers = [stack.enter_context(plugin_server(home)) for _ in range(controllers)]
        servers[0].load_plugin(plugin=misbehaving("Many"))
        for server in servers:
            server.connect_live()
        with ThreadPoolExecutor(controllers) as pool:
            working = [pool.submit(work, number, server) for number, server in enumerate(servers)]
            try:
                while outcome.kills < kills and not any(each.done() for each in working):
                    time.sleep(0.01)
                    if outcome.calls >= (outcome.kills + 0.5) * calls / kills:
                        os.kill(servers[0].edit_chain()["pid"], signal.SIGKILL)
                        outcome.kills += 1
            finally:
                kills = outcome.kills
            for each in working:
                each.result()
    outcome.processes_left = sum(not is_gone(process.pid) for process in processes_of(home))
    return outcome
