"""Columns of pyarrow, Polars and pandas, Parquet files, and SciPy's sparse matrices."""

import datetime
import decimal
import gc
import subprocess
import sys

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import scipy.sparse

import tengra as tf

Invalid = tf.errors.InvalidArgumentError
LONG = b"longer than the twelve bytes that fit in a view"
WORDS = [b"a", b"", "été".encode(), LONG, b"z"]
ROWS = [[1, 2], [], [3], [4, 5, 6], []]
NUMBERS = ["int8", "int16", "int32", "int64", "uint8", "uint16", "uint32", "uint64", "float16", "float32", "float64"]

CASES = [
    *((pa.from_numpy_dtype(name), np.arange(5, dtype=name).tolist(), name) for name in NUMBERS),
    (pa.bool_(), [True, False, False, True, True] * 3, "bool"),
    *((kind, [5, -1, 0, 7, 2**40], "int64") for kind in (pa.timestamp("ns", "Asia/Tokyo"), pa.duration("s"))),
    (pa.date32(), [5, -1, 0, 7, 9], "int32"),
    (pa.time64("us"), [5, 1, 0, 7, 9], "int64"),
    *((kind(), WORDS, "string") for kind in (pa.string, pa.large_string, pa.binary, pa.large_binary)),
    *((kind(), WORDS, "string") for kind in (pa.string_view, pa.binary_view)),
    (pa.binary(2), [b"ab", b"\0c", b"de", b"fg", b"hi"], "string"),
    *((kind(pa.int32()), ROWS, "int32") for kind in (pa.list_, pa.large_list, pa.list_view, pa.large_list_view)),
    (pa.list_(pa.large_list(pa.string())), [[[b"a"], []], [], [[b"b", LONG]], [[]], [[b"c"]]], "string"),
    (pa.list_(pa.list_(pa.int8(), 2), 1), [[[i, -i]] for i in range(5)], "int8"),
    (pa.list_(pa.list_(pa.float32(), 2)), [[[1, 2], [3, 4]], [], [[5, 6]], [], [[7, 8]]], "float32"),
    (pa.list_(pa.list_(pa.bool_()), 2), [[[True] * i, [False]] for i in range(5)], "bool"),
    (pa.dictionary(pa.int8(), pa.binary()), [b"b", LONG, b"b", b"a", LONG], "string"),
    (pa.list_(pa.dictionary(pa.int32(), pa.int64())), ROWS, "int64"),
]


def nested(tensor):
    return tensor.to_list() if isinstance(tensor, tf.RaggedTensor) else tensor.numpy().tolist()


def address(tensor):
    return np.asarray(tensor).ctypes.data


@pytest.mark.parametrize(("kind", "values", "dtype"), CASES, ids=[str(case[0]) for case in CASES])
def test_each_type_whole_sliced_and_chunked(kind, values, dtype):
    array = pa.array(values, kind)
    views: list[tuple[object, object]] = [
        (array, values),
        (array[1:4], values[1:4]),
        (array[3:], values[3:]),
        (array[:0], []),
        (pa.chunked_array([array[2:], array[:0], pa.array(values[:3], kind)]), values[2:] + values[:3]),
        (pa.chunked_array([], kind), []),
    ]
    for column, expected in views:
        tensor = tf.from_arrow(column)
        assert (tensor.dtype.name, nested(tensor)) == (dtype, expected)
        back = pa.array(tensor)
        back.validate(full=True)
        assert nested(tf.from_arrow(back)) == expected


def test_nothing_is_copied_where_layouts_agree():
    numbers = pa.array(np.arange(100.0))
    assert address(tf.from_arrow(numbers[3:])) == numbers.buffers()[1].address + 3 * 8
    assert address(tf.convert_to_tensor(pa.chunked_array([numbers]))) == numbers.buffers()[1].address
    assert address(tf.from_arrow(pa.FixedSizeListArray.from_arrays(numbers, 4))) == numbers.buffers()[1].address

    lists = pa.array(ROWS, pa.large_list(pa.float32()))
    _, offsets, _, values = (buffer and buffer.address for buffer in lists.buffers())
    rows = tf.from_arrow(lists)
    assert (address(rows.row_splits), address(rows.values)) == (offsets, values)
    assert address(tf.from_arrow(lists[2:]).values) == values + 2 * 4
    assert [buffer and buffer.address for buffer in pa.array(rows).buffers()] == [None, offsets, None, values]

    words = pa.array(["ab", "", "cde"])
    assert pa.array(tf.from_arrow(words)).buffers()[2].address == words.buffers()[2].address

    series = pl.Series(np.arange(10))
    assert address(tf.from_arrow(series)) == series.to_numpy(allow_copy=False).ctypes.data
    tensor = tf.range(10)
    assert pl.Series(tensor).to_numpy(allow_copy=False).ctypes.data == address(tensor)
    frame = pd.DataFrame({"x": np.arange(4.0), "n": pd.array([1, 2, 3, 4], "Int64")})
    assert address(tf.from_arrow(frame)["x"]) == frame["x"].to_numpy().ctypes.data


