/* Model: a tg_model, which can be called in a graph that is being traced. */
#include "core.h"

typedef struct model {
    PyObject ob_base;
    tg_model *model;
} model;

static PyObject *create(PyTypeObject *type, PyObject *args, PyObject *Py_UNUSED(keywords)) {
    const char *name, *contents;
    Py_ssize_t size_bytes;
    if (!PyArg_ParseTuple(args, "yz#", &name, &contents, &size_bytes)) return NULL;
    model *self = (model *)PyType_GenericAlloc(type, 0);
    if (!self) return NULL;
    tg_error error;
    PyThreadState *waiting = PyEval_SaveThread();
    self->model = contents ? tg_model_open_bytes(name, contents, (size_t)size_bytes, NULL, &error)
                           : tg_model_open(name, NULL, &error);
    PyEval_RestoreThread(waiting);
    if (self->model) return (PyObject *)self;
    Py_DECREF(self);
    return tgpy_raise(error.status, error.message, TGPY_RUNNING);
}

static void destroy(model *self) {
    tg_model_release(self->model);
    tgpy_free(self);
}

static PyObject *describe_ports(const model *self, const tg_model_port *(*port_at)(const tg_model *, int)) {
    PyObject *ports = PyList_New(0);
    const tg_model_port *port;
    for (int i = 0; ports && (port = port_at(self->model, i)); i++) {
        PyObject *dims = port->rank < 0 ? Py_NewRef(Py_None) : tgpy_dims_tuple(port->rank, port->dims);
        PyObject *fields = Py_BuildValue("yyONiiii", port->name, port->type, tgpy.dtypes[port->dtype], dims,
                                         port->ragged_rank, port->is_sequence, port->is_optional, port->has_default);
        if (!fields || PyList_Append(ports, fields) < 0) Py_CLEAR(ports);
        Py_XDECREF(fields);
    }
    return ports;
}

static PyObject *ports(const model *self, PyObject *Py_UNUSED(nothing)) {
    PyObject *inputs = describe_ports(self, tg_model_input);
    return inputs ? Py_BuildValue("NN", inputs, describe_ports(self, tg_model_output)) : NULL;
}

static PyObject *build(const model *self, tgpy_graph *graph, tg_loc where, PyObject *given, tg_value *inputs) {
    int count = (int)PyList_Size(given);
    for (int i = 0; i < count; i++) {
        PyObject *input = PyList_GetItem(given, i);
        inputs[i] = input == Py_None ? NULL : tgpy_to_value(graph, where, input);
        if (PyErr_Occurred()) return NULL;
    }
    const tg_value *outputs;
    count = tg_call_model_at(where, graph->graph, self->model, count, inputs, &outputs);
    PyObject *list = count < 0 ? tgpy_raise_from_graph(graph) : PyList_New(count);
    for (int i = 0; list && i < count; i++) {
        PyObject *output = outputs[i] ? tgpy_wrap_value(graph, outputs[i]) : Py_NewRef(Py_None);
        if (!output || PyList_SetItem(list, i, output) < 0) Py_CLEAR(list);
    }
    return list;
}

static PyObject *call(const model *self, PyObject *args) {
    PyObject *graph, *given, *owner;
    tg_loc where;
    if (!PyArg_ParseTuple(args, "O!O!", tgpy.graph_type, &graph, &PyList_Type, &given) ||
        !tgpy_user_line(&where, &owner))
        return NULL;
    tg_value *inputs = (tg_value *)PyMem_Calloc((size_t)PyList_Size(given) + 1, sizeof(tg_value));
    PyObject *outputs = inputs ? build(self, (tgpy_graph *)graph, where, given, inputs) : PyErr_NoMemory();
    PyMem_Free((void *)inputs);
    Py_DECREF(owner);
    return outputs;
}

static PyMethodDef methods[] = {
    {"ports", TGPY_METHOD(ports), METH_NOARGS, NULL},
    {"call", TGPY_METHOD(call), METH_VARARGS, NULL},
    {0},
};

static PyType_Slot slots[] = {{Py_tp_new, create}, {Py_tp_dealloc, destroy}, {Py_tp_methods, methods}, {0}};
static PyType_Spec spec = {"tengra._core.Model", sizeof(model), 0, Py_TPFLAGS_DEFAULT, slots};

bool tgpy_add_model(PyObject *module) { return tgpy_add_type(module, &spec, NULL); }
