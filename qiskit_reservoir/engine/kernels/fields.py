"""The tape's format: one row of integers for each instruction.

A row's pointers lead into two shared arrays, ``integers`` and ``reals``. An instruction repeats
for every address within ``LOOP``, a mask of the live positions that it does not touch.
"""

BLOCK, DENSE, READ, TAP, COLLAPSE, JUMP, CLEAR, FENCE = range(8)

(
    KIND,
    LOOP,
    INPUTS,  # pointer to the offsets that are read
    NUM_INPUTS,
    OUTPUTS,  # pointer to the offsets, or the columns, that are written
    NUM_OUTPUTS,
    TERMS,  # pointer to the constant arrays
    NUM_TERMS,
    WEIGHTS,  # where the terms' weights start in a row of the table
    COHERENT_INPUTS,  # dense: the side of each of the input's diagonal blocks
    COHERENT_OUTPUTS,  # dense: the same for the output
    OPERATORS,  # dense: the Kraus operators for each diagonal block of the output
    PHASES,  # dense: pointer to the levels and basis of a last factor, or 0 without one
    ANGLE,  # dense: that factor's angle in a row of the table
) = range(14)

NUM_FIELDS = 14
