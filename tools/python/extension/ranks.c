/* MPI's ranks. Each call may wait for the others, so it lets go of the GIL. */
#include "core.h"

static PyObject *join_ranks(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(nothing)) {
    int rank, size;
    tg_error error;
    PyThreadState *waiting = PyEval_SaveThread();
    tg_status status = tg_ranks_join(&rank, &size, &error);
    PyEval_RestoreThread(waiting);
    return status == TG_OK ? Py_BuildValue("ii", rank, size) : tgpy_raise(status, error.message, TGPY_EAGER);
}

static PyObject *broadcast_variables(PyObject *Py_UNUSED(module), PyObject *args) {
    PyObject *variables;
    int root;
    if (!PyArg_ParseTuple(args, "O!i", &PyTuple_Type, &variables, &root)) return NULL;
    for (Py_ssize_t i = 0; i < PyTuple_Size(variables); i++) {
        const tgpy_operand *operand = tgpy_as_operand(PyTuple_GetItem(variables, i));
        if (!operand || !operand->variable) return PyErr_Format(PyExc_TypeError, "item %zd is not a variable", i);
        tg_error error;
        PyThreadState *waiting = PyEval_SaveThread();
        tg_status status = tg_ranks_broadcast(1, &operand->variable, root, NULL, &error);
        PyEval_RestoreThread(waiting);
        if (status != TG_OK) return tgpy_raise(status, error.message, TGPY_EAGER);
    }
    Py_RETURN_NONE;
}

static PyMethodDef functions[] = {
    {"join_ranks", join_ranks, METH_NOARGS, NULL},
    {"broadcast_variables", broadcast_variables, METH_VARARGS, NULL},
    {0},
};

bool tgpy_add_ranks(PyObject *module) { return PyModule_AddFunctions(module, functions) == 0; }
