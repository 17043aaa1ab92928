/* Graph: a tg_graph, which ops are added to while it is on top of a thread's stack. */
#include "core.h"

void *tgpy_raise_from_graph(const tgpy_graph *graph) {
    return tgpy_raise(tg_graph_status(graph->graph), tg_graph_error(graph->graph), TGPY_TRACING);
}

bool tgpy_user_line(tg_loc *out_where, PyObject **out_owner) {
    *out_owner = PyObject_CallMethod(tgpy.hooks, "encoded_user_line", NULL);
    if (*out_owner && !PyArg_ParseTuple(*out_owner, "yi", &out_where->file, &out_where->line)) Py_CLEAR(*out_owner);
    return *out_owner;
}

bool tgpy_graph_of(PyObject *source, tg_graph **out_graph) {
    if (PyObject_TypeCheck(source, tgpy.graph_type)) {
        *out_graph = tg_graph_retain(((tgpy_graph *)source)->graph);
        return true;
    }
    char *path;
    if (PyBytes_AsStringAndSize(source, &path, NULL) < 0) return false;
    *out_graph = tg_graph_create(TG_OPTIONS(tg_graph_options, .custom_ops = tgpy.custom_ops));
    tg_graph_load(*out_graph, path);
    return true;
}

static PyObject *create(PyTypeObject *type, PyObject *Py_UNUSED(args), PyObject *Py_UNUSED(keywords)) {
    tgpy_graph *self = (tgpy_graph *)PyType_GenericAlloc(type, 0);
    if (!self) return NULL;
    self->graph = tg_graph_create(TG_OPTIONS(tg_graph_options, .custom_ops = tgpy.custom_ops));
    if (self->graph) return (PyObject *)self;
    Py_DECREF(self);
    return PyErr_NoMemory();
}

static void destroy(tgpy_graph *self) {
    tg_graph_destroy(self->graph);
    Py_XDECREF(self->uses);
    tgpy_free(self);
}

static PyObject *input(tgpy_graph *self, PyObject *args) {
    const char *name, *type;
    tg_loc where;
    PyObject *owner;
    if (!PyArg_ParseTuple(args, "ss", &name, &type) || !tgpy_user_line(&where, &owner)) return NULL;
    tg_value value = tg_input_at(where, self->graph, name, type);
    Py_DECREF(owner);
    return value ? tgpy_wrap_value(self, value) : tgpy_raise_from_graph(self);
}

static PyObject *output(tgpy_graph *self, PyObject *args) {
    const char *name;
    tg_loc where;
    PyObject *result, *owner;
    if (!PyArg_ParseTuple(args, "sO", &name, &result) || !tgpy_user_line(&where, &owner)) return NULL;
    tg_value value = tgpy_to_value(self, where, result);
    if (value) tg_output_at(where, self->graph, name, value);
    Py_DECREF(owner);
    return value && tg_graph_status(self->graph) == TG_OK ? Py_NewRef(Py_None) : tgpy_raise_from_graph(self);
}

static PyObject *save(const tgpy_graph *self, PyObject *args) {
    const char *path;
    tg_error error;
    if (!PyArg_ParseTuple(args, "y", &path)) return NULL;
    if (tg_graph_save(self->graph, path, &error) != TG_OK) return tgpy_raise(error.status, error.message, TGPY_RUNNING);
    Py_RETURN_NONE;
}

static PyObject *export(const tgpy_graph *self, PyObject *args) {
    const char *path;
    int shared, freestanding, tf32;
    PyObject *shapes;
    tg_export_options options = {.size = sizeof options};
    if (!PyArg_ParseTuple(args, "yppzzzzzpzzO!", &path, &shared, &freestanding, &options.weights, &options.target,
                          &options.cpu, &options.device, &options.arch, &tf32, &options.experimental,
                          &options.matmul_dtype, &PyTuple_Type, &shapes))
        return NULL;
    options.shared = shared;
    options.freestanding = freestanding;
    options.tf32 = tf32;
    options.shape_count = (int)PyTuple_Size(shapes);
    const char **texts = (const char **)PyMem_Calloc((size_t)options.shape_count + 1, sizeof *texts);
    if (!texts) return PyErr_NoMemory();
    options.shapes = texts;
    tg_error error = {0};
    tg_status status = TG_INVALID_ARGUMENT;
    if (tgpy_read_strings(shapes, texts)) {
        PyThreadState *waiting = PyEval_SaveThread();
        status = tg_export(self->graph, path, &options, &error);
        PyEval_RestoreThread(waiting);
    }
    PyMem_Free((void *)texts);
    return status == TG_OK ? Py_NewRef(Py_None) : tgpy_raise(status, error.message, TGPY_RUNNING);
}

static PyObject *variable_uses(tgpy_graph *self, PyObject *Py_UNUSED(nothing)) {
    if (!self->uses) self->uses = PyList_New(0);
    return Py_XNewRef(self->uses);
}

static PyMethodDef methods[] = {
    {"variable_uses", TGPY_METHOD(variable_uses), METH_NOARGS, NULL},
    {"save", TGPY_METHOD(save), METH_VARARGS, NULL},
    {"export", TGPY_METHOD(export), METH_VARARGS, NULL},
    {"input", TGPY_METHOD(input), METH_VARARGS, NULL},
    {"output", TGPY_METHOD(output), METH_VARARGS, NULL},
    {0},
};

static PyType_Slot slots[] = {{Py_tp_new, create}, {Py_tp_dealloc, destroy}, {Py_tp_methods, methods}, {0}};
static PyType_Spec spec = {"tengra._core.Graph", sizeof(tgpy_graph), 0, Py_TPFLAGS_DEFAULT | Py_TPFLAGS_BASETYPE,
                           slots};

bool tgpy_add_graph(PyObject *module) { return (tgpy.graph_type = tgpy_add_type(module, &spec, NULL)); }
