"""tf.debugging: assertions about tensors."""
