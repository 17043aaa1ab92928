/* What each thread has to itself: the graph that it traces, its device, and an executor for each device. */
#include "core.h"

#include <sys/syscall.h>
#include <unistd.h>

tgpy_settings tgpy_config = {.matmul_dtype = "f32"};

static void destroy_thread(PyObject *capsule) {
    tgpy_thread *thread = PyCapsule_GetPointer(capsule, NULL);
    for (int i = 0; i <= TGPY_MOST_GPUS; i++) tg_executor_destroy(thread->idle[i].executor);
    Py_XDECREF(thread->graphs);
    Py_XDECREF(thread->tape_objects);
    PyMem_Free(thread);
}

static tgpy_thread *create_thread(PyObject *storage, PyObject *key) {
    tgpy_thread *thread = PyMem_Calloc(1, sizeof *thread);
    if (!thread) return (tgpy_thread *)PyErr_NoMemory();
    thread->device = TGPY_NO_DEVICE;
    PyObject *capsule = PyCapsule_New(thread, NULL, destroy_thread);
    if (!capsule) {
        PyMem_Free(thread);
        return NULL;
    }
    bool stored = (thread->graphs = PyList_New(0)) && PyDict_SetItem(storage, key, capsule) == 0;
    Py_DECREF(capsule);
    return stored ? thread : NULL;
}

tgpy_thread *tgpy_this_thread(void) {
    PyObject *storage = PyThreadState_GetDict();
    if (!storage) return (tgpy_thread *)PyErr_NoMemory();
    PyObject *capsule = PyDict_GetItemWithError(storage, tgpy.hooks);
    return capsule ? PyCapsule_GetPointer(capsule, NULL) : create_thread(storage, tgpy.hooks);
}

tgpy_graph *tgpy_traced_graph(const tgpy_thread *thread) {
    Py_ssize_t depth = PyList_Size(thread->graphs);
    PyObject *top = depth ? PyList_GetItem(thread->graphs, depth - 1) : Py_None;
    return top == Py_None ? NULL : (tgpy_graph *)top;
}

int tgpy_device_of(const tg_tensor *tensor) {
    const tg_device *device = tg_tensor_device(tensor);
    return device ? (int)strtol(tg_device_name(device) + strlen("cuda:"), NULL, 10) : TGPY_CPU;
}

void tgpy_on_wait(void *thread, bool begins) {
    tgpy_thread *self = thread;
    if (begins) {
        self->waiting = PyEval_SaveThread();
    } else {
        PyEval_RestoreThread(self->waiting);
        self->waiting = NULL;
    }
}

/* Signal handlers run on no other, which therefore need not queue for the GIL to ask. */
bool tgpy_is_main_thread(void) { return syscall(SYS_gettid) == getpid(); }

bool tgpy_should_stop(void *thread) {
    if (!tgpy_is_main_thread()) return false;
    bool was_waiting = ((tgpy_thread *)thread)->waiting;
    if (was_waiting) tgpy_on_wait(thread, false);
    bool stop = PyErr_Occurred() || PyErr_CheckSignals() < 0;
    if (was_waiting) tgpy_on_wait(thread, true);
    return stop;
}

static tg_executor *take_executor(tgpy_thread *thread, int device) {
    tg_executor *executor = thread->idle[device + 1].executor;
    thread->idle[device + 1].executor = NULL;
    if (executor && thread->idle[device + 1].settings_version == tgpy_config.version) return executor;
    tg_executor_destroy(executor);
    char name[24] = "cpu";
    if (device != TGPY_CPU) PyOS_snprintf(name, sizeof name, "cuda:%d", device);
    tg_error error;
    executor = tg_executor_create(
        TG_OPTIONS(tg_executor_options, .device = name, .reference = tgpy_config.reference && device == TGPY_CPU,
                   .threads = tgpy_config.threads, .on_wait = tgpy_on_wait, .should_stop = tgpy_should_stop,
                   .user = thread, .custom_ops = tgpy.custom_ops, .check_numerics = tgpy_config.checks_numerics,
                   .memory_limit_bytes = tgpy_config.memory_limit_bytes, .tf32 = tgpy_config.tf32,
                   .experimental = tgpy_experimental(&tgpy_config), .matmul_dtype = tgpy_config.matmul_dtype),
        &error);
    return executor ? executor : tgpy_raise(error.status, error.message, TGPY_EAGER);
}

