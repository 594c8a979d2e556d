"""The kinds of parser, one to a module. `handler` explains the notation of their templates."""

from . import (
    checksum,
    double_free,
    escape_decoding,
    integer_wrap,
    length_field,
    lz_decoding,
    magic_values,
    nested_records,
    off_by_one,
    path_normalisation,
    signed_index,
    stack_machine,
    state_machine,
    type_confusion,
    use_after_free,
    varint,
)

KINDS = (
    checksum.KIND,
    double_free.KIND,
    escape_decoding.KIND,
    integer_wrap.KIND,
    length_field.KIND,
    lz_decoding.KIND,
    magic_values.KIND,
    nested_records.KIND,
    off_by_one.KIND,
    path_normalisation.KIND,
    signed_index.KIND,
    stack_machine.KIND,
    state_machine.KIND,
    type_confusion.KIND,
    use_after_free.KIND,
    varint.KIND,
)
