"""Branches and loops. When ops run at once, these are Python's own `if` and `while`."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from tengra import dtypes, nest
from tengra._bodies import (
    Results,
    as_tensors,
    conform,
    expect_callable,
    parts_of,
    refuse_stopped_gradient,
    with_parts,
)
from tengra._conversion import convert_to_tensor
from tengra._core import Tensor, apply_many
from tengra._hooks import at_user_line, invalid_argument
from tengra._scopes import executing_eagerly
from tengra._tensor_array import TensorArray
from tengra._tensor_shape import TensorShape
from tengra._tensor_spec import TensorSpec
from tengra._typing import TensorLike

Branch = Callable[[], Any]


def cond(
    pred: TensorLike, true_fn: Branch | None = None, false_fn: Branch | None = None, name: str | None = None
) -> Any:
    """What one of the two functions returns, as `pred` decides."""
    if_true, if_false = expect_callable(true_fn, "true_fn"), expect_callable(false_fn, "false_fn")
    if executing_eagerly():
        return if_true() if pred else if_false()
    results = Results("cond")
    return results.pack(apply_many("cond", pred, results.branch(if_true), results.branch(if_false)))


def case(
    pred_fn_pairs: Sequence[tuple[TensorLike, Branch]],
    default: Branch | None = None,
    exclusive: bool = False,
    strict: bool = False,
    name: str | None = "case",
) -> Any:
    """What the function of the first true predicate returns, or else `default`."""
    pairs = [(convert_to_tensor(pred, dtypes.bool), expect_callable(fn, "a branch")) for pred, fn in pred_fn_pairs]
    if executing_eagerly():
        holding = [fn for pred, fn in pairs if pred]
        if not holding and default is None:
            raise invalid_argument("case: no predicate is true, and there is no default")
        if exclusive and len(holding) > 1:
            raise invalid_argument("case: more than one of the exclusive predicates is true")
        result = expect_callable(holding[0] if holding else default, "default")()
        return result[0] if not strict and type(result) in (list, tuple) and len(result) == 1 else result
    results = Results("case")
    branches = [(pred, results.branch(fn)) for pred, fn in pairs]
    return results.pack(apply_many("case", branches, default and results.branch(default), exclusive))


def _in_order(branch_fns: Any) -> list[Branch]:
    items = list(branch_fns.items() if isinstance(branch_fns, Mapping) else branch_fns)
    by_index = dict(enumerate(items) if all(map(callable, items)) else items)
    if not items or sorted(by_index) != list(range(len(items))):
        raise ValueError(at_user_line("switch_case: there must be one branch for each index from 0 on"))
    return [expect_callable(by_index[index], "a branch") for index in range(len(items))]


def switch_case(
    branch_index: TensorLike,
    branch_fns: Sequence[Branch] | Sequence[tuple[int, Branch]] | Mapping[int, Branch],
    default: Branch | None = None,
    name: str | None = "switch_case",
) -> Any:
    """What the function of that index returns. Out of range, it is `default` or else the last."""
    branches = _in_order(branch_fns) + ([] if default is None else [expect_callable(default, "default")])
    if executing_eagerly():
        index = convert_to_tensor(branch_index).__index__()
        return branches[index if 0 <= index < len(branches) else -1]()
    results = Results("switch_case")
    return results.pack(apply_many("switch_case", branch_index, [results.branch(fn) for fn in branches]))


def _invariants(values: Any, shapes: Any) -> list[Any]:
    """One for each part of the values. A shape may itself be a list, so the values lead the way down."""
    if nest.is_nested(values):
        if shapes is not None and (not nest.is_nested(shapes) or len(shapes) != len(values)):
            raise ValueError(at_user_line("while_loop: shape_invariants must have the structure of loop_vars"))
        keys = sorted(values) if isinstance(values, Mapping) else range(len(values))
        return [part for key in keys for part in _invariants(values[key], None if shapes is None else shapes[key])]
    if isinstance(values, TensorArray):
        return values._part_invariants()
    if values is None or shapes is None:
        return [] if values is None else [None]
    shape = shapes.shape if isinstance(shapes, TensorSpec) else TensorShape(shapes)
    return [[None] * values.ndim if shape.rank is None else shape.as_list()]


def while_loop(
    cond: Callable[..., TensorLike],
    body: Callable[..., Any],
    loop_vars: Sequence[Any],
    shape_invariants: Any = None,
    parallel_iterations: int = 10,
    back_prop: bool = True,
    swap_memory: bool = False,
    maximum_iterations: TensorLike | None = None,
    name: str | None = None,
) -> Any:
    """The loop values, after `body` has replaced them for as long as `cond` holds."""
    test, step = expect_callable(cond, "cond"), expect_callable(body, "body")
    refuse_stopped_gradient("while_loop", back_prop)
    if not isinstance(loop_vars, list | tuple) or not loop_vars:
        raise TypeError(at_user_line("while_loop: loop_vars must be a list or a tuple that is not empty"))
    first = as_tensors(loop_vars)

    def advance(values: Sequence[Any]) -> Any:
        result = step(*values)
        is_bare = len(first) == 1 and not (isinstance(result, list | tuple) and len(result) == 1)
        return conform([result] if is_bare else result, first, "while_loop: loop_vars and the body's results")

    if executing_eagerly():
        values, rounds = first, 0
        limit = None if maximum_iterations is None else convert_to_tensor(maximum_iterations).__index__()
        while test(*values) and (limit is None or rounds < limit):
            values, rounds = advance(values), rounds + 1
        return values

    def traced_cond(*parts: Tensor) -> list[Tensor]:
        return [convert_to_tensor(test(*with_parts(first, parts)))]

    def traced_body(*parts: Tensor) -> list[Tensor]:
        return parts_of(advance(with_parts(first, parts)))

    invariants = _invariants(first, shape_invariants)
    return with_parts(
        first, apply_many("while_loop", traced_cond, traced_body, parts_of(first), invariants, maximum_iterations)
    )
