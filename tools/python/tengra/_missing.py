"""What a name that TensorFlow has, and Tengra lacks, raises."""

import functools
import sys
from pathlib import Path
from types import ModuleType
from typing import NoReturn

from tengra.errors import MissingNameError


@functools.cache
def tensorflow_names() -> dict[str, list[str]]:
    """TensorFlow's public names in each of its main namespaces."""
    names: dict[str, list[str]] = {}
    for paragraph in (Path(__file__).parent / "tensorflow_names.txt").read_text().split("\n\n")[1:]:
        namespace, *members = paragraph.split()
        names[namespace] = members
    return names


def _refuse(module: ModuleType, name: str) -> NoReturn:
    namespace = module.__name__.replace("tengra", "tf", 1)
    if name.startswith("_"):
        raise AttributeError(f"module {module.__name__!r} has no attribute {name!r}")
    coverage = "docs/coverage.md in Tengra's source lists the names that it has and lacks."
    if name in tensorflow_names().get(namespace, ()):
        raise MissingNameError(f"{namespace}.{name} is TensorFlow's, and Tengra lacks it. {coverage}")
    raise AttributeError(f"module {module.__name__!r} has no attribute {name!r}. {coverage}", name=name, obj=module)


def explain_missing_names(module: ModuleType = sys.modules["tengra"]) -> None:
    """Has a namespace, and the public ones within it, say what they lack."""
    vars(module)["__getattr__"] = functools.partial(_refuse, module)
    for name, member in list(vars(module).items()):
        if isinstance(member, ModuleType) and member.__name__ == f"{module.__name__}.{name}" and name[0] != "_":
            explain_missing_names(member)
