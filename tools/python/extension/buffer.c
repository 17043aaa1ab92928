/* The buffer protocol, which is all that the extension knows of NumPy. Arrays are copied in, since their owners may
 * change them. Tensors are lent out, read-only. */
#include "core.h"

/* The first row of a dtype is the one that it is lent as. */
static const struct {
    const char *format, *dtype;
} formats[] = {
    {"f", "f32"}, {"d", "f64"}, {"i", "i32"}, {"l", "i64"}, {"q", "i64"}, {"?", "bool"}, {"b", "i8"},   {"h", "i16"},
    {"B", "u8"},  {"H", "u16"}, {"I", "u32"}, {"L", "u64"}, {"Q", "u64"}, {"e", "f16"},  {"Zf", "c64"}, {"Zd", "c128"},
};

enum { FORMAT_COUNT = sizeof formats / sizeof *formats };

static bool dtype_of(const Py_buffer *view, tg_dtype *out_dtype) {
    for (int i = 0; view->format && i < FORMAT_COUNT; i++)
        if (!strcmp(view->format, formats[i].format))
            return tg_dtype_from_name(formats[i].dtype, out_dtype) &&
                   tg_dtype_size(*out_dtype) == (size_t)view->itemsize;
    return false;
}

static const char *format_of(tg_dtype dtype) {
    for (int i = 0; i < FORMAT_COUNT; i++)
        if (!strcmp(tg_dtype_name(dtype), formats[i].dtype)) return formats[i].format;
    return NULL;
}

static PyObject *copy_view(const Py_buffer *view, tg_dtype dtype) {
    int64_t dims[PyBUF_MAX_NDIM];
    for (int axis = 0; axis < view->ndim; axis++) dims[axis] = view->shape[axis];
    tg_error error;
    tg_tensor *tensor = tg_tensor_create(dtype, view->ndim, dims, view->buf, NULL, &error);
    if (!tensor) return tgpy_raise(error.status, error.message, TGPY_EAGER);
    if (dtype == TG_BOOL) { /* a view of bytes as bools may hold any */
        uint8_t *bytes = tg_tensor_data(tensor);
        for (Py_ssize_t i = 0; i < view->len; i++) bytes[i] = bytes[i] != 0;
    }
    return tgpy_own_tensor(tensor);
}

PyObject *tgpy_copy_array(PyObject *array) {
    Py_buffer view;
    if (PyObject_GetBuffer(array, &view, PyBUF_C_CONTIGUOUS | PyBUF_FORMAT) < 0) {
        PyErr_Clear();
        return NULL;
    }
    /* A scalar that has no format of its own, such as a date, offers its bytes. */
    bool is_raw = view.ndim > 0 && !PyObject_TypeCheck(array, tgpy.array_type);
    tg_dtype dtype;
    PyObject *tensor = !is_raw && dtype_of(&view, &dtype) ? copy_view(&view, dtype) : NULL;
    PyBuffer_Release(&view);
    return tensor;
}

typedef struct loan {
    tg_tensor *tensor;
    Py_ssize_t shape[TG_MAX_RANK], strides[TG_MAX_RANK];
} loan;

static tg_tensor *on_host(const tgpy_operand *operand) {
    tg_tensor *tensor = tgpy_operand_tensor(operand);
    if (!tensor || !tg_tensor_device(tensor)) return tensor;
    tg_error error;
    PyThreadState *waiting = PyEval_SaveThread();
    tg_tensor *copy = tg_tensor_to_host(tensor, NULL, &error);
    PyEval_RestoreThread(waiting);
    tg_tensor_release(tensor);
    return copy ? copy : tgpy_raise(error.status, error.message, TGPY_EAGER);
}

static void describe(Py_buffer *view, loan *lent, int flags) {
    tg_dtype dtype = tg_tensor_dtype(lent->tensor);
    int rank = tg_tensor_rank(lent->tensor);
    view->itemsize = (Py_ssize_t)tg_dtype_size(dtype);
    if (flags & PyBUF_FORMAT) view->format = (char *)format_of(dtype);
    if (!(flags & PyBUF_ND)) return;
    size_t stride = tg_dtype_size(dtype); /* unsigned, since the sizes of an empty tensor may overflow it */
    for (int axis = rank - 1; axis >= 0; stride *= (size_t)lent->shape[axis--]) {
        lent->shape[axis] = tg_tensor_dims(lent->tensor)[axis];
        lent->strides[axis] = (Py_ssize_t)stride;
    }
    view->ndim = rank;
    view->shape = rank ? lent->shape : NULL;
    view->strides = rank && view->strides ? lent->strides : NULL;
}

int tgpy_get_buffer(PyObject *self, Py_buffer *view, int flags) {
    view->obj = NULL;
    tg_dtype dtype;
    if (!tgpy_operand_dtype((tgpy_operand *)self, &dtype)) return -1;
    if (tg_tensor_layout(((tgpy_operand *)self)->tensor) != TG_DENSE) {
        PyErr_SetString(PyExc_BufferError, "only a dense tensor is a buffer");
        return -1;
    }
    if (dtype == TG_STRING || ((flags & PyBUF_FORMAT) && !format_of(dtype))) {
        PyErr_Format(PyExc_BufferError, "a buffer has no format for %R", tgpy.dtypes[dtype]);
        return -1;
    }
    loan *lent = view->internal = PyMem_Calloc(1, sizeof *lent);
    if (!lent) return PyErr_NoMemory(), -1;
    lent->tensor = on_host((tgpy_operand *)self);
    if (lent->tensor && PyBuffer_FillInfo(view, self, tg_tensor_data(lent->tensor),
                                          (Py_ssize_t)tg_tensor_size_bytes(lent->tensor), true, flags) == 0) {
        view->internal = lent;
        describe(view, lent, flags);
        if ((flags & PyBUF_F_CONTIGUOUS) != PyBUF_F_CONTIGUOUS || PyBuffer_IsContiguous(view, 'F')) return 0;
        PyErr_SetString(PyExc_BufferError, "a tensor is in row-major order");
        Py_CLEAR(view->obj);
    }
    tgpy_release_buffer(self, view);
    return -1;
}

void tgpy_release_buffer(PyObject *Py_UNUSED(self), Py_buffer *view) {
    loan *lent = view->internal;
    tg_tensor_release(lent->tensor);
    PyMem_Free(lent);
}
