"""From a log of events to a trained model that plain C calls.

Machines report at their own pace, into one log. Grouped by machine, the log is a ragged tensor, from which a model
learns which machines will fail. Nothing is padded.

    python events.py out/events
    cc ../events/main.c -Iout out/libevents.a -lm -pthread && ./a.out
"""

import sys

import numpy as np

import tengra as tf

MACHINES, EVENTS = 400, 4000


def make_log() -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each event's machine and readings, and which machines fail: those that are ever hot while they shake."""
    random = np.random.default_rng(0)
    pace = random.gamma(2, size=MACHINES)
    machine = random.choice(MACHINES, EVENTS, p=pace / pace.sum())
    celsius, shaking = random.normal(60, 10, EVENTS), random.uniform(0, 10, EVENTS)
    fails = np.isin(np.arange(MACHINES), machine[(celsius > 70) & (shaking > 5)])
    return machine, np.stack([celsius, shaking], axis=1).astype(np.float32), fails


machine, readings, fails = make_log()
ids, histories = tf.ragged.group_by(readings, machine)  # [machines, (events), 2]

tf.keras.utils.set_random_seed(0)
layers = tf.keras.layers
model = tf.keras.Sequential(
    [
        tf.keras.Input((None, 2), ragged=True),
        layers.Rescaling(1 / readings.std(0), offset=-readings.mean(0) / readings.std(0)),
        layers.Dense(16, activation="relu"),
        layers.Dense(4),
        layers.GlobalMaxPooling1D(),
        layers.Dense(1, activation="sigmoid"),
    ]
)
model.compile(tf.keras.optimizers.Adam(0.02), "binary_crossentropy", metrics=["accuracy"])
history = model.fit(histories, fails[ids.numpy()], epochs=30, validation_split=0.25, verbose=2)
assert history.history["val_accuracy"][-1] > 0.9

if len(sys.argv) > 1:
    model.export(sys.argv[1])
