# cython: boundscheck=False, wraparound=False, cdivision=True
"""The noise reducer's gains. `_denoise.pyi` describes them."""

import numpy as np

include "_correlate.pxi"

cdef enum:
    PAST = 2

PAST_FRAMES = PAST


cdef vectorized _expect(const float* ratios, float memory, Py_ssize_t bins, float* kept, float* out) noexcept nogil:
    # Ephraim and Malah's decision-directed estimate: mostly what was kept of the neighbouring frame.
    cdef float expected, gain, fresh = 1 - memory, one = 1, least = 0.003
    cdef Py_ssize_t i
    for i in range(bins):
        expected = memory * kept[i] + fresh * max(ratios[i] - one, least)
        gain = expected / (one + expected)
        kept[i] = gain * gain * ratios[i]
        out[i] += expected


cdef vectorized _gather(const float* ratios, Py_ssize_t bins, float* out) noexcept nogil:
    # Capped, so that one chance peak of the noise cannot pass for a sound.
    cdef float cap = 10, outer = 0.125, inner = 0.25
    cdef Py_ssize_t i
    for i in range(bins):
        out[i] = outer * (min(ratios[i], cap) + min(ratios[4 * bins + i], cap)) + inner * (
            min(ratios[bins + i], cap) + min(ratios[2 * bins + i], cap) + min(ratios[3 * bins + i], cap)
        )


cdef vectorized _decide(const float* around, float per_sure, float floor, Py_ssize_t bins, float* gains) noexcept nogil:
    cdef float sure, expected, one = 1, half = 0.5, lone = 0.1
    cdef Py_ssize_t i
    for i in range(bins):
        expected = half * gains[i]
        # A bin with only noise around it must be strong to count: that is what keeps the noise from warbling.
        sure = min(one, max(around[i] * per_sure, lone * expected))
        sure *= sure
        expected *= sure * sure
        gains[i] = max(floor, expected / (one + expected))


def find_gains(
    const float[:, ::1] ratios, float memory, const float[::1] spread, float sure, float floor, float[::1] kept,
    float[:, ::1] out,
):
    cdef Py_ssize_t frames = out.shape[0], bins = out.shape[1], side = spread.shape[0] // 2, frame, i
    if ratios.shape[0] < frames + 2 * PAST or not ratios.shape[1] == kept.shape[0] == bins > side:
        raise ValueError("the shapes do not match")
    cdef float[:, ::1] work = np.zeros((3, bins + 2 * side), np.float32)
    cdef float* later = &work[0, 0]
    cdef float* gathered = &work[1, side]
    cdef float* around = &work[2, 0]
    with nogil:
        for i in range(bins):
            later[i] = max(0, ratios[ratios.shape[0] - 1, i] - 3)
        for frame in range(ratios.shape[0] - PAST - 1, -1, -1):
            _expect(&ratios[PAST + frame, 0], memory, bins, later, &out[frame, 0] if frame < frames else around)
        for frame in range(frames):
            _expect(&ratios[PAST + frame, 0], memory, bins, &kept[0], &out[frame, 0])
            _gather(&ratios[frame, 0], bins, gathered)
            for i in range(1, side + 1):
                gathered[-i], gathered[bins - 1 + i] = gathered[i], gathered[bins - 1 - i]
            for i in range(bins):
                around[i] = 0
            _add_correlation(gathered - side, &spread[0], spread.shape[0], bins, around)
            _decide(around, 1 / sure, floor, bins, &out[frame, 0])
