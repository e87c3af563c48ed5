# crbm's C API for Cython. Compile with crbm.get_include() among the include directories.
# crbm.h and crbm_capsule.h say what everything means.

from libc.stdint cimport uint32_t, uint64_t


cdef extern from "crbm_capsule.h":
    enum: CRBM_API_VERSION

    ctypedef enum crbm_status:
        CRBM_OK, CRBM_ERROR_ARGUMENT, CRBM_ERROR_MEMORY, CRBM_ERROR_VALUE, CRBM_ERROR_GAP
    ctypedef enum crbm_kind:
        CRBM_KIND_BINARY, CRBM_KIND_SPIN, CRBM_KIND_CATEGORICAL, CRBM_KIND_GAUSSIAN, CRBM_KIND_DRELU

    ctypedef struct crbm_column:
        crbm_kind kind
        uint32_t n_labels
        const float *labels
        double offset, scale, variance
        bint takes_strays
    ctypedef struct crbm_spec:
        size_t n_columns, n_hidden
        const float *components
        const float *intercept_visible
        const float *intercept_hidden
        const crbm_column *columns
        crbm_kind hidden
        const float *hidden_params
        const float *gap_starts
        const char *kernels
    ctypedef struct crbm_rbm
    ctypedef struct crbm_workspace

    ctypedef struct crbm_api:
        unsigned version
        crbm_status (*create)(crbm_rbm **rbm, const crbm_spec *spec) noexcept nogil
        void (*destroy)(crbm_rbm *rbm) noexcept nogil
        size_t (*n_columns)(const crbm_rbm *rbm) noexcept nogil
        size_t (*n_hidden)(const crbm_rbm *rbm) noexcept nogil
        size_t (*workspace_size)(const crbm_rbm *rbm, size_t n_rows) noexcept nogil
        crbm_status (*workspace_init)(crbm_workspace **, void *memory, size_t size, const crbm_rbm *rbm) noexcept nogil
        crbm_status (*features)(float *out, const float *rows, size_t n_rows, crbm_workspace *) noexcept nogil
        crbm_status (*free_energy)(double *out, const float *rows, size_t n_rows, crbm_workspace *) noexcept nogil
        crbm_status (*gibbs)(
            float *out, const float *rows, size_t n_rows, uint64_t n_sweeps, uint64_t seed, crbm_workspace *
        ) noexcept nogil
        const char *(*message)(crbm_status status) noexcept nogil

    const crbm_api *crbm_import() except NULL
    object crbm_hold_model(object rbm)
    const crbm_rbm *crbm_held_model(object owner) except NULL