tg_executor *tgpy_take_executor(tgpy_thread *thread, int device) {
    tg_executor *executor = take_executor(thread, device);
    tg_executor_set_tapes(executor, thread->tape_count, thread->tapes);
    return executor;
}

void tgpy_return_executor(tgpy_thread *thread, int device, tg_executor *executor, unsigned settings_version) {
    tg_executor *nested = thread->idle[device + 1].executor;
    thread->idle[device + 1].executor = executor;
    thread->idle[device + 1].settings_version = settings_version;
    if (nested) tg_executor_destroy(nested);
}

static PyObject *current_graph(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(nothing)) {
    const tgpy_thread *thread = tgpy_this_thread();
    if (!thread) return NULL;
    PyObject *graph = (PyObject *)tgpy_traced_graph(thread);
    return Py_NewRef(graph ? graph : Py_None);
}

static PyObject *push_graph(PyObject *Py_UNUSED(module), PyObject *graph) {
    if (graph != Py_None && !PyObject_TypeCheck(graph, tgpy.graph_type))
        return PyErr_Format(PyExc_TypeError, "%R is not a Graph", graph);
    const tgpy_thread *thread = tgpy_this_thread();
    return thread && PyList_Append(thread->graphs, graph) == 0 ? Py_NewRef(Py_None) : NULL;
}

static PyObject *pop_graph(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(nothing)) {
    const tgpy_thread *thread = tgpy_this_thread();
    return thread ? PyObject_CallMethod(thread->graphs, "pop", NULL) : NULL;
}

static PyObject *current_device(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(nothing)) {
    const tgpy_thread *thread = tgpy_this_thread();
    if (!thread) return NULL;
    return thread->device == TGPY_NO_DEVICE ? Py_NewRef(Py_None) : PyLong_FromLong(thread->device);
}

static PyObject *set_device(PyObject *Py_UNUSED(module), PyObject *ordinal) {
    tgpy_thread *thread = tgpy_this_thread();
    if (!thread) return NULL;
    long device = ordinal == Py_None ? TGPY_NO_DEVICE : PyLong_AsLong(ordinal);
    if (PyErr_Occurred()) return NULL;
    if (device < TGPY_NO_DEVICE || device >= TGPY_MOST_GPUS)
        return PyErr_Format(PyExc_ValueError, "there is no device %ld", device);
    thread->device = (int)device;
    Py_RETURN_NONE;
}

static PyObject *describe_gpu(PyObject *Py_UNUSED(module), PyObject *args) {
    int ordinal;
    if (!PyArg_ParseTuple(args, "i", &ordinal)) return NULL;
    tg_device_info info = {.size = sizeof info};
    tg_error error;
    if (tg_device_describe(ordinal, &info, &error) != TG_OK) return tgpy_raise(error.status, error.message, TGPY_EAGER);
    return Py_BuildValue("si", info.model, info.capability);
}

static PyObject *gpu_count(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(nothing)) {
    return PyLong_FromLong(tg_device_count(NULL));
}

static PyObject *settings(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(nothing)) {
    return Py_BuildValue("iO", tgpy_config.threads, tgpy_config.reference ? Py_True : Py_False);
}

static PyObject *configure(PyObject *Py_UNUSED(module), PyObject *args) {
    int threads, reference;
    if (!PyArg_ParseTuple(args, "ip", &threads, &reference)) return NULL;
    tgpy_config.threads = threads;
    tgpy_config.reference = reference;
    tgpy_config.version++;
    Py_RETURN_NONE;
}

static PyObject *set_check_numerics(PyObject *Py_UNUSED(module), PyObject *enabled) {
    tgpy_config.checks_numerics = enabled == Py_True;
    tgpy_config.version++;
    Py_RETURN_NONE;
}

static PyObject *memory_limit(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(nothing)) {
    return PyLong_FromSize_t(tgpy_config.memory_limit_bytes);
}

