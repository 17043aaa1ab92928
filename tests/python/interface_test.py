"""The public names are exactly those in tests/interface/record/. With TENGRA_RECORD set, new ones are added to it."""

import ast
import enum
import importlib
import inspect
import json
import os
import pkgutil
import re
import subprocess
import types
from pathlib import Path

import pytest

import tengra as tf

SOURCE = Path(__file__).resolve().parents[2]
# Classes with no public name, whose objects public calls return.
RETURNED = {"Function", "ConcreteFunction", "Profile", "Site", "_RestoreStatus", "_TgModel", "_PreparedModel", "_Part"}
RETURNED |= {"Reference", "TopKV2", "Unique", "UniqueWithCounts", "Qr", "Lu", "LogMatrixDeterminant"}
MADE_ONLY_BY_TENGRA = {"Dataset", "DType", "KerasTensor", "DynamicRaggedShape", "Tensor", "RaggedTensor"}
INNER_METHODS = re.compile(
    r"__(new|del|repr|str|eq|hash|post_init|init_subclass|reduce|replace|(release_)?buffer|(get|set|del)[asn]\w+)__"
)


def output_of(*command):
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout


def c_members(node, owner):
    """Positions are part of the binary interface."""
    members = [child for child in node.get("inner", []) if child["kind"] in ("FieldDecl", "EnumConstantDecl")]
    for position, member in enumerate(members):
        if member["kind"] == "FieldDecl":
            yield f"{owner} {position:02} {member['name']}: {re.sub(r' [(]unnamed.*', '', member['type']['qualType'])}"
        else:
            yield f"{member['name']} = {member['inner'][0].get('value') if 'inner' in member else position}"


def c_interface():
    includes = [f"-I{SOURCE}/{layer}/include" for layer in ("runtime", "engine")]
    clang = [os.environ["TENGRA_CLANG"], "-x", "c", *includes, SOURCE / "engine/include/tengra/tengra.h"]
    yield from re.findall(r"#define (?!TENGRA)((?:TG|tg)_\w+)", output_of(*clang, "-E", "-dM"))
    for node in json.loads(output_of(*clang, "-fsyntax-only", "-Xclang", "-ast-dump=json"))["inner"]:
        name = node.get("name", "")
        if node["kind"] == "EnumDecl":
            yield from (line for line in c_members(node, name) if line.startswith("TG_"))
        elif name.startswith(("tg_", "tengra_")):
            yield from (
                c_members(node, name) if node["kind"] == "RecordDecl" else [f"{name}: {node['type']['qualType']}"]
            )


def parameters_of(function):
    """Names, order and defaults: all that a call depends on."""
    try:
        parameters = inspect.signature(function).parameters.values()
    except ValueError:
        return ""
    plain = (bool, int, float, str, tuple, type(None), type, tf.DType)
    bare = [p.replace(annotation=p.empty, default=p.default if type(p.default) in plain else ...) for p in parameters]
    return str(inspect.Signature(bare)).replace("=Ellipsis", "?")


def is_ours(value):
    if inspect.isclass(value) or inspect.isroutine(value):
        return (getattr(value, "__module__", None) or "").startswith("tengra")
    return is_ours(type(value)) or value is None or type(value) in (int, float, str)


def attributes_of(cls):
    """Those that its objects get."""
    yield from vars(cls).get("__annotations__", ())
    try:
        source = inspect.getsource(cls)
    except (OSError, TypeError):  # it is written in C, or made by a call
        return
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Attribute) and isinstance(node.ctx, ast.Store) and ast.unparse(node.value) == "self":
            yield node.attr


def class_members(cls, public_classes):
    """Its own, and those that it has from bases with no public name, whose constructors may take its keywords."""
    if issubclass(cls, enum.Enum):
        yield from cls.__members__
        return
    covered = {base for public in public_classes & set(cls.__mro__[1:]) for base in public.__mro__}
    for base in filter(is_ours, set(cls.__mro__) - covered):
        yield from (name for name in attributes_of(base) if not name.startswith("_"))
        for name, member in vars(base).items():
            if name == "__init__":
                yield from [name + parameters_of(member)] if passes_keywords_on(cls) and base is not cls else []
            elif name.startswith("__"):
                yield from [name] if inspect.isroutine(member) and not INNER_METHODS.match(name) else []
            elif not name.startswith("_") and not any(hasattr(other, name) for other in covered):
                yield name + (parameters_of(getattr(cls, name)) if inspect.isroutine(member) else "")


