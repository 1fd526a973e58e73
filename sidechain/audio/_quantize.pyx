# cython: boundscheck=False, wraparound=False, cdivision=True
"""From float32 to integer samples, with dither."""

from libc.stdint cimport int16_t, int32_t, uint8_t, uint32_t

from sidechain.audio._dispatch cimport vectorized

cdef enum:
    RUN = 4096


cdef vectorized _round(
    const float* samples, Py_ssize_t count, int bits, float dither, uint32_t position, int32_t* out
) noexcept nogil:
    cdef Py_ssize_t i
    cdef uint32_t noise
    cdef int32_t whole, step, top = (1 << (bits - 1)) - 1
    cdef float scale = top + 1, scaled, rest
    for i in range(count):
        scaled = samples[i] * scale
        whole = <int32_t> scaled
        rest = scaled - <float> whole
        # A hash of the position, so that the dither does not depend on block size. Its halves sum to a triangle.
        noise = (position + <uint32_t> i) * <uint32_t> 0x9E3779B1U
        noise = (noise ^ noise >> 16) * <uint32_t> 0x85EBCA6BU
        noise = (noise ^ noise >> 13) * <uint32_t> 0xC2B2AE35U
        noise ^= noise >> 16
        step = <int32_t> (rest + dither * <float> (<int32_t> (noise & <uint32_t> 0xFFFFU) - <int32_t> (noise >> 16)) + <float> 4.5)
        whole += (step - 4) * (rest != 0)
        out[i] = min(max(whole, -top - 1), top)


cdef vectorized _pack(const int32_t* steps, Py_ssize_t count, int width, uint8_t* out) noexcept nogil:
    cdef Py_ssize_t i
    if width == 2:
        for i in range(count):
            (<int16_t*> out)[i] = <int16_t> steps[i]
    elif width == 3:
        for i in range(count):
            out[3 * i] = <uint8_t> steps[i]
            out[3 * i + 1] = <uint8_t> (steps[i] >> 8)
            out[3 * i + 2] = <uint8_t> (steps[i] >> 16)
    else:
        for i in range(count):
            (<int32_t*> out)[i] = steps[i] * 256


def quantize(const float[::1] samples, int bits, bint dither, unsigned long long position, int width, uint8_t[::1] out):
    cdef int32_t run[RUN]
    cdef Py_ssize_t done = 0, count
    if out.shape[0] != samples.shape[0] * width:
        raise ValueError("out must hold width bytes for each sample")
    with nogil:
        while done < samples.shape[0]:
            count = min(RUN, samples.shape[0] - done)
            _round(&samples[done], count, bits, dither / 65536.0, <uint32_t> (position + done), run)
            _pack(run, count, width, &out[done * width])
            done += count
