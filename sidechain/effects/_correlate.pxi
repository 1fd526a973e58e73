from sidechain.audio._dispatch cimport vectorized

cdef enum:
    FIR_LANES = 64


cdef vectorized _add_correlation(
    const float* x, const float* taps, Py_ssize_t width, Py_ssize_t count, float* out
) noexcept nogil:
    """out[i] += the sum of taps[k] * x[i + k]."""
    cdef float sums[FIR_LANES]
    cdef Py_ssize_t start = 0, lane, tap
    while start + FIR_LANES <= count:
        for lane in range(FIR_LANES):
            sums[lane] = out[start + lane]
        for tap in range(width):
            for lane in range(FIR_LANES):
                sums[lane] += taps[tap] * x[start + tap + lane]
        for lane in range(FIR_LANES):
            out[start + lane] = sums[lane]
        start += FIR_LANES
    for tap in range(width):
        for lane in range(start, count):
            out[lane] += taps[tap] * x[lane + tap]
