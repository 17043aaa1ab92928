/* safetensors files, as dicts of tensors. */
#include "core.h"

static void add_to_dict(void *dict, const char *name, tg_tensor *tensor) {
    PyObject *item = PyErr_Occurred() ? NULL : tgpy_own_tensor(tg_tensor_retain(tensor));
    if (item) PyDict_SetItemString(dict, name, item);
    Py_XDECREF(item);
}

static PyObject *read_safetensors(PyObject *Py_UNUSED(module), PyObject *args) {
    const char *path;
    PyObject *dict = PyArg_ParseTuple(args, "y", &path) ? PyDict_New() : NULL;
    tg_error error;
    if (dict && tg_safetensors_read(path, add_to_dict, dict, NULL, &error) != TG_OK)
        tgpy_raise(error.status, error.message, TGPY_EAGER);
    if (PyErr_Occurred()) Py_CLEAR(dict);
    return dict;
}

static bool unpack(PyObject *pair, const char **out_name, tg_tensor **out_tensor) {
    const tgpy_operand *operand;
    if (!PyArg_ParseTuple(pair, "sO!", out_name, tgpy.operand_type, &operand)) return false;
    tg_tensor *tensor = *out_tensor = tgpy_operand_tensor(operand);
    if (!tensor || !tg_tensor_device(tensor)) return tensor;
    tg_error error;
    *out_tensor = tg_tensor_to_host(tensor, NULL, &error);
    tg_tensor_release(tensor);
    return *out_tensor || tgpy_raise(error.status, error.message, TGPY_EAGER);
}

static PyObject *write_safetensors(PyObject *Py_UNUSED(module), PyObject *args) {
    const char *path;
    PyObject *pairs;
    if (!PyArg_ParseTuple(args, "yO!", &path, &PyTuple_Type, &pairs)) return NULL;
    int count = (int)PyTuple_Size(pairs);
    const char **names = (const char **)PyMem_Calloc((size_t)count, sizeof *names);
    tg_tensor **tensors = (tg_tensor **)PyMem_Calloc((size_t)count, sizeof(tg_tensor *));
    bool is_ready = names && tensors;
    if (!is_ready) PyErr_NoMemory();
    for (int i = 0; is_ready && i < count; i++) is_ready = unpack(PyTuple_GetItem(pairs, i), &names[i], &tensors[i]);
    if (is_ready) {
        tg_error error;
        PyThreadState *waiting = PyEval_SaveThread();
        tg_status status = tg_safetensors_write(path, count, names, tensors, NULL, &error);
        PyEval_RestoreThread(waiting);
        if (status != TG_OK) tgpy_raise(status, error.message, TGPY_EAGER);
    }
    for (int i = 0; tensors && i < count; i++) tg_tensor_release(tensors[i]);
    PyMem_Free((void *)names);
    PyMem_Free((void *)tensors);
    return PyErr_Occurred() ? NULL : Py_NewRef(Py_None);
}

static PyMethodDef functions[] = {
    {"read_safetensors", read_safetensors, METH_VARARGS, NULL},
    {"write_safetensors", write_safetensors, METH_VARARGS, NULL},
    {0},
};

bool tgpy_add_files(PyObject *module) { return PyModule_AddFunctions(module, functions) == 0; }
