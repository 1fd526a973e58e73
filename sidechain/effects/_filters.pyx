# cython: boundscheck=False, wraparound=False, cdivision=True
"""The loops of the filters. `_filters.pyi` describes them."""

from libc.math cimport fabs

include "_correlate.pxi"

cdef enum:
    GROUP = 8
    RUN = 512
    CELL = 16
    MOST_STAGES = 12

GROUP_FRAMES = GROUP


cdef vectorized _sections(
    const float* x, Py_ssize_t count, const double* matrices, Py_ssize_t sections, double* states, float* out
) noexcept nogil:
    # A biquad's next GROUP outputs are a fixed mix of its inputs and its last two outputs. Worked out at once, they
    # fill a vector, where one at a time each would wait for the one before.
    cdef double first[RUN + 2 * GROUP]
    cdef double second[RUN + 2 * GROUP]
    cdef double* source
    cdef double* target
    cdef const double* mix
    cdef const double* older_mix
    cdef const double* newer_mix
    cdef double* state
    cdef double older, newer, next_older, next_newer
    cdef Py_ssize_t done = 0, length, section, i, lane, group
    while done < count:
        length = min(<Py_ssize_t> RUN, count - done)
        source, target = &first[GROUP], &second[GROUP]
        for i in range(length):
            source[i] = x[done + i]
        for section in range(sections):
            mix, state = &matrices[section * (GROUP + 4) * GROUP], &states[4 * section]
            older_mix, newer_mix = &mix[(GROUP + 2) * GROUP], &mix[(GROUP + 3) * GROUP]
            for i in range(2):
                source[i - 2], target[i - 2] = state[i], state[2 + i]
            for i in range(GROUP):
                source[length + i] = 0
            for group in range((length + GROUP - 1) // GROUP):
                i = group * GROUP
                for lane in range(GROUP):
                    target[i + lane] = (
                        (mix[lane] * source[i - 2] + mix[8 + lane] * source[i - 1] + mix[16 + lane] * source[i])
                        + (mix[24 + lane] * source[i + 1] + mix[32 + lane] * source[i + 2])
                        + (mix[40 + lane] * source[i + 3] + mix[48 + lane] * source[i + 4])
                        + (mix[56 + lane] * source[i + 5] + mix[64 + lane] * source[i + 6])
                        + mix[72 + lane] * source[i + 7]
                    )
            older, newer = state[2], state[3]
            for group in range((length + GROUP - 1) // GROUP):
                i = group * GROUP
                next_older = target[i + GROUP - 2] + older_mix[GROUP - 2] * older + newer_mix[GROUP - 2] * newer
                next_newer = target[i + GROUP - 1] + older_mix[GROUP - 1] * older + newer_mix[GROUP - 1] * newer
                for lane in range(GROUP):
                    target[i + lane] = target[i + lane] + older_mix[lane] * older + newer_mix[lane] * newer
                older, newer = next_older, next_newer
            state[0], state[1] = source[length - 2], source[length - 1]
            state[2], state[3] = target[length - 2], target[length - 1]
            if fabs(state[2]) + fabs(state[3]) < 1e-25:  # a dying filter would reach the slow denormal numbers
                state[2] = state[3] = 0
            source, target = target, source
        for i in range(length):
            out[done + i] = <float> source[i]
        done += length


def run_sections(const float[::1] x, const double[:, :, ::1] matrices, double[:, ::1] states, float[::1] out):
    if out.shape[0] != x.shape[0] or states.shape[0] != matrices.shape[0]:
        raise ValueError("the shapes do not match")
    with nogil:
        _sections(&x[0], x.shape[0], &matrices[0, 0, 0], matrices.shape[0], &states[0, 0], &out[0])


def add_correlation(const float[::1] x, const float[::1] taps, float[::1] out):
    if x.shape[0] < out.shape[0] + taps.shape[0] - 1:
        raise ValueError("x is too short")
    with nogil:
        _add_correlation(&x[0], &taps[0], taps.shape[0], out.shape[0], &out[0])


cdef vectorized _phase(
    const float* left, const float* right, Py_ssize_t count, const float* left_knots, const float* right_knots,
    int stages, float feedback, float mix, float* state, float* left_out, float* right_out,
) noexcept nogil:
    # Two channels at once, since each sample must wait for the last to pass through every stage.
    cdef float held[2 * MOST_STAGES]
    cdef float a = state[0], b = state[1], p, q, p_step, q_step, passed_a, passed_b, dry = 1 - mix, tiny = 1e-20
    cdef Py_ssize_t cell, i, stage
    for stage in range(2 * stages):
        held[stage] = state[2 + stage]
    for cell in range((count + CELL - 1) // CELL):
        p, q = left_knots[cell], right_knots[cell]
        p_step, q_step = (left_knots[cell + 1] - p) / CELL, (right_knots[cell + 1] - q) / CELL
        for i in range(cell * CELL, min(count, (cell + 1) * CELL)):
            a, b = (left[i] + tiny) + feedback * a, (right[i] + tiny) + feedback * b
            for stage in range(stages):
                passed_a, passed_b = p * a + held[2 * stage], q * b + held[2 * stage + 1]
                held[2 * stage], held[2 * stage + 1] = a - p * passed_a, b - q * passed_b
                a, b = passed_a, passed_b
            left_out[i], right_out[i] = dry * left[i] + mix * a, dry * right[i] + mix * b
            p, q = p + p_step, q + q_step
    state[0], state[1] = a, b
    for stage in range(2 * stages):
        state[2 + stage] = held[stage]


def phase(
    const float[:, ::1] pair, const float[:, ::1] knots, float feedback, float mix, float[::1] state, float[:, ::1] out
):
    cdef Py_ssize_t last = pair.shape[0] - 1, stages = state.shape[0] // 2 - 1
    if stages > MOST_STAGES or (knots.shape[1] - 1) * CELL < pair.shape[1] or out.shape[1] < pair.shape[1]:
        raise ValueError("the shapes do not match")
    with nogil:
        _phase(
            &pair[0, 0], &pair[last, 0], pair.shape[1], &knots[0, 0], &knots[last, 0], stages, feedback, mix,
            &state[0], &out[0, 0], &out[last, 0],
        )


cdef vectorized _sweep(
    const float* left, const float* right, Py_ssize_t count, const float* left_knots, const float* right_knots,
    float damping, float dry, float band, float low, float* state, float* left_out, float* right_out,
) noexcept nogil:
    # A state-variable filter with trapezoidal integrators, which stays stable however it is swept.
    cdef float band_a = state[0], low_a = state[1], band_b = state[2], low_b = state[3]
    cdef float p, q, scale_p, scale_q, a, b, tiny = 1e-20
    cdef Py_ssize_t cell, i
    for cell in range((count + CELL - 1) // CELL):
        p, q = left_knots[cell], right_knots[cell]
        scale_p, scale_q = 1 / (1 + p * (p + damping)), 1 / (1 + q * (q + damping))
        for i in range(cell * CELL, min(count, (cell + 1) * CELL)):
            a = (scale_p * p * (left[i] + tiny) + scale_p * band_a) - scale_p * p * low_a
            b = (scale_q * q * (right[i] + tiny) + scale_q * band_b) - scale_q * q * low_b
            band_a, band_b = a + a - band_a, b + b - band_b
            left_out[i] = dry * left[i] + band * a + low * (low_a + p * a)
            right_out[i] = dry * right[i] + band * b + low * (low_b + q * b)
            low_a, low_b = low_a + (p + p) * a, low_b + (q + q) * b
    state[0], state[1], state[2], state[3] = band_a, low_a, band_b, low_b


def sweep(
    const float[:, ::1] pair, const float[:, ::1] knots, float damping, float dry, float band, float low,
    float[::1] state, float[:, ::1] out,
):
    cdef Py_ssize_t last = pair.shape[0] - 1
    if state.shape[0] < 4 or knots.shape[1] * CELL < pair.shape[1] or out.shape[1] < pair.shape[1]:
        raise ValueError("the shapes do not match")
    with nogil:
        _sweep(
            &pair[0, 0], &pair[last, 0], pair.shape[1], &knots[0, 0], &knots[last, 0], damping, dry, band, low,
            &state[0], &out[0, 0], &out[last, 0],
        )


cdef vectorized _four_rows(
    const float* a, Py_ssize_t inner, const float* b, Py_ssize_t columns, float* out
) noexcept nogil:
    cdef float first[FIR_LANES]
    cdef float second[FIR_LANES]
    cdef float third[FIR_LANES]
    cdef float fourth[FIR_LANES]
    cdef Py_ssize_t k, lane
    for lane in range(FIR_LANES):
        first[lane] = second[lane] = third[lane] = fourth[lane] = 0
    for k in range(inner):
        for lane in range(FIR_LANES):
            first[lane] += a[k] * b[k * columns + lane]
            second[lane] += a[inner + k] * b[k * columns + lane]
            third[lane] += a[2 * inner + k] * b[k * columns + lane]
            fourth[lane] += a[3 * inner + k] * b[k * columns + lane]
    for lane in range(FIR_LANES):
        out[lane] = first[lane]
    for lane in range(FIR_LANES):
        out[columns + lane] = second[lane]
    for lane in range(FIR_LANES):
        out[2 * columns + lane] = third[lane]
    for lane in range(FIR_LANES):
        out[3 * columns + lane] = fourth[lane]


def multiply(const float[:, ::1] a, const float[:, ::1] b, float[:, ::1] out):
    cdef Py_ssize_t rows = a.shape[0], columns = b.shape[1], strip, group, row, column
    if rows < 4 or columns < FIR_LANES or a.shape[1] != b.shape[0] or out.shape[0] != rows or out.shape[1] != columns:
        raise ValueError("the shapes do not match")
    with nogil:
        for strip in range((columns + FIR_LANES - 1) // FIR_LANES):
            column = min(strip * FIR_LANES, columns - FIR_LANES)
            for group in range((rows + 3) // 4):
                row = min(4 * group, rows - 4)
                _four_rows(&a[row, 0], a.shape[1], &b[0, column], columns, &out[row, column])
