/* Program: a model's file, compiled for one device. */
#include "core.h"

typedef struct program {
    PyObject ob_base;
    tg_program *program;
    tg_context *idle; /* out while it runs, so that another thread makes its own */
    unsigned settings_version;
} program;

static PyObject *create(PyTypeObject *type, PyObject *args, PyObject *Py_UNUSED(keywords)) {
    const char *path, *device;
    int reference;
    if (!PyArg_ParseTuple(args, "ysp", &path, &device, &reference)) return NULL;
    program *self = (program *)PyType_GenericAlloc(type, 0);
    if (!self) return NULL;
    tgpy_settings config = tgpy_config;
    bool on_gpu = strcmp(device, "cpu") != 0;
    PyThreadState *waiting = PyEval_SaveThread();
    tg_graph *graph = tg_graph_create(TG_OPTIONS(tg_graph_options, .custom_ops = tgpy.custom_ops));
    tg_graph_load(graph, path);
    self->program =
        tg_compile(graph, TG_OPTIONS(tg_compile_options, .device = device, .eager = reference,
                                     .check_numerics = config.checks_numerics, .tf32 = on_gpu && config.tf32,
                                     .experimental = on_gpu ? tgpy_experimental(&config) : NULL,
                                     .matmul_dtype = config.matmul_dtype));
    PyEval_RestoreThread(waiting);
    if (!self->program) {
        Py_CLEAR(self);
        tgpy_raise(tg_graph_status(graph), tg_graph_error(graph), TGPY_RUNNING);
    }
    tg_graph_destroy(graph);
    return (PyObject *)self;
}

static void destroy(program *self) {
    tg_context_destroy(self->idle);
    tg_program_release(self->program);
    tgpy_free(self);
}

PyObject *tgpy_dims_tuple(int rank, const int64_t *dims) {
    PyObject *tuple = PyTuple_New(rank);
    for (int axis = 0; tuple && axis < rank; axis++) {
        PyObject *size = dims[axis] < 0 ? Py_NewRef(Py_None) : PyLong_FromLongLong(dims[axis]);
        if (!size || PyTuple_SetItem(tuple, axis, size) < 0) Py_CLEAR(tuple);
    }
    return tuple;
}

static PyObject *describe_ports(const program *self, const tg_port *(*port_at)(const tg_program *, int)) {
    PyObject *ports = PyDict_New();
    const tg_port *port;
    for (int i = 0; ports && (port = port_at(self->program, i)); i++) {
        PyObject *dims = tgpy_dims_tuple(port->rank, port->dims);
        PyObject *type = Py_BuildValue("NO", dims, tgpy.dtypes[port->dtype]);
        if (!type || PyDict_SetItemString(ports, port->name, type) < 0) Py_CLEAR(ports);
        Py_XDECREF(type);
    }
    return ports;
}

static PyObject *ports(const program *self, PyObject *Py_UNUSED(nothing)) {
    PyObject *inputs = describe_ports(self, tg_program_input);
    return inputs ? Py_BuildValue("NN", inputs, describe_ports(self, tg_program_output)) : NULL;
}

bool tgpy_is_interrupted(void *Py_UNUSED(user)) {
    if (!tgpy_is_main_thread()) return false;
    PyGILState_STATE state = PyGILState_Ensure();
    bool has_raised = PyErr_CheckSignals() < 0;
    PyGILState_Release(state);
    return has_raised;
}

static tg_context *take_context(program *self) {
    tg_context *context = self->idle;
    self->idle = NULL;
    if (context && self->settings_version == tgpy_config.version) return context;
    tg_context_destroy(context);
    self->settings_version = tgpy_config.version;
    tg_error error;
    context = tg_context_create(self->program,
                                TG_OPTIONS(tg_context_options, .threads = tgpy_config.threads,
                                           .device_outputs = tg_program_device(self->program) != NULL,
                                           .should_stop = tgpy_is_interrupted,
                                           .memory_limit_bytes = tgpy_config.memory_limit_bytes),
                                &error);
    return context ? context : tgpy_raise(error.status, error.message, TGPY_EAGER);
}

static bool bind_inputs(const program *self, tg_context *context, PyObject *const *inputs, Py_ssize_t count) {
    if (count != tg_program_input_count(self->program)) return PyErr_Format(PyExc_TypeError, "each input is needed");
    for (int i = 0; i < count; i++) {
        const tgpy_operand *input = tgpy_as_operand(inputs[i]);
        if (!input) return PyErr_Format(PyExc_TypeError, "%R is not a tensor", inputs[i]);
        tg_tensor *tensor = tgpy_operand_tensor(input);
        if (!tensor) return false;
        tg_status status = tg_context_set_input(context, tg_program_input(self->program, i)->name, tensor);
        tg_tensor_release(tensor);
        if (status != TG_OK) return tgpy_raise(status, tg_context_error(context), TGPY_EAGER);
    }
    return true;
}

static PyObject *run_bound(const program *self, tg_context *context) {
    PyThreadState *waiting = PyEval_SaveThread();
    tg_status status = tg_context_run(context);
    PyEval_RestoreThread(waiting);
    if (status != TG_OK) return tgpy_raise(status, tg_context_error(context), TGPY_EAGER);
    PyObject *outputs = PyDict_New();
    const tg_port *port;
    for (int i = 0; outputs && (port = tg_program_output(self->program, i)); i++) {
        PyObject *output = tgpy_own_tensor(tg_tensor_retain(tg_context_output(context, port->name)));
        if (!output || PyDict_SetItemString(outputs, port->name, output) < 0) Py_CLEAR(outputs);
        Py_XDECREF(output);
    }
    return outputs;
}

static PyObject *run(program *self, PyObject *const *inputs, Py_ssize_t count) {
    tg_context *context = take_context(self);
    if (!context) return NULL;
    PyObject *outputs = bind_inputs(self, context, inputs, count) ? run_bound(self, context) : NULL;
    if (outputs && !self->idle)
        self->idle = context;
    else
        tg_context_destroy(context);
    return outputs;
}

static PyMethodDef methods[] = {
    {"ports", TGPY_METHOD(ports), METH_NOARGS, NULL},
    {"run", TGPY_METHOD(run), METH_FASTCALL, NULL},
    {0},
};

static PyType_Slot slots[] = {{Py_tp_new, create}, {Py_tp_dealloc, destroy}, {Py_tp_methods, methods}, {0}};
static PyType_Spec spec = {"tengra._core.Program", sizeof(program), 0, Py_TPFLAGS_DEFAULT, slots};

bool tgpy_add_program(PyObject *module) { return tgpy_add_type(module, &spec, NULL); }
