"""tf.ragged: ops on ragged tensors."""

from tengra._ops.ragged import attention as attention
from tengra._ops.ragged import boolean_mask as boolean_mask
from tengra._ops.ragged import constant as constant
from tengra._ops.ragged import group_by as group_by
from tengra._ops.ragged import map_flat_values as map_flat_values
from tengra._ops.ragged import range as range
from tengra._ops.ragged import row_splits_to_segment_ids as row_splits_to_segment_ids
from tengra._ops.ragged import segment_ids_to_row_splits as segment_ids_to_row_splits
from tengra._ops.ragged import stack as stack
from tengra._ops.ragged import stack_dynamic_partitions as stack_dynamic_partitions