def test_memory_lasts_as_long_as_its_last_user():
    before = pa.total_allocated_bytes()
    words = tf.from_arrow(pa.table({"w": [[LONG] * 100] * 10}))["w"]
    gc.collect()
    assert pa.total_allocated_bytes() > before and words.to_list()[9][99] == LONG
    words.__arrow_c_array__()  # capsules that nobody takes
    lent = pa.array(words)
    del words
    assert lent[9][99].as_py() == LONG.decode()
    del lent
    assert pa.total_allocated_bytes() == before


@pytest.mark.parametrize(
    ("column", "row", "fill", "expected"),
    [
        (pa.array([1, None, 3, None]), 1, -1, [1, -1, 3, -1]),
        (pa.array([None, 1.0, None, 2.0])[1:], 1, 0.1, [1, 0.1, 2]),
        (pa.chunked_array([[True], [False, None]]), 2, True, [True, False, True]),
        (pa.array(["a", None]), 1, "?", [b"a", b"?"]),
        (pa.array([[1], [], None, [2, None]]), 2, 0, [[1], [], [], [2, 0]]),
        (pa.array([[[1]], [], [[2], [3, None]]]), 2, 0, [[[1]], [], [[2], [3, 0]]]),
        (pa.array([[1, 2], None], pa.list_(pa.int8(), 2)), 1, 7, [[1, 2], [7, 7]]),
        (pa.DictionaryArray.from_arrays([0, 0, 1], ["a", None]), 2, "", [b"a", b"a", b""]),
        (pa.DictionaryArray.from_arrays([0, None], ["a", None]), 1, "", [b"a", b""]),
        (
            pa.ListArray.from_arrays([0, 1, 3, 4], [1, 2, 3, 4], mask=pa.array([False, True, False])),
            1,
            0,
            [[1], [], [4]],
        ),
        (pa.nulls(2), 0, 3, [3, 3]),
        (pl.Series([1.5, None]), 1, 0, [1.5, 0]),
        (pl.Series(["b", None], dtype=pl.Categorical), 1, "-", [b"b", b"-"]),
        (pd.Series([1, None], dtype="Int16"), 1, -1, [1, -1]),
        (pd.Series([True, None], dtype="boolean"), 1, False, [True, False]),
        (pd.Series([1, None], dtype="int64[pyarrow]"), 1, -1, [1, -1]),
        *((pd.Series(["a", None], dtype=kind), 1, "?", [b"a", b"?"]) for kind in (object, "string[python]", "string")),
        (pd.Series([None, "a"], dtype="category"), 0, "?", [b"?", b"a"]),
        (pd.Series(np.array([5, "NaT"], "datetime64[s]")), 1, 0, [5, 0]),
        (pd.Series([None, None]), 0, 2.5, [2.5, 2.5]),
        (pd.Series([[1, 2], None, [3]]), 1, 0, [[1, 2], [], [3]]),
    ],
)
def test_a_null_names_its_row_or_is_filled(column, row, fill, expected):
    for convert in (tf.from_arrow, tf.constant):
        with pytest.raises(Invalid, match=f"columns_test.py.*row {row} has a null"):
            convert(column)
    assert nested(tf.from_arrow(column, fill)) == expected


@pytest.mark.parametrize("fill", [0.5, 300, -1, float("nan"), "x"])
def test_a_fill_must_fit(fill):
    for column in (pa.array([1, None], pa.uint8()), pd.Series([1, None], dtype="UInt8")):
        with pytest.raises(Invalid, match=r"row 1 .* cannot hold the fill"):
            tf.from_arrow(column, fill)


def test_nan_is_a_number_unless_there_is_a_fill():
    column = pd.Series([1.0, np.nan])
    assert np.isnan(tf.from_arrow(column)[1]) and nested(tf.from_arrow(column, 0)) == [1, 0]


