"""tf.Module and tf.keras."""

import contextlib
import ctypes
import io
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path
from typing import Any
from unittest import mock

import numpy as np
import pytest

import tengra as tf
from tengra import keras
from tengra.keras import layers

EXAMPLES = Path(__file__).parents[2] / "examples" / "python"
X = np.random.default_rng(0).normal(size=(10, 3))
Y = X @ [1.0, -2.0, 0.5] + 1


@pytest.fixture(autouse=True)
def _fresh():
    keras.backend.clear_session()
    keras.utils.set_random_seed(0)


def close(got, want):
    np.testing.assert_allclose(np.asarray(got), want, rtol=1e-5, atol=1e-6)


def linear(**options):
    model = keras.Sequential([keras.Input((3,)), layers.Dense(1, kernel_initializer="zeros")])
    model.compile(keras.optimizers.SGD(0.1), "mse", **options)
    return model


def python(*arguments, launcher=()):
    done = subprocess.run(
        [*launcher, sys.executable, *map(str, arguments)], capture_output=True, text=True, timeout=300
    )
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_a_module_finds_each_variable_once():
    inner, outer = tf.Module(), tf.Module("outer")
    inner.w, inner.parent = tf.Variable(1.0, name="w"), outer
    outer.parts = [{"inner": inner}, inner]
    outer.z, outer.a = tf.Variable(2.0, name="z"), tf.Variable(3.0, trainable=False, name="a")
    assert [v.name for v in outer.variables] == ["a:0", "z:0", "w:0"]
    assert [v.name for v in outer.trainable_variables] == ["z:0", "w:0"]
    assert (outer.submodules, outer.name, inner.name) == ((inner,), "outer", "module")


class Scaled(keras.Model):
    def __init__(self):
        super().__init__()
        self.scale = tf.Variable(2.0, name="scale")
        self.blocks: Any = {"hidden": [layers.Dense(4), layers.BatchNormalization(momentum=0.5), layers.Dropout(0.5)]}

    def call(self, x):
        for layer in self.blocks["hidden"]:
            x = layer(x)
        self.add_loss(self.scale * 3)
        return x * self.scale


def test_a_subclass_tracks_casts_and_hands_training_down():
    model = Scaled()
    assert model(X).dtype == tf.float32
    assert [v.name[:-2] for v in model.trainable_variables] == ["scale", "kernel", "bias", "gamma", "beta"]
    assert model.count_params() == 1 + 16 + 16
    dense, norm, _ = model.blocks["hidden"]
    assert model.layers == model.blocks["hidden"]
    assert np.all(model(X)) and not np.any(norm.moving_mean)
    assert not np.all(model(X, training=True))
    close(norm.moving_mean, dense(X).numpy().mean(0) / 2)
    close(model.losses, [6])
    model.trainable = False
    assert not model.trainable_variables and not dense.kernel.trainable
    model.trainable = True
    assert len(model.trainable_variables) == 5


def test_fit_is_gradient_descent_and_traces_once():
    model, traced = linear(metrics=["mae"]), mock.Mock(wraps=tf.identity)
    model.add(layers.Lambda(traced))
    traced.reset_mock()
    history = model.fit(X, Y, batch_size=4, epochs=2, shuffle=False, verbose=0)
    weights, means = np.zeros(4), []
    for _ in range(2):
        errors = []
        for start in (0, 4, 8):
            x = np.c_[X, np.ones(10)][start : start + 4]
            errors += list(error := x @ weights - Y[start : start + 4])
            weights -= 0.1 * 2 * error @ x / len(x)
        means.append(np.mean(np.square(errors)))
    close(np.concatenate([w.ravel() for w in model.get_weights()]), weights)
    close(history.history["loss"], means)
    assert traced.call_count == 1
    errors = model.predict(X, batch_size=3, verbose=0)[:, 0] - Y
    close(model.evaluate(X, Y, batch_size=3, verbose=0), [np.mean(errors**2), np.mean(abs(errors))])


def test_validation_weights_and_the_log(capsys):
    model = linear(metrics=["mae"])
    model.optimizer.learning_rate = 0
    history = model.fit(X, Y, sample_weight=np.arange(10), validation_split=0.2, initial_epoch=1, epochs=2)
    assert history.epoch == [1] and list(history.history) == ["loss", "mae", "val_loss", "val_mae"]
    weighted = np.arange(10) * Y**2
    close(
        list(history.history.values()),
        [[weighted[:8].mean()], [abs(Y[:8]).mean()], [weighted[8:].mean()], [abs(Y[8:]).mean()]],
    )
    assert re.fullmatch(r"Epoch 2/2\n1/1 \[=+\] \d+s \d+.?s/step - loss: .* - val_mae: \S+\n", capsys.readouterr().out)
    close(model.train_on_batch(X[:3], [0, 1, 2], class_weight={1: 5})[0], (5 + 4) / 3)