static PyObject *set_memory_limit(PyObject *Py_UNUSED(module), PyObject *limit) {
    size_t limit_bytes = PyLong_AsSize_t(limit);
    if (PyErr_Occurred()) return NULL;
    tgpy_config.memory_limit_bytes = limit_bytes;
    tgpy_config.version++;
    Py_RETURN_NONE;
}

static PyObject *compiler_settings(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(nothing)) {
    return Py_BuildValue("{sOszss}", "tf32", tgpy_config.tf32 ? Py_True : Py_False, "experimental",
                         tgpy_experimental(&tgpy_config), "matmul_dtype", tgpy_config.matmul_dtype);
}

static PyObject *configure_compiler(PyObject *Py_UNUSED(module), PyObject *args, PyObject *keywords) {
    static char *names[] = {"tf32", "experimental", "matmul_dtype", NULL};
    tgpy_settings chosen = tgpy_config;
    int tf32 = chosen.tf32;
    const char *experimental = tgpy_experimental(&tgpy_config), *matmul_dtype = tgpy_config.matmul_dtype;
    if (!PyArg_ParseTupleAndKeywords(args, keywords, "|$pzs", names, &tf32, &experimental, &matmul_dtype)) return NULL;
    if (experimental && strlen(experimental) >= sizeof chosen.experimental)
        return PyErr_Format(PyExc_ValueError, "the list of experiments is too long");
    tg_error error;
    tg_executor *trial = tg_executor_create(
        TG_OPTIONS(tg_executor_options, .threads = 1, .experimental = experimental, .matmul_dtype = matmul_dtype),
        &error);
    if (!trial) return tgpy_raise(error.status, error.message, TGPY_TRACING);
    tg_executor_destroy(trial);
    chosen.tf32 = tf32;
    chosen.names_experiments = experimental != NULL;
    PyOS_snprintf(chosen.experimental, sizeof chosen.experimental, "%s", experimental ? experimental : "");
    PyOS_snprintf(chosen.matmul_dtype, sizeof chosen.matmul_dtype, "%s", matmul_dtype);
    chosen.version++;
    tgpy_config = chosen;
    Py_RETURN_NONE;
}

static PyObject *load_ops(PyObject *Py_UNUSED(module), PyObject *args) {
    const char *path;
    if (!PyArg_ParseTuple(args, "y", &path)) return NULL;
    int count = 0;
    while (tg_op_set_name(tgpy.custom_ops, count)) count++;
    tg_error error;
    if (tg_op_set_load(tgpy.custom_ops, path, &error) != TG_OK)
        return tgpy_raise(error.status, error.message, TGPY_EAGER);
    PyObject *names = PyList_New(0);
    for (const char *name; names && (name = tg_op_set_name(tgpy.custom_ops, count)); count++) {
        PyObject *item = PyUnicode_FromString(name);
        if (!item || PyList_Append(names, item) < 0) Py_CLEAR(names);
        Py_XDECREF(item);
    }
    return names;
}

static PyMethodDef functions[] = {
    {"load_ops", load_ops, METH_VARARGS, NULL},
    {"current_graph", current_graph, METH_NOARGS, NULL},
    {"push_graph", push_graph, METH_O, NULL},
    {"pop_graph", pop_graph, METH_NOARGS, NULL},
    {"current_device", current_device, METH_NOARGS, NULL},
    {"set_device", set_device, METH_O, NULL},
    {"gpu_count", gpu_count, METH_NOARGS, NULL},
    {"describe_gpu", describe_gpu, METH_VARARGS, NULL},
    {"settings", settings, METH_NOARGS, NULL},
    {"configure", configure, METH_VARARGS, NULL},
    {"compiler_settings", compiler_settings, METH_NOARGS, NULL},
    {"configure_compiler", TGPY_METHOD(configure_compiler), METH_VARARGS | METH_KEYWORDS, NULL},
    {"set_check_numerics", set_check_numerics, METH_O, NULL},
    {"memory_limit", memory_limit, METH_NOARGS, NULL},
    {"set_memory_limit", set_memory_limit, METH_O, NULL},
    {0},
};

bool tgpy_add_thread(PyObject *module) { return PyModule_AddFunctions(module, functions) == 0; }
