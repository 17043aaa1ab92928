/* Traces: a tg_function whose body is a Python callable. That gets a Graph and the arguments, and returns what makes
 * the function's result from a list of its outputs, or None if the result is the one output. */
#include "core.h"

enum { INLINE_INPUTS = 16 };

typedef struct traces {
    PyObject ob_base;
    tg_function *function;
    Py_ssize_t input_count;
    PyObject *tracer;
    PyObject *packers; /* by the address of the graph that was traced */
} traces;

static PyObject *wrap_graph(tg_graph *graph) {
    tgpy_graph *self = (tgpy_graph *)PyType_GenericAlloc(tgpy.graph_type, 0);
    if (self) self->graph = tg_graph_retain(graph);
    return (PyObject *)self;
}

static void trace(tg_graph *graph, void *user, int count, const tg_value *arguments) {
    const traces *self = user;
    PyObject *wrapped = wrap_graph(graph), *list = wrapped ? PyList_New(count) : NULL;
    for (int i = 0; list && i < count; i++) {
        PyObject *argument = tgpy_wrap_value((tgpy_graph *)wrapped, arguments[i]);
        if (!argument || PyList_SetItem(list, i, argument) < 0) Py_CLEAR(list);
    }
    PyObject *packer = list ? PyObject_CallFunctionObjArgs(self->tracer, wrapped, list, NULL) : NULL;
    PyObject *key = packer ? PyLong_FromVoidPtr(graph) : NULL;
    if (!key || PyDict_SetItem(self->packers, key, packer) < 0)
        tg_graph_fail(graph, TG_CANCELLED, "an exception was raised");
    Py_XDECREF(key);
    Py_XDECREF(packer);
    Py_XDECREF(list);
    Py_XDECREF(wrapped);
}

bool tgpy_read_strings(PyObject *tuple, const char **out_strings) {
    for (Py_ssize_t i = 0; i < PyTuple_Size(tuple); i++) {
        PyObject *item = PyTuple_GetItem(tuple, i);
        out_strings[i] = item == Py_None ? NULL : PyUnicode_AsUTF8AndSize(item, NULL);
        if (PyErr_Occurred()) return false;
    }
    return true;
}

static bool initialise(traces *self, PyObject *names, PyObject *types) {
    Py_ssize_t count = self->input_count = PyTuple_Size(names);
    if (PyTuple_Size(types) != count) return PyErr_Format(PyExc_ValueError, "each input needs a name and a type");
    const char **strings = (const char **)PyMem_Calloc(2 * (size_t)count + 1, sizeof *strings);
    if (!strings) return PyErr_NoMemory();
    if (tgpy_read_strings(names, strings) && tgpy_read_strings(types, strings + count)) {
        tg_error error;
        self->function = tg_function_create(
            trace, self, (int)count,
            TG_OPTIONS(tg_function_options, .names = strings, .types = strings + count, .custom_ops = tgpy.custom_ops),
            &error);
        if (!self->function) tgpy_raise(error.status, error.message, TGPY_TRACING);
    }
    PyMem_Free((void *)strings);
    return self->function;
}

static PyObject *create(PyTypeObject *type, PyObject *args, PyObject *Py_UNUSED(keywords)) {
    PyObject *tracer, *names, *types;
    if (!PyArg_ParseTuple(args, "OO!O!", &tracer, &PyTuple_Type, &names, &PyTuple_Type, &types)) return NULL;
    traces *self = (traces *)PyType_GenericAlloc(type, 0);
    if (!self) return NULL;
    self->tracer = Py_NewRef(tracer);
    self->packers = PyDict_New();
    if (!self->packers || !initialise(self, names, types)) Py_CLEAR(self);
    return (PyObject *)self;
}

static int traverse(traces *self, visitproc visit, void *arg) {
    Py_VISIT(Py_TYPE((PyObject *)self));
    Py_VISIT(self->tracer);
    Py_VISIT(self->packers);
    return 0;
}

static void destroy(traces *self) {
    PyObject_GC_UnTrack(self);
    tg_function_destroy(self->function);
    Py_XDECREF(self->tracer);
    Py_XDECREF(self->packers);
    tgpy_free(self);
}

/* Borrowed. */
static PyObject *packer_of(const traces *self, const tg_graph *traced) {
    PyObject *key = PyLong_FromVoidPtr((void *)traced),
             *packer = key ? PyDict_GetItemWithError(self->packers, key) : NULL;
    Py_XDECREF(key);
    return packer;
}

