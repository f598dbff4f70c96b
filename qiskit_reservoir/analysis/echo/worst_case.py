"""Forgetting for every series of inputs: the joint spectral radius, and a common Schur metric."""

from dataclasses import dataclass
from itertools import product

import numpy as np
import scipy.linalg

from ..frozen import FrozenArrays
from .components import Component
from .dense import SURE_LOSS
from .grids import Grid
from .radii import spectral_radii, step_radii
from .source import Source

#: The longest carried vector for which the whole input range is searched.
SEARCHED_SIZE = 64
_MAX_CONDITION = 1e5


@dataclass(frozen=True, eq=False)
class SchurCertificate(FrozenArrays):
    r"""A metric :math:`P \succ 0` with :math:`M(u)^T P M(u) \preceq \gamma^2 P` over the range.

    Attributes:
        qubits: The component that it covers.
        strings: The Pauli strings that the component carries from step to step, as labels on those
            qubits. :math:`M(u)` is the step on these; the others hold no memory.
        matrix: :math:`P`, of shape ``(len(strings), len(strings))``.
        contraction: :math:`\gamma`, which is below 1.
    """

    qubits: tuple[int, ...]
    strings: tuple[str, ...]
    matrix: np.ndarray
    contraction: float

    def __repr__(self) -> str:
        return f"<SchurCertificate on qubits {self.qubits}: contraction {self.contraction:.6g}>"


@dataclass(frozen=True)
class WorstCase:
    """Bounds on one component's joint spectral radius, and the certificate of the upper one."""

    lower: float
    upper: float
    certificate: SchurCertificate | None = None


def worst_case(component: Component, source: Source) -> WorstCase:
    """Bound the joint spectral radius over the input range."""
    source = source.over_range()
    grid = Grid(source, component.part.channels)
    if component.size == 1:
        return WorstCase(0.0, 0.0, SchurCertificate(component.part.qubits, (), np.eye(0), 0.0))
    if component.size > SEARCHED_SIZE:
        radii = step_radii(component, grid.rows(grid.angles[[0, len(grid.angles) // 2, -1]]), 1e-6)
        return WorstCase(min(float(np.nan_to_num(radii).max()), 1.0) * (1 - 1e-6), 1.0)
    matrices = component.linear_parts(grid.rows(grid.angles))
    ceiling = 1.0 if component.is_quantum else np.inf
    lower = max(grid.maximum(lambda rows: step_radii(component, rows)), _best_product(matrices))
    if not grid.covers or (component.is_quantum and lower > 1 - SURE_LOSS):
        return WorstCase(min(lower, ceiling), ceiling)

    def largest_norm(basis: np.ndarray) -> float:
        inverse = np.linalg.inv(basis)
        return grid.maximum(lambda rows: _norms(basis @ component.linear_parts(rows) @ inverse))

    basis = np.eye(component.size - 1)
    upper = largest_norm(basis)
    if upper > lower + 1e-9:
        better = _contracting_basis(matrices, lower)
        if np.linalg.cond(better) < _MAX_CONDITION and (norm := largest_norm(better)) < upper:
            basis, upper = better, norm
    upper = max(upper, lower)
    if upper > 1 - SURE_LOSS:
        return WorstCase(lower, min(upper, ceiling))
    metric = basis.T @ basis
    strings = _carried_strings(component)
    certificate = SchurCertificate(component.part.qubits, strings, metric / metric.max(), upper)
    return WorstCase(lower, upper, certificate)


def _norms(matrices: np.ndarray) -> np.ndarray:
    return np.asarray(np.linalg.svd(matrices, compute_uv=False)[:, 0])


def _best_product(matrices: np.ndarray) -> float:
    """The highest ``rho(product) ** (1 / length)`` among all short words and some long ones."""
    letters = matrices[np.unique(np.linspace(0, len(matrices) - 1, 9).astype(int))]
    rng, count = np.random.default_rng(0), len(letters)
    words = [np.array(list(product(range(count), repeat=2)))]
    words += [rng.integers(count, size=(1024 // len(letters[0]), n)) for n in (3, 4, 5, 6, 8, 12)]
    best = 0.0
    for batch in words:
        products = letters[batch[:, 0]]
        for column in batch.T[1:]:
            products = letters[column] @ products
        radius = spectral_radii(products).max()
        # A root would magnify the round-off of a product that vanishes.
        if radius > 1e-8:
            best = max(best, float(radius ** (1 / batch.shape[1])))
    return best


def _contracting_basis(matrices: np.ndarray, lower: float) -> np.ndarray:
    """A ``T`` that makes the largest ``|T M T^-1|`` small, through ever sharper soft maxima."""
    from scipy.optimize import minimize
    from scipy.special import logsumexp

    size = matrices.shape[1]

    def soft_maximum(flat: np.ndarray, some: np.ndarray, power: float) -> tuple[float, np.ndarray]:
        basis = flat.reshape(size, size)
        inverse = np.linalg.inv(basis)
        images = basis @ some @ inverse
        squares, right = np.linalg.eigh(images.swapaxes(1, 2) @ images)
        squares = np.maximum(squares, 1e-30)
        logs = power / 2 * np.log(squares)
        total = logsumexp(logs)
        right *= np.exp((logs - total) / 2)[:, None]
        left = images @ right / np.sqrt(squares)[:, None]
        gradient = (left @ left.swapaxes(1, 2) - right @ right.swapaxes(1, 2)).sum(axis=0)
        return total / power, (gradient @ inverse.T).ravel()

    slowest = matrices[spectral_radii(matrices).argmax()]
    metric = scipy.linalg.solve_discrete_lyapunov(slowest.T / max(1.2 * lower, 0.5), np.eye(size))
    basis = np.linalg.cholesky((metric + metric.T) / 2).T
    chosen = np.unique(np.linspace(0, len(matrices) - 1, 9).astype(int))
    for power in (30, 300, 3000, 30_000, 300_000) if size < 16 else (30, 300, 3000):
        # Working in the basis found so far keeps each search well conditioned.
        moved = basis @ matrices @ np.linalg.inv(basis)
        chosen = np.union1d(chosen, np.argsort(-_norms(moved))[: 3 * 4 : 4])
        found = minimize(
            soft_maximum,
            np.eye(size).ravel(),
            (moved[chosen], power),
            "L-BFGS-B",
            jac=True,
            options={"maxfun": 60},
        )
        candidate = found.x.reshape(size, size) @ basis
        if np.linalg.cond(candidate) > _MAX_CONDITION:
            break
        basis = candidate
    return np.asarray(basis)


def _carried_strings(component: Component) -> tuple[str, ...]:
    if not component.is_quantum:
        return ("x",)
    labels = []
    for index in range(1, component.size):
        codes = [0] * len(component.part.qubits)
        for place, bit in enumerate(component.part.bits):
            codes[bit >> 1] |= (index >> place & 1) << (bit & 1)
        labels.append("".join("IZXY"[code] for code in reversed(codes)))
    return tuple(labels)
