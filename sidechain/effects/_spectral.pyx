# cython: boundscheck=False, wraparound=False, cdivision=True
"""The loops of effects that work on frames. `_spectral.pyi` describes them."""

from libc.stdint cimport int32_t, int64_t, uint8_t
from libc.stdlib cimport free, malloc

include "_correlate.pxi"

cdef enum:
    LANES = 16


cdef vectorized _multiply(const float* x, const float* y, Py_ssize_t count, float* out) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(count):
        out[i] = x[i] * y[i]


def cut_at(const float[:, :] x, const int64_t[::1] starts, const float[::1] window, float[:, :, ::1] out):
    cdef Py_ssize_t frame, channel, size = window.shape[0]
    for frame in range(out.shape[0]):
        if x.strides[1] != sizeof(float) or starts[frame] < 0 or starts[frame] + size > x.shape[1]:
            raise ValueError("the frames do not fit")
    with nogil:
        for frame in range(out.shape[0]):
            for channel in range(x.shape[0]):
                _multiply(&x[channel, starts[frame]], &window[0], size, &out[frame, channel, 0])


cdef vectorized _add_product(const float* x, const float* y, Py_ssize_t count, float* out) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(count):
        out[i] += x[i] * y[i]


def overlap_add(const float[:, :, ::1] frames, const float[::1] window, Py_ssize_t hop, float[:, ::1] out):
    cdef Py_ssize_t frame, channel, size = window.shape[0]
    if (frames.shape[0] - 1) * hop + size > out.shape[1] or frames.shape[2] < size:
        raise ValueError("the frames do not fit")
    with nogil:
        for frame in range(frames.shape[0]):
            for channel in range(out.shape[0]):
                _add_product(&frames[frame, channel, 0], &window[0], size, &out[channel, frame * hop])


cdef vectorized _scale(float* spectrum, const float* gains, Py_ssize_t bins) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(bins):
        spectrum[2 * i] *= gains[i]
        spectrum[2 * i + 1] *= gains[i]


def scale(float[:, :, ::1] spectra, const float[:, ::1] gains):
    cdef Py_ssize_t frame, channel
    if spectra.shape[0] != gains.shape[0] or spectra.shape[2] != 2 * gains.shape[1]:
        raise ValueError("the shapes do not match")
    with nogil:
        for frame in range(spectra.shape[0]):
            for channel in range(spectra.shape[1]):
                _scale(&spectra[frame, channel, 0], &gains[frame, 0], gains.shape[1])


cdef vectorized _add_turn(
    const float* now, const float* before, Py_ssize_t bins, float* real, float* imaginary
) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(bins):
        real[i] += now[2 * i] * before[2 * i] + now[2 * i + 1] * before[2 * i + 1]
        imaginary[i] += now[2 * i + 1] * before[2 * i] - now[2 * i] * before[2 * i + 1]


def add_turns(const float[:, :, ::1] spectra, const float[:, ::1] last, float[:, ::1] real, float[:, ::1] imaginary):
    cdef Py_ssize_t frame, channel
    cdef const float* before
    with nogil:
        for frame in range(spectra.shape[0]):
            for channel in range(spectra.shape[1]):
                before = &spectra[frame - 1, channel, 0] if frame else &last[channel, 0]
                _add_turn(&spectra[frame, channel, 0], before, real.shape[1], &real[frame, 0], &imaginary[frame, 0])


cdef vectorized _advance(
    const float* turns, const float* powers, const float* last_powers, const float* last_angles, int bins,
    float bin_turn, float excess, float jump, float* out,
) noexcept nogil:
    # Adding and taking away `big` rounds to a whole number, in a way that every vector unit has.
    cdef float turn, expected, big = 12582912, circle = 6.283185307179586, per_circle = 1 / 6.283185307179586
    cdef int i
    for i in range(bins):
        expected = bin_turn * i
        turn = turns[i] * per_circle - expected
        turn = (expected + (turn - ((turn + big) - big))) * excess + last_angles[i] * per_circle
        out[i] = circle * (turn - ((turn + big) - big)) * (powers[i] <= jump * last_powers[i])


def lock_phases(
    float[:, ::1] turns, const float[:, ::1] powers, const int64_t[::1] steps, Py_ssize_t hop,
    const uint8_t[::1] attacks, float[::1] last_powers, float[::1] last_angles,
):
    cdef Py_ssize_t frame, i, bins = turns.shape[1]
    cdef int32_t top
    cdef float* own = <float*> malloc(bins * sizeof(float))
    cdef int32_t* uphill = <int32_t*> malloc(bins * sizeof(int32_t))
    cdef const float* power
    cdef float* angles
    if own == NULL or uphill == NULL:
        free(own)
        free(uphill)
        raise MemoryError
    with nogil:
        for frame in range(turns.shape[0]):
            power, angles = &powers[frame, 0], &turns[frame, 0]
            _advance(
                angles, power, &powers[frame - 1, 0] if frame else &last_powers[0],
                &turns[frame - 1, 0] if frame else &last_angles[0], bins, steps[frame] / (2.0 * (bins - 1)),
                <float> (hop - steps[frame]) / max(1, steps[frame]), 2 if attacks[frame] else 1e12, own,
            )
            # Each bin takes the angle of the peak that it leads up to. Masks choose: branches would be mispredicted.
            top = bins - 1
            uphill[top] = top
            for i in range(bins - 2, -1, -1):
                top = i ^ ((top ^ i) & -<int32_t> (power[i + 1] > power[i]))
                uphill[i] = top
            top = uphill[0]
            angles[0] = own[top]
            for i in range(1, bins):
                top = uphill[i] ^ ((top ^ uphill[i]) & -<int32_t> (power[i - 1] > power[i]))
                angles[i] = own[top]
        for i in range(bins):
            last_powers[i], last_angles[i] = powers[turns.shape[0] - 1, i], turns[turns.shape[0] - 1, i]
    free(own)
    free(uphill)