static PyObject *pack(PyObject *packer, tg_tensor *const *outputs, int count) {
    if (!packer) return NULL;
    if (packer == Py_None) return tgpy_own_tensor(tg_tensor_retain(outputs[0]));
    PyObject *list = PyList_New(count);
    for (int i = 0; list && i < count; i++) {
        PyObject *output = tgpy_own_tensor(tg_tensor_retain(outputs[i]));
        if (!output || PyList_SetItem(list, i, output) < 0) Py_CLEAR(list);
    }
    PyObject *result = list ? PyObject_CallFunctionObjArgs(packer, list, NULL) : NULL;
    Py_XDECREF(list);
    return result;
}

static PyObject *run(const traces *self, tgpy_thread *thread, tg_tensor *const *inputs) {
    int device = thread->device;
    for (Py_ssize_t i = 0; device == TGPY_NO_DEVICE && i < self->input_count; i++)
        if (tg_tensor_device(inputs[i])) device = tgpy_device_of(inputs[i]);
    if (device == TGPY_NO_DEVICE) device = TGPY_CPU;
    unsigned settings_version = tgpy_config.version;
    tg_executor *executor = tgpy_take_executor(thread, device);
    if (!executor) return NULL;
    tg_tensor *const *outputs;
    const tg_graph *traced;
    int count = tg_function_call(self->function, executor, inputs, &outputs, &traced);
    PyObject *result = count < 0 || PyErr_Occurred()
                           ? tgpy_raise(tg_executor_status(executor), tg_executor_error(executor),
                                        traced ? TGPY_RUNNING : TGPY_TRACING)
                           : pack(packer_of(self, traced), outputs, count);
    tg_executor_drop_results(executor);
    tgpy_return_executor(thread, device, executor, settings_version);
    return result;
}

static PyObject *describe(const traces *self, tgpy_thread *Py_UNUSED(thread), tg_tensor *const *inputs) {
    tg_error error;
    const tg_graph *traced;
    tg_graph *graph = tg_function_graph(self->function, inputs, &traced, &error);
    return graph ? Py_BuildValue("NO", wrap_graph(graph), packer_of(self, traced))
                 : tgpy_raise(error.status, error.message, TGPY_TRACING);
}

/* NotImplemented unless each argument is a tensor that has its value. */
static PyObject *with_tensors(const traces *self, tgpy_thread *thread, PyObject *const *objects, Py_ssize_t count,
                              PyObject *(*action)(const traces *, tgpy_thread *, tg_tensor *const *)) {
    if (count != self->input_count) Py_RETURN_NOTIMPLEMENTED;
    for (Py_ssize_t i = 0; i < count; i++)
        if (!tgpy_as_operand(objects[i]) || !((tgpy_operand *)objects[i])->tensor) Py_RETURN_NOTIMPLEMENTED;
    tg_tensor *room[INLINE_INPUTS] = {0};
    tg_tensor **inputs = count <= INLINE_INPUTS ? room : (tg_tensor **)PyMem_Calloc((size_t)count, sizeof(tg_tensor *));
    if (!inputs) return PyErr_NoMemory();
    for (Py_ssize_t i = 0; i < count; i++) inputs[i] = ((tgpy_operand *)objects[i])->tensor;
    PyObject *result = action(self, thread, inputs);
    if (inputs != room) PyMem_Free((void *)inputs);
    return result;
}

static PyObject *call(const traces *self, PyObject *const *objects, Py_ssize_t count) {
    tgpy_thread *thread = tgpy_this_thread();
    if (!thread) return NULL;
    if (tgpy_traced_graph(thread)) Py_RETURN_NOTIMPLEMENTED;
    return with_tensors(self, thread, objects, count, run);
}

static PyObject *graph(const traces *self, PyObject *const *objects, Py_ssize_t count) {
    return count ? with_tensors(self, NULL, objects, count, describe) : describe(self, NULL, NULL);
}

static PyMethodDef methods[] = {
    {"call", TGPY_METHOD(call), METH_FASTCALL, NULL},
    {"graph", TGPY_METHOD(graph), METH_FASTCALL, NULL},
    {0},
};

static PyType_Slot slots[] = {
    {Py_tp_new, create}, {Py_tp_dealloc, destroy}, {Py_tp_traverse, traverse}, {Py_tp_methods, methods}, {0}};
static PyType_Spec spec = {"tengra._core.Traces", sizeof(traces), 0, Py_TPFLAGS_DEFAULT | Py_TPFLAGS_HAVE_GC, slots};

bool tgpy_add_function(PyObject *module) { return tgpy_add_type(module, &spec, NULL); }
