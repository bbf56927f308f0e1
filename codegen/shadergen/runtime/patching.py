"""What the patches of SPIR-V have in common."""

BOUND = 3  # the word of the header that is above every id


def encode(op: int, *operands: int) -> list[int]:
    return [(len(operands) + 1) << 16 | op, *operands]
