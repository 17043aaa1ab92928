/* Operand, the base of Tensor and VariableBase. Its operators are here, where they cost no Python frame. Its other
 * methods come from its own base, which is written in Python. */
#include "core.h"

#include <structmember.h>

tgpy_operand *tgpy_as_operand(PyObject *object) {
    bool is_operand = Py_TYPE(object) == tgpy.tensor_type || PyObject_TypeCheck(object, tgpy.operand_type);
    return is_operand ? (tgpy_operand *)object : NULL;
}

/* A run that holds the variable may be waiting for the GIL. */
static tg_tensor *read_variable(tg_variable *variable) {
    PyThreadState *waiting = PyEval_SaveThread();
    tg_tensor *tensor = tg_variable_get(variable);
    PyEval_RestoreThread(waiting);
    return tensor;
}

tg_tensor *tgpy_operand_tensor(const tgpy_operand *operand) {
    if (operand->tensor) return tg_tensor_retain(operand->tensor);
    if (operand->variable) return read_variable(operand->variable);
    if (operand->value)
        PyErr_Format(PyExc_TypeError,
                     "%R was made while a function was traced, so it has no value, and is out of scope elsewhere. "
                     "Return it from the function, or assign it to a variable.",
                     operand);
    else
        PyErr_Format(PyExc_TypeError, "this %R is not initialised", Py_TYPE((PyObject *)operand));
    return NULL;
}

bool tgpy_operand_dtype(const tgpy_operand *operand, tg_dtype *out_dtype) {
    if (operand->value || operand->variable) {
        *out_dtype = operand->value ? tg_value_dtype(operand->value) : tg_variable_dtype(operand->variable);
        return true;
    }
    tg_tensor *tensor = tgpy_operand_tensor(operand);
    *out_dtype = tg_tensor_dtype(tensor);
    tg_tensor_release(tensor);
    return tensor;
}

static PyObject *get_dtype(const tgpy_operand *self, void *Py_UNUSED(closure)) {
    tg_dtype dtype;
    return tgpy_operand_dtype(self, &dtype) ? Py_NewRef(tgpy.dtypes[dtype]) : NULL;
}

static PyObject *get_dims(const tgpy_operand *self, void *Py_UNUSED(closure)) {
    if (self->value) {
        int rank = tg_value_rank(self->value);
        return rank < 0 ? Py_NewRef(Py_None) : PyObject_CallMethod(tgpy.hooks, "TracedDims", "Oi", self, rank);
    }
    tg_tensor *tensor = tgpy_operand_tensor(self);
    PyObject *dims = tensor ? tgpy_dims_tuple(tg_tensor_rank(tensor), tg_tensor_dims(tensor)) : NULL;
    tg_tensor_release(tensor);
    return dims;
}

static PyObject *get_dim(const tgpy_operand *self, PyObject *args) {
    int axis;
    if (!PyArg_ParseTuple(args, "i", &axis)) return NULL;
    int64_t size = tg_value_dim(self->value, axis);
    return size < 0 ? Py_NewRef(Py_None) : PyLong_FromLongLong(size);
}

static PyMethodDef own_methods[] = {{"_dim", TGPY_METHOD(get_dim), METH_VARARGS, NULL}, {0}};

static PyObject *get_device(const tgpy_operand *self, void *Py_UNUSED(closure)) {
    if (self->value) Py_RETURN_NONE;
    tg_tensor *tensor = tgpy_operand_tensor(self);
    PyObject *ordinal = tensor ? PyLong_FromLong(tgpy_device_of(tensor)) : NULL;
    tg_tensor_release(tensor);
    return ordinal;
}

static PyObject *get_graph(const tgpy_operand *self, void *Py_UNUSED(closure)) {
    return Py_NewRef(self->graph ? (PyObject *)self->graph : Py_None);
}

static PyObject *binary(const char *op, PyObject *x, PyObject *y) { return tgpy_apply(op, (PyObject *[]){x, y}, 2); }

/* One of two ops, by whether an operand is of bools. */
static PyObject *logical_or_bitwise(const char *logical, const char *bitwise, PyObject *const *objects, int count) {
    const tgpy_operand *first = tgpy_as_operand(objects[0]);
    tg_dtype dtype;
    if (!tgpy_operand_dtype(first ? first : tgpy_as_operand(objects[count - 1]), &dtype)) return NULL;
    return tgpy_apply(dtype == TG_BOOL ? logical : bitwise, objects, count);
}

static PyObject *add(PyObject *x, PyObject *y) { return binary("add", x, y); }
static PyObject *subtract(PyObject *x, PyObject *y) { return binary("subtract", x, y); }
static PyObject *multiply(PyObject *x, PyObject *y) { return binary("multiply", x, y); }
static PyObject *divide(PyObject *x, PyObject *y) { return binary("divide", x, y); }
static PyObject *floor_divide(PyObject *x, PyObject *y) { return binary("floordiv", x, y); }
static PyObject *modulo(PyObject *x, PyObject *y) { return binary("floormod", x, y); }
static PyObject *matrix_multiply(PyObject *x, PyObject *y) { return binary("matmul", x, y); }
static PyObject *negate(PyObject *x) { return tgpy_apply("negative", &x, 1); }
static PyObject *magnitude(PyObject *x) { return tgpy_apply("abs", &x, 1); }
static PyObject *invert(PyObject *x) { return logical_or_bitwise("logical_not", "invert", &x, 1); }

