"""tf.train: checkpoints. Each is one safetensors file, PATH.safetensors, that also holds the global random state."""

from __future__ import annotations

import json
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any, Self, TypeAlias

from tengra import _core, _generators, _tracking, dtypes, safetensors
from tengra._core import Tensor
from tengra._hooks import at_user_line
from tengra._scopes import init_scope
from tengra._variables import Variable

_Path: TypeAlias = str | os.PathLike[str]

_SUFFIX = ".safetensors"
_INDEX = "checkpoint"
_LATEST, _KEPT = "model_checkpoint_path", "all_model_checkpoint_paths"
_SEEDS, _GENERATOR = ".random/seeds", ".random/global_generator"


def _file_of(path: _Path) -> str:
    return os.fspath(path).removesuffix(_SUFFIX) + _SUFFIX


def _within(folder: _Path, name: str) -> str:
    return os.path.join(folder, name)  # noqa: PTH118 (the folder stays as it was written)


def _refuse(**arguments: object) -> None:
    for name, value in arguments.items():
        if value is not None:
            raise NotImplementedError(at_user_line(f"Tengra's checkpoints do not support `{name}`"))


def _expect_eager() -> None:
    if _core.current_graph() is not None:
        raise NotImplementedError(at_user_line("a checkpoint cannot be written or read within a tf.function"))


def _read_index(folder: _Path, name: str = _INDEX) -> list[str]:
    """The paths of a folder's checkpoints, oldest first."""
    index = Path(folder, name)
    fields = [line.partition(":") for line in index.read_text().splitlines()] if index.exists() else []
    return [_within(folder, json.loads(value)) for key, _, value in fields if key == _KEPT]


def _write_index(folder: _Path, paths: list[str]) -> None:
    names = [json.dumps(Path(path).name) for path in paths]
    temporary = Path(folder, f"{_INDEX}.{os.getpid()}.tmp")
    try:
        with temporary.open("w") as file:
            file.writelines([f"{_LATEST}: {names[-1]}\n", *(f"{_KEPT}: {name}\n" for name in names)])
            file.flush()
            os.fsync(file.fileno())
        temporary.replace(Path(folder, _INDEX))
    finally:
        temporary.unlink(missing_ok=True)


def latest_checkpoint(checkpoint_dir: _Path, latest_filename: str | None = None) -> str | None:
    """The path that was last saved in a folder, or None."""
    paths = _read_index(checkpoint_dir, latest_filename or _INDEX)
    return paths[-1] if paths and Path(_file_of(paths[-1])).exists() else None


def list_variables(ckpt_dir_or_file: _Path) -> list[tuple[str, list[int | None]]]:
    """The names and shapes in a checkpoint, or in a folder's latest."""
    path = latest_checkpoint(ckpt_dir_or_file) if Path(ckpt_dir_or_file).is_dir() else None
    return sorted(
        (name, list(tensor.shape)) for name, tensor in safetensors.load(_file_of(path or ckpt_dir_or_file)).items()
    )


class _RestoreStatus:
    """What restore() gives. Each assertion returns the status."""

    def __init__(self, checkpoint: Checkpoint, restore: _tracking.Restore | None) -> None:
        self._checkpoint = checkpoint
        self._restore = restore

    def _done(self) -> _tracking.Restore:
        if self._restore is None:
            raise AssertionError(at_user_line("nothing was restored, since the path was None"))
        return self._restore

    def assert_existing_objects_matched(self) -> Self:
        """Raises AssertionError if a variable had no saved value."""
        restored = {*self._done().restored, id(self._checkpoint.save_counter)}
        if missing := [
            name for name, v in _tracking.named_variables(self._checkpoint).items() if id(v) not in restored
        ]:
            raise AssertionError(at_user_line(f"{self._done().file} has no value for {missing}"))
        return self

    def assert_consumed(self) -> Self:
        """The same, and also if a saved value has no variable yet."""
        if unused := sorted(self._done().unused):
            raise AssertionError(at_user_line(f"nothing has taken {unused} from {self._done().file}"))
        return self.assert_existing_objects_matched()

    def assert_nontrivial_match(self) -> Self:
        """Raises AssertionError if no variable was restored."""
        if not self._done().restored.keys() - {id(self._checkpoint.save_counter)}:
            raise AssertionError(at_user_line(f"nothing in {self._done().file} matches a variable"))
        return self

    def expect_partial(self) -> Self:
        """Does nothing, since values that go unused cause no warning."""
        return self


