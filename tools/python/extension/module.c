/* Importing the module, and what its parts share. */
#include "core.h"

tgpy_globals tgpy;

PyTypeObject *tgpy_add_type(PyObject *module, PyType_Spec *spec, PyTypeObject *base) {
    PyTypeObject *type = (PyTypeObject *)PyType_FromSpecWithBases(spec, (PyObject *)base);
    if (type && PyModule_AddType(module, type) < 0) Py_CLEAR(type);
    return type;
}

void tgpy_free(void *object) {
    PyTypeObject *type = Py_TYPE((PyObject *)object);
    ((freefunc)PyType_GetSlot(type, Py_tp_free))(object);
    Py_DECREF(type);
}

void *tgpy_raise(tg_status status, const char *message, tgpy_stage stage) {
    if (PyErr_Occurred()) return NULL;
    PyObject *error = PyObject_CallMethod(tgpy.hooks, "make_error", "iyi", (int)status, message, (int)stage);
    if (error) PyErr_SetObject((PyObject *)Py_TYPE(error), error);
    Py_XDECREF(error);
    return NULL;
}

static bool find_dtype(const PyObject *object, tg_dtype *out_dtype) {
    for (int i = 0; tgpy.dtypes[i]; i++) {
        *out_dtype = (tg_dtype)i;
        if (tgpy.dtypes[i] == object) return true;
    }
    return false;
}

bool tgpy_to_dtype(PyObject *dtype_like, tg_dtype *out_dtype) {
    if (find_dtype(dtype_like, out_dtype)) return true;
    PyObject *dtype = PyObject_CallMethod(tgpy.hooks, "as_dtype", "(O)", dtype_like);
    bool found = dtype && find_dtype(dtype, out_dtype);
    if (dtype && !found) PyErr_Format(PyExc_NotImplementedError, "Tengra has no tensors of %R", dtype);
    Py_XDECREF(dtype);
    return found;
}

PyTypeObject *tgpy_import_type(const char *module_name, const char *name) {
    PyObject *module = PyImport_ImportModule(module_name);
    PyObject *type = module ? PyObject_GetAttrString(module, name) : NULL;
    Py_XDECREF(module);
    return (PyTypeObject *)type;
}

static bool import_globals(void) {
    tgpy.custom_ops = tg_op_set_create(NULL, NULL);
    if (!tgpy.custom_ops) return PyErr_NoMemory();
    bool imported = (tgpy.hooks = PyImport_ImportModule("tengra._hooks")) &&
                    (tgpy.dtype_type = tgpy_import_type("tengra.dtypes", "DType")) &&
                    (tgpy.array_type = tgpy_import_type("numpy", "ndarray")) &&
                    (tgpy.scalar_type = tgpy_import_type("numpy", "generic"));
    for (int i = 0; imported && tg_dtype_name((tg_dtype)i); i++)
        imported = (tgpy.dtypes[i] = PyObject_CallMethod(tgpy.hooks, "as_dtype", "s", tg_dtype_name((tg_dtype)i)));
    return imported;
}

static bool (*const parts[])(PyObject *module) = {
    tgpy_add_operand, tgpy_add_tensor,  tgpy_add_graph,    tgpy_add_thread,  tgpy_add_apply,   tgpy_add_seeds,
    tgpy_add_ranks,   tgpy_add_files,   tgpy_add_function, tgpy_add_tape,    tgpy_add_dlpack,  tgpy_add_arrow,
    tgpy_add_model,   tgpy_add_program, tgpy_add_strings,  tgpy_add_profile, tgpy_add_inspect,
};

static int fill_module(PyObject *module) {
    if (tgpy.operand_type) {
        PyErr_SetString(PyExc_ImportError, "tengra can be imported only once in a process");
        return -1;
    }
    if (!import_globals()) return -1;
    for (size_t i = 0; i < sizeof parts / sizeof *parts; i++)
        if (!parts[i](module)) return -1;
    return PyModule_AddStringConstant(module, "version", tg_version());
}

static PyModuleDef_Slot slots[] = {{Py_mod_exec, fill_module}, {0}};
static PyModuleDef definition = {PyModuleDef_HEAD_INIT, .m_name = "tengra._core", .m_slots = slots};

PyMODINIT_FUNC PyInit__core(void);
PyMODINIT_FUNC PyInit__core(void) { return PyModuleDef_Init(&definition); }
