"""tf.random: random tensors."""
