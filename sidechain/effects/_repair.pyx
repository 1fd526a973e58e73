# cython: boundscheck=False, wraparound=False, cdivision=True
"""Linear prediction, for finding damaged samples and filling them in. `_repair.pyi` describes it."""

from libc.math cimport sqrt
from libc.stdint cimport int64_t

import numpy as np

include "_correlate.pxi"

cdef enum:
    LANES = 32
    MOST_ORDER = 1024

HIGHEST_ORDER = MOST_ORDER


cdef vectorized _dot(const double* x, const double* y, Py_ssize_t count, double* out) noexcept nogil:
    cdef double sums[LANES]
    cdef double total = 0
    cdef Py_ssize_t start = 0, lane
    if count >= LANES:
        for lane in range(LANES):
            sums[lane] = 0
        while start + LANES <= count:
            for lane in range(LANES):
                sums[lane] += x[start + lane] * y[start + lane]
            start += LANES
        for lane in range(8):
            sums[lane] = (sums[lane] + sums[8 + lane]) + (sums[16 + lane] + sums[24 + lane])
        total = ((sums[0] + sums[1]) + (sums[2] + sums[3])) + ((sums[4] + sums[5]) + (sums[6] + sums[7]))
    for lane in range(start, count):
        total += x[lane] * y[lane]
    out[0] = total


cdef vectorized _taper(const float* x, Py_ssize_t count, double* out) noexcept nogil:
    cdef double place, step = 2.0 / count
    cdef int i
    for i in range(count):
        place = (i + 0.5) * step - 1
        out[i] = x[i] * (1 - place * place) * (1 - place * place)


cdef void _fit(
    const float* x, Py_ssize_t count, Py_ssize_t order, double floor, double* scratch, double* model
) noexcept nogil:
    """The filter that leaves the least of `x`, by Levinson's recursion. `floor` is the share taken to be white."""
    cdef double lags[MOST_ORDER + 1]
    cdef double error, reflection
    cdef Py_ssize_t i, k
    _taper(x, count, scratch)
    for k in range(order + 1):
        _dot(scratch, scratch + k, max(0, count - k), &lags[k])
        model[k] = 0
    model[0], error = 1, lags[0] * (1 + floor) + 1e-30
    for k in range(1, order + 1):
        reflection = 0
        for i in range(k):
            reflection -= model[i] * lags[k - i]
        reflection /= error
        if not -1 < reflection < 1:
            return
        for i in range(k // 2 + 1):
            model[i], model[k - i] = model[i] + reflection * model[k - i], model[k - i] + reflection * model[i]
        error *= 1 - reflection * reflection


def add_surprises(const float[::1] x, Py_ssize_t order, Py_ssize_t hop, double floor, float[::1] out):
    cdef double model[MOST_ORDER + 1]
    cdef float taps[MOST_ORDER + 1]
    cdef double[::1] scratch = np.empty(2 * hop)
    cdef Py_ssize_t step, k
    if order > min(<Py_ssize_t> MOST_ORDER, hop // 2) or x.shape[0] < out.shape[0] + hop:
        raise ValueError("the shapes do not match")
    with nogil:
        for step in range(out.shape[0] // hop):
            _fit(&x[step * hop], 2 * hop, order, floor, &scratch[0], model)
            for k in range(order + 1):
                taps[k] = <float> model[order - k]
            _add_correlation(&x[step * hop + hop // 2 - order], taps, order + 1, hop, &out[step * hop])


def fill(float[::1] x, const int64_t[::1] gaps, Py_ssize_t order, double floor):
    cdef Py_ssize_t count = gaps.shape[0], size = x.shape[0], i, j, k, first
    if not count or order > MOST_ORDER or gaps[0] < order or gaps[count - 1] >= size - order:
        raise ValueError("the gaps need `order` frames on each side")
    cdef double model[MOST_ORDER + 1]
    cdef double weights[2 * MOST_ORDER + 1]
    cdef double[::1] known = np.empty(size), values = np.empty(count)
    # Row i holds the Cholesky factor's columns from i - order to i.
    cdef double[:, ::1] lower = np.empty((count, order + 1))
    cdef double total, pull
    with nogil:
        _fit(&x[0], size, order, floor, &known[0], model)
        for k in range(order + 1):
            _dot(model, model + k, order + 1 - k, &weights[order + k])
            weights[order - k] = weights[order + k]
        for i in range(size):
            known[i] = x[i]
        first = 0
        for i in range(count):
            while gaps[i] - gaps[first] > order:
                first += 1
            for j in range(i - order, first):
                lower[i, order + j - i] = 0
            for j in range(first, i + 1):
                _dot(&lower[i, order + first - i], &lower[j, order + first - j], j - first, &total)
                total = weights[order + gaps[i] - gaps[j]] - total
                if j < i:
                    lower[i, order + j - i] = total / lower[j, order]
                else:
                    lower[i, order] = sqrt(max(total, 1e-14 * weights[order]))
            _dot(weights, &known[gaps[i] - order], 2 * order + 1, &pull)
            _dot(&lower[i, order + first - i], &values[first], i - first, &total)
            values[i] = (pull - total) / lower[i, order]
        for i in range(count - 1, -1, -1):
            values[i] /= lower[i, order]
            for j in range(max(0, i - order), i):
                values[j] -= lower[i, order + j - i] * values[i]
            x[gaps[i]] -= <float> values[i]
