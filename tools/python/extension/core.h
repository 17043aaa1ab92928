/* tengra._core, the binding between Python and the C API. It converts arguments and results, and holds no rule of any
 * op. A function that returns NULL or false has raised an exception, unless it says otherwise. */
#ifndef TGPY_CORE_H
#define TGPY_CORE_H

#define PY_SSIZE_T_CLEAN
#define Py_LIMITED_API 0x030B0000
#include <Python.h>

#include <stdlib.h>
#include <string.h>

#include <tengra/tengra.h>

/* For the tables in which Python takes every function as one type. */
#define TGPY_METHOD(function) ((PyCFunction)(void (*)(void))(function))

enum { TGPY_MOST_DTYPES = 32 };

/* Set as the module is imported, and then constant. */
typedef struct tgpy_globals {
    PyTypeObject *operand_type, *tensor_type, *ragged_type, *sparse_type, *variable_type, *graph_type, *tape_type;
    PyTypeObject *dtype_type, *array_type, *scalar_type; /* DType, and NumPy's ndarray and generic */
    PyObject *dtypes[TGPY_MOST_DTYPES];                  /* by tg_dtype */
    PyObject *hooks;                                     /* tengra._hooks: what is easier said in Python */
    tg_seeds *seeds;
    tg_op_set *custom_ops; /* grows as libraries of ops are loaded */
} tgpy_globals;

extern tgpy_globals tgpy;

/* module.c */

/* Creates a type, and adds it to the module. `base` may be NULL. */
PyTypeObject *tgpy_add_type(PyObject *module, PyType_Spec *spec, PyTypeObject *base);
PyTypeObject *tgpy_import_type(const char *module_name, const char *name);
/* Ends a tp_dealloc. */
void tgpy_free(void *object);
bool tgpy_to_dtype(PyObject *dtype_like, tg_dtype *out_dtype);

/* The exception's class depends on when a fault arose. An eager op's message gets the user's line. */
typedef enum tgpy_stage { TGPY_EAGER, TGPY_TRACING, TGPY_RUNNING } tgpy_stage;
/* Returns NULL. An exception that a callback has raised is the cause, and stays. */
void *tgpy_raise(tg_status status, const char *message, tgpy_stage stage);

/* graph.c */

typedef struct tgpy_graph {
    PyObject ob_base;
    tg_graph *graph;
    int64_t seeded_ops; /* for tg_seeds_for_graph() */
    PyObject *uses;     /* NULL, or a list to which each use of a variable adds its address */
} tgpy_graph;

bool tgpy_add_graph(PyObject *module);
/* Raises the graph's first failure. */
void *tgpy_raise_from_graph(const tgpy_graph *graph);
/* The first line on the stack that is outside the package. The caller drops `*out_owner`, which holds the file. */
bool tgpy_user_line(tg_loc *out_where, PyObject **out_owner);
/* A reference to a Graph's own, or to the graph of the model whose path is the bytes. That one may have failed. */
bool tgpy_graph_of(PyObject *source, tg_graph **out_graph);

/* function.c */

bool tgpy_add_function(PyObject *module);
/* The tuple holds them. None gives NULL. */
bool tgpy_read_strings(PyObject *tuple, const char **out_strings);

/* operand.c and tensor.c */

/* A Tensor has either a tensor, or a value and its graph. A VariableBase has a variable, once it is initialised. */
typedef struct tgpy_operand {
    PyObject ob_base;
    tg_tensor *tensor;
    tg_value value;
    tgpy_graph *graph;
    tg_variable *variable;
    PyObject *weak_references;
} tgpy_operand;

bool tgpy_add_operand(PyObject *module);
bool tgpy_add_tensor(PyObject *module);
/* NULL, with no exception, if the object is no tensor or variable. */
tgpy_operand *tgpy_as_operand(PyObject *object);
bool tgpy_operand_dtype(const tgpy_operand *operand, tg_dtype *out_dtype);
/* A reference to what a tensor or variable holds now. A traced tensor holds nothing. */
tg_tensor *tgpy_operand_tensor(const tgpy_operand *operand);
/* A Tensor that takes over the reference, even if this fails. */
PyObject *tgpy_own_tensor(tg_tensor *tensor);
PyObject *tgpy_wrap_value(tgpy_graph *graph, tg_value value);

/* buffer.c */

/* A Tensor with a copy of a NumPy array or scalar. NULL with no exception if it is not plain enough to read. */
PyObject *tgpy_copy_array(PyObject *array);
int tgpy_get_buffer(PyObject *self, Py_buffer *view, int flags);
void tgpy_release_buffer(PyObject *self, Py_buffer *view);

