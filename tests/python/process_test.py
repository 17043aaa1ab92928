"""Memory, threads, signals and settings."""

import os
import signal
import sys
import threading
from pathlib import Path

import numpy as np
import pytest

import tengra as tf


def resident_bytes():
    return int(Path("/proc/self/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE")


def test_a_million_eager_ops_run_in_constant_memory():
    def run(rounds):
        x, array = tf.zeros([3]), np.ones(3)
        for i in range(rounds):
            x = tf.reshape(x + array, [-1])[::-1] * 1.0 - i % 1000
            if i % 100 == 0:
                assert x.numpy().shape == x.shape
                with pytest.raises(tf.errors.InvalidArgumentError):
                    x + array[:2]

    run(2000)
    before = resident_bytes()
    run(200_000)
    assert resident_bytes() - before < 1 << 20


def test_a_large_op_lets_other_threads_run():
    x, go, ran = tf.ones([256, 256]), threading.Event(), []
    other = threading.Thread(target=lambda: ran.append(go.wait()))
    other.start()
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1000)  # so that only an op can hand over the GIL
    try:
        go.set()
        assert any((x @ x).shape and ran for _ in range(10_000))
    finally:
        sys.setswitchinterval(interval)
        other.join()


def test_an_endless_loop_can_be_interrupted():
    started: list[object] = []

    def interrupt(*_):
        if started and tf.executing_eagerly():
            assert tf.constant(1) + 1 == 2  # a handler may run ops
            raise KeyboardInterrupt

    step = tf.function(lambda by: tf.while_loop(lambda i: i < 1, lambda i: [i + by], [0]))
    assert step(tf.constant(1))[0] == 1
    previous = signal.signal(signal.SIGALRM, interrupt)
    with pytest.raises(KeyboardInterrupt):
        zero = tf.constant(0)
        started.append(signal.setitimer(signal.ITIMER_REAL, 0.2))
        step(zero)
    signal.signal(signal.SIGALRM, previous)
    assert step(tf.constant(1))[0] == 1


def test_tracing_and_devices_belong_to_one_thread():
    seen = []

    @tf.function
    def start_thread(x):
        other = threading.Thread(target=lambda: seen.append(tf.constant(1) + 1))
        other.start()
        other.join()
        return x

    with tf.device("GPU:0"):
        start_thread(tf.constant(1))
    assert seen[0] == 2 and seen[0].device.endswith("CPU:0")


@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_forked_child_runs_large_ops():
    x = tf.ones([512, 512])
    assert (x @ x)[0, 0] == 512
    if (child := os.fork()) == 0:
        signal.alarm(60)
        os._exit(0 if (x @ x)[0, 0] == 512 else 1)
    assert os.waitpid(child, 0)[1] == 0


def test_the_reference_evaluator_and_the_thread_count_can_be_chosen():
    x = tf.constant(np.random.default_rng(0).random((100, 100), np.float32))
    compiled = (x @ x).numpy()
    try:
        tf.config.threading.set_intra_op_parallelism_threads(3)
        assert tf.config.threading.get_intra_op_parallelism_threads() == 3 and np.array_equal(x @ x, compiled)
        tf.config.use_reference_evaluator(True)
        assert tf.config.reference_evaluator_used() and not np.array_equal(x @ x, compiled)  # it sums otherwise
        np.testing.assert_allclose(x @ x, compiled, rtol=1e-5)
    finally:
        tf.config.use_reference_evaluator(False)
        tf.config.threading.set_intra_op_parallelism_threads(0)
