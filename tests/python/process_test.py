"""Memory, threads, signals, forks, a full disk and settings."""

import multiprocessing
import os
import resource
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


def endless_kernel(n):
    x = tf.cast(tf.range(n), tf.float32)
    return tf.reduce_sum(tf.tanh(x[:, None] * x), 1)


def test_one_long_kernel_can_be_interrupted():
    run = tf.function(endless_kernel, input_signature=[tf.TensorSpec([], tf.int32)])
    assert run(2).shape == [2]
    previous = signal.signal(signal.SIGALRM, signal.default_int_handler)
    with pytest.raises(KeyboardInterrupt):
        signal.setitimer(signal.ITIMER_REAL, 0.1)
        run(3_000_000)
    signal.signal(signal.SIGALRM, previous)
    assert run(3).shape == [3]


def test_a_memory_limit_refuses_large_ops_until_it_is_lifted():
    x, outer = tf.ones([2000, 1]), tf.function(lambda x: x * tf.transpose(x))
    assert outer(x).shape == [2000, 2000]
    tf.config.set_memory_limit(8 << 20)
    try:
        assert tf.config.get_memory_limit() == 8 << 20
        for multiply in outer, outer.python_function:
            with pytest.raises(tf.errors.ResourceExhaustedError, match="over the memory limit of 8388608 bytes"):
                multiply(x)
            assert all(multiply(x[:500]).shape == [500, 500] for _ in range(20))
    finally:
        tf.config.set_memory_limit(None)
    assert tf.config.get_memory_limit() is None and outer(x).shape == [2000, 2000]
    with pytest.raises(ValueError, match="positive"):
        tf.config.set_memory_limit(0)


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


@tf.function
def square_sum(x):
    return tf.reduce_sum(x @ x)


def square_sum_of_ones(side):
    return int(square_sum(tf.ones([side, side])))


@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_pool_of_forked_processes_calls_and_compiles():
    assert square_sum_of_ones(256) == 256**3
    with multiprocessing.get_context("fork").Pool(2) as pool:
        assert pool.map_async(square_sum_of_ones, [256, 128, 64]).get(60) == [256**3, 128**3, 64**3]


@pytest.mark.parametrize("full", ["checkpoint", "index"])
def test_a_full_disk_loses_no_checkpoint(tmp_path, monkeypatch, full):
    def no_space(_):
        raise OSError("File too large")

    w = tf.Variable(tf.zeros([1000]))
    manager = tf.train.CheckpointManager(tf.train.Checkpoint(w=w), tmp_path, 1)
    first, limits = manager.save(), resource.getrlimit(resource.RLIMIT_FSIZE)
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    with monkeypatch.context() as patch, pytest.raises((OSError, tf.errors.OpError), match="File too large"):
        patch.setattr(os, "fsync", no_space)
        resource.setrlimit(resource.RLIMIT_FSIZE, (2000, limits[1]) if full == "checkpoint" else limits)
        try:
            manager.save()
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert all(path.read_bytes() == content for path, content in before.items())
    assert tf.train.latest_checkpoint(tmp_path) == first and not list(tmp_path.glob("*.tmp"))
    assert manager.save() == tf.train.latest_checkpoint(tmp_path) and len(list(tmp_path.iterdir())) == len(before)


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
