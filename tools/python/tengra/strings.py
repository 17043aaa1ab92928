"""tf.strings: ops on tensors of bytes."""

from tengra.ops.strings import length as length
from tengra.ops.strings import substr as substr
from tengra.ops.strings import to_hash_bucket as to_hash_bucket
from tengra.ops.strings import to_hash_bucket_fast as to_hash_bucket_fast
from tengra.ops.strings import to_hash_bucket_strong as to_hash_bucket_strong
