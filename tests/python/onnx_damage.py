"""Damaging a model at random, in ways that leave it a valid protocol buffer."""

import tengra as tf

HUGE = [-(2**63), -(2**31), -2, -1, 0, 1, 17, 2**31, 2**40, 2**63 - 1]


def assert_loads_or_explains(contents):
    try:
        tf.onnx.load(contents)
    except (tf.errors.DataLossError, tf.errors.UnimplementedError, tf.errors.InvalidArgumentError) as error:
        assert error.message.startswith("model: ")


def fields_within(message):
    for field, value in message.ListFields():
        yield message, field, value
        if field.message_type:
            for child in value if hasattr(value, "append") else [value]:
                yield from fields_within(child)


def damage_a_field(model, chance):
    message, field, value = chance.choice(list(fields_within(model)))
    repeats = hasattr(value, "append")
    if field.type == field.TYPE_STRING:
        other = chance.choice(["", *(v for _, f, v in fields_within(model) if isinstance(v, str))])
    else:
        other = {field.TYPE_INT64: chance.choice(HUGE), field.TYPE_INT32: chance.randrange(30)}.get(field.type)
    if other is not None and chance.random() < 0.7:
        value.__setitem__(chance.randrange(len(value)), other) if repeats else setattr(message, field.name, other)
    elif not repeats:
        message.ClearField(field.name)
    elif chance.random() < 0.5:
        value.append(chance.choice(value))
    else:
        del value[chance.randrange(len(value))]