/* arrow.c */

bool tgpy_add_arrow(PyObject *module);

/* dlpack.c */

bool tgpy_add_dlpack(PyObject *module);

/* files.c */

bool tgpy_add_files(PyObject *module);

/* inspect.c */

bool tgpy_add_inspect(PyObject *module);

/* model.c */

bool tgpy_add_model(PyObject *module);

/* profile.c */

bool tgpy_add_profile(PyObject *module);

/* program.c */

bool tgpy_add_program(PyObject *module);
/* A `should_stop` for a run without the GIL. It leaves a signal handler's exception set. */
bool tgpy_is_interrupted(void *user);
/* With None for a size that is negative. */
PyObject *tgpy_dims_tuple(int rank, const int64_t *dims);

/* ranks.c */

bool tgpy_add_ranks(PyObject *module);

/* seeds.c */

bool tgpy_add_seeds(PyObject *module);

/* strings.c */

bool tgpy_add_strings(PyObject *module);
/* Of bytes, or a str as UTF-8. The object holds the result. */
bool tgpy_read_string(PyObject *object, tg_string *out_string);
/* tape.c */

enum { TGPY_MOST_TAPES = 32 };

bool tgpy_add_tape(PyObject *module);
bool tgpy_append_address(PyObject *list, const tg_variable *variable);

/* thread.c */

enum { TGPY_NO_DEVICE = -2, TGPY_CPU = -1, TGPY_MOST_GPUS = 64 }; /* a GPU is its ordinal */

typedef struct tgpy_thread {
    PyObject *graphs;       /* a list of those being traced, the innermost last; None suspends tracing */
    int device;             /* as tf.device() chose */
    PyObject *tape_objects; /* a tuple of those that are recording, or NULL */
    tg_tape *tapes[TGPY_MOST_TAPES];
    int tape_count;
    PyThreadState *waiting; /* set while the GIL is released */
    struct {
        tg_executor *executor;
        unsigned settings_version;
    } idle[1 + TGPY_MOST_GPUS];
} tgpy_thread;

/* What tf.config sets, for the whole process. */
typedef struct tgpy_settings {
    int threads;
    bool reference, checks_numerics;
    size_t memory_limit_bytes;
    bool tf32, names_experiments;
    char matmul_dtype[8], experimental[256];
    unsigned version;
} tgpy_settings;

static inline const char *tgpy_experimental(const tgpy_settings *settings) {
    return settings->names_experiments ? settings->experimental : NULL;
}

extern tgpy_settings tgpy_config;

bool tgpy_add_thread(PyObject *module);
tgpy_thread *tgpy_this_thread(void);
/* Borrowed. NULL, with no exception, in eager mode. */
tgpy_graph *tgpy_traced_graph(const tgpy_thread *thread);
int tgpy_device_of(const tg_tensor *tensor);
/* The callbacks of tg_executor_options, whose `user` is a tgpy_thread. */
void tgpy_on_wait(void *thread, bool begins);
bool tgpy_is_main_thread(void);
bool tgpy_should_stop(void *thread);
/* An executor is out while it works, since a signal handler or a finaliser may run an op meanwhile. */
tg_executor *tgpy_take_executor(tgpy_thread *thread, int device);
void tgpy_return_executor(tgpy_thread *thread, int device, tg_executor *executor, unsigned settings_version);

/* arguments.c */

enum { TGPY_INLINE_ARGS = 24 };

/* Owns all that converted arguments point to. */
typedef struct tgpy_arguments {
    tgpy_graph *graph; /* being traced, or NULL */
    int device;        /* that of the first tensor on a GPU, or TGPY_CPU */
    PyObject *held;
    int used;
    tg_arg room[TGPY_INLINE_ARGS];
} tgpy_arguments;

void tgpy_arguments_init(tgpy_arguments *arguments, tgpy_graph *graph);
void tgpy_arguments_deinit(tgpy_arguments *arguments);
/* The objects must outlive the result. */
tg_arg *tgpy_convert(tgpy_arguments *arguments, PyObject *const *objects, Py_ssize_t count);

/* apply.c */

bool tgpy_add_apply(PyObject *module);
/* Runs or builds an op that has one result. */
PyObject *tgpy_apply(const char *op, PyObject *const *objects, Py_ssize_t count);
/* Anything that converts to a tensor, as a value of the graph. */
tg_value tgpy_to_value(tgpy_graph *graph, tg_loc where, PyObject *object);

#endif
