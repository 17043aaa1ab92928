/* Tape: a tg_tape. A thread's executors record on the tapes that it has set. */
#include "core.h"

typedef struct tape {
    PyObject ob_base;
    tg_tape *tape;
} tape;

static PyObject *create(PyTypeObject *type, PyObject *args, PyObject *Py_UNUSED(keywords)) {
    int watches_variables;
    if (!PyArg_ParseTuple(args, "p", &watches_variables)) return NULL;
    tape *self = (tape *)PyType_GenericAlloc(type, 0);
    if (!self) return NULL;
    self->tape = tg_tape_create(watches_variables, NULL, NULL);
    if (self->tape) return (PyObject *)self;
    Py_DECREF(self);
    return PyErr_NoMemory();
}

static void destroy(tape *self) {
    tg_tape_destroy(self->tape);
    tgpy_free(self);
}

static bool to_watched(PyObject *object, tg_watched *out_watched) {
    const tgpy_operand *operand = tgpy_as_operand(object);
    if (!operand || operand->value)
        return PyErr_Format(PyExc_TypeError, "%R is not an eager tensor or a variable", object);
    *out_watched = (tg_watched){operand->tensor, operand->variable};
    return true;
}

/* The elements of a list, in both of the forms that the C API takes. */
typedef struct operands {
    int count;
    tg_watched *watched;
    tg_tensor **tensors;
} operands;

static bool read_operands(PyObject *list, operands *out) {
    out->count = (int)PyList_Size(list);
    out->watched = PyMem_Calloc((size_t)out->count + 1, sizeof(tg_watched));
    out->tensors = (tg_tensor **)PyMem_Calloc((size_t)out->count + 1, sizeof(tg_tensor *));
    if (!out->watched || !out->tensors) return PyErr_NoMemory();
    for (int i = 0; i < out->count; i++) {
        PyObject *item = PyList_GetItem(list, i);
        if (item != Py_None && !to_watched(item, &out->watched[i])) return false;
        out->tensors[i] = out->watched[i].tensor;
    }
    return true;
}

static void free_operands(operands *list) {
    PyMem_Free(list->watched);
    PyMem_Free((void *)list->tensors);
}

/* Of tensors, and None for each NULL. */
static PyObject *make_list(tg_tensor *const *tensors, int count) {
    PyObject *list = PyList_New(count);
    for (int i = 0; list && i < count; i++) {
        PyObject *item = tensors[i] ? tgpy_own_tensor(tg_tensor_retain(tensors[i])) : Py_NewRef(Py_None);
        if (!item || PyList_SetItem(list, i, item) < 0) Py_CLEAR(list);
    }
    return list;
}

static PyObject *none_unless_failed(tg_status status, const tg_error *error) {
    return status == TG_OK ? Py_NewRef(Py_None) : tgpy_raise(status, error->message, TGPY_EAGER);
}

static PyObject *watch(const tape *self, PyObject *object) {
    tg_watched watched = {0};
    tg_error error;
    return to_watched(object, &watched) ? none_unless_failed(tg_tape_watch(self->tape, watched, &error), &error) : NULL;
}

static PyObject *variables(const tape *self, PyObject *Py_UNUSED(nothing)) {
    PyObject *list = PyList_New(0);
    for (int i = 0; list && tg_tape_variable(self->tape, i); i++)
        if (!tgpy_append_address(list, tg_tape_variable(self->tape, i))) Py_CLEAR(list);
    return list;
}

static int device_for(const tgpy_thread *thread, const operands *targets) {
    if (thread->device != TGPY_NO_DEVICE) return thread->device;
    return targets->count ? tgpy_device_of(targets->tensors[0]) : TGPY_CPU;
}

static PyObject *find_gradients(const tape *self, const operands *targets, const operands *seeds, operands *sources) {
    tgpy_thread *thread = tgpy_this_thread();
    if (!thread) return NULL;
    int device = device_for(thread, targets);
    unsigned settings_version = tgpy_config.version;
    tg_executor *executor = tgpy_take_executor(thread, device);
    if (!executor) return NULL;
    tg_tensor **found = sources->tensors;
    tg_status status = tg_tape_gradients(self->tape, executor, targets->count, targets->watched, seeds->tensors,
                                         sources->count, sources->watched, found);
    PyObject *list = status == TG_OK ? make_list(found, sources->count)
                                     : tgpy_raise(status, tg_executor_error(executor), TGPY_EAGER);
    for (int i = 0; i < sources->count; i++) tg_tensor_release(found[i]);
    tgpy_return_executor(thread, device, executor, settings_version);
    return list;
}