def test_bad_offsets_and_indices_name_their_row():
    def offsets(*numbers):
        return pa.py_buffer(np.array(numbers, np.int32))

    for array in [
        pa.Array.from_buffers(pa.list_(pa.int64()), 3, [None, offsets(0, 2, 1, 3)], children=[pa.array([1, 2, 3])]),
        pa.Array.from_buffers(pa.string(), 3, [None, offsets(0, 1, 9, 3), pa.py_buffer(b"abc")]),
        pa.DictionaryArray.from_arrays(pa.array([0, 2]), pa.array(["a", "b"]), safe=False),
    ]:
        with pytest.raises(Invalid, match=r"row 1 has (offsets|an index)"):
            tf.from_arrow(array)
    with pytest.raises(Invalid, match="element 2 of the row splits"):
        pa.array(tf.RaggedTensor.from_row_splits([1, 2], [0, 9, 2], validate=False))


TABLE = {"id": [1, 2, 3], "name": ["a", None, "c"], "events": [[{"at": 1.5, "n": 1}], [], [{"at": 2.5, "n": None}]]}


@pytest.mark.parametrize("read", [pq.read_table, pl.read_parquet, lambda path: pq.read_table(path).to_reader(1)])
def test_parquet(tmp_path, read):
    path = tmp_path / "t.parquet"
    pq.write_table(pa.table(TABLE), path, row_group_size=2)
    with pytest.raises(Invalid, match=r'row 2 of column "events\.n" has a null'):
        tf.from_arrow(read(path), {"name": ""})
    columns = tf.from_arrow(read(path), {"name": "?", "events": {"n": 0}})
    assert tf.nest.map_structure(nested, columns) == {
        "id": [1, 2, 3],
        "name": [b"a", b"?", b"c"],
        "events": {"at": [[1.5], [], [2.5]], "n": [[1], [], [0]]},
    }


def test_a_frame_from_parquet_agrees_with_its_table(tmp_path):
    day = datetime.date(1970, 1, 9)
    table = pa.table({"day": [day, None], "ok": [None, True], "rows": [[[0.5], []], None], "words": [["a"], []]})
    pq.write_table(table, tmp_path / "t.parquet")
    found, expected = (tf.from_arrow(whole, 0) for whole in (pd.read_parquet(tmp_path / "t.parquet"), table))
    for name, column in expected.items():
        assert (found[name].dtype, nested(found[name])) == (column.dtype, nested(column))


def test_tables():
    table = pa.table({"a": [1, 2, 3], "b": [0.5, 1.5, None]})
    for whole in (table, table.to_batches()[0], table.to_struct_array(), pl.from_arrow(table), table.to_pandas()):
        assert nested(tf.from_arrow(whole[1:], fill=9)["b"]) == [1.5, 9]
        assert nested(tf.constant(whole[:2])) == [[1, 0.5], [2, 1.5]]
        with pytest.raises(Invalid, match=r'a fill for "c"'):
            tf.from_arrow(whole, {"b": 0, "c": 0})
    assert nested(tf.from_arrow(pa.array([{"x": 1}, None]), -1)["x"]) == [1, -1]
    pairs = tf.from_arrow(pa.array([[("k", 1)], []], pa.map_(pa.string(), pa.int8())))
    assert (nested(pairs["key"]), nested(pairs["value"])) == ([[b"k"], []], [[1], []])
    with pytest.raises(Invalid, match='two columns are called "a"'):
        tf.from_arrow(table.rename_columns(["a", "a"]), 0)
    with pytest.raises(tf.errors.UnimplementedError, match=r'decimals.* column "price"'):
        tf.from_arrow(pa.table({"price": [decimal.Decimal("1.5")]}))
    with pytest.raises(TypeError, match="list is no Arrow"):
        tf.from_arrow([1])


def test_a_stream_that_fails():
    def batches():
        yield pa.record_batch({"a": [1]})
        raise ValueError("the disk is gone")

    with pytest.raises(tf.errors.OpError, match="the disk is gone"):
        tf.from_arrow(pa.RecordBatchReader.from_batches(pa.schema({"a": pa.int64()}), batches()))


