# A function that returns `vectorized` is compiled once for each width of vector unit, and the loader picks the one
# that the CPU has. Other compilers and platforms get the baseline alone. Such a function should call no helpers:
# GCC does not inline across targets.

cdef extern from *:
    """
    #if defined(__x86_64__) && defined(__GLIBC__) && !defined(__clang__) && __GNUC__ >= 12
    #define SIDECHAIN_VECTORIZED __attribute__((target_clones("arch=x86-64-v4", "arch=x86-64-v3", "default"))) void
    #else
    #define SIDECHAIN_VECTORIZED void
    #endif
    """
    ctypedef void vectorized "SIDECHAIN_VECTORIZED"