def test_callbacks(tmp_path):
    model, seen = linear(), []
    callbacks = [
        keras.callbacks.LearningRateScheduler(lambda epoch, rate: 0.1 if epoch < 2 else 3.0),
        keras.callbacks.EarlyStopping(patience=2, restore_best_weights=True),
        keras.callbacks.ModelCheckpoint(tmp_path / "{epoch}.weights", save_best_only=True, save_weights_only=True),
        keras.callbacks.LambdaCallback(on_train_batch_end=lambda batch, logs: seen.append(logs["loss"])),
    ]
    data = tf.data.Dataset.from_tensor_slices((X, Y)).batch(10)
    history = model.fit(data, validation_data=data, epochs=9, callbacks=callbacks, verbose=0).history
    close(history["learning_rate"], [0.1, 0.1, 3, 3])
    assert seen == history["loss"]
    assert model.evaluate(data, verbose=0) == history["val_loss"][1]
    assert sorted(path.name for path in tmp_path.iterdir()) == ["1.weights", "2.weights"]
    assert sorted(tf.safetensors.load(tmp_path / "2.weights")) == ["layers/0/bias", "layers/0/kernel"]
    other = linear()
    other.load_weights(tmp_path / "2.weights")
    close(other.get_weights()[0], model.get_weights()[0])
    with pytest.raises(ValueError, match="has shape"):
        keras.Sequential([layers.Dense(2, input_shape=[3])]).load_weights(tmp_path / "2.weights")


def test_a_run_resumes_to_the_same_bits(tmp_path):
    def make():
        model = keras.Sequential([keras.Input((3,)), layers.Dropout(0.3), layers.Dense(1)])
        model.compile("adam", "mse")
        return model, tf.train.Checkpoint(model=model, optimizer=model.optimizer)

    (whole, saved), (resumed, restored) = make(), make()
    whole.fit(X, Y, batch_size=4, verbose=0)
    restored.restore(saved.save(tmp_path / "state"))
    for model in (whole, resumed):
        model.fit(X, Y, batch_size=4, initial_epoch=1, epochs=3, verbose=0)
    assert all(map(np.array_equal, whole.get_weights(), resumed.get_weights()))


def test_weights_that_are_made_after_a_restore_take_its_values(tmp_path):
    first, second = Scaled(), Scaled()
    want = first(X)
    tf.train.Checkpoint(model=second).restore(tf.train.Checkpoint(model=first).save(tmp_path / "state"))
    close(second(X), want)


def test_a_train_step_of_ones_own():
    class Counting(keras.Model):
        def __init__(self):
            super().__init__()
            self.seen = keras.metrics.Sum("seen")

        def train_step(self, data):
            return {"seen": self.seen(data["a"])}

    model = Counting()
    model.compile()
    endless = tf.data.Dataset.from_tensor_slices({"a": [1, 2, 3]}).repeat().batch(2)
    assert model.fit(endless, steps_per_epoch=2, epochs=2, verbose=0).history == {"seen": [7, 8]}


def frozen_graph():
    x = keras.Input((3,))
    return keras.Model(x, layers.Dense(2)(x), trainable=False)


@pytest.mark.parametrize("make", [frozen_graph, lambda: keras.Sequential([layers.Dense(2)], trainable=False)])
def test_a_model_that_is_made_frozen_stays_so_within_another(make):
    base = make()
    model = keras.Sequential([keras.Input((3,)), base, layers.Dense(1)])
    assert (len(model.weights), len(model.trainable_weights)) == (4, 2)
    base.trainable = True
    assert len(model.trainable_weights) == 4


def test_a_step_serves_only_the_optimizer_that_it_was_traced_with():
    model = linear()
    model.optimizer = keras.optimizers.SGD(0.1)
    model.train_on_batch(X, Y)
    address, model.optimizer = id(model.optimizer), None
    later = [keras.optimizers.SGD(0.1) for _ in range(50)]
    model.optimizer = min(later, key=lambda optimizer: id(optimizer) != address)
    model.train_on_batch(X, Y)
    assert int(model.optimizer.iterations) == 1


