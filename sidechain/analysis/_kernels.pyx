# cython: boundscheck=False, wraparound=False, cdivision=True
"""The sample-by-sample loops of the meters. `_kernels.pyi` describes them.

Sums and maxima are kept in LANES separate slots: that lets a compiler use vectors without reordering arithmetic.
"""

from libc.math cimport fabs, fabsf, log
from libc.stdint cimport int32_t, int64_t

from sidechain.audio._dispatch cimport vectorized

cdef enum:
    LANES = 64
    RUN = 2048  # samples summed in single precision before the sum moves to double
    SHORT_RUN = 256
    HALF_TAPS = 12

INTERPOLATION_TAPS = 2 * HALF_TAPS


cdef vectorized _moments(const float* x, const float* y, Py_ssize_t count, double* out) noexcept nogil:
    cdef float peak[LANES]
    cdef float total[LANES]
    cdef float product[LANES]
    cdef float size
    cdef Py_ssize_t start = 0, end, lane
    out[0] = out[1] = out[2] = 0
    while start + LANES <= count:
        for lane in range(LANES):
            peak[lane] = total[lane] = product[lane] = 0
        end = min(start + RUN, count)
        while start + LANES <= end:
            for lane in range(LANES):
                size = fabsf(x[start + lane])
                peak[lane] = size if size > peak[lane] else peak[lane]
                total[lane] += x[start + lane]
                product[lane] += x[start + lane] * y[start + lane]
            start += LANES
        for lane in range(LANES // 2):
            peak[lane] = max(peak[lane], peak[lane + LANES // 2])
            total[lane] += total[lane + LANES // 2]
            product[lane] += product[lane + LANES // 2]
        for lane in range(LANES // 2):
            out[0] = max(out[0], peak[lane])
            out[1] += total[lane]
            out[2] += product[lane]
    for lane in range(start, count):
        out[0] = max(out[0], fabsf(x[lane]))
        out[1] += x[lane]
        out[2] += <double> x[lane] * y[lane]


def moments(const float[::1] x, const float[::1] y):
    cdef double out[3]
    with nogil:
        _moments(&x[0], &y[0], min(x.shape[0], y.shape[0]), out)
    return out[0], out[1], out[2]


cdef vectorized _weighted_energy(
    const float* left, const float* right, Py_ssize_t count, const double* c, double* state, double* energies
) noexcept nogil:
    """Both filters' zeros first, in vectors; then their poles, for two channels at once to hide their latency."""
    cdef double x[2 * (SHORT_RUN + 4)]
    cdef double fed[2 * SHORT_RUN]
    cdef double a1 = -c[5], a2 = -c[6], h1 = -c[7], h2 = -c[8], b0 = c[0], b1 = c[1], b2 = c[2], b3 = c[3], b4 = c[4]
    cdef double y1[2]
    cdef double y2[2]
    cdef double z1[2]
    cdef double z2[2]
    cdef double total[2]
    cdef double y, z
    cdef Py_ssize_t i, side
    for i in range(8):
        x[i] = state[i]
    for i in range(count):
        x[8 + 2 * i], x[9 + 2 * i] = left[i], right[i]
    for i in range(2 * count):
        fed[i] = b0 * x[i + 8] + b1 * x[i + 6] + b2 * x[i + 4] + b3 * x[i + 2] + b4 * x[i]
    for side in range(2):
        y1[side], y2[side], z1[side], z2[side] = state[8 + side], state[10 + side], state[12 + side], state[14 + side]
        total[side] = 0
    for i in range(count):
        for side in range(2):
            y = fed[2 * i + side] + a2 * y2[side] + a1 * y1[side]
            z = y + h2 * z2[side] + h1 * z1[side]
            total[side] += z * z
            y2[side], y1[side], z2[side], z1[side] = y1[side], y, z1[side], z
    for i in range(8):
        state[i] = x[2 * count + i]
    for side in range(2):
        state[8 + side], state[10 + side], state[12 + side], state[14 + side] = y1[side], y2[side], z1[side], z2[side]
        energies[side] = total[side]
    for i in range(8, 16):
        if fabs(state[i]) < 1e-30:  # a dying filter would reach the slow denormal numbers
            state[i] = 0


def add_k_weighted_energy(
    const float[::1] left, const float[::1] right, double left_weight, double right_weight,
    const double[::1] coefficients, double[::1] state, const int64_t[::1] ends, double[::1] energies,
):
    cdef Py_ssize_t step, start = 0, count, frames = min(left.shape[0], right.shape[0])
    cdef double found[2]
    with nogil:
        for step in range(min(ends.shape[0], energies.shape[0])):
            while start < min(ends[step], frames):
                count = min(SHORT_RUN, min(ends[step], frames) - start)
                _weighted_energy(&left[start], &right[start], count, &coefficients[0], &state[0], found)
                energies[step] += left_weight * found[0] + right_weight * found[1]
                start += count


cdef vectorized _peak_between(
    const float* x, Py_ssize_t count, const float* taps, float reach, float* found
) noexcept nogil:
    cdef float peak[LANES]
    cdef float best = found[0], early, late, half, even, odd, size
    cdef Py_ssize_t start = 0, lane, tap, width
    cdef int matters
    while start < count:
        width = min(LANES, count - start)
        # Most stretches are too quiet to beat the peak so far, whatever lies between their samples.
        matters = 0
        for lane in range(width + 2 * HALF_TAPS - 1):
            matters |= fabsf(x[start + lane]) * reach > best
        if matters:
            matters = 0
            for lane in range(width):
                half = even = odd = 0
                for tap in range(HALF_TAPS):
                    early, late = x[start + lane + tap], x[start + lane + 2 * HALF_TAPS - 1 - tap]
                    half += taps[tap] * (early + late)
                    even += taps[HALF_TAPS + tap] * (early + late)
                    odd += taps[2 * HALF_TAPS + tap] * (early - late)
                # The points at one and three quarters are even + odd and even - odd.
                size = fabsf(even) + fabsf(odd)
                half = fabsf(half)
                peak[lane] = size if size > half else half
                matters |= peak[lane] > best
            if matters:
                for lane in range(width):
                    best = max(best, peak[lane])
        start += LANES
    found[0] = best


def peak_between(const float[::1] x, const float[:, ::1] taps, float reach, float peak):
    with nogil:
        _peak_between(&x[0], x.shape[0] - 2 * HALF_TAPS + 1, &taps[0, 0], reach, &peak)
    return peak


cdef union _Bits:  # positive floats are ordered as their bits are, and a maximum of integers can be vectorised
    float value
    int32_t bits


cdef vectorized _sharpest_bend(const float* x, Py_ssize_t count, float* out) noexcept nogil:
    cdef Py_ssize_t i
    cdef _Bits bend
    cdef int32_t best
    bend.value = out[0]
    best = bend.bits
    for i in range(count):
        bend.value = fabsf(x[i] - 2 * x[i + 1] + x[i + 2])
        best = max(best, bend.bits)
    bend.bits = best
    out[0] = bend.value


def sharpest_bends(const float[::1] x, Py_ssize_t cell, float[::1] out):
    cdef Py_ssize_t i
    with nogil:
        for i in range(min(out.shape[0], (x.shape[0] - 2) // cell)):
            _sharpest_bend(&x[i * cell], cell, &out[i])


def flat_top_samples(const float[::1] x, float level, float least_step):
    cdef Py_ssize_t i = 2, end, count = 0, frames = x.shape[0]
    cdef float slack = 1e-5 * level
    with nogil:
        while i < frames:
            end = i + 1
            if fabsf(x[i]) >= level:
                while end < frames and fabsf(x[end] - x[i]) <= slack:
                    end += 1
                if end - i >= 3 and fabsf(x[i] - x[i - 2]) >= least_step:
                    count += end - i
            i = end
    return count


def best_beat_chain(const double[::1] strength, double period, double stiffness, double[::1] score, int64_t[::1] before):
    cdef Py_ssize_t i, gap, shortest = max(1, <Py_ssize_t> (period / 2)), longest = min(511, <Py_ssize_t> (period * 2))
    cdef double cost[512]
    cdef double best, each
    with nogil:
        for gap in range(shortest, longest + 1):
            cost[gap] = stiffness * log(gap / period) * log(gap / period)
        for i in range(min(strength.shape[0], score.shape[0], before.shape[0])):
            best, before[i] = 0, -1
            for gap in range(shortest, min(longest, i) + 1):
                each = score[i - gap] - cost[gap]
                if each > best:
                    best, before[i] = each, i - gap
            score[i] = strength[i] + best
