/* dump(), explain() and check(), each of a Graph or a model's file. */
#include "core.h"

typedef struct request {
    tg_graph *graph;
    tg_compile_options compiling;
    int count;
    const char **names;
    tg_tensor **tensors;
    tg_error error;
} request;

/* `target` is the tuple (device, cpu, arch, disable, tf32, experimental, matmul_dtype). */
static bool open_request(request *r, PyObject *source, PyObject *target) {
    tg_compile_options *c = &r->compiling;
    int tf32;
    if (!PyArg_ParseTuple(target, "zzzzpzz", &c->device, &c->cpu, &c->arch, &c->disable, &tf32, &c->experimental,
                          &c->matmul_dtype))
        return false;
    c->size = sizeof *c;
    c->tf32 = tf32;
    return tgpy_graph_of(source, &r->graph);
}

/* The dict holds the names. */
static bool read_inputs(request *r, PyObject *inputs) {
    r->names = (const char **)PyMem_Calloc((size_t)PyDict_Size(inputs) + 1, sizeof *r->names);
    r->tensors = (tg_tensor **)PyMem_Calloc((size_t)PyDict_Size(inputs) + 1, sizeof(tg_tensor *));
    if (!r->names || !r->tensors) return PyErr_NoMemory();
    PyObject *key, *value;
    for (Py_ssize_t at = 0; PyDict_Next(inputs, &at, &key, &value); r->count++) {
        const tgpy_operand *input = tgpy_as_operand(value);
        if (!input) return PyErr_Format(PyExc_TypeError, "%R is not a tensor", value);
        r->names[r->count] = PyBytes_AsString(key);
        r->tensors[r->count] = r->names[r->count] ? tgpy_operand_tensor(input) : NULL;
        if (!r->tensors[r->count]) return false;
    }
    return true;
}

static PyObject *close_request(request *r, PyObject *result) {
    if (!result) tgpy_raise(r->error.status, r->error.message, TGPY_RUNNING);
    for (int i = 0; i < r->count; i++) tg_tensor_release(r->tensors[i]);
    PyMem_Free((void *)r->names);
    PyMem_Free((void *)r->tensors);
    tg_graph_destroy(r->graph);
    return result;
}

static PyObject *decode(const char *text) {
    return PyUnicode_DecodeUTF8(text, (Py_ssize_t)strlen(text), "backslashreplace");
}

static PyObject *dump(PyObject *Py_UNUSED(module), PyObject *args) {
    PyObject *source, *target;
    const char *stage, *path = NULL;
    request r = {0};
    tg_dump_options options = {sizeof options, .compile = &r.compiling};
    if (!PyArg_ParseTuple(args, "OO!zzz|y", &source, &PyTuple_Type, &target, &stage, &options.format, &options.passes,
                          &path) ||
        !open_request(&r, source, target))
        return NULL;
    if (path) {
        PyThreadState *waiting = PyEval_SaveThread();
        tg_status status = tg_dump_save(r.graph, stage, path, &options, &r.error);
        PyEval_RestoreThread(waiting);
        return close_request(&r, status == TG_OK ? Py_NewRef(Py_None) : NULL);
    }
    const char *text = tg_dump(r.graph, stage, &options);
    return close_request(&r, text ? decode(text)
                                  : tgpy_raise(tg_graph_status(r.graph), tg_graph_error(r.graph), TGPY_TRACING));
}

static PyObject *explain(PyObject *Py_UNUSED(module), PyObject *args) {
    PyObject *source, *target, *inputs;
    const char *path;
    int profiles;
    request r = {0};
    tg_explain_options options = {sizeof options, .compile = &r.compiling, .threads = tgpy_config.threads,
                                  .should_stop = tgpy_is_interrupted};
    if (!PyArg_ParseTuple(args, "OO!O!yyp", &source, &PyTuple_Type, &target, &PyDict_Type, &inputs, &path,
                          &options.title, &profiles))
        return NULL;
    options.no_profile = !profiles;
    if (!open_request(&r, source, target) || !read_inputs(&r, inputs)) return close_request(&r, NULL);
    PyThreadState *waiting = PyEval_SaveThread();
    tg_status status = tg_explain(r.graph, r.count, r.names, r.tensors, path, &options, &r.error);
    PyEval_RestoreThread(waiting);
    return close_request(&r, status == TG_OK ? Py_NewRef(Py_None) : NULL);
}

static PyObject *check(PyObject *Py_UNUSED(module), PyObject *args) {
    PyObject *source, *target, *inputs;
    int is_exact;
    request r = {0};
    tg_check_options options = {sizeof options, .compile = &r.compiling, .threads = tgpy_config.threads,
                                .should_stop = tgpy_is_interrupted};
    if (!PyArg_ParseTuple(args, "OO!O!ddp", &source, &PyTuple_Type, &target, &PyDict_Type, &inputs, &options.rtol,
                          &options.atol, &is_exact))
        return NULL;
    options.exact = is_exact;
    if (!open_request(&r, source, target) || !read_inputs(&r, inputs)) return close_request(&r, NULL);
    PyThreadState *waiting = PyEval_SaveThread();
    tg_check_report *report = tg_check(r.graph, r.count, r.names, r.tensors, &options, &r.error);
    PyEval_RestoreThread(waiting);
    PyObject *fields =
        report ? Py_BuildValue("NNddNNNNN", PyBool_FromLong(report->agrees), decode(report->text), report->rtol,
                               report->largest_error, decode(report->output), decode(report->op), decode(report->place),
                               decode(report->pass), decode(report->kernels))
               : NULL;
    tg_check_report_destroy(report);
    return close_request(&r, fields);
}

static PyMethodDef functions[] = {
    {"dump", dump, METH_VARARGS, NULL},
    {"explain", explain, METH_VARARGS, NULL},
    {"check", check, METH_VARARGS, NULL},
    {0},
};

bool tgpy_add_inspect(PyObject *module) { return PyModule_AddFunctions(module, functions) == 0; }
