# The choice of kernels, and a model's memory.

cdef const crbm_kernels *kernels = NULL
cdef bint always_gemm = False


def kernel_sets():
    names = []
    while crbm_kernel_set(len(names)):
        names.append(crbm_kernel_set(len(names)).name.decode())
    return names


def configure(simd, product):
    global kernels, always_gemm
    names = kernel_sets()
    if simd and simd not in names:
        raise ValueError(f"CRBM_SIMD is {simd!r}, but this CPU can run only {', '.join(names)}.")
    if product not in ("", "auto", "blas"):
        raise ValueError(f"CRBM_PRODUCT is {product!r}, but must be 'blas' or 'auto'.")
    kernels = crbm_kernel_set(names.index(simd) if simd else 0)
    always_gemm = product == "blas"


def configuration():
    return kernels.name.decode(), "blas" if always_gemm else "auto"


configure(os.environ.get("CRBM_SIMD", "").lower(), os.environ.get("CRBM_PRODUCT", "").lower())


cdef check_blocks(blocks, allowed_types):
    for unit_type, n_columns, n_labels in blocks:
        if unit_type not in allowed_types or min(n_columns, n_labels) < 1 or n_labels > 2**22:
            raise ValueError(f"Not a block of units: {(unit_type, n_columns, n_labels)}.")
        if n_labels > 1 and unit_type != CATEGORICAL:
            raise ValueError("Only categorical units have labels.")
    if not 0 < sum([n_columns * n_labels for _, n_columns, n_labels in blocks]) <= MOST_SLOTS:
        raise ValueError(f"A layer takes from 1 to {MOST_SLOTS} units, counting each label as one.")


cdef class Model:
    cdef crbm_model *c
    cdef bint packed

    def __cinit__(self, visible, hidden):
        check_blocks(visible, (BINARY, CATEGORICAL, GAUSSIAN))
        check_blocks(hidden, (BINARY, GAUSSIAN, DRELU))
        if len(hidden) != 1:
            raise ValueError("The hidden units are of one type.")
        cdef size_t n_visible = len(visible), i
        cdef crbm_block_shape *shapes = <crbm_block_shape *>PyMem_Malloc((n_visible + 1) * sizeof(crbm_block_shape))
        if shapes:
            for i, block in enumerate([*visible, *hidden]):
                shapes[i] = crbm_block_shape(block[0], block[1], block[2])
            self.c = crbm_model_new(kernels, shapes, n_visible, shapes[n_visible])
            PyMem_Free(shapes)
        if not self.c:
            raise MemoryError("Not enough memory for a model of this size.")

    def __dealloc__(self):
        crbm_model_free(self.c)

    cdef crbm_layer *layer(self, crbm_side side) noexcept:
        return &self.c.layers[side != CRBM_VISIBLE]

    cdef cnp.ndarray view(self, float *data, size_t n_rows, size_t stride, size_t width):
        cdef cnp.npy_intp shape[2]
        shape[0], shape[1] = n_rows, stride
        cdef cnp.ndarray padded = cnp.PyArray_SimpleNewFromData(2, shape, cnp.NPY_FLOAT32, data)
        cnp.set_array_base(padded, self)
        return padded[:, :width]

    cdef cnp.ndarray vector(self, float *data, crbm_side side):
        return self.view(data, 1, self.n_slots(side), self.n_slots(side))[0]

    cpdef size_t n_slots(self, crbm_side side) noexcept:
        return self.layer(side).n_slots

    cpdef size_t n_columns(self, crbm_side side) noexcept:
        return self.layer(side).n_columns

    def is_discrete(self, crbm_side side):
        return self.layer(side).discrete

    @property
    def weights(self):
        cdef crbm_matrix weights = self.c.weights[0]
        return self.view(weights.data, self.n_slots(CRBM_VISIBLE), weights.stride, self.n_slots(CRBM_HIDDEN))

    @property
    def visible_means(self):
        return self.vector(self.c.visible_means, CRBM_VISIBLE)

    def bias(self, crbm_side side):
        return self.vector(self.layer(side).bias, side)

    def params(self, crbm_side side):
        cdef crbm_matrix params = self.layer(side).params
        return self.view(params.data, CRBM_MAX_PARAMS, params.stride, self.n_slots(side))

    def means(self, crbm_side side, inputs):
        result = np.array(inputs, np.float32, order="C")
        cdef crbm_matrix rows = matrix(result, len(result), self.n_slots(side))
        crbm_layer_respond(self.layer(side), rows, rows, len(result), NULL)
        return result

    def log_normalisers(self, crbm_side side, inputs):
        rows = np.ascontiguousarray(inputs, np.float32)
        totals = np.zeros(len(rows))
        cdef crbm_matrix given = matrix(rows, len(rows), self.n_slots(side))
        crbm_layer_add_log_normaliser(self.layer(side), doubles(totals, len(rows)), given, len(rows))
        return totals

    cdef pack(self):
        # The GIL makes this happen once, and no job that runs without the packs looks at them.
        if not self.packed and crbm_model_pack(self.c, crbm_packs_beside_gemm(self.c)) != CRBM_DONE:
            raise MemoryError("Not enough memory to prepare the weights for sampling.")
        self.packed = True
