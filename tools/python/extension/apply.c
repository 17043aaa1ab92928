/* Calling an op by name: at once, or into the graph that the thread is tracing. */
#include "core.h"

typedef struct call {
    const char *op;
    const tg_arg *args;
    int count;
    bool gives_list;
} call;

/* Either array may be given. */
static PyObject *wrap_results(const call *c, int count, tg_tensor *const *tensors, tgpy_graph *graph,
                              const tg_value *values) {
    if (!c->gives_list && count != 1) return PyErr_Format(PyExc_TypeError, "%s has %d results, not one", c->op, count);
    PyObject *list = c->gives_list ? PyList_New(count) : NULL;
    if (c->gives_list && !list) return NULL;
    for (int i = 0; i < count; i++) {
        PyObject *result = graph ? tgpy_wrap_value(graph, values[i]) : tgpy_own_tensor(tg_tensor_retain(tensors[i]));
        if (!list) return result;
        if (result && PyList_SetItem(list, i, result) == 0) continue;
        Py_DECREF(list);
        return NULL;
    }
    return list;
}

static PyObject *execute(const call *c, tgpy_thread *thread, int device) {
    unsigned settings_version = tgpy_config.version;
    tg_executor *executor = tgpy_take_executor(thread, device);
    if (!executor) return NULL;
    tg_tensor *const *tensors;
    int count = tg_execute_at((tg_loc){0}, executor, c->op, c->count, c->args, &tensors);
    PyObject *results = count < 0 || PyErr_Occurred()
                            ? tgpy_raise(tg_executor_status(executor), tg_executor_error(executor), TGPY_EAGER)
                            : wrap_results(c, count, tensors, NULL, NULL);
    tg_executor_drop_results(executor);
    tgpy_return_executor(thread, device, executor, settings_version);
    return results;
}

static PyObject *build(const call *c, tgpy_graph *graph) {
    tg_loc where;
    PyObject *owner;
    if (!tgpy_user_line(&where, &owner)) return NULL;
    const tg_value *values;
    int count = tg_apply_at(where, graph->graph, c->op, c->count, c->args, &values);
    Py_DECREF(owner);
    return count < 0 ? tgpy_raise_from_graph(graph) : wrap_results(c, count, NULL, graph, values);
}

static bool name_keywords(tg_arg *args, PyObject *names, Py_ssize_t count) {
    for (Py_ssize_t i = 0; i < count; i++) {
        args[i].name = PyUnicode_AsUTF8AndSize(PyTuple_GetItem(names, i), NULL);
        if (!args[i].name) return false;
    }
    return true;
}

static PyObject *dispatch(const char *op, PyObject *const *objects, Py_ssize_t positional, PyObject *keywords,
                          bool gives_list) {
    tgpy_thread *thread = tgpy_this_thread();
    if (!thread) return NULL;
    Py_ssize_t named = keywords ? PyTuple_Size(keywords) : 0;
    tgpy_graph *graph = tgpy_traced_graph(thread);
    tgpy_arguments arguments;
    tgpy_arguments_init(&arguments, graph);
    tg_arg *args = tgpy_convert(&arguments, objects, positional + named);
    PyObject *results = NULL;
    if (args && name_keywords(args + positional, keywords, named)) {
        call c = {op, args, (int)(positional + named), gives_list};
        int device = thread->device == TGPY_NO_DEVICE ? arguments.device : thread->device;
        results = graph ? build(&c, graph) : execute(&c, thread, device);
    }
    tgpy_arguments_deinit(&arguments);
    return results;
}

PyObject *tgpy_apply(const char *op, PyObject *const *objects, Py_ssize_t count) {
    return dispatch(op, objects, count, NULL, false);
}

tg_value tgpy_to_value(tgpy_graph *graph, tg_loc where, PyObject *object) {
    tgpy_arguments arguments;
    tgpy_arguments_init(&arguments, graph);
    const tg_arg *arg = tgpy_convert(&arguments, &object, 1);
    const tg_value *values = NULL;
    if (arg && arg->kind == TG_ARG_VALUE)
        values = &arg->as.value;
    else if (arg && tg_apply_at(where, graph->graph, "convert_to_tensor", 1, arg, &values) < 0)
        tgpy_raise_from_graph(graph);
    tg_value value = values ? values[0] : NULL;
    tgpy_arguments_deinit(&arguments);
    return value;
}

static PyObject *dispatch_by_name(PyObject *const *objects, Py_ssize_t count, PyObject *keywords, bool gives_list) {
    if (count < 1) return PyErr_Format(PyExc_TypeError, "the name of an op is missing");
    const char *op = PyUnicode_AsUTF8AndSize(objects[0], NULL);
    return op ? dispatch(op, objects + 1, count - 1, keywords, gives_list) : NULL;
}

static PyObject *apply(PyObject *Py_UNUSED(module), PyObject *const *objects, Py_ssize_t count, PyObject *keywords) {
    return dispatch_by_name(objects, count, keywords, false);
}

static PyObject *apply_many(PyObject *Py_UNUSED(module), PyObject *const *objects, Py_ssize_t count,
                            PyObject *keywords) {
    return dispatch_by_name(objects, count, keywords, true);
}

static PyMethodDef functions[] = {
    {"apply", TGPY_METHOD(apply), METH_FASTCALL | METH_KEYWORDS, NULL},
    {"apply_many", TGPY_METHOD(apply_many), METH_FASTCALL | METH_KEYWORDS, NULL},
    {0},
};

bool tgpy_add_apply(PyObject *module) { return PyModule_AddFunctions(module, functions) == 0; }
