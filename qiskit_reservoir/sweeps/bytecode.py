"""What a function's bytecode says, regardless of its layout, comments and docstring."""

import dis
from collections.abc import Iterator
from types import CodeType
from typing import Any

_PADDING = {"NOP", "EXTENDED_ARG", "NOT_TAKEN"}


def operations(code: CodeType) -> list[tuple[str, Any]]:
    """The instructions with their arguments. Jumps lose their targets' byte offsets."""
    instructions = list(dis.get_instructions(code))
    ranks: dict[int, int] = {}
    kept: list[dis.Instruction] = []
    for instruction in instructions:
        ranks[instruction.offset] = len(kept)
        if instruction.opname not in _PADDING:
            kept.append(instruction)

    def argument(instruction: dis.Instruction) -> Any:
        # Python 3.11 gives no argval for the names of a call's keywords.
        if instruction.opcode in dis.hasconst and instruction.arg is not None:
            return code.co_consts[instruction.arg]
        is_jump = instruction.opcode in dis.hasjrel
        return ranks[instruction.argval] if is_jump else instruction.argval

    return [(instruction.opname, argument(instruction)) for instruction in kept]


def names_read(code: CodeType) -> set[str]:
    """The global names that the code, or code nested in it, reads."""
    return {
        instruction.argval
        for inner in _nested(code)
        for instruction in dis.get_instructions(inner)
        if instruction.opname in ("LOAD_GLOBAL", "LOAD_NAME")
    }


def attributes_read(code: CodeType) -> set[str]:
    """Every name that the code may look up on a module."""
    return {name for inner in _nested(code) for name in inner.co_names}


def modules_imported(code: CodeType) -> set[str]:
    """The modules that the code imports as it runs. A relative name starts with its dots."""
    return {
        "." * level + name
        for steps in map(operations, _nested(code))
        # An import's level is loaded two instructions before it.
        for (_, level), (opname, name) in zip(steps, steps[2:], strict=False)
        if opname == "IMPORT_NAME"
    }


def _nested(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _nested(constant)
