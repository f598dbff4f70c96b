"""Fixed points of the linear maps that advance a state's mean and covariance."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
from scipy.linalg.lapack import dgecon, dgetrf, dgetrs

from ...arnoldi import Map, arnoldi
from ...moments import Expansion, second_moment

#: Up to this many unknowns, elimination beats iteration.
DIRECT_UNKNOWNS = 1024
_FALLBACK_UNKNOWNS = 4096
_SINGLE_PRECISION_UNKNOWNS = 2**15
_KRYLOV_BYTES = 2**31
_INVERTED_SIZE = 1024
_SLOW_STEPS = 256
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
            inverse = _slow_modes(left[0], right[0])
            is_costly = not inverse and source.size > _SINGLE_PRECISION_UNKNOWNS
            rough = (advance or _by_terms(left, right, np.float32)) if is_costly else None
            advance = advance or _by_terms(left, right)
            return iterate(advance, source, tolerance, start, rough, inverse)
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

    Corrections come from ``rough``, the same map in single precision, for as long as they help.
    The residual that decides is always that of ``advance``. ``inverse`` roughly solves the problem
    for any source, which saves iterations.
    """

    def apply(flat: np.ndarray) -> np.ndarray:
        x = flat.reshape(source.shape)
        if not inverse:
            return (rough or advance)(x).ravel()
        guess = inverse(x)
        return np.ravel(x - (guess - advance(guess)))

    scale = np.linalg.norm(source)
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
        aim = max(0.5 * goal, (1e-6 if rough else 1e-12) * error)
        correction = _correction(apply, residual, aim, np.float32 if rough else np.float64)
        solution += inverse(correction) if inverse else correction
        residual = source + advance(solution) - solution
    raise ArithmeticError(
        "The stationary state did not converge: the reservoir forgets too slowly for its size. "
        "Use estimate_capacity on a simulated series."
    )


def _correction(apply: Map, residual: np.ndarray, aim: float, dtype: type) -> np.ndarray:
    """One cycle of GMRES."""
    count = min(200, _KRYLOV_BYTES // (residual.size * np.dtype(dtype).itemsize))
    for projection in arnoldi(apply, residual.ravel(), count, dtype):
        if projection.residual < aim:
            break
    return projection.fixed_point().reshape(residual.shape)


def stationary_mean(step: np.ndarray, influx: np.ndarray) -> np.ndarray:
    """A solution of ``x = step @ x + influx`` for a large step, which may have others."""
    step = np.ascontiguousarray(step)
    if len(step) <= _INVERTED_SIZE and _is_slow(step, step):
        decay = np.eye(len(step)) - step
        factors, pivots, _ = dgetrf(decay)
        if dgecon(factors, np.linalg.norm(decay, 1))[0] > 1e-13:
            return np.asarray(dgetrs(factors, pivots, influx)[0])
    try:
        return iterate(step.__matmul__, influx, 1e-15)
    except ArithmeticError:
        return np.linalg.lstsq(np.eye(len(step)) - step, influx, rcond=1e-12)[0]


def _is_slow(left: np.ndarray, right: np.ndarray) -> bool:
    """Whether much is left of ``left**k @ X @ right.T**k`` after many steps."""
    rng = np.random.default_rng(0)
    x, y = rng.standard_normal(len(left)), rng.standard_normal(len(right))
    for _ in range(_SLOW_STEPS):
        x, y = left @ x, right @ y
        if (x @ x) * (y @ y) < 1e-4:
            return False
    return True


def _slow_modes(left: np.ndarray, right: np.ndarray) -> Map | None:
    """The map ``X -> sum(left**k @ X @ right.T**k)``, if that sum is long but has an end."""
    if max(len(left), len(right)) > _INVERTED_SIZE or not _is_slow(left, right):
        return None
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

    return inverse


def _by_terms(left: np.ndarray, right: np.ndarray, dtype: type = float) -> Map:
    left, right = left.astype(dtype, order="C"), right.astype(dtype, order="C")

    def advance(x: np.ndarray) -> np.ndarray:
        x = x.astype(dtype, copy=False)
        total = np.zeros_like(x)
        for a, b in zip(left, right, strict=True):
            total += a @ x @ b.T
        return total

    return advance


def by_kernel(expansion: Expansion) -> Map | None:
    """Advance a part's own covariance gate by gate, if that beats products of matrices."""
    from numba import get_num_threads

    part, inputs, size = expansion.part, expansion.inputs, expansion.part.size
    if size < 1024 or part.dynamics.steady.cost > size**2 / 16:
        return None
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
        return whole[1:, 1:].astype(x.dtype)

    return advance