static PyObject *power(PyObject *x, PyObject *y, PyObject *modulus) {
    return modulus == Py_None ? binary("pow", x, y) : Py_NewRef(Py_NotImplemented);
}

static PyObject *both(PyObject *x, PyObject *y) {
    return logical_or_bitwise("logical_and", "bitwise_and", (PyObject *[]){x, y}, 2);
}

static PyObject *either(PyObject *x, PyObject *y) {
    return logical_or_bitwise("logical_or", "bitwise_or", (PyObject *[]){x, y}, 2);
}

static PyObject *one_of(PyObject *x, PyObject *y) {
    return logical_or_bitwise("logical_xor", "bitwise_xor", (PyObject *[]){x, y}, 2);
}

static PyObject *compare(PyObject *x, PyObject *y, int how) {
    static const char *const ops[] = {
        [Py_LT] = "less", [Py_LE] = "less_equal", [Py_GT] = "greater", [Py_GE] = "greater_equal"};
    if (how != Py_EQ && how != Py_NE) return binary(ops[how], x, y);
    return PyObject_CallMethod(x, "_equals", "OO", y, how == Py_EQ ? Py_True : Py_False);
}

static Py_hash_t refuse_hash(PyObject *Py_UNUSED(self)) {
    PyErr_SetString(PyExc_TypeError, "Tensor is unhashable. Instead, use tensor.ref() as the key.");
    return -1;
}

static PyObject *subscript(PyObject *self, PyObject *key) {
    PyObject *items = PyTuple_Check(key) ? Py_NewRef(key) : PyTuple_Pack(1, key);
    PyObject *result = items ? binary("index", self, items) : NULL;
    Py_XDECREF(items);
    return result;
}

static int traverse(const tgpy_operand *self, visitproc visit, void *arg) {
    Py_VISIT(Py_TYPE((PyObject *)self));
    Py_VISIT(self->graph);
    return 0;
}

static void destroy(tgpy_operand *self) {
    PyObject_GC_UnTrack(self);
    if (self->weak_references) PyObject_ClearWeakRefs((PyObject *)self);
    tg_tensor_release(self->tensor);
    tg_variable_release(self->variable);
    Py_XDECREF((PyObject *)self->graph);
    tgpy_free(self);
}

static PyGetSetDef properties[] = {
    {"dtype", (getter)get_dtype, NULL, "The type of the elements.", NULL},
    {"_dims", (getter)get_dims, NULL, NULL, NULL},
    {"_device", (getter)get_device, NULL, NULL, NULL},
    {"_graph", (getter)get_graph, NULL, NULL, NULL},
    {0},
};

static PyMemberDef members[] = {
    {"__weaklistoffset__", T_PYSSIZET, offsetof(tgpy_operand, weak_references), READONLY, NULL},
    {0},
};

static PyType_Slot slots[] = {
    {Py_tp_dealloc, destroy},
    {Py_tp_traverse, traverse},
    {Py_tp_getset, properties},
    {Py_tp_methods, own_methods},
    {Py_tp_members, members},
    {Py_tp_richcompare, compare},
    {Py_tp_hash, refuse_hash},
    {Py_mp_subscript, subscript},
    {Py_bf_getbuffer, tgpy_get_buffer},
    {Py_bf_releasebuffer, tgpy_release_buffer},
    {Py_nb_add, add},
    {Py_nb_subtract, subtract},
    {Py_nb_multiply, multiply},
    {Py_nb_true_divide, divide},
    {Py_nb_floor_divide, floor_divide},
    {Py_nb_remainder, modulo},
    {Py_nb_power, power},
    {Py_nb_matrix_multiply, matrix_multiply},
    {Py_nb_negative, negate},
    {Py_nb_absolute, magnitude},
    {Py_nb_and, both},
    {Py_nb_or, either},
    {Py_nb_xor, one_of},
    {Py_nb_invert, invert},
    {0},
};

static PyType_Spec spec = {
    "tengra._core.Operand", sizeof(tgpy_operand), 0,
    Py_TPFLAGS_DEFAULT | Py_TPFLAGS_BASETYPE | Py_TPFLAGS_HAVE_GC | Py_TPFLAGS_DISALLOW_INSTANTIATION, slots};

bool tgpy_add_operand(PyObject *module) {
    PyTypeObject *methods = tgpy_import_type("tengra._methods", "OperandMethods");
    tgpy.operand_type = methods ? tgpy_add_type(module, &spec, methods) : NULL;
    Py_XDECREF((PyObject *)methods);
    return tgpy.operand_type;
}
