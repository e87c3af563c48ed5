# cython: language_level=3, boundscheck=False
"""Finds the first row of a stream that a model thinks unlikely, and looks no further."""

cimport crbm.capi as capi

cdef const capi.crbm_api *api = capi.crbm_import()


def first_novel(rbm, const float[:, ::1] rows not None, double threshold):
    """The number of the first float32 row whose free energy is above the threshold, or None."""
    owner = capi.crbm_hold_model(rbm)  # `model` is valid while this lives
    cdef const capi.crbm_rbm *model = capi.crbm_held_model(owner)
    if <size_t>rows.shape[1] != api.n_columns(model):
        raise ValueError(f"The rows have {rows.shape[1]} columns, but the model has {api.n_columns(model)}.")

    memory = bytearray(api.workspace_size(model, 1))
    cdef capi.crbm_workspace *workspace
    cdef capi.crbm_status status = api.workspace_init(&workspace, <char *>memory, len(memory), model)

    cdef Py_ssize_t row = 0
    cdef double energy
    with nogil:
        while status == capi.CRBM_OK and row < rows.shape[0]:
            status = api.free_energy(&energy, &rows[row, 0], 1, workspace)
            if status == capi.CRBM_OK and energy > threshold:
                break
            row += 1
    if status != capi.CRBM_OK:
        raise ValueError(api.message(status).decode())
    return row if row < rows.shape[0] else None
