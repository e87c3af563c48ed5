# cython: language_level=3, auto_pickle=False
"""Glue between NumPy arrays and csrc/. It holds no maths, and checks every size before C sees a pointer."""

cimport numpy as cnp
from cpython.exc cimport PyErr_CheckSignals
from cpython.mem cimport PyMem_Free, PyMem_Malloc
from cpython.pycapsule cimport PyCapsule_GetPointer
from libc.stdlib cimport free
from libc.string cimport memset

from ._c cimport *

import os

import numpy as np

cnp.import_array()

cdef extern from "<time.h>" nogil:
    cdef struct timespec:
        long tv_sec, tv_nsec
    int timespec_get(timespec *, int)
    enum: TIME_UTC

VISIBLE, HIDDEN = CRBM_VISIBLE, CRBM_HIDDEN
BINARY, CATEGORICAL, GAUSSIAN, DRELU = CRBM_BINARY, CRBM_CATEGORICAL, CRBM_GAUSSIAN, CRBM_DRELU
GAPS, FRACTIONS, OUTSIDE = CRBM_GAPS, CRBM_FRACTIONS, CRBM_OUTSIDE
UNKNOWN_LABEL, BAD_INDEX = CRBM_UNKNOWN_LABEL, CRBM_BAD_INDEX
RESERVOIR_ROWS = CRBM_RESERVOIR_ROWS
TILE_ROWS = CRBM_LINE
MOST_SLOTS = 2**30


cdef void *pointer(cnp.ndarray array, int number, size_t size) except? NULL:
    """The data of a plain C array of exactly this type and size, or NULL for None."""
    if array is None:
        return NULL
    if not (
        cnp.PyArray_ISCARRAY_RO(array)
        and cnp.PyArray_EquivTypenums(cnp.PyArray_TYPE(array), number)
        and <size_t>cnp.PyArray_SIZE(array) == size
    ):
        raise ValueError(f"Expected {size} contiguous values of type {cnp.PyArray_DescrFromType(number)}.")
    return cnp.PyArray_DATA(array)


cdef float *floats(cnp.ndarray array, size_t size) except? NULL:
    return <float *>pointer(array, cnp.NPY_FLOAT32, size)


cdef double *doubles(cnp.ndarray array, size_t size) except? NULL:
    return <double *>pointer(array, cnp.NPY_FLOAT64, size)


cdef crbm_matrix matrix(cnp.ndarray array, size_t n_rows, size_t width) except *:
    return crbm_matrix(floats(array, n_rows * width), width)


include "_core_model.pxi"
include "_core_rows.pxi"
include "_core_team.pxi"
include "_core_post.pxi"
include "_core_one_row.pxi"
include "_core_capi.pxi"
