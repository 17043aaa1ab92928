"""Sharing memory with other libraries, and running ONNX models. The GPU is the stand-in's."""

import sys
import weakref
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import onnx.parser
import pytest

import tengra as tf
from tengra.experimental.dlpack import from_dlpack, to_dlpack


def address(tensor):
    return np.asarray(tensor).ctypes.data


@pytest.mark.parametrize("dtype", ["bool", "int8", "uint64", "float16", "float32", "complex128"])
@pytest.mark.parametrize("shape", [(), (2, 3), (0, 2)])
def test_numpy_shares_memory_both_ways(dtype, shape):
    array = np.ones(shape, dtype)
    for tensor in from_dlpack(array), from_dlpack(array.__dlpack__()):
        for view in np.asarray(tensor), np.from_dlpack(tensor), np.asarray(memoryview(tensor)):
            np.testing.assert_array_equal(view, array, strict=True)
            assert (np.shares_memory(view, array) or not array.size) and not view.flags.writeable
        assert not np.shares_memory(np.from_dlpack(tensor, copy=True), array)


def test_borrowed_memory_goes_back_with_its_last_user():
    array = np.ones(3)
    alive, tensor = weakref.ref(array), from_dlpack(array)
    unused, legacy, view = tensor.__dlpack__(max_version=(1, 0)), to_dlpack(tensor), np.asarray(tensor)
    del array, tensor, unused, legacy
    assert alive() is not None and view.sum() == 3
    del view
    assert alive() is None


def test_a_variable_writes_to_no_memory_that_is_shared():
    array = np.ones(5000, np.float32)
    variable = tf.Variable(from_dlpack(array))
    variable.assign_add(array)
    view = np.asarray(variable)
    variable.assign_add(array)
    assert (array.max(), view.max(), variable.numpy().max()) == (1, 2, 3)


def test_what_cannot_be_shared_is_refused():
    capsule = to_dlpack(tf.constant(1))
    from_dlpack(capsule)
    with pytest.raises(TypeError, match="has been used"):
        from_dlpack(capsule)
    array = np.ones((2, 3))
    references = sys.getrefcount(array)
    with pytest.raises(tf.errors.UnimplementedError, match="row-major"):
        from_dlpack(array.T)
    assert sys.getrefcount(array) == references


def test_torch_shares_memory_both_ways():
    torch = pytest.importorskip("torch")
    theirs = torch.arange(6.0).reshape(2, 3)
    assert address(from_dlpack(theirs)) == torch.from_dlpack(from_dlpack(theirs)).data_ptr() == theirs.data_ptr()
    assert torch.from_dlpack(from_dlpack(theirs.bfloat16()) * 2).tolist() == (theirs * 2).tolist()


def test_jax_shares_memory_both_ways():
    jnp = pytest.importorskip("jax.numpy")
    theirs = jnp.arange(600.0)
    ours = from_dlpack(theirs) + 1
    assert address(from_dlpack(theirs)) == theirs.unsafe_buffer_pointer()
    assert jnp.from_dlpack(ours).unsafe_buffer_pointer() == address(ours)


def test_tensors_on_a_gpu():
    assert [device.device_type for device in tf.config.list_physical_devices()][:2] == ["CPU", "GPU"]
    with tf.device("/device:GPU:0"):
        tensor = tf.constant([1.0, 2.0]) * 2
        with tf.device("CPU"):
            assert (tensor + 1).device.endswith("CPU:0")
    assert tensor.__dlpack_device__() == (2, 0)
    for shared in from_dlpack(tensor), from_dlpack(to_dlpack(tensor)):
        assert (shared + 1).device.endswith("GPU:0") and (shared + 1).numpy().tolist() == [3, 5]
    assert np.from_dlpack(tensor, device="cpu").tolist() == [2, 4]
    with pytest.raises(BufferError):
        tensor.__dlpack__(dl_device=(1, 0), copy=False)


@pytest.mark.parametrize("length", [2, 5000])
def test_identity_moves_a_tensor(length):
    x = tf.range(float(length))
    with tf.GradientTape() as tape:
        tape.watch(x)
        with tf.device("GPU:0"):
            there = tf.identity(x)
        with tf.device("CPU:0"):
            back = tf.identity(there)
    assert [t.device[-5:] for t in (there, tf.identity(there), back)] == ["GPU:0", "GPU:0", "CPU:0"]
    np.testing.assert_array_equal(back, x)
    np.testing.assert_array_equal(tape.gradient(back, x), np.ones(length))


def test_devices_that_are_not_there():
    with pytest.raises(ValueError, match="not a device"), tf.device("TPU:0"):
        pass
    with pytest.raises(tf.errors.OpError, match=r"exchange_test\.py:\d+: .*99"), tf.device("GPU:99"):
        pass


@pytest.fixture
def model_path(tmp_path):
    text = """<ir_version: 9, opset_import: ["": 20]>
        affine (float[n, 2] x, int64[n] k) => (float[n, 2] y, int64[n] twice) { y = Relu(x)  twice = Add(k, k) }"""
    onnx.save(onnx.parser.parse_model(text), tmp_path / "model.onnx")
    return tmp_path / "model.onnx"


@pytest.mark.parametrize("device", ["CPU:0", "GPU:0"])
def test_an_onnx_model_takes_and_gives_tensors_by_name(model_path, device):
    with tf.device(device):
        model = tf.onnx.load(model_path)
    assert model.inputs["x"].shape == [None, 2] and model.outputs["twice"].dtype == tf.int64
    with ThreadPoolExecutor(3) as pool:
        results = list(pool.map(lambda n: model({"x": [[-1, n]] * n}, k=[n] * n), [1, 2, 2, 2, 5]))
    for n, result in zip([1, 2, 2, 2, 5], results, strict=True):
        assert {name: x.numpy().tolist() for name, x in result.items()} == {"y": [[0, n]] * n, "twice": [2 * n] * n}
        assert result["y"].device.endswith(device)


def test_an_onnx_model_refuses_wrong_inputs(model_path):
    model = tf.onnx.load(model_path)
    with pytest.raises(TypeError, match=r"takes \['x', 'k'\]"):
        model(x=[[1, 2]])
    with pytest.raises(tf.errors.InvalidArgumentError, match=r'"x" must be f32\[n, 2\]'):
        model(x=[1, 2], k=[1])
    assert model(x=[[1, 2]], k=[1])["twice"] == 2
    with pytest.raises(tf.errors.NotFoundError, match=r"absent\.onnx"):
        tf.onnx.load(model_path.with_name("absent.onnx"))