class Checkpoint:
    """Saves the variables in its attributes: within lists, dicts and the attributes of any object, at any depth."""

    _restores_late = True

    def __init__(self, root: object = None, **kwargs: Any) -> None:
        for name, value in kwargs.items():
            if not isinstance(value, Variable) and not _tracking.can_hold_variables(value):
                raise ValueError(at_user_line(f"a Checkpoint saves variables, and `{name}` cannot hold any: {value!r}"))
        self.save_counter = Variable(0, trainable=False, name="save_counter", dtype=dtypes.int64)
        vars(self).update(kwargs if root is None else {"root": root, **kwargs})

    def __setattr__(self, name: str, value: Any) -> None:
        super().__setattr__(name, value)
        _tracking.continue_restore(self)

    def write(self, file_prefix: _Path, options: None = None) -> str:
        """Writes one file, whole or not at all, and returns the path to restore from."""
        _refuse(options=options)
        _expect_eager()
        state: dict[str, Tensor | Variable] = {**_tracking.named_variables(self), _SEEDS: _core.snapshot_seeds()}
        if _generators._global_generator is not None:
            state[_GENERATOR] = _generators._global_generator.state
        Path(file_prefix).parent.mkdir(parents=True, exist_ok=True)
        safetensors.save(state, _file_of(file_prefix))
        return os.fspath(file_prefix)

    def _write_next(self, prefix: _Path, number: int | None = None) -> str:
        _expect_eager()
        self.save_counter.assign_add(1)
        return self.write(f"{os.fspath(prefix)}-{int(self.save_counter) if number is None else number}")

    def save(self, file_prefix: _Path, options: None = None) -> str:
        """Writes PREFIX-N for the Nth time, and records it for latest_checkpoint()."""
        _refuse(options=options)
        path = self._write_next(file_prefix)
        _write_index(Path(path).parent, [path])
        return path

    def restore(self, save_path: _Path | None, options: None = None) -> _RestoreStatus:
        """Sets all variables that were saved, or none if one has another type. A path of None restores nothing.

        Those that an optimizer or a tf.Module makes later are set then."""
        _refuse(options=options)
        if save_path is None:
            return _RestoreStatus(self, None)
        with init_scope():
            tensors = safetensors.load(_file_of(save_path))
            seeds, generator = tensors.pop(_SEEDS, None), tensors.pop(_GENERATOR, None)
            restore = _tracking.Restore(_file_of(save_path), tensors)
            restore.match(self)
            if seeds is not None:
                _core.restore_seeds(seeds)
            if generator is not None:
                _generators.get_global_generator().reset(generator)
            restore.fill(self)
        return _RestoreStatus(self, restore)

    read = restore


class CheckpointManager:
    """Saves numbered checkpoints in a folder, and deletes all but the newest `max_to_keep`."""

    def __init__(
        self,
        checkpoint: Checkpoint,
        directory: _Path,
        max_to_keep: int | None,
        keep_checkpoint_every_n_hours: None = None,
        checkpoint_name: str = "ckpt",
        step_counter: Variable | None = None,
        checkpoint_interval: int | None = None,
        init_fn: Callable[[], object] | None = None,
    ) -> None:
        _refuse(keep_checkpoint_every_n_hours=keep_checkpoint_every_n_hours)
        if max_to_keep is not None and max_to_keep < 1:
            raise ValueError(at_user_line(f"`max_to_keep` is {max_to_keep}, and must be positive or None"))
        if checkpoint_interval is not None and step_counter is None:
            raise ValueError(at_user_line("`checkpoint_interval` needs a `step_counter`"))
        self.checkpoint = checkpoint
        self.directory = os.fspath(directory)
        self.checkpoint_interval = checkpoint_interval
        self._max_to_keep = max_to_keep
        self._prefix = _within(directory, checkpoint_name)
        self._step_counter = step_counter
        self._last_step: int | None = None
        self._init_fn = init_fn
        self._paths = [path for path in _read_index(directory) if Path(_file_of(path)).exists()]

    @property
    def checkpoints(self) -> list[str]:
        """Their paths, oldest first."""
        return list(self._paths)

    @property
    def latest_checkpoint(self) -> str | None:
        return self._paths[-1] if self._paths else None

    def _step(self) -> int | None:
        return None if self._step_counter is None else int(self._step_counter)

    def save(self, checkpoint_number: Any = None, check_interval: bool = True, options: None = None) -> str | None:
        """Returns the new path, or None if fewer than `checkpoint_interval` steps have passed since the last."""
        _refuse(options=options)
        step = self._step()
        if self.checkpoint_interval is not None and step is not None and self._last_step is not None:
            passed = step - self._last_step
            if passed == 0 or (check_interval and passed < self.checkpoint_interval):
                return None
        path = self.checkpoint._write_next(self._prefix, None if checkpoint_number is None else int(checkpoint_number))
        self._last_step = step
        paths = self._paths = [*(other for other in self._paths if other != path), path]
        kept = paths[-(self._max_to_keep or len(paths)) :]
        _write_index(self.directory, kept)  # before the deletions, so that it never names a file that is gone
        self._paths = kept
        for old in paths[: -len(kept)]:
            Path(_file_of(old)).unlink(missing_ok=True)
        return path

    def restore_or_initialize(self) -> str | None:
        """Restores the latest checkpoint and returns its path, or else calls `init_fn`."""
        if self.latest_checkpoint is not None:
            self.checkpoint.restore(self.latest_checkpoint)
            self._last_step = self._step()
        elif self._init_fn is not None:
            self._init_fn()
        return self.latest_checkpoint