static PyObject *gradients(const tape *self, PyObject *args) {
    PyObject *lists[3], *result = NULL;
    if (!PyArg_ParseTuple(args, "O!O!O!", &PyList_Type, &lists[0], &PyList_Type, &lists[1], &PyList_Type, &lists[2]))
        return NULL;
    if (PyList_Size(lists[0]) != PyList_Size(lists[1]))
        return PyErr_Format(PyExc_ValueError, "each target needs one output gradient");
    operands targets = {0}, seeds = {0}, sources = {0};
    if (read_operands(lists[0], &targets) && read_operands(lists[1], &seeds) && read_operands(lists[2], &sources))
        result = find_gradients(self, &targets, &seeds, &sources);
    free_operands(&targets);
    free_operands(&seeds);
    free_operands(&sources);
    return result;
}

/* `user` is a tuple: the function, and the counts of outputs and of inputs. */
static bool pull(void *user, tg_tensor *const *seeds, tg_tensor **out_gradients) {
    PyObject *function;
    int output_count, input_count;
    if (!PyArg_ParseTuple(user, "Oii", &function, &output_count, &input_count)) return false;
    PyObject *given = PyObject_CallFunction(function, "N", make_list(seeds, output_count));
    operands found = {0};
    bool succeeded = given && PyList_Check(given) && read_operands(given, &found) && found.count == input_count;
    for (int i = 0; succeeded && i < input_count; i++) out_gradients[i] = tg_tensor_retain(found.tensors[i]);
    free_operands(&found);
    Py_XDECREF(given);
    return succeeded;
}

static void release(void *user) { Py_DECREF((PyObject *)user); }

static PyObject *record(const tape *self, PyObject *args) {
    PyObject *input_list, *output_list, *function, *user = NULL, *result = NULL;
    if (!PyArg_ParseTuple(args, "O!O!O", &PyList_Type, &input_list, &PyList_Type, &output_list, &function)) return NULL;
    operands inputs = {0}, outputs = {0};
    if (read_operands(input_list, &inputs) && read_operands(output_list, &outputs))
        user = Py_BuildValue("Oii", function, outputs.count, inputs.count);
    if (user) {
        tg_error error;
        tg_custom_step step = {inputs.watched, outputs.tensors, inputs.count, outputs.count, pull, release, user};
        result = none_unless_failed(tg_tape_record(self->tape, &step, &error), &error);
    }
    free_operands(&inputs);
    free_operands(&outputs);
    return result;
}

static PyMethodDef methods[] = {
    {"watch", TGPY_METHOD(watch), METH_O, NULL},
    {"variables", TGPY_METHOD(variables), METH_NOARGS, NULL},
    {"gradients", TGPY_METHOD(gradients), METH_VARARGS, NULL},
    {"record", TGPY_METHOD(record), METH_VARARGS, NULL},
    {0},
};

static PyType_Slot slots[] = {{Py_tp_new, create}, {Py_tp_dealloc, destroy}, {Py_tp_methods, methods}, {0}};
static PyType_Spec spec = {"tengra._core.Tape", sizeof(tape), 0, Py_TPFLAGS_DEFAULT, slots};

static PyObject *set_tapes(PyObject *Py_UNUSED(module), PyObject *tapes) {
    tgpy_thread *thread = tgpy_this_thread();
    if (!thread) return NULL;
    Py_ssize_t count = PyTuple_Size(tapes);
    if (count < 0) return NULL;
    if (count > TGPY_MOST_TAPES)
        return PyErr_Format(PyExc_ValueError, "at most %d tapes can record at once", TGPY_MOST_TAPES);
    for (Py_ssize_t i = 0; i < count; i++)
        if (Py_TYPE(PyTuple_GetItem(tapes, i)) != tgpy.tape_type)
            return PyErr_Format(PyExc_TypeError, "%R are not all tapes", tapes);
    for (Py_ssize_t i = 0; i < count; i++) thread->tapes[i] = ((tape *)PyTuple_GetItem(tapes, i))->tape;
    PyObject *before = thread->tape_objects;
    thread->tape_objects = Py_NewRef(tapes);
    thread->tape_count = (int)count;
    Py_XDECREF(before);
    Py_RETURN_NONE;
}

static PyObject *current_tapes(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(nothing)) {
    const tgpy_thread *thread = tgpy_this_thread();
    if (!thread) return NULL;
    return thread->tape_objects ? Py_NewRef(thread->tape_objects) : PyTuple_New(0);
}

static PyMethodDef functions[] = {
    {"set_tapes", set_tapes, METH_O, NULL}, {"current_tapes", current_tapes, METH_NOARGS, NULL}, {0}};

bool tgpy_append_address(PyObject *list, const tg_variable *variable) {
    PyObject *address = PyLong_FromVoidPtr((void *)variable);
    bool appended = address && PyList_Append(list, address) == 0;
    Py_XDECREF(address);
    return appended;
}

bool tgpy_add_tape(PyObject *module) {
    tgpy.tape_type = tgpy_add_type(module, &spec, NULL);
    return tgpy.tape_type && PyModule_AddFunctions(module, functions) == 0;
}
