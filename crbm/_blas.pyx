# cython: language_level=3
"""SciPy's sgemm as the core wants it. A module apart, because importing SciPy's BLAS is slow."""

from cpython.pycapsule cimport PyCapsule_New
from scipy.linalg.cython_blas cimport sgemm

from ._c cimport crbm_gemm, crbm_matrix, flag


cdef void row_major_gemm(
    crbm_matrix c, crbm_matrix a, flag transpose_a, crbm_matrix b, flag transpose_b,
    size_t m, size_t n, size_t k, float beta,
) noexcept nogil:
    # A row-major matrix is its transpose in column-major order, so ask for c' = b' a'.
    # The core's blocks and layers keep every size below 2**31.
    cdef int rows = <int>n, columns = <int>m, depth = <int>k
    cdef int a_stride = <int>a.stride, b_stride = <int>b.stride, c_stride = <int>c.stride
    cdef char a_form = b"T" if transpose_a else b"N", b_form = b"T" if transpose_b else b"N"
    cdef float one = 1
    sgemm(&b_form, &a_form, &rows, &columns, &depth, &one, b.data, &b_stride, a.data, &a_stride, &beta, c.data, &c_stride)


cdef crbm_gemm *checked = row_major_gemm
gemm = PyCapsule_New(<void *>checked, "crbm.gemm", NULL)
