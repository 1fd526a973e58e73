# cython: boundscheck=False, wraparound=False, cdivision=True
"""The sample-by-sample loops of the meters. `_kernels.pyi` describes them.

Sums and maxima are kept in LANES separate slots: that lets a compiler use vectors without reordering arithmetic.
"""

from libc.math cimport fabs, fabsf, log
from libc.stdint cimport int64_t

from sidechain.audio._dispatch cimport vectorized

cdef enum:
    LANES = 64
    RUN = 2048  # samples summed in single precision before the sum moves to double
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


cdef vectorized _filtered_energy(
    const float* x, Py_ssize_t count, const double* c, double* state, double* energy
) noexcept nogil:
    cdef double b0 = c[0], b1 = c[1], b2 = c[2], a1 = -c[3], a2 = -c[4], h1 = -c[5], h2 = -c[6]
    cdef double x1 = state[0], x2 = state[1], y1 = state[2], y2 = state[3], z1 = state[4], z2 = state[5]
    cdef double x0, y0, z0, total = 0
    cdef Py_ssize_t i
    for i in range(count):
        # The newest output comes last in each sum, so that the next sample waits for one operation only.
        x0 = x[i]
        y0 = b0 * x0 + b1 * x1 + b2 * x2 + a2 * y2 + a1 * y1
        z0 = (y0 - y1) - (y1 - y2) + h2 * z2 + h1 * z1
        total += z0 * z0
        x2, x1, y2, y1, z2, z1 = x1, x0, y1, y0, z1, z0
    state[0], state[1], state[2], state[3], state[4], state[5] = x1, x2, y1, y2, z1, z2
    for i in range(6):
        if fabs(state[i]) < 1e-30:  # a dying filter would reach the slow denormal numbers
            state[i] = 0
    energy[0] = total


def add_k_weighted_energy(
    const float[::1] x, const double[::1] coefficients, double[::1] state, const int64_t[::1] ends, double weight,
    double[::1] energies,
):
    cdef Py_ssize_t step, start = 0, end
    cdef double energy
    with nogil:
        for step in range(min(ends.shape[0], energies.shape[0])):
            end = min(ends[step], x.shape[0])
            _filtered_energy(&x[start], end - start, &coefficients[0], &state[0], &energy)
            energies[step] += weight * energy
            start = end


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


cdef vectorized _multiply(const float* x, const float* y, Py_ssize_t count, float* out) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(count):
        out[i] = x[i] * y[i]


def cut_frames(const float[:, :] x, const float[::1] window, Py_ssize_t hop, float[:, :, ::1] out):
    cdef Py_ssize_t channel, frame, size = window.shape[0]
    if x.strides[1] != sizeof(float) or out.shape[2] < size or (out.shape[0] - 1) * hop + size > x.shape[1]:
        raise ValueError("the frames do not fit")
    with nogil:
        for frame in range(out.shape[0]):
            for channel in range(min(x.shape[0], out.shape[1])):
                _multiply(&x[channel, frame * hop], &window[0], size, &out[frame, channel, 0])


cdef vectorized _add_power(const float* spectrum, Py_ssize_t bins, float* out) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(bins):
        out[i] += spectrum[2 * i] * spectrum[2 * i] + spectrum[2 * i + 1] * spectrum[2 * i + 1]


def add_power(const float[:, :, ::1] spectra, float[:, ::1] out):
    cdef Py_ssize_t row, each, bins = min(spectra.shape[2] // 2, out.shape[1])
    with nogil:
        for row in range(min(spectra.shape[0], out.shape[0])):
            for each in range(spectra.shape[1]):
                _add_power(&spectra[row, each, 0], bins, &out[row, 0])


cdef vectorized _sharpest_bend(const float* x, Py_ssize_t count, float* out) noexcept nogil:
    cdef Py_ssize_t i
    cdef float best = out[0], bend
    for i in range(count):
        bend = fabsf(x[i] - 2 * x[i + 1] + x[i + 2])
        best = bend if bend > best else best
    out[0] = best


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
