# Descriptions of data for the core's reader. Each keeps its arrays alive.

cdef int number_type(cnp.ndarray array) noexcept:
    """The crbm_number that the core can read this array as, or -1."""
    cdef int number = cnp.PyArray_TYPE(array), last = cnp.PyArray_NDIM(array) - 1
    if last < 0 or not (cnp.PyArray_ISALIGNED(array) and cnp.PyArray_ISNOTSWAPPED(array)):
        return -1
    if cnp.PyArray_DIM(array, last) > 1 and cnp.PyArray_STRIDE(array, last) != cnp.PyArray_ITEMSIZE(array):
        return -1
    if number == cnp.NPY_UINT8 or number == cnp.NPY_BOOL:
        return CRBM_UINT8
    return CRBM_FLOAT32 if number == cnp.NPY_FLOAT32 else CRBM_FLOAT64 if number == cnp.NPY_FLOAT64 else -1


def is_readable(cnp.ndarray array not None):
    return number_type(array) >= 0


cdef class Scaling:
    cdef crbm_scaling c
    cdef size_t width
    cdef object arrays

    def __cinit__(self, order, offsets not None, factors not None):
        self.width = len(offsets)
        if order is not None and order.max() >= self.width:
            raise ValueError("The order names a column that does not exist.")
        self.c.order = <uint32_t *>pointer(order, cnp.NPY_UINT32, self.width)
        self.c.offsets = doubles(offsets, self.width)
        self.c.factors = doubles(factors, self.width)
        self.arrays = order, offsets, factors


cdef class Rows:
    cdef crbm_rows c
    cdef size_t width
    cdef list arrays

    def __len__(self):
        return self.c.n_rows

    cdef take(self, cnp.ndarray values, size_t n_stored_rows, picks):
        if number_type(values) < 0:
            raise ValueError("The core reads rows of uint8, float32 or float64.")
        self.c.number = <crbm_number>number_type(values)
        self.c.values = cnp.PyArray_DATA(values)
        self.c.n_rows = n_stored_rows if picks is None else len(picks)
        self.c.picks = <int64_t *>pointer(picks, cnp.NPY_INT64, self.c.n_rows)
        if picks is not None and len(picks) and not 0 <= picks.min() <= picks.max() < n_stored_rows:
            raise IndexError("A row that does not exist was picked.")
        self.arrays = [values, picks]

    @staticmethod
    def dense(cnp.ndarray values not None, Scaling scaling=None, picks=None):
        cdef Rows rows = Rows.__new__(Rows)
        n_rows, rows.width = (<object>values).shape
        if scaling is not None:
            if scaling.width != rows.width:
                raise ValueError("The scaling is for rows of another width.")
            rows.c.scaling = scaling.c
        rows.take(values, n_rows, picks)
        rows.c.row_bytes = cnp.PyArray_STRIDE(values, 0)
        rows.arrays.append(scaling)
        return rows

    @staticmethod
    def sparse(cnp.ndarray values not None, indices not None, starts not None, size_t width, picks=None):
        cdef Rows rows = Rows.__new__(Rows)
        rows.take(values, len(starts) - 1, picks)
        (rows.c.n_stored,) = (<object>values).shape
        rows.width = width
        rows.c.indices = <int32_t *>pointer(indices, cnp.NPY_INT32, rows.c.n_stored)
        rows.c.starts = <int64_t *>pointer(starts, cnp.NPY_INT64, len(starts))
        rows.arrays += [indices, starts]
        return rows

    cdef const crbm_rows *of(self, Model model, crbm_side side) except NULL:
        if self.width != model.n_columns(side) or (self.c.starts and not model.c.layers[side].binary):
            raise ValueError("The rows do not suit this layer.")
        return &self.c
