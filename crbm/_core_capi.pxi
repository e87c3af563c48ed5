# The capsules through which other extensions reach crbm.h.

from cpython.pycapsule cimport PyCapsule_New

from .capi cimport CRBM_ERROR_MEMORY, CRBM_OK, crbm_api, crbm_column, crbm_rbm, crbm_spec, crbm_status

cdef extern from "crbm_capsule.h":
    """
    static const crbm_api api_functions = {
        CRBM_API_VERSION, crbm_create, crbm_destroy, crbm_n_columns, crbm_n_hidden, crbm_workspace_size,
        crbm_workspace_init, crbm_features, crbm_free_energy, crbm_gibbs, crbm_message};
    """
    const crbm_api api_functions
    const char *CRBM_TABLE_CAPSULE
    const char *CRBM_MODEL_CAPSULE


def api_table():
    return PyCapsule_New(<void *>&api_functions, CRBM_TABLE_CAPSULE, NULL)


cdef void destroy_api_model(object capsule) noexcept:
    api_functions.destroy(<crbm_rbm *>PyCapsule_GetPointer(capsule, CRBM_MODEL_CAPSULE))


def api_model(spec):
    cdef size_t n_hidden = len(spec.intercept_hidden), n_units = len(spec.intercept_visible), i
    cdef cnp.ndarray storage = np.zeros(len(spec.columns) * sizeof(crbm_column), np.uint8)
    cdef crbm_column *columns = <crbm_column *>cnp.PyArray_DATA(storage)
    for i, column in enumerate(spec.columns):
        columns[i].kind, columns[i].n_labels = column.kind, column.n_labels
        columns[i].labels = floats(column.labels, column.n_labels)
        columns[i].offset, columns[i].scale, columns[i].variance = column.offset, column.scale, column.variance
        columns[i].takes_strays = column.takes_strays

    cdef crbm_spec c
    c.n_columns, c.n_hidden, c.columns, c.hidden = len(spec.columns), n_hidden, columns, spec.hidden
    c.components = floats(spec.components, n_hidden * n_units)
    c.intercept_visible = floats(spec.intercept_visible, n_units)
    c.intercept_hidden = floats(spec.intercept_hidden, n_hidden)
    c.hidden_params = floats(spec.hidden_params, len(spec.hidden_params) * n_hidden)
    c.gap_starts = floats(spec.gap_starts, n_units)
    c.kernels = kernels.name

    cdef crbm_rbm *rbm = NULL
    cdef crbm_status status
    with nogil:
        status = api_functions.create(&rbm, &c)
    if status != CRBM_OK:
        raise (MemoryError if status == CRBM_ERROR_MEMORY else ValueError)(api_functions.message(status).decode())
    try:
        return PyCapsule_New(rbm, CRBM_MODEL_CAPSULE, destroy_api_model)
    except MemoryError:
        api_functions.destroy(rbm)
        raise