def test_a_graph_with_several_inputs_and_outputs():
    a, b = keras.Input((3,), name="a"), keras.Input((1,), name="b")
    total = layers.Dense(1, kernel_initializer="ones", name="total")(layers.concatenate([a, 2 * b]))
    model = keras.Model([a, b], [total, layers.ReLU(name="positive")(a)])
    model.compile(loss={"total": "mae", "positive": "mse"}, loss_weights={"total": 2})
    logs = model.evaluate({"b": Y, "a": X}, [Y, X], return_dict=True, verbose=0)
    first, second = np.mean(abs(X.sum(1) + Y)), np.mean(np.minimum(X, 0) ** 2)
    assert logs == pytest.approx({"loss": 2 * first + second, "total_loss": first, "positive_loss": second})
    close(keras.Model(model.input, model.get_layer("total").output)([X, Y])[:, 0], X.sum(1) + 2 * Y)
    with pytest.raises(ValueError, match="Lambda"):
        tf.sin(a)


def test_summary():
    model = keras.Sequential(
        [
            layers.Conv2D(4, 3, input_shape=(8, 8, 1)),
            layers.MaxPooling2D(),
            layers.Flatten(),
            layers.BatchNormalization(),
        ]
    )
    with contextlib.redirect_stdout(io.StringIO()) as text:
        model.summary()
    lines = [" ".join(line.split()) for line in text.getvalue().splitlines()]
    assert lines[3:6] == [
        "conv2d (Conv2D) (None, 6, 6, 4) 40",
        "max_pooling2d (MaxPooling2D) (None, 3, 3, 4) 0",
        "flatten (Flatten) (None, 36) 0",
    ]
    assert lines[-3:] == ["Total params: 184", "Trainable params: 112", "Non-trainable params: 72"]


STEPS = np.array([[[1.0], [2.0], [4.0], [9.0]]])


@pytest.mark.parametrize(
    ("make", "want"),
    [
        (lambda: layers.Conv1D(1, 2, padding="causal", dilation_rate=2, kernel_initializer="ones"), [1, 2, 5, 11]),
        (layers.AveragePooling1D, [1.5, 6.5]),
        (layers.GlobalMaxPooling1D, [9]),
        (lambda: layers.LayerNormalization(axis=1, epsilon=6.5), [-0.75, -0.5, 0, 1.25]),
        (lambda: layers.ReLU(5.0, 0.5, 2.0), [-0.5, 0, 4, 5]),
        (lambda: layers.Rescaling(2, 1), [3, 5, 9, 19]),
    ],
)
def test_layers(make, want):
    close(make()(STEPS).numpy().ravel(), want)


def test_ragged_inputs():
    ids, labels = tf.ragged.constant([[1, 2, 1], [3], [2], [3, 0], [1]]), np.array([1, 0, 1, 0, 1])
    model = keras.Sequential(
        [layers.Embedding(5, 4), layers.Dense(4, "tanh"), layers.GlobalAveragePooling1D(), layers.Dense(1, "sigmoid")]
    )
    model.compile(keras.optimizers.Adam(0.1), "binary_crossentropy", metrics=["accuracy"])
    assert model.fit(ids, labels, batch_size=2, epochs=10, verbose=0).history["accuracy"][-1] == 1
    table, kernel, bias, last, last_bias = model.get_weights()
    logits = [np.tanh(table[row] @ kernel + bias).mean(0) @ last + last_bias for row in ids.to_list()]
    close(model.predict(ids, verbose=0), 1 / (1 + np.exp(-np.array(logits))))


@pytest.mark.parametrize(
    ("activation", "loss", "labels", "want"),
    [
        ("softmax", "sparse_categorical_crossentropy", [1], 200),
        (tf.nn.softmax, "categorical_crossentropy", [[0, 1]], 200),
        ("sigmoid", "binary_crossentropy", [[0, 1]], 100),
    ],
)
def test_a_loss_on_saturated_probabilities_uses_the_logits(activation, loss, labels, want):
    logits = tf.Variable([[100.0, -100.0]])
    with tf.GradientTape() as tape:
        value = keras.losses.get(loss)(labels, keras.Sequential([layers.Activation(activation)])(logits))
    close(value, [want])
    close(tape.gradient(value, logits), [[want / 200, -want / 200]])


def test_losses_weigh_and_reduce():
    y, p = [[0.0], [0.0]], [[0.5], [3.0]]
    close(keras.losses.Huber(reduction="none")(y, p), [0.125, 2.5])
    close(keras.losses.MeanSquaredError()([0, 0], p, sample_weight=[4, 0]), 0.5)
    close(keras.losses.MeanAbsoluteError(reduction="sum")(y, p), 3.5)
    close(keras.losses.SparseCategoricalCrossentropy()([[1]], [[0.75, 0.25]]), np.log(4))


