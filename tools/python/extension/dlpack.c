/* DLPack's capsules. A consumer renames a capsule to take over its tensor; one that keeps its name was never used. */
#include "core.h"

static const char versioned[] = "dltensor_versioned", legacy[] = "dltensor";

/* Borrowing a tensor and dropping it calls its deleter. */
static void destroy_capsule(PyObject *capsule) {
    if (PyCapsule_IsValid(capsule, versioned))
        tg_tensor_release(tg_tensor_from_dlpack(PyCapsule_GetPointer(capsule, versioned), NULL, NULL));
    else if (PyCapsule_IsValid(capsule, legacy))
        tg_tensor_release(tg_tensor_from_legacy_dlpack(PyCapsule_GetPointer(capsule, legacy), NULL, NULL));
}

static tg_tensor *copy_of(const tg_tensor *tensor, bool to_host, tg_error *error) {
    tg_device *device = to_host ? NULL : tg_tensor_device(tensor);
    return device ? tg_tensor_to_device(tensor, device, error) : tg_tensor_to_host(tensor, NULL, error);
}

static PyObject *to_dlpack(PyObject *Py_UNUSED(module), PyObject *args) {
    const tgpy_operand *operand;
    int is_versioned, copies, to_host;
    if (!PyArg_ParseTuple(args, "O!ppp", tgpy.operand_type, &operand, &is_versioned, &copies, &to_host)) return NULL;
    tg_tensor *own = tgpy_operand_tensor(operand);
    if (!own) return NULL;
    tg_error error;
    PyThreadState *waiting = PyEval_SaveThread();
    tg_tensor *lent = copies ? copy_of(own, to_host, &error) : tg_tensor_retain(own);
    void *managed = !lent          ? NULL
                    : is_versioned ? (void *)tg_tensor_to_dlpack(lent, &error)
                                   : (void *)tg_tensor_to_legacy_dlpack(lent, &error);
    PyEval_RestoreThread(waiting);
    tg_tensor_release(lent);
    tg_tensor_release(own);
    if (!managed) return PyErr_Format(PyExc_BufferError, "%s", error.message);
    return PyCapsule_New(managed, is_versioned ? versioned : legacy, destroy_capsule);
}

static PyObject *from_dlpack(PyObject *Py_UNUSED(module), PyObject *capsule) {
    bool is_versioned = PyCapsule_IsValid(capsule, versioned);
    if (!is_versioned && !PyCapsule_IsValid(capsule, legacy))
        return tgpy_raise(TG_BAD_CONVERSION, "from_dlpack: this is no DLPack capsule, or has been used", TGPY_EAGER);
    void *managed = PyCapsule_GetPointer(capsule, is_versioned ? versioned : legacy);
    tg_error error;
    tg_tensor *tensor = is_versioned ? tg_tensor_from_dlpack(managed, NULL, &error)
                                     : tg_tensor_from_legacy_dlpack(managed, NULL, &error);
    if (!tensor) return tgpy_raise(error.status, error.message, TGPY_EAGER);
    PyCapsule_SetName(capsule, is_versioned ? "used_dltensor_versioned" : "used_dltensor");
    return tgpy_own_tensor(tensor);
}

static PyMethodDef functions[] = {
    {"to_dlpack", to_dlpack, METH_VARARGS, NULL},
    {"from_dlpack", from_dlpack, METH_O, NULL},
    {0},
};

bool tgpy_add_dlpack(PyObject *module) { return PyModule_AddFunctions(module, functions) == 0; }