def passes_keywords_on(cls):
    return "**" in parameters_of(cls)


def public_values(module, prefix):
    """As a type checker sees them: what is imported is private, unless it is imported `as` a name."""
    imports = [node for node in ast.parse(inspect.getsource(module)).body if isinstance(node, ast.ImportFrom)]
    private = {alias.name for node in imports for alias in node.names if not alias.asname}
    for name, value in vars(module).items():
        if isinstance(value, types.ModuleType):
            if value.__name__.startswith("tengra.") and not (name.startswith("_") or name in private):
                yield from public_values(value, f"{prefix}.{name}")
        elif not (name.startswith("_") or name in private) and is_ours(value):
            yield f"{prefix}.{name}", value


def python_interface():
    modules = [importlib.import_module(found.name) for found in pkgutil.walk_packages(tf.__path__, "tengra.")]
    classes = {vars(module)[name]: name for name in RETURNED for module in modules if name in vars(module)}
    assert set(classes.values()) == RETURNED
    for name, value in sorted(public_values(tf, "tf"), key=lambda item: (item[0].count("."), item[0])):
        is_made = getattr(value, "__name__", "") in MADE_ONLY_BY_TENGRA or isinstance(value, enum.EnumType)
        yield name + (parameters_of(value) if callable(value) and not is_made else "")
        if inspect.isclass(value):
            classes.setdefault(value, name)
    for cls, name in classes.items():
        yield from (f"{name}.{member}" for member in class_members(cls, set(classes)))
        bases = [base for base in cls.__mro__[1:] if base in classes or issubclass(base, Exception)]
        yield from (f"{name} is a {classes.get(base, base.__name__)}" for base in bases)


def cli_interface():
    tengra = os.environ["TENGRA"]
    listed = output_of(tengra, "--help").partition("Commands:\n")[2].partition("\n\n")[0]
    for command in re.findall(r"^  (\S+)", listed, re.MULTILINE):
        yield command
        options = output_of(tengra, command, "--help").partition("Options:\n")[2].partition("\n\n")[0]
        for flags in re.findall(r"^ +((?:-\w, )?--[\w-]+)", options, re.MULTILINE):
            yield from (f"{command} {flag}" for flag in flags.split(", "))


def op_interface():
    """Another test holds these rows to the registry."""
    yield from re.findall(r"^\| `(.*?)` \|", (SOURCE / "docs/ops.md").read_text(), re.MULTILINE)
    # A saved graph spells these.
    for row in re.findall(
        r"^TG_(?:PRIMITIVE|ELEMENTWISE)\(.*?\)", (SOURCE / "ir/primitives.def").read_text(), re.MULTILINE
    ):
        yield " ".join(["primitive", *re.findall(r'"(\w+)"', row)])
    routines = re.findall(r"^TG_ROUTINE\((\w+)", (SOURCE / "runtime/routines/routines.def").read_text(), re.MULTILINE)
    yield from (f"routine {name}" for name in routines)


INTERFACES = {"c": c_interface, "python": python_interface, "cli": cli_interface, "ops": op_interface}


@pytest.mark.parametrize("name", INTERFACES)
def test_the_record_holds(name):
    record = SOURCE / "tests/interface/record" / f"{name}.txt"
    present, recorded = set(INTERFACES[name]()), set(record.read_text().splitlines())
    if "TENGRA_RECORD" in os.environ:
        recorded |= present
        record.write_text("".join(f"{line}\n" for line in sorted(recorded)))
    assert not sorted(recorded - present), "programs depend on these: see docs/compatibility.md"
    assert not sorted(present - recorded), "these are new: see docs/compatibility.md"