@pytest.mark.parametrize(
    ("labels", "predictions"),
    [([1, 1], [[0.6], [0.4]]), ([[1], [1]], [[0.1, 0.9], [0.6, 0.4]]), (np.eye(2), [[0.9, 0.1], [0.6, 0.4]])],
)
def test_accuracy_suits_the_shapes(labels, predictions):
    metric = keras.metrics.get("accuracy")
    assert metric(labels, predictions) == 0.5
    metric.reset_state()
    assert metric(labels, predictions, sample_weight=[3, 1]) == 0.75


def test_initializers_and_utils():
    assert keras.utils.unpack_x_y_sample_weight([1, 2]) == (1, 2, None)
    shape = (3, 3, 20, 40)
    for name, variance in {"glorot_uniform": 2 / 540, "he_normal": 2 / 180}.items():
        assert np.var(keras.initializers.get(name)(shape).numpy()) == pytest.approx(variance, rel=0.05)
    assert keras.utils.to_categorical([[2], [0]]).tolist() == [[0, 0, 1], [1, 0, 0]]


@pytest.mark.parametrize(
    ("mistake", "error", "message"),
    [
        (lambda: layers.Dense(1, lora_rank=2), TypeError, "lora_rank"),
        (lambda: layers.Dense(1, "relux"), ValueError, "one of: elu"),
        (lambda: layers.Embedding(2, 2, mask_zero=True), NotImplementedError, "ragged"),
        (lambda: layers.Conv2D(1, 1, data_format="channels_first"), NotImplementedError, "data_format"),
        (lambda: linear().fit(X, Y[:3]), ValueError, "one number of samples"),
        (lambda: linear().fit(X), ValueError, "needs labels"),
        (lambda: linear().predict(X[:, :2]), ValueError, r"has shape \(None, 3\)"),
        (lambda: linear().fit(tf.data.Dataset.from_tensor_slices((X, Y))), ValueError, r"call batch\(\)"),
        (lambda: linear().fit(tf.data.Dataset.from_tensors((X, Y)).repeat()), ValueError, "no end"),
        (lambda: linear().export("unused", input_signature=[]), ValueError, "list of one spec"),
        (lambda: Scaled().fit(X, Y), ValueError, "compile"),
        (lambda: keras.losses.categorical_crossentropy([0, 1], np.eye(2)), ValueError, "use sparse"),
    ],
)
def test_mistakes(mistake, error, message):
    with pytest.raises(error, match=message):
        mistake()


def test_an_exported_model_predicts_for_any_batch(tmp_path):
    model = linear()
    model.fit(X, Y, verbose=0)
    model.export(tmp_path / "line", shared=True)
    library, context = ctypes.CDLL(tmp_path / "libline.so"), ctypes.c_void_p()
    x, y = X.astype(np.float32), np.zeros((10, 1), np.float32)
    assert library.line_context_create(None, ctypes.byref(context)) == 0
    assert library.line_run(context, ctypes.c_int64(10), x.ctypes, y.ctypes) == 0
    library.line_context_destroy(context)
    close(y, model.predict(X, verbose=0))


RANKS = """
import numpy as np, tengra as tf
tf.keras.utils.set_random_seed(tf.distribute.rank())
x = np.random.default_rng(0).normal(size=(11, 3))
model = tf.keras.Sequential([tf.keras.layers.Dense(1)])
model.compile("sgd", "mse")
history = model.fit(x, x.sum(1), batch_size=7, epochs=2, verbose=2)
if tf.distribute.rank() == 0:
    print(*history.history["loss"], *model.get_weights()[0].ravel())
"""


@pytest.mark.skipif(not shutil.which("mpirun.mpich"), reason="needs MPICH")
def test_two_ranks_match_one_process():
    one, two = (python("-c", RANKS, launcher=launcher).splitlines() for launcher in ([], ["mpirun.mpich", "-n", "2"]))
    assert len(one) == len(two) == 5
    close(np.array(two[-1].split(), float), np.array(one[-1].split(), float))


@pytest.mark.skipif(not os.access("/usr/share/datasets/fashion-mnist", os.R_OK), reason="needs Fashion-MNIST")
def test_the_cnn_example_learns():
    assert float(python(EXAMPLES / "cnn.py", 500).split()[-1]) > 0.6


def test_the_events_example_trains_a_model_that_c_calls(tmp_path):
    python(EXAMPLES / "events.py", tmp_path / "events")
    sources = [EXAMPLES.parent / "events/main.c", tmp_path / "libevents.a"]
    subprocess.run(["cc", f"-I{tmp_path}", *sources, "-lm", "-pthread", "-o", tmp_path / "main"], check=True)
    subprocess.run([tmp_path / "main"], check=True)
