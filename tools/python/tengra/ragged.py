"""tf.ragged: ops on ragged tensors."""

from tengra.ops.ragged import attention as attention
from tengra.ops.ragged import boolean_mask as boolean_mask
from tengra.ops.ragged import constant as constant
from tengra.ops.ragged import group_by as group_by
from tengra.ops.ragged import map_flat_values as map_flat_values
from tengra.ops.ragged import range as range
from tengra.ops.ragged import row_splits_to_segment_ids as row_splits_to_segment_ids
from tengra.ops.ragged import segment_ids_to_row_splits as segment_ids_to_row_splits
from tengra.ops.ragged import stack as stack
from tengra.ops.ragged import stack_dynamic_partitions as stack_dynamic_partitions