cdef vectorized _rotate(float* spectrum, const float* cosines, const float* sines, Py_ssize_t bins) noexcept nogil:
    cdef Py_ssize_t i
    cdef float real, imaginary
    for i in range(bins):
        real, imaginary = spectrum[2 * i], spectrum[2 * i + 1]
        spectrum[2 * i] = real * cosines[i] - imaginary * sines[i]
        spectrum[2 * i + 1] = real * sines[i] + imaginary * cosines[i]


def rotate(float[:, :, ::1] spectra, const float[:, ::1] cosines, const float[:, ::1] sines):
    cdef Py_ssize_t frame, channel
    with nogil:
        for frame in range(spectra.shape[0]):
            for channel in range(spectra.shape[1]):
                _rotate(&spectra[frame, channel, 0], &cosines[frame, 0], &sines[frame, 0], cosines.shape[1])


cdef vectorized _dot(const float* x, const float* y, Py_ssize_t count, float* out) noexcept nogil:
    cdef float sums[4 * LANES]
    cdef Py_ssize_t start = 0, lane
    for lane in range(4 * LANES):
        sums[lane] = 0
    while start + 4 * LANES <= count:
        for lane in range(4 * LANES):
            sums[lane] += x[start + lane] * y[start + lane]
        start += 4 * LANES
    for lane in range(LANES):
        sums[lane] = (sums[lane] + sums[LANES + lane]) + (sums[2 * LANES + lane] + sums[3 * LANES + lane])
    for lane in range(4):
        sums[lane] = (sums[lane] + sums[4 + lane]) + (sums[8 + lane] + sums[12 + lane])
    out[0] = (sums[0] + sums[1]) + (sums[2] + sums[3])


def align_splices(
    const float[::1] x, const float[::1] coarse, Py_ssize_t factor, int64_t[::1] starts, Py_ssize_t hop,
    Py_ssize_t reach,
):
    cdef float matches[512]
    cdef Py_ssize_t width = 2 * hop // factor, lags = 2 * reach // factor, frame, lag, first, wanted, best, middle
    cdef float score, best_score, match, energy
    for frame in range(starts.shape[0]):
        first = reach + 2 * factor if frame else 0
        if lags > 512 or not first <= starts[frame] <= min(x.shape[0], coarse.shape[0] * factor) - first - 3 * hop:
            raise ValueError("the search does not fit")
    with nogil:
        for frame in range(1, starts.shape[0]):
            wanted = starts[frame - 1] + hop
            if factor - reach < wanted - starts[frame] < reach - factor:
                starts[frame] = wanted
                continue
            first = (starts[frame] - reach) // factor
            energy = 0
            for lag in range(lags):
                matches[lag] = 0
            for lag in range(width):
                energy += coarse[first + lag] * coarse[first + lag]
            _add_correlation(&coarse[first], &coarse[wanted // factor], width, lags, matches)
            best, best_score = lags // 2, 0
            for lag in range(lags):
                # Of matches that are as good, the one nearest to the right time wins.
                score = matches[lag] * abs(matches[lag]) / (abs(energy) + 1e-12)
                score *= 1 - 0.2 * abs(2.0 * lag - lags) / lags
                if score > best_score:
                    best, best_score = lag, score
                energy += coarse[first + lag + width] * coarse[first + lag + width]
                energy -= coarse[first + lag] * coarse[first + lag]
            middle = (first + best) * factor + wanted % factor
            best, best_score = middle, 0
            for lag in range(max(0, middle - factor + 1), middle + factor):
                _dot(&x[lag], &x[wanted], 2 * hop, &match)
                _dot(&x[lag], &x[lag], 2 * hop, &energy)
                if match * abs(match) / (energy + 1e-12) > best_score:
                    best, best_score = lag, match * abs(match) / (energy + 1e-12)
            starts[frame] = best


def read_at(const float[::1] x, const double[::1] positions, const float[:, ::1] taps, float[::1] out):
    cdef Py_ssize_t i, whole, row, width = taps.shape[1], rows = taps.shape[0] - 1
    cdef double place
    cdef float early, late
    for i in range(out.shape[0]):
        if not 0 <= positions[i] < x.shape[0] - width:
            raise ValueError("the positions reach outside x")
    with nogil:
        for i in range(out.shape[0]):
            whole = <Py_ssize_t> positions[i]
            place = (positions[i] - whole) * rows
            row = <Py_ssize_t> place
            _dot(&x[whole], &taps[row, 0], width, &early)
            _dot(&x[whole], &taps[row + 1, 0], width, &late)
            out[i] = early + <float> (place - row) * (late - early)


cdef vectorized _add_power(const float* spectrum, const float* weights, Py_ssize_t bins, float* out) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(bins):
        out[i] += weights[i] * (spectrum[2 * i] * spectrum[2 * i] + spectrum[2 * i + 1] * spectrum[2 * i + 1])


def add_powers(const float[:, :, ::1] spectra, const float[::1] weights, float[:, ::1] out):
    cdef Py_ssize_t frame, channel
    if spectra.shape[0] != out.shape[0] or not spectra.shape[2] == 2 * out.shape[1] == 2 * weights.shape[0]:
        raise ValueError("the shapes do not match")
    with nogil:
        for frame in range(spectra.shape[0]):
            for channel in range(spectra.shape[1]):
                _add_power(&spectra[frame, channel, 0], &weights[0], out.shape[1], &out[frame, 0])
