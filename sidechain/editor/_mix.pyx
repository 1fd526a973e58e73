# cython: boundscheck=False, wraparound=False
"""The mixer's inner loop."""

from sidechain.audio._dispatch cimport vectorized


cdef vectorized _add(float* total, const float* samples, float gain, Py_ssize_t frames) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(frames):
        total[i] += gain * samples[i]


def add(float[:, ::1] total, const float[:, ::1] block, const float[:, ::1] matrix):
    cdef Py_ssize_t row, column
    if matrix.shape[0] != total.shape[0] or matrix.shape[1] != block.shape[0] or block.shape[1] > total.shape[1]:
        raise ValueError("the shapes do not fit")
    with nogil:
        for row in range(total.shape[0]):
            for column in range(block.shape[0]):
                if matrix[row, column] != 0:
                    _add(&total[row, 0], &block[column, 0], matrix[row, column], block.shape[1])
