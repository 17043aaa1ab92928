/* Python's objects as tg_args. The common kinds are known here, and tengra._hooks turns any other into one of them. */
#include "core.h"

enum { MOST_NESTING = 64 };

void tgpy_arguments_init(tgpy_arguments *arguments, tgpy_graph *graph) {
    arguments->graph = graph;
    arguments->device = TGPY_CPU;
    arguments->held = NULL;
    arguments->used = 0;
}

void tgpy_arguments_deinit(tgpy_arguments *arguments) { Py_CLEAR(arguments->held); }

/* Takes over a new reference, or passes on a failure. */
static PyObject *hold(tgpy_arguments *arguments, PyObject *object) {
    if (!object) return NULL;
    if (!arguments->held) arguments->held = PyList_New(0);
    bool held = arguments->held && PyList_Append(arguments->held, object) == 0;
    Py_DECREF(object);
    return held ? object : NULL;
}

static void *allocate(tgpy_arguments *arguments, size_t size_bytes) {
    PyObject *memory = hold(arguments, PyByteArray_FromStringAndSize(NULL, (Py_ssize_t)size_bytes));
    return memory ? PyByteArray_AsString(memory) : NULL;
}

static bool fits_count(Py_ssize_t count) {
    if (count > INT_MAX) PyErr_SetString(PyExc_OverflowError, "a list or string is too long for an op");
    return count <= INT_MAX;
}

static tg_arg *allocate_args(tgpy_arguments *arguments, Py_ssize_t count) {
    if (count > TGPY_INLINE_ARGS - arguments->used)
        return fits_count(count) ? allocate(arguments, (size_t)count * sizeof(tg_arg)) : NULL;
    arguments->used += (int)count;
    return arguments->room + arguments->used - count;
}

static bool convert(tgpy_arguments *arguments, PyObject *object, tg_arg *out, int depth);

static void note_device(tgpy_arguments *arguments, const tg_tensor *tensor) {
    if (arguments->device == TGPY_CPU) arguments->device = tgpy_device_of(tensor);
}

static bool convert_operand(tgpy_arguments *arguments, const tgpy_operand *operand, tg_arg *out) {
    if (operand->value && operand->graph == arguments->graph) {
        *out = (tg_arg){.kind = TG_ARG_VALUE, .as.value = operand->value};
        return true;
    }
    if (operand->variable) {
        if (arguments->device == TGPY_CPU) arguments->device = tg_variable_gpu(operand->variable);
        *out = (tg_arg){.kind = TG_ARG_VARIABLE, .as.variable = operand->variable};
        return !arguments->graph || !arguments->graph->uses ||
               tgpy_append_address(arguments->graph->uses, operand->variable);
    }
    tg_tensor *tensor = tgpy_operand_tensor(operand);
    if (!tensor) return false;
    note_device(arguments, tensor);
    tg_tensor_release(tensor);
    *out = (tg_arg){.kind = TG_ARG_TENSOR, .as.tensor = operand->tensor};
    return true;
}

static bool convert_integer(PyObject *integer, tg_arg *out) {
    int overflow;
    *out = (tg_arg){.kind = TG_ARG_INT, .as.integer = PyLong_AsLongLongAndOverflow(integer, &overflow)};
    if (!overflow) return true;
    *out = (tg_arg){.kind = TG_ARG_UINT, .as.natural = PyLong_AsUnsignedLongLong(integer)};
    if (!PyErr_Occurred()) return true;
    PyErr_Clear();
    tgpy_raise(TG_BAD_CONVERSION, "an integer is too large for any dtype", TGPY_EAGER);
    return false;
}

static bool convert_string(PyObject *object, tg_arg *out) {
    tg_string string;
    if (!tgpy_read_string(object, &string) || !fits_count(string.length)) return false;
    *out = (tg_arg){.kind = TG_ARG_STRING, .count = (int)string.length, .as.chars = string.data};
    return true;
}

static bool convert_items(tgpy_arguments *arguments, PyObject *tuple, tg_arg_kind kind, tg_arg *out, int depth) {
    if (!tuple) return false;
    Py_ssize_t count = PyTuple_Size(tuple);
    tg_arg *items = allocate_args(arguments, count);
    if (!items) return false;
    for (Py_ssize_t i = 0; i < count; i++)
        if (!convert(arguments, PyTuple_GetItem(tuple, i), &items[i], depth + 1)) return false;
    *out = (tg_arg){.kind = kind, .count = (int)count, .as.items = items};
    return true;
}

static PyObject *slice_parts(PyObject *slice) {
    return Py_BuildValue("NNN", PyObject_GetAttrString(slice, "start"), PyObject_GetAttrString(slice, "stop"),
                         PyObject_GetAttrString(slice, "step"));
}

typedef struct body {
    PyObject *callable;
    tgpy_graph *graph;
} body;

