"""The optimizers against Keras's results, and what only their Python classes do."""

import numpy as np
import pytest

import tengra as tf
from tengra.keras import optimizers

START = np.array([[1.0, -2.0], [0.5, 3.0], [-1.5, 0.25]], np.float32)
ROWS = np.array([[0.5, -1.0], [2.0, 0.25], [-1.5, 3.0]], np.float32)
INDICES = [[2, 0, 2], [1, 1, 0], [0, 2, 2]]
# The first column after a step with each list of indices, from Keras 3 with the dense gradients.
CASES = [
    ("SGD", {}, [0.90000004, 0.25, -1.4499999]),
    ("SGD", {"momentum": 0.9, "clipnorm": 1.0}, [0.87261987, 0.3882353, -1.424375]),
    ("SGD", {"momentum": 0.9, "nesterov": True, "weight_decay": 0.1}, [0.600331, -0.18760046, -1.2111397]),
    ("Adam", {"global_clipnorm": 2.0}, [0.8453369, 0.36806566, -1.3109033]),
    ("AdamW", {"amsgrad": True, "beta_2": 0.5}, [0.87127143, 0.39103267, -1.3251572]),
    ("RMSprop", {"clipvalue": 0.75}, [0.76955956, 0.1837725, -1.372]),
    ("RMSprop", {"momentum": 0.5, "centered": True}, [0.6433744, 2.9802322e-08, -1.0709416]),
]


def step_with(form, optimizer, v, indices):
    if form == "dense":
        gradient = tf.math.unsorted_segment_sum(ROWS, indices, 3)
    elif form == "slices":
        gradient = tf.IndexedSlices(tf.constant(ROWS), indices)
    else:
        with tf.GradientTape() as tape:
            loss = tf.reduce_sum(tf.gather(v, indices) * ROWS)
        gradient = tape.gradient(loss, v)
    optimizer.apply_gradients([(gradient, v)])


@pytest.mark.parametrize(("form", "traced"), [("dense", False), ("slices", False), ("dense", True), ("gather", True)])
@pytest.mark.parametrize(("kind", "arguments", "want"), CASES)
def test_steps_match_keras(kind, arguments, want, form, traced):
    v, optimizer = tf.Variable(START), getattr(tf.optimizers, kind)(0.1, **arguments)
    step = (tf.function if traced else lambda f: f)(lambda indices: step_with(form, optimizer, v, indices))
    for indices in INDICES:
        step(tf.constant(indices))
    np.testing.assert_allclose(v.numpy()[:, 0], want, rtol=1e-5)
    assert int(optimizer.iterations) == 3


def test_the_learning_rate_changes_with_no_new_trace():
    v, sgd = tf.Variable(0.0), optimizers.SGD(1.0)
    step = tf.function(lambda: sgd.apply([1.0], [v]))
    step()
    sgd.learning_rate = 0.25
    step()
    assert (float(v), float(sgd.learning_rate), step.experimental_get_tracing_count()) == (-1.25, 0.25, 1)


@pytest.mark.parametrize(("rate", "want"), [(lambda step: tf.cast(step, tf.float32), -3), (lambda: 2.0, -6)])
def test_a_schedule_is_part_of_the_step(rate, want):
    v, sgd = tf.Variable(0.0), optimizers.SGD(rate)
    step = tf.function(lambda: sgd.apply([1.0], [v]))
    for _ in range(3):
        step()
    assert float(v) == want
    with pytest.raises(TypeError, match="schedule"):
        sgd.learning_rate = 0.1


def test_missing_gradients_constraints_and_exclusions():
    a, b = tf.Variable(1.0, name="a"), tf.Variable(1.0, name="bias")
    c = tf.Variable(1.0, constraint=lambda x: tf.maximum(x, 0.5))
    sgd = optimizers.SGD(1.0, weight_decay=0.5)
    sgd.exclude_from_weight_decay(var_names=["bias"])
    with pytest.warns(UserWarning, match="a:0"):
        sgd.apply([None, 0.25, 4.0], [a, b, c])
    assert [float(a), float(b), float(c)] == [1, 0.75, 0.5]
    with pytest.raises(ValueError, match="No gradients"):
        sgd.apply([None], [a])
    with pytest.raises(ValueError, match="Unknown variable"):
        sgd.apply([1.0], [tf.Variable(1.0)])


def test_a_slot_never_becomes_subnormal():
    v, sgd = tf.Variable(0.0), optimizers.SGD(1.0, momentum=0.5)
    for gradient in [1.0] + [0.0] * 130:
        sgd.apply([gradient], [v])
    assert (float(v), float(sgd.variables[-1])) == (-2, 0)


def test_get_and_refusals():
    adam = optimizers.get({"class_name": "AdamW", "config": optimizers.AdamW(0.5, amsgrad=True).get_config()})
    adam.build([tf.Variable([1.0])])
    assert (float(adam.learning_rate), adam.weight_decay, len(adam.variables)) == (0.5, 0.004, 5)
    assert isinstance(optimizers.get("rmsprop"), optimizers.RMSprop)
    with pytest.raises(NotImplementedError, match="use_ema"):
        optimizers.Adam(use_ema=True)
    for wrong in {"lr": 0.1}, {"momentum": 2.0}, {"clipnorm": 1.0, "clipvalue": 1.0}:
        with pytest.raises(ValueError, match=next(iter(wrong))):
            optimizers.SGD(**wrong)
    with pytest.raises(tf.errors.InvalidArgumentError, match="indices"):
        optimizers.SGD().apply([tf.IndexedSlices([1.0], [5])], [tf.Variable([1.0])])
