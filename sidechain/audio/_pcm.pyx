# cython: boundscheck=False, wraparound=False, cdivision=True
"""Between a WAV file's interleaved little-endian samples and planar float32."""

from libc.stdint cimport int16_t, int32_t, uint8_t, uint32_t

from sidechain.audio._dispatch cimport vectorized

cdef enum:
    RUN = 4096  # samples converted at a time, so that they are split into channels straight from the cache


cdef vectorized _to_float(const uint8_t* raw, int width, Py_ssize_t count, float* out) noexcept nogil:
    cdef Py_ssize_t i
    cdef float scale = 1.0 / 2147483648.0
    if width == 2:
        for i in range(count):
            out[i] = (<const int16_t*> raw)[i] * <float> (1.0 / 32768)
    elif width == 3:
        for i in range(count):
            out[i] = scale * <int32_t> (
                <uint32_t> raw[3 * i] << 8 | <uint32_t> raw[3 * i + 1] << 16 | <uint32_t> raw[3 * i + 2] << 24
            )
    else:
        for i in range(count):
            out[i] = scale * (<const int32_t*> raw)[i]


cdef vectorized _split(
    const float* mixed, Py_ssize_t channels, Py_ssize_t frames, float* out, Py_ssize_t stride
) noexcept nogil:
    cdef Py_ssize_t i, channel
    if channels == 2:
        for i in range(frames):
            out[i] = mixed[2 * i]
            out[stride + i] = mixed[2 * i + 1]
    else:
        for channel in range(channels):
            for i in range(frames):
                out[channel * stride + i] = mixed[i * channels + channel]


cdef vectorized _join(const float* left, const float* right, Py_ssize_t frames, float* out) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(frames):
        out[2 * i] = left[i]
        out[2 * i + 1] = right[i]


def decode(const uint8_t[::1] raw, int width, bint is_float, float[:, ::1] out):
    cdef float run[RUN]
    cdef Py_ssize_t channels = out.shape[0], frames = out.shape[1], done = 0, count
    if channels > RUN or raw.shape[0] < channels * frames * width:
        raise ValueError("raw does not fill out")
    with nogil:
        while done < frames:
            count = min(RUN // channels, frames - done)
            if is_float:
                _split(<const float*> &raw[done * channels * 4], channels, count, &out[0, done], frames)
            else:
                _to_float(&raw[done * channels * width], width, count * channels, run)
                _split(run, channels, count, &out[0, done], frames)
            done += count


def interleave(const float[:, :] block, float[:, ::1] out):
    cdef Py_ssize_t i, channel
    if out.shape[0] != block.shape[1] or out.shape[1] != block.shape[0]:
        raise ValueError("out must have the shape of block, transposed")
    with nogil:
        if block.shape[0] == 2 and block.strides[1] == sizeof(float):
            _join(&block[0, 0], &block[1, 0], block.shape[1], &out[0, 0])
        else:
            for channel in range(block.shape[0]):
                for i in range(block.shape[1]):
                    out[i, channel] = block[channel, i]
