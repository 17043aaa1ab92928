/* The two kinds of operand: Tensor, and the base of tf.Variable. */
#include "core.h"

static PyTypeObject *type_of(tg_layout layout) {
    return layout == TG_DENSE ? tgpy.tensor_type : layout == TG_RAGGED ? tgpy.ragged_type : tgpy.sparse_type;
}

/* They derive from Operand in Python, and so come after this module. */
static PyObject *set_irregular_types(PyObject *Py_UNUSED(module), PyObject *args) {
    PyTypeObject *ragged, *sparse;
    if (!PyArg_ParseTuple(args, "O!O!", &PyType_Type, &ragged, &PyType_Type, &sparse)) return NULL;
    if (!PyType_IsSubtype(ragged, tgpy.operand_type) || !PyType_IsSubtype(sparse, tgpy.operand_type))
        return PyErr_Format(PyExc_TypeError, "both must derive from Operand");
    tgpy.ragged_type = (PyTypeObject *)Py_NewRef((PyObject *)ragged);
    tgpy.sparse_type = (PyTypeObject *)Py_NewRef((PyObject *)sparse);
    Py_RETURN_NONE;
}

static PyMethodDef functions[] = {{"set_irregular_types", set_irregular_types, METH_VARARGS, NULL}, {0}};

PyObject *tgpy_own_tensor(tg_tensor *tensor) {
    tgpy_operand *self = (tgpy_operand *)PyType_GenericAlloc(type_of(tg_tensor_layout(tensor)), 0);
    if (self)
        self->tensor = tensor;
    else
        tg_tensor_release(tensor);
    return (PyObject *)self;
}

PyObject *tgpy_wrap_value(tgpy_graph *graph, tg_value value) {
    tgpy_operand *self = (tgpy_operand *)PyType_GenericAlloc(type_of(tg_value_layout(value)), 0);
    if (!self) return NULL;
    self->value = value;
    self->graph = (tgpy_graph *)Py_NewRef((PyObject *)graph);
    return (PyObject *)self;
}

/* Tensor(other) shares what another holds, which is how a subclass gets its instances. */
static PyObject *create_tensor(PyTypeObject *type, PyObject *args, PyObject *Py_UNUSED(keywords)) {
    const tgpy_operand *other;
    if (!PyArg_ParseTuple(args, "O!;make a tensor with tf.constant()", tgpy.tensor_type, &other)) return NULL;
    tgpy_operand *self = (tgpy_operand *)PyType_GenericAlloc(type, 0);
    if (!self) return NULL;
    self->tensor = tg_tensor_retain(other->tensor);
    self->value = other->value;
    self->graph = (tgpy_graph *)Py_XNewRef((PyObject *)other->graph);
    return (PyObject *)self;
}

static int initialise_variable(tgpy_operand *self, PyObject *args, PyObject *keywords) {
    const tgpy_operand *initial;
    const char *name = NULL;
    if (!PyArg_ParseTupleAndKeywords(args, keywords, "O!|z", (char *[]){"initial", "name", NULL}, tgpy.operand_type,
                                     &initial, &name))
        return -1;
    if (self->variable) {
        PyErr_SetString(PyExc_TypeError, "the variable is initialised already");
        return -1;
    }
    tg_tensor *tensor = tgpy_operand_tensor(initial);
    if (!tensor) return -1;
    tg_error error;
    self->variable = tg_variable_create(tensor, name, &error);
    tg_tensor_release(tensor);
    if (!self->variable) tgpy_raise(error.status, error.message, TGPY_EAGER);
    return self->variable ? 0 : -1;
}

static PyObject *snapshot(const tgpy_operand *self, PyObject *Py_UNUSED(nothing)) {
    tg_tensor *tensor = tgpy_operand_tensor(self);
    return tensor ? tgpy_own_tensor(tensor) : NULL;
}

static PyObject *address(const tgpy_operand *self, PyObject *Py_UNUSED(nothing)) {
    return PyLong_FromVoidPtr(self->variable);
}

static PyMethodDef variable_methods[] = {{"_address", TGPY_METHOD(address), METH_NOARGS, NULL},
                                         {"_snapshot", TGPY_METHOD(snapshot), METH_NOARGS, NULL},
                                         {0}};

static PyType_Slot tensor_slots[] = {
    {Py_tp_new, create_tensor},
    {Py_tp_doc, "An array that never changes or, while a function is traced, what stands for one."},
    {0},
};

static PyType_Slot variable_slots[] = {
    {Py_tp_new, PyType_GenericNew},
    {Py_tp_init, initialise_variable},
    {Py_tp_methods, variable_methods},
    {0},
};

enum { FLAGS = Py_TPFLAGS_DEFAULT | Py_TPFLAGS_BASETYPE };
static PyType_Spec tensor_spec = {"tengra.Tensor", sizeof(tgpy_operand), 0, FLAGS, tensor_slots};
static PyType_Spec variable_spec = {"tengra._core.VariableBase", sizeof(tgpy_operand), 0, FLAGS, variable_slots};

bool tgpy_add_tensor(PyObject *module) {
    return PyModule_AddFunctions(module, functions) == 0 &&
           (tgpy.tensor_type = tgpy_add_type(module, &tensor_spec, tgpy.operand_type)) &&
           (tgpy.variable_type = tgpy_add_type(module, &variable_spec, tgpy.operand_type));
}
