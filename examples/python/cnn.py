"""Trains a small CNN on Fashion-MNIST. With `import tensorflow as tf` it is a TensorFlow program.

python cnn.py [SAMPLES] uses only that many images.
"""

import sys

import tengra as tf

samples = int(sys.argv[1]) if len(sys.argv) > 1 else None
(x_train, y_train), (x_test, y_test) = tf.keras.datasets.fashion_mnist.load_data()

tf.keras.utils.set_random_seed(1)
layers = tf.keras.layers
model = tf.keras.Sequential(
    [
        tf.keras.Input((28, 28, 1)),
        layers.Rescaling(1 / 128, offset=-0.5),
        layers.Conv2D(32, 3, activation="relu"),
        layers.MaxPooling2D(),
        layers.Flatten(),
        layers.Dense(64, activation="relu"),
        layers.Dense(10, activation="softmax"),
    ]
)
model.summary()

model.compile(optimizer="adam", loss="sparse_categorical_crossentropy", metrics=["accuracy"])
rates = [2e-3, 2e-3, 1e-3, 2e-4]
schedule = tf.keras.callbacks.LearningRateScheduler(lambda epoch, _: rates[epoch])
model.fit(x_train[:samples], y_train[:samples], batch_size=64, epochs=len(rates), callbacks=[schedule])

loss, accuracy = model.evaluate(x_test[:samples], y_test[:samples], verbose=0)
print(f"test accuracy: {accuracy:.4f}")
