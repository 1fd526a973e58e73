import time


def wait_until(condition, within_s=20):
    """The first result of `condition` that is true."""
    deadline = time.monotonic() + within_s
    while not (result := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.02)
    return result
