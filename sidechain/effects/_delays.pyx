# cython: boundscheck=False, wraparound=False, cdivision=True
"""The loops of effects made of delays. `_delays.pyi` describes them."""

from libc.math cimport floor
from libc.stdint cimport int64_t
from libc.string cimport memcpy, memset

from sidechain.audio._dispatch cimport vectorized

cdef enum:
    CELL = 16
    LINES = 16
    RUN = 128
    STRIDE = RUN + 16  # not a power of two, or the lines would compete for the same places in the cache

NETWORK_LINES = LINES


cdef vectorized _comb(
    const float* x, Py_ssize_t count, float* ring, float feedback, float direct, float delayed, float* out
) noexcept nogil:
    cdef float old, new, tiny = 1e-18
    cdef Py_ssize_t i
    for i in range(count):
        old, new = ring[i], x[i]
        ring[i] = new + ((feedback * old + tiny) - tiny)  # rounds to zero what would become a slow denormal number
        out[i] = direct * new + delayed * old


def comb(
    const float[::1] x, float[::1] ring, int64_t position, float feedback, float direct, float delayed, float[::1] out
):
    cdef Py_ssize_t done = 0, at, count, frames = min(x.shape[0], out.shape[0])
    with nogil:
        while done < frames:
            at = (position + done) % ring.shape[0]
            count = min(frames - done, ring.shape[0] - at)
            _comb(&x[done], count, &ring[at], feedback, direct, delayed, &out[done])
            done += count


cdef vectorized _scatter(
    float* lines, const float* gains, const float* poles, float* state, Py_ssize_t count
) noexcept nogil:
    cdef float held[LINES]
    cdef float a, b, c, d, tiny = 1e-20
    cdef float* row
    cdef Py_ssize_t i, line
    for line in range(LINES):
        held[line] = state[line]
    for i in range(count):
        for line in range(LINES):
            held[line] = (gains[line] * lines[line * STRIDE + i] + tiny) + poles[line] * held[line]
            lines[line * STRIDE + i] = held[line]
    for line in range(LINES):
        state[line] = held[line]
    # A Hadamard matrix of 16 is one of 4 along the rows and then along the columns.
    for line in range(4):
        row = &lines[4 * line * STRIDE]
        for i in range(RUN):
            a, b = row[i] + row[STRIDE + i], row[i] - row[STRIDE + i]
            c, d = row[2 * STRIDE + i] + row[3 * STRIDE + i], row[2 * STRIDE + i] - row[3 * STRIDE + i]
            row[i], row[STRIDE + i], row[2 * STRIDE + i], row[3 * STRIDE + i] = a + c, b + d, a - c, b - d
    for line in range(4):
        row = &lines[line * STRIDE]
        for i in range(RUN):
            a, b = row[i] + row[4 * STRIDE + i], row[i] - row[4 * STRIDE + i]
            c, d = row[8 * STRIDE + i] + row[12 * STRIDE + i], row[8 * STRIDE + i] - row[12 * STRIDE + i]
            row[i], row[4 * STRIDE + i], row[8 * STRIDE + i], row[12 * STRIDE + i] = a + c, b + d, a - c, b - d


cdef vectorized _add(const float* x, float gain, Py_ssize_t count, float* out) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(count):
        out[i] += gain * x[i]


def circulate(
    const float[:, ::1] x, float[:, ::1] rings, const int64_t[::1] lengths, int64_t position, const float[::1] gains,
    const float[::1] poles, const float[:, ::1] feeds, float[::1] state, float[:, ::1] out,
):
    cdef float lines[LINES * STRIDE]
    cdef Py_ssize_t at[LINES]
    cdef Py_ssize_t done = 0, count, line, channel
    if rings.shape[0] != LINES or feeds.shape[0] != x.shape[0] or out.shape[1] != x.shape[1]:
        raise ValueError("the shapes do not match")
    with nogil:
        for line in range(LINES):
            at[line] = position % lengths[line]
        while done < x.shape[1]:
            count = min(<Py_ssize_t> RUN, x.shape[1] - done)
            for line in range(LINES):
                count = min(count, lengths[line] - at[line])
            for line in range(LINES):
                memcpy(&lines[line * STRIDE], &rings[line, at[line]], count * sizeof(float))
                memset(&lines[line * STRIDE + count], 0, (RUN - count) * sizeof(float))
            _scatter(lines, &gains[0], &poles[0], &state[0], count)
            for channel in range(out.shape[0]):
                memcpy(&out[channel, done], &lines[(5 + 7 * channel) % LINES * STRIDE], count * sizeof(float))
            for line in range(LINES):
                for channel in range(x.shape[0]):
                    _add(&x[channel, done], feeds[channel, line], count, &lines[line * STRIDE])
                memcpy(&rings[line, at[line]], &lines[line * STRIDE], count * sizeof(float))
                at[line] = 0 if at[line] + count == lengths[line] else at[line] + count
            done += count


cdef vectorized _add_moved(
    const float* x, const float* knots, Py_ssize_t cells, float gain, float* out
) noexcept nogil:
    # The offset barely changes within a cell, so all of it can use the same four taps around its middle.
    cdef float along[CELL]
    cdef float heard[CELL]
    cdef float first, change, t, a, b, c, d, half = 0.5, third = 1.0 / 3, sixth = 1.0 / 6
    cdef const float* near
    cdef Py_ssize_t cell, lane, whole
    for lane in range(CELL):
        along[lane] = <float> lane / CELL
    for cell in range(cells):
        change = knots[cell + 1] - knots[cell]
        whole = <Py_ssize_t> (knots[cell] + half * change)
        first, near = knots[cell] - whole, &x[cell * CELL + whole]
        for lane in range(CELL):
            t = first + change * along[lane]
            a, b, c, d = near[lane - 1], near[lane], near[lane + 1], near[lane + 2]
            heard[lane] = b + t * (
                (c - third * a - half * b - sixth * d)
                + t * ((half * (a + c) - b) + t * (sixth * (d - a) + half * (b - c)))
            )
        for lane in range(CELL):
            out[cell * CELL + lane] += gain * heard[lane]


def add_moved(const float[::1] x, const float[::1] knots, float gain, float[::1] out):
    cdef Py_ssize_t i, cells = out.shape[0] // CELL
    cdef float most = x.shape[0] - out.shape[0] - 3
    cdef bint fits = knots.shape[0] > cells
    for i in range(knots.shape[0]):
        fits &= (knots[i] >= 1) & (knots[i] <= most)
    if not fits:
        raise ValueError("the offsets reach outside x")
    with nogil:
        _add_moved(&x[0], &knots[0], cells, gain, &out[0])


def add_edges(
    const double[::1] cycles, const double[::1] steps, const float[::1] shape, float jump, double reach, float[::1] out
):
    cdef Py_ssize_t i, at
    cdef double edge, distance, place, scale = (shape.shape[0] - 2) / (2 * reach)
    with nogil:
        for i in range(min(cycles.shape[0], steps.shape[0], out.shape[0])):
            edge = floor(cycles[i] + reach * steps[i])
            while cycles[i] - edge < reach * steps[i]:
                distance = (cycles[i] - edge) / steps[i]
                place = max(0.0, distance + reach) * scale
                at = <Py_ssize_t> place
                out[i] += shape[at] + <float> (place - at) * (shape[at + 1] - shape[at]) - jump * (distance >= 0)
                edge -= 1
