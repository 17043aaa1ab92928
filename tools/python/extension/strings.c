/* Tensors of strings, to and from Python's lists. */
#include "core.h"

bool tgpy_read_string(PyObject *object, tg_string *out_string) {
    Py_ssize_t length = 0;
    const char *chars = NULL;
    if (PyUnicode_Check(object))
        chars = PyUnicode_AsUTF8AndSize(object, &length);
    else
        PyBytes_AsStringAndSize(object, (char **)&chars, &length);
    *out_string = (tg_string){chars, length};
    return chars;
}

static PyObject *pack_into(tg_string *strings, PyObject *items) {
    int64_t count = PyTuple_Size(items);
    for (Py_ssize_t i = 0; i < count; i++) {
        PyObject *item = PyTuple_GetItem(items, i);
        if (!PyUnicode_Check(item) && !PyBytes_Check(item)) Py_RETURN_NONE;
        if (!tgpy_read_string(item, &strings[i])) return NULL;
    }
    tg_error error;
    tg_tensor *tensor = tg_tensor_create(TG_STRING, 1, &count, strings, NULL, &error);
    return tensor ? tgpy_own_tensor(tensor) : tgpy_raise(error.status, error.message, TGPY_EAGER);
}

static PyObject *pack_strings(PyObject *Py_UNUSED(module), PyObject *sequence) {
    PyObject *items = PySequence_Tuple(sequence);
    if (!items) return NULL;
    tg_string *strings = PyMem_Malloc((size_t)PyTuple_Size(items) * sizeof *strings);
    PyObject *tensor = strings ? pack_into(strings, items) : PyErr_NoMemory();
    PyMem_Free(strings);
    Py_DECREF(items);
    return tensor;
}

static PyObject *unpack_strings(PyObject *Py_UNUSED(module), PyObject *args) {
    const tgpy_operand *operand;
    if (!PyArg_ParseTuple(args, "O!", tgpy.operand_type, &operand)) return NULL;
    tg_tensor *tensor = tgpy_operand_tensor(operand);
    if (!tensor) return NULL;
    PyObject *list = tg_tensor_dtype(tensor) == TG_STRING ? PyList_New(tg_tensor_element_count(tensor))
                                                          : PyErr_Format(PyExc_TypeError, "it holds no strings");
    for (Py_ssize_t i = 0; list && i < PyList_Size(list); i++) {
        tg_string string = tg_tensor_get_string(tensor, i);
        PyObject *bytes = PyBytes_FromStringAndSize(string.data, string.length);
        if (!bytes || PyList_SetItem(list, i, bytes) < 0) Py_CLEAR(list);
    }
    tg_tensor_release(tensor);
    return list;
}

static PyMethodDef functions[] = {
    {"pack_strings", pack_strings, METH_O, NULL},
    {"unpack_strings", unpack_strings, METH_VARARGS, NULL},
    {0},
};

bool tgpy_add_strings(PyObject *module) { return PyModule_AddFunctions(module, functions) == 0; }
