"""tf.Variable and tf.random: what only Python has."""

import copy
import ctypes
import pickle
import threading

import numpy as np
import pytest

import tengra as tf


def test_a_variable_prints_and_pickles():
    v = tf.Variable([1, 2], name="w", trainable=False, dtype=tf.float32)
    assert repr(v) == f"{v}" == "<tf.Variable 'w:0' shape=(2,) dtype=float32, numpy=array([1., 2.], dtype=float32)>"
    for clone in (pickle.loads(pickle.dumps(v)), copy.deepcopy(v)):
        clone.assign_add([1, 1])
        assert (clone.name, clone.trainable, clone.numpy().tolist()) == ("w:0", False, [2, 3])
    assert v.numpy().tolist() == [1, 2]


def test_a_tape_and_a_custom_gradient_know_a_copy():
    clone = copy.deepcopy(tf.Variable(3.0))
    scaled = tf.custom_gradient(lambda x: (x * clone, lambda dy, variables: (dy, [7 * dy])))
    with tf.GradientTape() as tape:
        y = scaled(2.0)
    assert [v is clone for v in tape.watched_variables()] == [True]
    assert float(tape.gradient(y, clone)) == 7


def test_mistakes_have_tensorflows_classes():
    v = tf.Variable([1.0, 2.0])
    with pytest.raises(RuntimeError, match="assign_add"):
        v += 1
    with pytest.raises(TypeError, match="item assignment"):
        v[0] = 1
    with pytest.raises(ValueError, match=r"is f32\[2\], and the value is f32\[1\]"):
        v.assign([1.0])
    with pytest.raises(TypeError, match="IndexedSlices"):
        v.scatter_add([1.0])


def test_updates_of_parts_keep_the_memory():
    v = tf.Variable(tf.zeros([3000, 4]))
    address = np.asarray(v).ctypes.data
    v[5].assign(2).scatter_mul(tf.IndexedSlices([[1, 2, 3, 4]], [5])).scatter_nd_sub([[5, 0]], [1])[4:6, ::3].assign(7)
    assert np.asarray(v).ctypes.data == address
    assert v.sparse_read([4, 5]).numpy().tolist() == [[7, 0, 0, 7], [7, 4, 6, 7]]


def test_an_embedding_may_come_in_shards():
    first, second = tf.Variable([[1.0], [2.0]]), tf.Variable([[3.0]])
    assert tf.nn.embedding_lookup((first,), [0]).numpy().tolist() == [[1]]
    assert tf.nn.embedding_lookup([first, second], [2, 1]).numpy().tolist() == [[3], [2]]


