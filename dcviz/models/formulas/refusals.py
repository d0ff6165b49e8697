"""Which models have no formula. It can be asked without loading sqlglot."""

from typing import Any

from dcviz.data.encoder import Encoder
from dcviz.data.fields.encoder import FieldEncoder
from dcviz.models.partitions import Partition
from dcviz.models.partitions.rules import RulePartition


def refusal(encoder: Any, partition: Partition) -> str:
    """Say why a model has no formula for a database or a spreadsheet; "" if it has one."""
    if not isinstance(encoder, Encoder):
        return (
            "Clusters of documents have no formula for a database or a spreadsheet, which cannot "
            "count words as dcviz does. Use the saved model, as `dcviz predict` does."
        )
    if isinstance(encoder, FieldEncoder):
        return (
            "Clusters of fields have no formula for a database or a spreadsheet, whose rows hold "
            "no grids. Use the saved model, as `dcviz predict` does."
        )
    if isinstance(partition, RulePartition) or partition.planes() is not None:
        return ""
    return (
        "These clusters have no formula for a database or a spreadsheet, since their borders are "
        "not flat. Use the saved model, as `dcviz predict` does, or fit rules or plain "
        "discriminative clustering."
    )
