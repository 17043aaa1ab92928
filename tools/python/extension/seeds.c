/* The process's seeds, and the values of traced tensors that start variables. */
#include "core.h"

/* Gives NULL for None. */
static bool to_seed(PyObject *object, int64_t *room, const int64_t **out_seed) {
    *out_seed = object == Py_None ? NULL : room;
    return !*out_seed || (*room = PyLong_AsLongLong(object)) != -1 || !PyErr_Occurred();
}

/* Others' runs may hold the states that this restarts, and may be waiting for the GIL. */
static PyObject *set_seed(PyObject *Py_UNUSED(module), PyObject *object) {
    int64_t room;
    const int64_t *seed;
    if (!to_seed(object, &room, &seed)) return NULL;
    PyThreadState *waiting = PyEval_SaveThread();
    tg_seeds_set(tgpy.seeds, seed, NULL);
    PyEval_RestoreThread(waiting);
    Py_RETURN_NONE;
}

static PyObject *own_variable(tg_variable *variable, const tg_error *error) {
    if (!variable) return tgpy_raise(error->status, error->message, TGPY_EAGER);
    tgpy_operand *self = (tgpy_operand *)PyType_GenericAlloc(tgpy.variable_type, 0);
    if (self)
        self->variable = variable;
    else
        tg_variable_release(variable);
    return (PyObject *)self;
}

static PyObject *random_state(PyObject *Py_UNUSED(module), PyObject *args) {
    const char *op;
    PyObject *dtype_like, *object;
    tg_dtype dtype;
    int64_t room;
    const int64_t *seed;
    const tgpy_thread *thread = tgpy_this_thread();
    if (!thread || !PyArg_ParseTuple(args, "sOO", &op, &dtype_like, &object) || !tgpy_to_dtype(dtype_like, &dtype) ||
        !to_seed(object, &room, &seed))
        return NULL;
    tgpy_graph *graph = tgpy_traced_graph(thread);
    tg_error error;
    PyThreadState *waiting = PyEval_SaveThread();
    tg_variable *state = graph ? tg_seeds_for_graph(tgpy.seeds, &graph->seeded_ops, seed, &error)
                               : tg_seeds_for_call(tgpy.seeds, op, dtype, seed, &error);
    PyEval_RestoreThread(waiting);
    return own_variable(state, &error);
}

static PyObject *unseeded_state(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(nothing)) {
    tg_error error;
    return own_variable(tg_random_state_create(NULL, NULL, &error), &error);
}

static PyObject *snapshot_seeds(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(nothing)) {
    tg_error error;
    PyThreadState *waiting = PyEval_SaveThread();
    tg_tensor *snapshot = tg_seeds_snapshot(tgpy.seeds, &error);
    PyEval_RestoreThread(waiting);
    return snapshot ? tgpy_own_tensor(snapshot) : tgpy_raise(error.status, error.message, TGPY_EAGER);
}

static PyObject *restore_seeds(PyObject *Py_UNUSED(module), PyObject *args) {
    const tgpy_operand *snapshot;
    if (!PyArg_ParseTuple(args, "O!", tgpy.tensor_type, &snapshot)) return NULL;
    tg_error error;
    PyThreadState *waiting = PyEval_SaveThread();
    tg_status status = tg_seeds_restore(tgpy.seeds, snapshot->tensor, &error);
    PyEval_RestoreThread(waiting);
    return status == TG_OK ? Py_NewRef(Py_None) : tgpy_raise(status, error.message, TGPY_EAGER);
}

static PyObject *evaluate(PyObject *Py_UNUSED(module), PyObject *args) {
    const tgpy_operand *traced;
    if (!PyArg_ParseTuple(args, "O!", tgpy.tensor_type, &traced)) return NULL;
    tg_error error;
    PyThreadState *waiting = PyEval_SaveThread();
    tg_tensor *tensor = tg_value_evaluate(traced->value, &error);
    PyEval_RestoreThread(waiting);
    return tensor ? tgpy_own_tensor(tensor) : tgpy_raise(error.status, error.message, TGPY_EAGER);
}

static PyMethodDef functions[] = {
    {"set_seed", set_seed, METH_O, NULL},
    {"random_state", random_state, METH_VARARGS, NULL},
    {"unseeded_state", unseeded_state, METH_NOARGS, NULL},
    {"snapshot_seeds", snapshot_seeds, METH_NOARGS, NULL},
    {"restore_seeds", restore_seeds, METH_VARARGS, NULL},
    {"evaluate", evaluate, METH_VARARGS, NULL},
    {0},
};

bool tgpy_add_seeds(PyObject *module) {
    tgpy.seeds = tg_seeds_create(NULL, NULL);
    if (!tgpy.seeds) return PyErr_NoMemory();
    return PyModule_AddFunctions(module, functions) == 0;
}
