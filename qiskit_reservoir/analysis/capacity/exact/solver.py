"""Fixed points of the linear maps that advance a state's mean and covariance."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from ...moments import Expansion, second_moment

Map = Callable[[np.ndarray], np.ndarray]

#: Up to this many unknowns, elimination beats iteration.
DIRECT_UNKNOWNS = 1024
_FALLBACK_UNKNOWNS = 4096
_SINGLE_PRECISION_UNKNOWNS = 2**15
_KRYLOV_NUMBERS = 2**28
_MAX_CYCLES = 40
_MAX_SQUARINGS = 24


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
            if advance:
                return iterate(advance, source, tolerance, start)
            inverse = _slow_modes(left[0], right[0])
            is_costly = not inverse and source.size > _SINGLE_PRECISION_UNKNOWNS
            rough = _by_terms(left, right, np.float32) if is_costly else None
            return iterate(_by_terms(left, right), source, tolerance, start, rough, inverse)
        except ArithmeticError:
            if source.size > _FALLBACK_UNKNOWNS:
                raise
    return eliminate(second_moment(left, right), source)


def iterate(
    advance: Map,
    source: np.ndarray,
    tolerance: float,
    start: np.ndarray | None = None,
    rough: Map | None = None,
    inverse: Map | None = None,
) -> np.ndarray:
    """A solution of ``x = advance(x) + source``, which need not be the only one.

    Corrections come from ``rough``, a cheaper approximation, for as long as they help. The
    residual that decides is always that of ``advance``. ``inverse`` roughly solves the problem for
    any source, which saves iterations.
    """
    from scipy.sparse.linalg import LinearOperator, gmres

    precondition: Map = inverse or np.asarray

    def subtract(x: np.ndarray) -> np.ndarray:
        x = precondition(x.reshape(source.shape))
        image = (rough or advance)(x)
        return np.subtract(x, image, out=image).ravel()

    size, scale = source.size, np.linalg.norm(source)
    solution = np.zeros_like(source) if start is None else start.copy()
    residual = source if start is None else source + advance(solution) - solution
    previous = np.inf
    for _ in range(_MAX_CYCLES):
        error = float(np.linalg.norm(residual))
        # Round-off grows with the solution, which is large where forgetting is slow.
        round_off = 1e-15 * min(np.linalg.norm(solution), 1e8 * scale)
        if error <= (goal := max(tolerance * scale, round_off)):
            return solution
        if not error < 0.7 * previous:
            if error < 30 * round_off:
                return solution
            if not rough:
                break
            rough = None
        previous = error
        correction, _ = gmres(
            LinearOperator((size, size), subtract, dtype=float),
            residual.ravel() / error,
            rtol=max(0.5 * goal / error, 1e-6 if rough else 1e-12),
            restart=min(200, _KRYLOV_NUMBERS // size),
            maxiter=1,
        )
        solution += error * precondition(correction.reshape(source.shape))
        residual = source + advance(solution) - solution
    raise ArithmeticError(
        "The stationary state did not converge: the reservoir forgets too slowly for its size. "
        "Use estimate_capacity on a simulated series."
    )


def stationary_mean(step: np.ndarray, influx: np.ndarray) -> np.ndarray:
    """A solution of ``x = step @ x + influx`` for a large step, which may have others."""
    try:
        return iterate(step.copy().__matmul__, influx, 1e-15)
    except ArithmeticError:
        return np.linalg.lstsq(np.eye(len(step)) - step, influx, rcond=1e-12)[0]


def _slow_modes(left: np.ndarray, right: np.ndarray) -> Map | None:
    """The map ``X -> sum(left**k @ X @ right.T**k)``, if that sum is long but has an end."""
    powers = [(left, right)]
    while np.linalg.norm(left) * np.linalg.norm(right) > 0.1:
        if len(powers) > _MAX_SQUARINGS:
            return None
        left, right = left @ left, right @ right
        powers.append((left, right))

    def inverse(x: np.ndarray) -> np.ndarray:
        for a, b in powers[:-1]:
            x = x + a @ x @ b.T
        return x

    return inverse if len(powers) > 9 else None


def _by_terms(left: np.ndarray, right: np.ndarray, dtype: type = float) -> Map:
    left, right = left.astype(dtype, order="C"), right.astype(dtype, order="C")

    def advance(x: np.ndarray) -> np.ndarray:
        x, total = x.astype(dtype, copy=False), np.zeros(x.shape)
        for a, b in zip(left, right, strict=True):
            total += a @ x @ b.T
        return total

    return advance


def by_kernel(expansion: Expansion) -> Map:
    """Advance a part's own covariance gate by gate, which beats products of large matrices."""
    from numba import get_num_threads

    part, inputs, size = expansion.part, expansion.inputs, expansion.part.size
    coupling = expansion.from_inputs.T @ expansion.from_inputs
    count, width = len(inputs), 16
    # The half-finished products are kept in strips, so that each is transposed within the cache.
    strips = np.empty((size // width, count, size, width))
    whole = np.zeros((size, size))

    def multiply_right(start: int) -> None:
        rows = slice(start, start + width)
        for k, row in enumerate(inputs):
            images = part.run(whole[rows], row[None])[0]
            strips[:, k, rows] = images.reshape(width, -1, width).swapaxes(0, 1)

    def multiply_left(start: int) -> None:
        mixed = (coupling @ strips[start // width].reshape(count, -1)).reshape(count, size, width)
        whole[start : start + width] = sum(
            part.run(strip.T, row[None])[0] for strip, row in zip(mixed, inputs, strict=True)
        )

    def advance(x: np.ndarray) -> np.ndarray:
        whole[0], whole[1:, 0], whole[1:, 1:] = 0, 0, x
        with ThreadPoolExecutor(get_num_threads()) as pool:
            for stage in (multiply_right, multiply_left):
                list(pool.map(stage, range(0, size, width)))
        # This is the transpose, which is as good: a part's own covariance is symmetric.
        return whole[1:, 1:].copy()

    return advance
