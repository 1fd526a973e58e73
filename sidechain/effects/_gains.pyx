# cython: boundscheck=False, wraparound=False, cdivision=True
"""The loops of effects that steer a gain. `_gains.pyi` describes them."""

from libc.math cimport fabsf
from libc.stdint cimport uint8_t

import numpy as np

include "_correlate.pxi"

cdef enum:
    CELL = 16
    RUN = 1024
    TAPS = 48
    STRIP = 64
    LEVELS = 64

CELL_FRAMES = CELL
CREST_TAPS = TAPS


cdef vectorized _raise_peaks(const float* x, Py_ssize_t cells, float* out) noexcept nogil:
    # Halved four times over, because a compiler will not use vectors for the largest of 16 neighbours.
    cdef float half[RUN >> 1]
    cdef float quarter[RUN >> 2]
    cdef float eighth[RUN >> 3]
    cdef Py_ssize_t done = 0, count, i
    while done < cells:
        count = min(<Py_ssize_t> (RUN // CELL), cells - done)
        for i in range(8 * count):
            half[i] = max(fabsf(x[2 * i]), fabsf(x[2 * i + 1]))
        for i in range(4 * count):
            quarter[i] = max(half[2 * i], half[2 * i + 1])
        for i in range(2 * count):
            eighth[i] = max(quarter[2 * i], quarter[2 * i + 1])
        for i in range(count):
            out[done + i] = max(out[done + i], max(eighth[2 * i], eighth[2 * i + 1]))
        done += count
        x += RUN


def raise_peaks(const float[::1] x, float[::1] out):
    with nogil:
        _raise_peaks(&x[0], min(x.shape[0] // CELL, out.shape[0]), &out[0])


cdef vectorized _raise_powers(const float* x, Py_ssize_t cells, float* out) noexcept nogil:
    cdef float half[RUN >> 1]
    cdef float quarter[RUN >> 2]
    cdef float eighth[RUN >> 3]
    cdef float share = 1.0 / CELL
    cdef Py_ssize_t done = 0, count, i
    while done < cells:
        count = min(<Py_ssize_t> (RUN // CELL), cells - done)
        for i in range(8 * count):
            half[i] = x[2 * i] * x[2 * i] + x[2 * i + 1] * x[2 * i + 1]
        for i in range(4 * count):
            quarter[i] = half[2 * i] + half[2 * i + 1]
        for i in range(2 * count):
            eighth[i] = quarter[2 * i] + quarter[2 * i + 1]
        for i in range(count):
            out[done + i] = max(out[done + i], share * (eighth[2 * i] + eighth[2 * i + 1]))
        done += count
        x += RUN


def raise_powers(const float[::1] x, float[::1] out):
    with nogil:
        _raise_powers(&x[0], min(x.shape[0] // CELL, out.shape[0]), &out[0])


cdef vectorized _crests(const float* before, const float* at, const float* after, float* out) noexcept nogil:
    # The top of the parabola through each point and its neighbours, where that point is the highest of the three.
    cdef float slope, bend, least = 1e-20, eighth = 0.125
    cdef Py_ssize_t i
    for i in range(STRIP):
        slope = fabsf(after[i] - before[i])
        bend = fabsf(at[i] + at[i] - before[i] - after[i]) + least
        slope = min(slope, bend)
        out[i] = max(out[i], fabsf(at[i]) + eighth * slope * slope / bend)


cdef void _interpolate(const float* strip, const float* taps, float* out) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(STRIP):
        out[i] = 0
    _add_correlation(strip - TAPS // 2 + 1, taps, TAPS, STRIP, out)


cdef float _largest(const float* cells) noexcept nogil:
    return max(max(cells[0], cells[1]), max(cells[2], cells[3]))


def raise_crests(
    const float[::1] x, const float[:, ::1] taps, const float[::1] bounds, float floor, float[::1] out
):
    cdef float early[STRIP + 1]
    cdef float middle[STRIP]
    cdef float late[STRIP]
    cdef float doubt[STRIP]
    cdef float crests[STRIP]
    cdef const float* strip
    cdef Py_ssize_t number, cell, i
    if x.shape[0] < out.shape[0] * CELL + TAPS or bounds.shape[0] < out.shape[0] or out.shape[0] % (STRIP // CELL):
        raise ValueError("the shapes do not match")
    with nogil:
        for number in range(out.shape[0] // (STRIP // CELL)):
            cell = number * (STRIP // CELL)
            if _largest(&bounds[cell]) <= floor:
                continue
            strip = &x[cell * CELL + TAPS // 2]
            _interpolate(strip, &taps[1, 0], middle)
            _raise_peaks(middle, STRIP // CELL, &out[cell])
            # With a point every half frame, no crest is more than 3 dB over the nearest.
            if max(_largest(&out[cell]), fabsf(strip[STRIP])) * 1.42 <= floor:
                continue
            _interpolate(strip, &taps[0, 0], early)
            _interpolate(strip, &taps[2, 0], late)
            _interpolate(strip, &taps[3, 0], doubt)
            early[STRIP] = late[STRIP - 1]
            for i in range(STRIP):
                crests[i] = 0
            _crests(strip, early, middle, crests)
            _crests(early, middle, late, crests)
            _crests(middle, late, strip + 1, crests)
            _crests(late, strip + 1, &early[1], crests)
            for i in range(STRIP):
                crests[i] += fabsf(doubt[i])
            _raise_peaks(crests, STRIP // CELL, &out[cell])


cdef vectorized _ramp(const float* x, const float* knots, Py_ssize_t count, float* out) noexcept nogil:
    cdef float along[CELL]
    cdef float first, change
    cdef Py_ssize_t cell, lane, whole = count // CELL
    for lane in range(CELL):
        along[lane] = <float> lane / CELL
    for cell in range(whole):
        first, change = knots[cell], knots[cell + 1] - knots[cell]
        for lane in range(CELL):
            out[cell * CELL + lane] = x[cell * CELL + lane] * (first + change * along[lane])
    for lane in range(count - whole * CELL):
        first, change = knots[whole], knots[whole + 1] - knots[whole]
        out[whole * CELL + lane] = x[whole * CELL + lane] * (first + change * along[lane])


def ramp(const float[::1] x, const float[::1] knots, float[::1] out):
    if (knots.shape[0] - 1) * CELL < out.shape[0] or x.shape[0] < out.shape[0]:
        raise ValueError("the shapes do not match")
    with nogil:
        _ramp(&x[0], &knots[0], out.shape[0], &out[0])


def follow(float[::1] values, double rise, double fall, double[::1] state):
    cdef double held = state[0], smooth = state[1], value
    cdef Py_ssize_t i
    with nogil:
        for i in range(values.shape[0]):
            value = values[i]
            held = max(value, fall * held + (1 - fall) * value)
            smooth = rise * smooth + (1 - rise) * held
            values[i] = <float> smooth if smooth > 1e-12 else 0
    state[0], state[1] = (held, smooth) if smooth > 1e-30 else (0.0, 0.0)


def switch(float[::1] levels, float opens, float closes, double rise, double hold, double fall, double[::1] state):
    cdef double position = state[0], left = state[1]
    cdef Py_ssize_t i
    with nogil:
        for i in range(levels.shape[0]):
            left = hold + 1 if levels[i] > (closes if left > 0 else opens) else left - 1
            position = min(1.0, position + rise) if left > 0 else max(0.0, position - fall)
            levels[i] = <float> position
    state[0], state[1] = position, left


def find_changes(const float[::1] levels, const float[::1] prices, float farthest, uint8_t[::1] out):
    cdef float costs[LEVELS]
    cdef Py_ssize_t count = min(levels.shape[0], prices.shape[0], out.shape[0]), i, level, best = 0
    cdef uint8_t[:, ::1] came_from = np.empty((count, LEVELS), np.uint8)
    cdef float least = 0
    with nogil:
        for level in range(LEVELS):
            costs[level] = 0
        for i in range(count):
            for level in range(LEVELS):
                came_from[i, level] = level if costs[level] - least <= prices[i] else best
                costs[level] = min(costs[level] - least, prices[i]) + min(fabsf(levels[i] - level), farthest)
            for level in range(LEVELS):
                best = level if costs[level] < costs[best] else best
            least = costs[best]
        for i in range(count - 1, -1, -1):
            out[i] = came_from[i, best] != best
            best = came_from[i, best]
