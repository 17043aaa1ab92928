"""Real ranks on this host, under MPICH."""

import os
import subprocess
import sys

import numpy as np

import tengra as tf

TRAIN = """
import sys
import numpy as np
import tengra as tf

rank, size = tf.distribute.rank(), tf.distribute.size()
random = np.random.default_rng(0)
ids, y = random.integers(5, size=(6, 8)), random.standard_normal((6, 8, 2), np.float32)
weights = [tf.Variable(tf.random.stateless_normal(shape, [rank, 0])) for shape in ([5, 3], [3, 2])]
tf.distribute.broadcast(weights)
adam = tf.optimizers.Adam(0.1, global_clipnorm=1.0)

def step(ids, y):
    with tf.GradientTape() as tape:
        loss = tf.reduce_mean(tf.square(tf.tanh(tf.gather(weights[0], ids)) @ weights[1] - y))
    adam.apply(tape.gradient(loss, weights), weights)

compiled = tf.function(step)
for i in range(6):
    (compiled if i else step)(tf.constant(ids[i, rank::size]), tf.constant(y[i, rank::size]))
np.save(f"{sys.argv[1]}/{rank}of{size}", np.concatenate([w.numpy().ravel() for w in weights]))
"""

REDUCE = """
import tengra as tf

rank = tf.distribute.rank()
x = tf.constant([1.0 + rank, 4.0])
for reduction, want, slopes in [
    ("sum", [3, 8], [3, 3]),
    ("mean", [1.5, 4], [1.5, 1.5]),
    ("min", [1, 4], [3 * (rank == 0), 1.5]),
    ("max", [2, 4], [3 * (rank == 1), 1.5]),
]:
    with tf.GradientTape() as tape:
        tape.watch(x)
        y = tf.distribute.all_reduce(x, reduction)
        target = y * (1.0 + rank)
    assert (y.numpy().tolist(), tape.gradient(target, x).numpy().tolist()) == (want, slopes), reduction
for dtype in tf.int8, tf.uint64, tf.bfloat16, tf.float64:
    assert tf.distribute.all_reduce(tf.cast(x, dtype)).numpy().tolist() == [3, 8]
try:
    tf.distribute.all_reduce(tf.ones([1 + rank]))
except tf.errors.InvalidArgumentError as error:
    print(error)
"""


def launch(ranks, script, *arguments, **environment):
    command = [*(["mpiexec.mpich", "-n", str(ranks)] if ranks else []), sys.executable, "-c", script, *arguments]
    return subprocess.run(
        command, env=os.environ | environment, capture_output=True, text=True, timeout=120, check=False
    )


def test_two_ranks_match_one_process_on_the_joined_batch(tmp_path):
    for ranks in None, 2:
        result = launch(ranks, TRAIN, tmp_path)
        assert result.returncode == 0, result.stderr
    alone, first, second = (np.load(tmp_path / f"{name}.npy") for name in ("0of1", "0of2", "1of2"))
    np.testing.assert_array_equal(first, second)
    np.testing.assert_allclose(first, alone, rtol=1e-5, atol=1e-6)


def test_reductions_their_gradients_and_unequal_sizes():
    result = launch(2, REDUCE)
    assert result.returncode == 0, result.stderr
    assert result.stdout.count("one rank has 1 elements, and another 2") == 2


def test_a_rank_that_fails_ends_the_others():
    script = "import tengra as tf; assert tf.distribute.rank() == 0; tf.distribute.all_reduce(1.0)"
    assert launch(2, script).returncode != 0


def test_a_launcher_that_mpi_disagrees_with_is_an_error():
    script = "import tengra as tf; tf.distribute.size()"
    assert "started 2 ranks (PMI_SIZE), but MPI_Comm_size is 1" in launch(None, script, PMI_SIZE="2").stderr
    wrong_abi = launch(None, script, OMPI_COMM_WORLD_SIZE="2", TENGRA_MPI_LIBRARY="libmpich.so.12")
    assert "Open MPI started the ranks, but the MPI library lacks ompi_" in wrong_abi.stderr


def test_a_process_on_its_own_is_the_only_rank():
    assert (tf.distribute.rank(), tf.distribute.size(), float(tf.distribute.all_reduce(2.0, "mean"))) == (0, 1, 2)
