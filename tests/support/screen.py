"""A display for plugins' windows, with screenshots for eyes and xdotool for a person's hand."""

import ctypes
import itertools
import os
import subprocess
import time
from pathlib import Path

import numpy as np
from PIL import ImageGrab

from tests.support.waiting import wait_until


class Screen:
    """An Xvfb with no window manager."""

    def __init__(self):
        read, write = os.pipe()
        # Not the first free display: JUCE plugins in other tests would connect to :0, and die with it.
        free = next(n for n in itertools.count(100 + os.getpid() % 500) if not Path(f"/tmp/.X11-unix/X{n}").exists())
        command = f"Xvfb :{free} -displayfd {write} -screen 0 1280x900x24 -nolisten tcp -noreset".split()
        self.process = subprocess.Popen(command, pass_fds=[write], stderr=subprocess.DEVNULL)
        os.close(write)
        with os.fdopen(read) as pipe:
            self.display = f":{pipe.readline().strip()}"

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.terminate()
        self.process.wait()

    def xdotool(self, *words):
        command, env = ["xdotool", *map(str, words)], os.environ | {"DISPLAY": self.display}
        return subprocess.run(command, env=env, capture_output=True, text=True, timeout=30).stdout

    def windows(self):
        return self.xdotool("search", "--onlyvisible", "--name", " - Sidechain$").split()

    def picture(self, at, radius=25):
        """What the only window shows around a point, once it is drawn and still."""
        (window,) = self.windows()
        geometry = dict(line.split("=") for line in self.xdotool("getwindowgeometry", "--shell", window).split())
        x, y = int(geometry["X"]) + at[0], int(geometry["Y"]) + at[1]
        shots = []

        def is_still():
            time.sleep(0.15)
            box = (x - radius, y - radius, x + radius, y + radius)
            shots.append(np.array(ImageGrab.grab(box, xdisplay=self.display)))
            return len(shots) > 1 and shots[-1].std() > 5 and np.array_equal(*shots[-2:])

        wait_until(is_still)
        return shots[-1]

    def drag(self, at, by):
        (window,) = self.windows()
        self.xdotool("mousemove", "--window", window, *at, "sleep", 0.1, "mousedown", 1)
        for _ in range(2):
            self.xdotool("sleep", 0.05, "mousemove_relative", "--", by[0] // 2, by[1] // 2)
        self.xdotool("sleep", 0.1, "mouseup", 1, "sleep", 0.1, "mousemove", 1270, 890)

    def click(self, at):
        self.drag(at, (0, 0))

    def act_as_window_manager(self):
        """Makes the atoms that one would, and gives a function that presses a window's close button."""
        xlib, long = ctypes.CDLL("libX11.so.6"), ctypes.c_long
        xlib.XOpenDisplay.restype = ctypes.c_void_p
        display = ctypes.c_void_p(xlib.XOpenDisplay(self.display.encode()))
        protocols, delete = (xlib.XInternAtom(display, name, 0) for name in (b"WM_PROTOCOLS", b"WM_DELETE_WINDOW"))

        def close(window):
            client_message = (long * 24)(33, 0, 0, 0, int(window), protocols, 32, delete)
            xlib.XSendEvent(display, long(int(window)), 0, long(0), client_message)
            xlib.XCloseDisplay(display)

        return close
