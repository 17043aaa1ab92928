"""Times small calls through a module that has TensorFlow's API. It runs in that module's own Python, and for each line
that it reads prints one sample of every call, in seconds, as JSON."""

import importlib
import json
import sys
import timeit

STATEMENTS = {"scalar add, from Python": ("add(one, two)", 3.0), "small eager op": ("x + x", [[2.0] * 4] * 4)}


def main(module: str, seconds: float) -> None:
    tf = importlib.import_module(module)
    scope = {"add": tf.function(lambda a, b: a + b), "one": tf.constant(1.0), "two": tf.constant(2.0)}
    scope["x"] = tf.ones([4, 4])
    batches = {}
    for name, (statement, want) in STATEMENTS.items():
        if eval(statement, scope).numpy().tolist() != want:
            sys.exit(f"{name}: the result is wrong")
        timer = timeit.Timer(statement, globals=scope)
        batches[name] = timer, max(1, int(seconds * 100 / timer.timeit(100)))
    for _ in sys.stdin:
        print(json.dumps({name: timer.timeit(calls) / calls for name, (timer, calls) in batches.items()}), flush=True)


if __name__ == "__main__":
    main(sys.argv[1], float(sys.argv[2]))