@pytest.mark.parametrize("make", [pa.array, pl.Series, pd.Series])
def test_columns_convert_wherever_arrays_do(make):
    assert tf.constant(make([1, 2]), tf.float32).dtype is tf.float32
    assert nested(tf.constant([1.0, 2.0]) + make([1.0, 2.0])) == [2, 4]
    assert nested(tf.strings.length(make(["ab", ""]))) == [2, 0]
    assert nested(tf.convert_to_tensor(make([[1, 2], [3, 4]]))) == [[1, 2], [3, 4]]
    assert tf.ragged.constant(make(ROWS)).to_list() == ROWS
    assert tf.ragged.constant(make(ROWS), tf.float32).dtype is tf.float32
    assert nested(tf.reduce_sum(make(ROWS), axis=1)) == [3, 0, 3, 15, 0]
    assert nested(tf.function(lambda x: x + tf.constant(make([1.0, 2.0])))(np.ones(2))) == [2, 3]
    with pytest.raises(ValueError, match="differ in length"):
        tf.constant(make(ROWS))
    assert nested(tf.constant(make([datetime.timedelta(microseconds=7)]))) in ([7], [7000])


def test_a_constant_is_a_copy_of_a_pandas_column():
    array = np.arange(3.0)
    tensor = tf.constant(pd.Series(array, copy=False))
    array[0] = 9
    assert nested(tensor) == [0, 1, 2]
    assert nested(tf.constant(pd.to_datetime([1], unit="ns", utc=True).as_unit("ns"))) == [1]
    assert nested(tf.constant(pd.Categorical([30, 10, 30]))) == [30, 10, 30]


def test_pandas_needs_no_pyarrow():
    script = """import sys
sys.modules["pyarrow"] = None
import pandas as pd, tengra as tf
columns = tf.from_arrow(pd.DataFrame({"s": ["a", None], "n": pd.array([None, 2], "Int8")}), {"s": "", "n": 0})
assert columns["s"].numpy().tolist() == [b"a", b""] and columns["n"].numpy().tolist() == [0, 2]"""
    subprocess.run([sys.executable, "-c", script], check=True)


def test_tensors_leave():
    assert pa.array(tf.constant([b"a", b"\xff"])).type == pa.large_binary()
    assert pa.array(tf.constant(["a", "é"]), pa.string()).to_pylist() == ["a", "é"]
    assert pa.array(tf.zeros([2, 0, 3])).to_pylist() == [[], []]
    assert pl.Series(tf.ragged.constant(ROWS)).to_list() == ROWS
    assert pa.table({"x": tf.Variable([1.5]), "y": tf.constant([[1, 2]])}).to_pydict() == {"x": [1.5], "y": [[1, 2]]}
    for tensor, message in [
        (tf.constant(1), "scalar"),
        (tf.constant([1j]), "no such dtype"),
        (tf.sparse.eye(2), "sparse"),
    ]:
        with pytest.raises(tf.errors.OpError, match=message):
            tensor.__arrow_c_array__()


@pytest.mark.parametrize("name", ["coo", "csr", "csc", "lil", "dok", "dia", "bsr"])
@pytest.mark.parametrize("family", ["array", "matrix"])
def test_scipy_formats(name, family):
    dense = np.array([[0, 2, 0, 1], [0, 0, 0, 0], [3, 0, 4, 0]], np.float32)
    sparse = tf.sparse.from_scipy(getattr(scipy.sparse, f"{name}_{family}")(dense))
    assert sparse.dtype is tf.float32 and nested(tf.sparse.to_dense(sparse)) == dense.tolist()
    assert (tf.sparse.to_scipy(sparse).tocsr() @ np.ones(4)).tolist() == [3, 0, 7]


def test_scipy_order_and_sharing():
    unordered = scipy.sparse.coo_array(([1, 2, 3], ([1, 0, 1], [0, 5, 0], [2, 1, 2])), shape=(2, 6, 3))
    sparse = tf.sparse.from_scipy(unordered)
    assert (nested(sparse.indices), nested(sparse.values)) == ([[0, 5, 1], [1, 0, 2]], [2, 4])
    assert unordered.data.tolist() == [1, 2, 3]
    matrix = scipy.sparse.csr_array(np.eye(50))
    sparse = tf.sparse.from_scipy(matrix)
    assert address(sparse.values) == matrix.data.ctypes.data == tf.sparse.to_scipy(sparse).data.ctypes.data
    assert tf.sparse.to_scipy(tf.sparse.from_scipy(scipy.sparse.csr_array((0, 3)))).shape == (0, 3)