def test_threads_lose_no_eager_update():
    v = tf.Variable(tf.zeros([5000]))
    threads = [threading.Thread(target=lambda: [v.assign_add(tf.ones([5000])) for _ in range(50)]) for _ in range(3)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert set(v.numpy()) == {150}


def test_a_variable_made_while_tracing_starts_once():
    made = []

    @tf.function
    def step(x):
        if not made:
            made.extend([tf.Variable(tf.ones(x.shape) * 2), tf.Variable(lambda: tf.ones([2]))])
        return made[0].assign_add(x * made[1]) * 1

    assert [step(tf.ones([2]))[0] for _ in range(2)] == [3, 4]
    with pytest.raises(ValueError, match="depends on an input"):
        tf.function(lambda x: made.append(tf.Variable(x + 1)))(tf.ones([2]))
    with pytest.raises(ValueError, match="happens once"):
        tf.function(lambda x: tf.Variable(1.0) * x)(tf.ones([2]))


def test_each_context_of_a_library_trains_its_own_variables(tmp_path):
    w = tf.Variable([0.0, 0.0], name="w")
    step = tf.function(lambda x: tf.reduce_sum(w.assign_sub(x)), input_signature=[tf.TensorSpec([2])])
    step([1.0, 1.0])
    step.export(tmp_path / "sgd", shared=True)
    assert '"w": f32[2]' in (tmp_path / "sgd.h").read_text()
    library = ctypes.CDLL(str(tmp_path / "libsgd.so"))
    library.sgd_error.restype = library.sgd_variable_name.restype = ctypes.c_char_p
    first, second, pair, size = ctypes.c_void_p(), ctypes.c_void_p(), ctypes.c_float * 2, ctypes.c_int64
    for context in (first, second):
        assert library.sgd_context_create(None, ctypes.byref(context)) == 0
    assert [library.sgd_variable_name(first, size(i)) for i in range(2)] == [b"w", None]
    assert library.sgd_variable_bytes(first, b"w") == 8
    assert library.sgd_variable_set(second, b"w", pair(10, 20), size(8)) == 0
    read = pair()
    for context, wanted in ((first, [-3, -5]), (second, [8, 16])):
        assert [library.sgd_run(context, pair(1, 2), pair()) for _ in range(2)] == [0, 0]
        assert library.sgd_variable_get(context, b"w", read, size(8)) == 0 and list(read) == wanted
    assert library.sgd_variable_get(first, b"w", read, size(4)) != 0
    assert library.sgd_error(first) == b'variable "w" has 8 bytes, not 4'
    for context in (first, second):
        library.sgd_context_destroy(context)
    assert library.sgd_shutdown() == 0


def test_a_freestanding_object_holds_variables_as_weights(tmp_path):
    w = tf.Variable([1.5, 2.5])
    tf.function(lambda x: x * w, input_signature=[tf.TensorSpec([2])]).export(tmp_path / "m", freestanding=True)
    assert np.float32([1.5, 2.5]).tobytes() in (tmp_path / "m.o").read_bytes()


def test_a_traced_draw_moves_on_and_starts_again_with_the_seed():
    tf.random.set_seed(7)
    draw = tf.function(lambda: tf.stack([tf.random.uniform([]), tf.random.uniform([], seed=5)]))
    wanted = [[0.7537285089492798, 0.8669310808181763], [0.5876015424728394, 0.08908021450042725]]
    assert [draw().numpy().tolist() for _ in range(2)] == wanted
    tf.random.set_seed(None)
    assert draw().numpy().tolist() == wanted[0]
    assert tf.random.uniform([4]).numpy().tolist() != tf.random.uniform([4]).numpy().tolist()


def test_a_generator_keeps_its_state_in_a_variable():
    g = tf.random.Generator.from_seed(2**128 + 2**64 - 1)
    assert g.skip(1).numpy().tolist() == [-1, 0, 1] and g.state.numpy().tolist() == [255, 1, 1]
    twin = tf.random.Generator(copy_from=g)
    assert [int(child.key) for child in g.split(2)] == twin.make_seeds(2)[0].numpy().tolist()
    g.reset_from_seed(3)
    assert g.normal([]) == tf.random.Generator.from_key_counter(0, [3, 0], "philox").normal([])
    assert tf.random.get_global_generator() is tf.random.get_global_generator()
    with pytest.raises(NotImplementedError, match="ThreeFry"):
        tf.random.Generator.from_seed(1, alg="threefry")


def test_each_wrapper_reaches_its_op():
    x, r, seed = tf.ones([2, 3]), tf.random, [1, 2]
    results = [r.truncated_normal([2, 3]), r.shuffle(x), r.categorical(x, 3), tf.nn.dropout(x, 0.5, [None, 1])]
    results += [r.stateless_normal([2, 3], seed), r.stateless_truncated_normal([2, 3], r.fold_in(seed, 1))]
    results += [r.experimental.stateless_shuffle(x, r.split(seed)[1]), r.stateless_categorical(x, 3, seed)]
    results += [tf.nn.experimental.stateless_dropout(x, 0.5, seed), r.normal([2, 3]), r.stateless_uniform([2, 3], seed)]
    assert all(result.shape == [2, 3] for result in results)
