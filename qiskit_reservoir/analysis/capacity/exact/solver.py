"""Fixed points of the linear maps that advance a state's mean and covariance."""

from collections.abc import Callable

import numpy as np

from ...moments import Expansion, second_moment

Map = Callable[[np.ndarray], np.ndarray]

#: Up to this many unknowns, elimination beats iteration.
DIRECT_UNKNOWNS = 1024
_FALLBACK_UNKNOWNS = 4096
_SINGLE_PRECISION_UNKNOWNS = 2**15
_KRYLOV_NUMBERS = 2**28
_MAX_CYCLES = 40


def eliminate(matrix: np.ndarray, source: np.ndarray) -> np.ndarray:
    """The ``x`` with ``x = matrix @ x + source``, in the shape of ``source``."""
    return np.linalg.solve(np.eye(len(matrix)) - matrix, source.ravel()).reshape(source.shape)


def stationary_covariance(
    left: np.ndarray,
    right: np.ndarray,
    source: np.ndarray,
    tolerance: float,
    start: np.ndarray | None = None,
    advance: Map | None = None,
) -> np.ndarray:
    """The ``X`` with ``X = sum(left[k] @ X @ right[k].T) + source``.

    Args:
        left: Shape ``(terms, rows, rows)``.
        right: Shape ``(terms, columns, columns)``.
        source: Shape ``(rows, columns)``.
        tolerance: The relative residual at which an iteration may stop.
        start: An earlier, rougher solution.
        advance: A faster way to compute the sum.
    """
    if source.size > DIRECT_UNKNOWNS:
        try:
            return iterate(advance or _by_terms(left, right), source, tolerance, start)
        except ArithmeticError:
            if source.size > _FALLBACK_UNKNOWNS:
                raise
    return eliminate(second_moment(left, right), source)


def iterate(
    advance: Map, source: np.ndarray, tolerance: float, start: np.ndarray | None = None
) -> np.ndarray:
    """A solution of ``x = advance(x) + source``, which need not be the only one.

    Large problems get their corrections in single precision, for as long as those help. The
    residual that decides is always computed in double precision.
    """
    from scipy.sparse.linalg import LinearOperator, gmres

    def subtract(x: np.ndarray) -> np.ndarray:
        return x - advance(x.reshape(source.shape)).ravel()

    size, scale = source.size, np.linalg.norm(source)
    dtype: type = np.float32 if size > _SINGLE_PRECISION_UNKNOWNS else np.float64
    solution = np.zeros_like(source) if start is None else start.copy()
    residual = source if start is None else source + advance(solution) - solution
    previous = np.inf
    for _ in range(_MAX_CYCLES):
        error = np.linalg.norm(residual)
        # Round-off grows with the solution, which is large where forgetting is slow.
        round_off = 1e-15 * min(np.linalg.norm(solution), 1e8 * scale)
        if error <= (goal := max(tolerance * scale, round_off)):
            return solution
        if not error < 0.7 * previous:
            if error < 30 * round_off:
                return solution
            if dtype is np.float64:
                break
            dtype = np.float64
        previous = error
        correction, _ = gmres(
            LinearOperator((size, size), subtract, dtype=dtype),
            (residual.ravel() / error).astype(dtype),
            rtol=max(0.5 * goal / error, 4e-6 if dtype is np.float32 else 1e-12),
            restart=min(200, _KRYLOV_NUMBERS // size),
            maxiter=1,
        )
        solution += error * correction.reshape(source.shape).astype(float)
        residual = source + advance(solution) - solution
    raise ArithmeticError(
        "The stationary state did not converge: the reservoir forgets too slowly for its size. "
        "Use estimate_capacity on a simulated series."
    )


def _by_terms(left: np.ndarray, right: np.ndarray) -> Map:
    terms = {
        np.dtype(dtype): (np.ascontiguousarray(left, dtype), np.ascontiguousarray(right, dtype))
        for dtype in (np.float32, np.float64)
    }

    def advance(x: np.ndarray) -> np.ndarray:
        total = np.zeros_like(x)
        for a, b in zip(*terms[x.dtype], strict=True):
            total += a @ x @ b.T
        return total

    return advance


def by_kernel(expansion: Expansion) -> Map:
    """Advance a part's own covariance gate by gate, which beats products of large matrices."""
    part, inputs, size = expansion.part, expansion.inputs, expansion.part.size
    coupling = expansion.from_inputs.T @ expansion.from_inputs
    blocks = [slice(start, start + 64) for start in range(0, size, 64)]

    def advance(x: np.ndarray) -> np.ndarray:
        whole = np.zeros((size, size))
        whole[1:, 1:] = x
        halves = np.empty((len(inputs), size, size))
        for block in blocks:
            images = [part.run(whole[block], row[None])[0] for row in inputs]
            halves[:, :, block] = np.tensordot(coupling, images, 1).swapaxes(1, 2)
        for block in blocks:
            whole[block] = sum(
                part.run(half[block], row[None])[0]
                for half, row in zip(halves, inputs, strict=True)
            )
        return whole[1:, 1:].T.astype(x.dtype, order="C")

    return advance
