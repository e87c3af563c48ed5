/* The API of crbm.h for Python extensions, which reach the installed package's copy of it and link against nothing.
   The three functions here need the GIL. Those in the table do not. */
#ifndef CRBM_CAPSULE_H
#define CRBM_CAPSULE_H

#include <Python.h>

#include "crbm.h"

#define CRBM_TABLE_CAPSULE "crbm.capi.table"
#define CRBM_MODEL_CAPSULE "crbm.capi.model"

/* Each member is the function of crbm.h with that name. */
typedef struct {
    unsigned version; /* the package's CRBM_API_VERSION, and always the first member */
    crbm_status (*create)(crbm_rbm **, const crbm_spec *);
    void (*destroy)(crbm_rbm *);
    size_t (*n_columns)(const crbm_rbm *);
    size_t (*n_hidden)(const crbm_rbm *);
    size_t (*workspace_size)(const crbm_rbm *, size_t);
    crbm_status (*workspace_init)(crbm_workspace **, void *, size_t, const crbm_rbm *);
    crbm_status (*features)(float *, const float *, size_t, crbm_workspace *);
    crbm_status (*free_energy)(double *, const float *, size_t, crbm_workspace *);
    crbm_status (*gibbs)(float *, const float *, size_t, uint64_t, uint64_t, crbm_workspace *);
    const char *(*message)(crbm_status);
} crbm_api;

/* The table, which lasts as long as the process; or NULL with an exception set. */
static inline const crbm_api *crbm_import(void) {
    const crbm_api *api = (const crbm_api *)PyCapsule_Import(CRBM_TABLE_CAPSULE, 0);
    if (!api || api->version == CRBM_API_VERSION) return api;
    PyErr_Format(PyExc_ImportError,
                 "This extension was built for version %u of crbm's C API, but the installed crbm has version %u. "
                 "Rebuild the extension against it.",
                 (unsigned)CRBM_API_VERSION, api->version);
    return NULL;
}

/* A new reference to an object that owns a fitted crbm.RBM's model as it stands now, whatever is done to the RBM
   afterwards; or NULL with an exception set. */
static inline PyObject *crbm_hold_model(PyObject *rbm) {
    PyObject *module = PyImport_ImportModule("crbm.capi");
    if (!module) return NULL;
    PyObject *owner = PyObject_CallMethod(module, "hold_model", "(O)", rbm);
    Py_DECREF(module);
    return owner;
}

/* Valid while the owner lives. */
static inline const crbm_rbm *crbm_held_model(PyObject *owner) {
    return (const crbm_rbm *)PyCapsule_GetPointer(owner, CRBM_MODEL_CAPSULE);
}

#endif
