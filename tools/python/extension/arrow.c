/* Arrow's capsules. Each holds one struct, which a consumer moves out by clearing its `release`. */
#include "core.h"

static const char schema_name[] = "arrow_schema", array_name[] = "arrow_array", stream_name[] = "arrow_array_stream";

static void destroy_capsule(PyObject *capsule) {
    void *held = PyCapsule_GetPointer(capsule, PyCapsule_GetName(capsule));
    struct ArrowSchema *schema = PyCapsule_IsValid(capsule, schema_name) ? held : NULL;
    struct ArrowArray *array = schema ? NULL : held;
    if (schema && schema->release) schema->release(schema);
    if (array && array->release) array->release(array);
    free(held);
}

static PyObject *create_capsule(size_t size_bytes, const char *name, void **out_struct) {
    *out_struct = calloc(1, size_bytes);
    if (!*out_struct) return PyErr_NoMemory();
    PyObject *capsule = PyCapsule_New(*out_struct, name, destroy_capsule);
    if (!capsule) free(*out_struct);
    return capsule;
}

static PyObject *to_arrow(PyObject *Py_UNUSED(module), PyObject *args) {
    const tgpy_operand *operand;
    if (!PyArg_ParseTuple(args, "O!", tgpy.operand_type, &operand)) return NULL;
    tg_tensor *tensor = tgpy_operand_tensor(operand);
    void *schema, *array;
    PyObject *first = tensor ? create_capsule(sizeof(struct ArrowSchema), schema_name, &schema) : NULL;
    PyObject *second = first ? create_capsule(sizeof(struct ArrowArray), array_name, &array) : NULL, *pair = NULL;
    if (second) {
        tg_error error;
        PyThreadState *waiting = PyEval_SaveThread();
        tg_status status = tg_tensor_to_arrow(tensor, schema, array, &error);
        PyEval_RestoreThread(waiting);
        pair = status == TG_OK ? PyTuple_Pack(2, first, second) : tgpy_raise(status, error.message, TGPY_EAGER);
    }
    Py_XDECREF(first);
    Py_XDECREF(second);
    tg_tensor_release(tensor);
    return pair;
}

/* `fill_for` is given the names that lead to the column. */
static PyObject *read_tensor(tg_arrow *arrow, PyObject *fill_for, PyObject *names) {
    PyObject *given = PyObject_CallObject(fill_for, names);
    if (!given) return NULL;
    const tgpy_operand *operand = tgpy_as_operand(given);
    tg_tensor *fill = operand ? tgpy_operand_tensor(operand) : NULL;
    Py_DECREF(given);
    if (operand && !fill) return NULL;
    tg_error error;
    PyThreadState *waiting = PyEval_SaveThread();
    tg_tensor *tensor = tg_tensor_from_arrow(arrow, fill, &error);
    PyEval_RestoreThread(waiting);
    tg_tensor_release(fill);
    return tensor ? tgpy_own_tensor(tensor) : tgpy_raise(error.status, error.message, TGPY_EAGER);
}

static PyObject *read_all(tg_arrow *arrow, PyObject *fill_for, PyObject *names);

/* A pair of its name and its contents. */
static PyObject *read_column(tg_arrow *arrow, int index, PyObject *fill_for, PyObject *outer_names) {
    tg_error error;
    tg_arrow *column = tg_arrow_column(arrow, index, &error);
    if (!column) return tgpy_raise(error.status, error.message, TGPY_EAGER);
    const char *name = tg_arrow_column_name(arrow, index);
    PyObject *last = Py_BuildValue("(s)", name), *names = last ? PySequence_Concat(outer_names, last) : NULL;
    PyObject *contents = names ? read_all(column, fill_for, names) : NULL;
    Py_XDECREF(last);
    Py_XDECREF(names);
    tg_arrow_release(column);
    return contents ? Py_BuildValue("sN", name, contents) : NULL;
}

/* A tensor, or a list of columns. */
static PyObject *read_all(tg_arrow *arrow, PyObject *fill_for, PyObject *names) {
    int count = tg_arrow_column_count(arrow);
    if (count < 0) return read_tensor(arrow, fill_for, names);
    PyObject *columns = PyList_New(count);
    for (int i = 0; columns && i < count; i++) {
        PyObject *column = read_column(arrow, i, fill_for, names);
        if (!column || PyList_SetItem(columns, i, column) < 0) Py_CLEAR(columns);
    }
    return columns;
}

/* Takes a schema and an array, or a stream. */
static PyObject *from_arrow(PyObject *Py_UNUSED(module), PyObject *args) {
    PyObject *fill_for, *first, *second = NULL;
    if (!PyArg_ParseTuple(args, "OO|O", &fill_for, &first, &second)) return NULL;
    void *source = PyCapsule_GetPointer(first, second ? schema_name : stream_name);
    void *array = source && second ? PyCapsule_GetPointer(second, array_name) : NULL;
    if (PyErr_Occurred()) return NULL;
    tg_error error;
    PyThreadState *waiting = PyEval_SaveThread(); /* a stream's own threads may need the GIL */
    tg_arrow *arrow =
        array ? tg_arrow_import(source, array, NULL, &error) : tg_arrow_import_stream(source, NULL, &error);
    PyEval_RestoreThread(waiting);
    if (!arrow) return tgpy_raise(error.status, error.message, TGPY_EAGER);
    PyObject *no_names = PyTuple_New(0), *result = no_names ? read_all(arrow, fill_for, no_names) : NULL;
    Py_XDECREF(no_names);
    tg_arrow_release(arrow);
    return result;
}

static PyMethodDef functions[] = {
    {"to_arrow", to_arrow, METH_VARARGS, NULL},
    {"from_arrow", from_arrow, METH_VARARGS, NULL},
    {0},
};

bool tgpy_add_arrow(PyObject *module) { return PyModule_AddFunctions(module, functions) == 0; }
