# cython: boundscheck=False, wraparound=False, cdivision=True
"""Short-time power spectra, where most of an analysis's time goes.

NumPy's FFT is built for the narrowest vectors, and this is several times faster. It is Pease's form of the radix-4
FFT, whose passes are all the same vectorisable loop. Two channels go in as one complex signal, and need not be
parted again, since only their summed power is wanted.
"""

from libc.stdint cimport int32_t
from libc.stdlib cimport free, malloc
from libc.string cimport memset

from sidechain.audio._dispatch cimport vectorized

cdef extern from *:
    ctypedef float* unaliased "float* __restrict"
    ctypedef const float* const_unaliased "const float* __restrict"


cdef vectorized _multiply(const_unaliased x, const_unaliased window, Py_ssize_t size, unaliased out) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(size):
        out[i] = x[i] * window[i]


cdef vectorized _butterflies(
    const_unaliased real, const_unaliased imag, const_unaliased turns, Py_ssize_t quarter, unaliased new_real,
    unaliased new_imag,
) noexcept nogil:
    cdef Py_ssize_t i
    cdef float cos1, sin1, cos2, sin2, cos3, sin3, ar, ai, br, bi, cr, ci, dr, di
    for i in range(quarter):
        cos1, sin1 = turns[i], turns[quarter + i]
        cos2, sin2 = cos1 * cos1 - sin1 * sin1, cos1 * sin1 + cos1 * sin1
        cos3, sin3 = cos2 * cos1 - sin2 * sin1, cos2 * sin1 + sin2 * cos1
        ar, ai = real[i] + real[2 * quarter + i], imag[i] + imag[2 * quarter + i]
        br, bi = real[i] - real[2 * quarter + i], imag[i] - imag[2 * quarter + i]
        cr, ci = real[quarter + i] + real[3 * quarter + i], imag[quarter + i] + imag[3 * quarter + i]
        dr, di = real[quarter + i] - real[3 * quarter + i], imag[quarter + i] - imag[3 * quarter + i]
        new_real[4 * i] = ar + cr
        new_real[4 * i + 1] = (ar - cr) * cos2 - (ai - ci) * sin2
        new_real[4 * i + 2] = (br + di) * cos1 - (bi - dr) * sin1
        new_real[4 * i + 3] = (br - di) * cos3 - (bi + dr) * sin3
        new_imag[4 * i] = ai + ci
        new_imag[4 * i + 1] = (ar - cr) * sin2 + (ai - ci) * cos2
        new_imag[4 * i + 2] = (br + di) * sin1 + (bi - dr) * cos1
        new_imag[4 * i + 3] = (br - di) * sin3 + (bi + dr) * cos3


cdef vectorized _last_pairs(const_unaliased x, Py_ssize_t half, unaliased out) noexcept nogil:
    """The radix-2 pass that is left over when the size is not a power of four."""
    cdef Py_ssize_t i
    for i in range(half):
        out[2 * i] = x[i] + x[half + i]
        out[2 * i + 1] = x[i] - x[half + i]


cdef vectorized _add_power(const_unaliased real, const_unaliased imag, Py_ssize_t size, unaliased out) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(size):
        out[i] += real[i] * real[i] + imag[i] * imag[i]


def power_spectra(
    const float[:, :] x, const float[::1] window, Py_ssize_t hop, Py_ssize_t frames_per_row,
    const float[:, ::1] turns, const int32_t[::1] order, float[:, ::1] out, Py_ssize_t bass_bins,
):
    cdef Py_ssize_t size = window.shape[0], channels = x.shape[0], row, frame, pair, step, i
    cdef Py_ssize_t room = size + 48  # so that the buffers do not compete for the same lines of the cache
    cdef double bass_energy = 0, bass_product = 0
    cdef float scale = 0.5 / size / size
    cdef float *memory
    cdef float *now
    cdef float *spare
    cdef float *total
    cdef int32_t up, down
    if x.strides[1] != sizeof(float) or (out.shape[0] * frames_per_row - 1) * hop + size > x.shape[1]:
        raise ValueError("the frames do not fit")
    if turns.shape[1] != size // 2 or order.shape[0] != size + 1 or max(out.shape[1], bass_bins) > size // 2 + 1:
        raise ValueError("the tables do not fit")
    memory = <float*> malloc((5 * room + 16) * sizeof(float))
    if not memory:
        raise MemoryError
    with nogil:
        now = <float*> ((<size_t> memory + 63) & ~<size_t> 63)
        spare, total = now + 2 * room, now + 4 * room
        for row in range(out.shape[0]):
            memset(total, 0, size * sizeof(float))
            for frame in range(row * frames_per_row, (row + 1) * frames_per_row):
                for pair in range((channels + 1) // 2):
                    _multiply(&x[2 * pair, frame * hop], &window[0], size, now)
                    if 2 * pair + 1 < channels:
                        _multiply(&x[2 * pair + 1, frame * hop], &window[0], size, now + room)
                    else:
                        memset(now + room, 0, size * sizeof(float))
                    for step in range(turns.shape[0]):
                        _butterflies(now, now + room, &turns[step, 0], size // 4, spare, spare + room)
                        now, spare = spare, now
                    if size >> (2 * turns.shape[0]) == 2:
                        _last_pairs(now, size // 2, spare)
                        _last_pairs(now + room, size // 2, spare + room)
                        now, spare = spare, now
                    _add_power(now, now + room, size, total)
                    for i in range(2, bass_bins if pair == 0 else 0):
                        up, down = order[i], order[size - i]
                        bass_energy += now[up] * now[up] + now[room + up] * now[room + up]
                        bass_energy += now[down] * now[down] + now[room + down] * now[room + down]
                        bass_product += now[up] * now[room + down] + now[room + up] * now[down]
            for i in range(out.shape[1]):
                out[row, i] = scale * (total[order[i]] + total[order[size - i]])
        free(memory)
    return scale * bass_energy, scale * bass_product