static PyObject *call_body(const body *self, int count, const tg_value *values) {
    PyObject *tensors = PyTuple_New(count);
    for (int i = 0; tensors && i < count; i++) {
        PyObject *tensor = tgpy_wrap_value(self->graph, values[i]);
        if (!tensor || PyTuple_SetItem(tensors, i, tensor) < 0) Py_CLEAR(tensors);
    }
    PyObject *returned = tensors ? PyObject_CallObject(self->callable, tensors) : NULL;
    Py_XDECREF(tensors);
    if (!returned) return NULL;
    PyObject *results =
        PyList_Check(returned) || PyTuple_Check(returned) ? PySequence_Tuple(returned) : PyTuple_Pack(1, returned);
    Py_DECREF(returned);
    return results;
}

static bool yield_all(tgpy_graph *graph, PyObject *results) {
    tg_loc where;
    PyObject *owner;
    if (!tgpy_user_line(&where, &owner)) return false;
    bool converted = true;
    for (Py_ssize_t i = 0; converted && i < PyTuple_Size(results); i++) {
        tg_value value = tgpy_to_value(graph, where, PyTuple_GetItem(results, i));
        converted = value;
        if (value) tg_yield_at(where, graph->graph, value);
    }
    Py_DECREF(owner);
    return converted;
}

/* An exception stays raised while the op unwinds, and so reaches the op's caller as it was. */
static void build_body(tg_graph *graph, void *user, int count, const tg_value *values) {
    const body *self = user;
    PyObject *results = call_body(self, count, values);
    if (!results || !yield_all(self->graph, results))
        tg_graph_fail(graph, TG_INVALID_ARGUMENT, "a function raised an exception while it was traced");
    Py_XDECREF(results);
}

static bool convert_callable(tgpy_arguments *arguments, PyObject *callable, tg_arg *out) {
    body *made = allocate(arguments, sizeof *made);
    if (!made) return false;
    *made = (body){callable, arguments->graph};
    *out = (tg_arg){.kind = TG_ARG_BODY, .as.body = {build_body, made}};
    return true;
}

static bool convert_rare(tgpy_arguments *arguments, PyObject *object, tg_arg *out, int depth) {
    if (PyObject_TypeCheck(object, tgpy.array_type) || PyObject_TypeCheck(object, tgpy.scalar_type)) {
        const tgpy_operand *copy = (tgpy_operand *)hold(arguments, tgpy_copy_array(object));
        if (copy) *out = (tg_arg){.kind = TG_ARG_ARRAY, .as.tensor = copy->tensor};
        if (copy || PyErr_Occurred()) return copy;
    }
    if (PyCallable_Check(object) && !PyType_Check(object)) return convert_callable(arguments, object, out);
    PyObject *plain = hold(arguments, PyObject_CallMethod(tgpy.hooks, "make_plain", "(O)", object));
    return plain && convert(arguments, plain, out, depth + 1);
}

static bool convert(tgpy_arguments *arguments, PyObject *object, tg_arg *out, int depth) {
    const PyTypeObject *type = Py_TYPE(object);
    if (depth > MOST_NESTING) {
        tgpy_raise(TG_BAD_CONVERSION, "the lists are nested too deeply", TGPY_EAGER);
        return false;
    }
    if (type == &PyFloat_Type) {
        *out = (tg_arg){.kind = TG_ARG_FLOAT, .as.real = PyFloat_AsDouble(object)};
    } else if (type == &PyLong_Type) {
        return convert_integer(object, out);
    } else if (object == Py_None || object == Py_Ellipsis) {
        *out = (tg_arg){.kind = object == Py_None ? TG_ARG_NONE : TG_ARG_ELLIPSIS};
    } else if (type == &PyBool_Type) {
        *out = (tg_arg){.kind = TG_ARG_BOOL, .as.boolean = object == Py_True};
    } else if (tgpy_as_operand(object)) {
        return convert_operand(arguments, (tgpy_operand *)object, out);
    } else if (PyTuple_Check(object)) {
        return convert_items(arguments, object, TG_ARG_LIST, out, depth);
    } else if (PyList_Check(object)) { /* copied, since another thread may change it while the op runs */
        return convert_items(arguments, hold(arguments, PyList_AsTuple(object)), TG_ARG_LIST, out, depth);
    } else if (type == &PySlice_Type) {
        return convert_items(arguments, hold(arguments, slice_parts(object)), TG_ARG_SLICE, out, depth);
    } else if (type == tgpy.dtype_type) {
        *out = (tg_arg){.kind = TG_ARG_DTYPE};
        return tgpy_to_dtype(object, &out->as.dtype);
    } else if (PyUnicode_Check(object) || PyBytes_Check(object)) {
        return convert_string(object, out);
    } else if (type == &PyComplex_Type) {
        *out = (tg_arg){.kind = TG_ARG_COMPLEX,
                        .as.parts = {PyComplex_RealAsDouble(object), PyComplex_ImagAsDouble(object)}};
    } else {
        return convert_rare(arguments, object, out, depth);
    }
    return true;
}

tg_arg *tgpy_convert(tgpy_arguments *arguments, PyObject *const *objects, Py_ssize_t count) {
    tg_arg *args = allocate_args(arguments, count);
    for (Py_ssize_t i = 0; args && i < count; i++)
        if (!convert(arguments, objects[i], &args[i], 0)) return NULL;
    return args;
}
