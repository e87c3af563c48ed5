# The shortest way from one row to its features: NumPy's C API, a standing workspace, and no look at the clock.

cdef class OneRow:
    cdef Model model
    cdef Scaling scaling
    cdef crbm_rows row
    cdef crbm_blas no_blas
    cdef crbm_chains chains  # shared by all threads, which the GIL keeps apart
    cdef void *memory
    cdef unsigned needs_care
    cdef bint as_given, spins

    def __cinit__(self, Model model not None, Scaling scaling, unsigned harmless, bint as_given, bint spins):
        cdef crbm_arena arena = crbm_arena(NULL, 0)
        crbm_take_chains(&arena, model.c, &self.no_blas, 1)
        self.memory = crbm_arena_allocate(&arena, False)
        if not self.memory:
            raise MemoryError("Not enough memory for the workspace.")
        self.chains = crbm_take_chains(&arena, model.c, &self.no_blas, 1)
        crbm_chains_reset(&self.chains, 1, crbm_stream(0, 0, 0, 0, 0))
        if scaling is not None:
            if scaling.width != model.n_columns(CRBM_VISIBLE):
                raise ValueError("The scaling is for rows of another width.")
            self.row.scaling = scaling.c
        self.row.n_rows = 1
        self.as_given, self.spins = as_given, spins
        self.model, self.scaling, self.needs_care = model, scaling, ~harmless | CRBM_GAPS

    def __dealloc__(self):
        free(self.memory)

    cdef bint is_row(self, array, int n_dims, crbm_side side) noexcept:
        return (
            cnp.PyArray_CheckExact(array)
            and cnp.PyArray_NDIM(array) == n_dims
            and cnp.PyArray_DIM(array, n_dims - 1) == self.model.c.layers[side].n_columns
            and (n_dims == 1 or cnp.PyArray_DIM(array, 0) == 1)
        )

    def features(self, row, out, int n_dims, /):
        cdef cnp.npy_intp shape[2]
        if not (self.as_given and 1 <= n_dims <= 2 and self.is_row(row, n_dims, CRBM_VISIBLE)):
            return None
        cdef int number = number_type(<cnp.ndarray>row)
        if number < 0:
            return None
        if out is None:
            shape[0], shape[1] = 1, self.model.c.layers[1].n_columns
            out = cnp.PyArray_SimpleNew(n_dims, &shape[2 - n_dims], cnp.NPY_FLOAT32)
        elif not (
            self.is_row(out, n_dims, CRBM_HIDDEN)
            and cnp.PyArray_TYPE(out) == cnp.NPY_FLOAT32
            and cnp.PyArray_ISCARRAY(out)
        ):
            return None
        self.row.number, self.row.values = <crbm_number>number, cnp.PyArray_DATA(row)
        if crbm_chains_peek(&self.chains, &self.row, 0) & self.needs_care:
            return None
        cdef float *features = <float *>cnp.PyArray_DATA(out)
        cdef Py_ssize_t j
        crbm_respond_block(&self.chains, crbm_matrix(features, 0), CRBM_VISIBLE, 0, CRBM_MEAN)
        for j in range(self.model.c.layers[1].n_columns if self.spins else 0):
            features[j] = 2 * features[j] - 1
        return out
