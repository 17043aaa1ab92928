/* profile(): compiles a Graph or a model's file for a profile, and runs it. */
#include "core.h"

enum { TRACE_EVENTS = 50000 };

typedef struct session {
    tg_graph *graph;
    tg_profile *profile;
    tg_program *program;
    tg_context *context;
    tg_error error;
} session;

static void *raise_error(const session *s) { return tgpy_raise(s->error.status, s->error.message, TGPY_RUNNING); }

static bool compile(session *s, PyObject *source, const char *device, bool traces) {
    if (!tgpy_graph_of(source, &s->graph)) return false;
    s->profile = tg_profile_create(TG_OPTIONS(tg_profile_options, .trace_events = traces * TRACE_EVENTS), &s->error);
    if (!s->profile) return raise_error(s);
    s->program = tg_compile(s->graph, TG_OPTIONS(tg_compile_options, .device = device, .profile = s->profile,
                                                 .matmul_dtype = tgpy_config.matmul_dtype));
    if (!s->program) return tgpy_raise(tg_graph_status(s->graph), tg_graph_error(s->graph), TGPY_RUNNING);
    tg_context_options options = {sizeof options, .threads = tgpy_config.threads,
                                  .device_outputs = tg_program_device(s->program) != NULL};
    s->context = tg_context_create(s->program, &options, &s->error);
    return s->context || raise_error(s);
}

/* The first run reports any fault in them. */
static bool bind_inputs(const session *s, PyObject *inputs) {
    PyObject *key, *value;
    for (Py_ssize_t at = 0; PyDict_Next(inputs, &at, &key, &value);) {
        const char *name = PyUnicode_AsUTF8AndSize(key, NULL);
        const tgpy_operand *input = tgpy_as_operand(value);
        if (PyErr_Occurred()) return false;
        if (!input) return PyErr_Format(PyExc_TypeError, "%R is not a tensor", value);
        tg_tensor *tensor = tgpy_operand_tensor(input);
        if (!tensor) return false;
        tg_context_set_input(s->context, name, tensor);
        tg_tensor_release(tensor);
    }
    return true;
}

/* The first run only warms up. */
static bool run(const session *s, int runs) {
    for (int64_t i = 0; i <= runs; i++) {
        PyThreadState *waiting = PyEval_SaveThread();
        tg_status status = tg_context_run(s->context);
        PyEval_RestoreThread(waiting);
        if (status != TG_OK) return tgpy_raise(status, tg_context_error(s->context), TGPY_EAGER);
        if (PyErr_CheckSignals() < 0) return false;
        if (i == 0) tg_profile_reset(s->profile);
    }
    return true;
}

static PyObject *decode(const char *text) { return PyUnicode_DecodeUTF8(text, (Py_ssize_t)strlen(text), "replace"); }

static PyObject *report(session *s, const char *trace) {
    if (trace && tg_profile_save_trace(s->profile, trace, &s->error) != TG_OK) return raise_error(s);
    const tg_profile_summary *summary = tg_profile_read(s->profile, &s->error);
    if (!summary) return raise_error(s);
    PyObject *sites = PyList_New(summary->site_count);
    for (int i = 0; sites && i < summary->site_count; i++) {
        const tg_profile_site *site = summary->sites[i];
        PyObject *fields =
            Py_BuildValue("NNNNLddddLis", decode(site->name), decode(site->ops), decode(site->places),
                          decode(site->shapes), (long long)site->calls, site->seconds, site->flops, site->bytes,
                          site->limit_share, (long long)site->items, site->threads, site->variant);
        if (!fields || PyList_SetItem(sites, i, fields) < 0) Py_CLEAR(sites);
    }
    return sites ? Py_BuildValue("dNN", summary->seconds, sites, decode(summary->table)) : NULL;
}

static PyObject *profile(PyObject *Py_UNUSED(module), PyObject *args) {
    PyObject *source, *inputs;
    int runs;
    const char *device, *trace = NULL;
    if (!PyArg_ParseTuple(args, "OO!si|y", &source, &PyDict_Type, &inputs, &device, &runs, &trace)) return NULL;
    session s = {0};
    PyObject *result =
        compile(&s, source, device, trace) && bind_inputs(&s, inputs) && run(&s, runs) ? report(&s, trace) : NULL;
    tg_context_destroy(s.context);
    tg_program_release(s.program);
    tg_profile_destroy(s.profile);
    tg_graph_destroy(s.graph);
    return result;
}

static PyMethodDef functions[] = {{"profile", profile, METH_VARARGS, NULL}, {0}};

bool tgpy_add_profile(PyObject *module) { return PyModule_AddFunctions(module, functions) == 0; }
