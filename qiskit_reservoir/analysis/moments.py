"""A step as a short sum over orthonormal functions of its input, which makes averages exact.

With ``A(u) = sum(phi[k](u) * A[k])``, ``phi[0] = 1`` and ``E[phi[k] * phi[l]]`` the identity,
``E[A] = A[0]`` and ``E[A X A.T] = sum(A[k] X A[k].T)``.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache, partial, reduce
from math import prod

import numpy as np
from scipy.linalg.lapack import dgeqp3

from ..engine.memory import require_memory
from ..engine.polynomial import Expression
from ..reservoir import Reservoir, specification_of
from ..simulation.classical import MultiplicativeReservoir
from ..simulation.linear import AnyReservoir, LinearPart
from .distributions import InputDistribution, Marginal, Rule, checked_draws
from .frozen import FrozenArrays

MAX_TERMS = 20_000
_MAX_LEVEL = 7
# Many waves are mostly redundant, and a sketch finds the few combinations that the step uses.
_MAX_WAVES = 9
_SKETCH_DOUBLES = 2**22


class TooManyTermsError(ValueError):
    """A step depends on its inputs in more ways than an expansion may hold."""


class TooSharpError(ValueError):
    """A step or a distribution varies too sharply for any quadrature here."""


@dataclass(frozen=True)
class ChannelBasis(FrozenArrays):
    """The orthonormal functions of one channel that a step is made of.

    Attributes:
        nodes: As many inputs as there are functions.
        from_nodes: Turns values at those inputs into the functions' coefficients.
        polynomials: ``[d, k]`` is the mean of polynomial ``d`` times function ``k``.
    """

    nodes: np.ndarray
    from_nodes: np.ndarray
    polynomials: np.ndarray


@dataclass(frozen=True)
class Expansion:
    """One part's terms. The functions are products over its channels, the last one fastest.

    Attributes:
        part: The linear system.
        bases: The basis of each of its channels.
        inputs: The rows at which the step was evaluated, one for each term.
        steps: The terms of ``A(u)``, with shape ``(terms, size, size)``.
        reads: The terms of ``R(u)``, with shape ``(terms, columns, size)``.
    """

    part: LinearPart
    bases: dict[int, ChannelBasis]
    inputs: np.ndarray
    steps: np.ndarray
    reads: np.ndarray

    @property
    def from_inputs(self) -> np.ndarray:
        """The matrix that turns values at `inputs` into terms."""
        return reduce(np.kron, (b.from_nodes for b in self.bases.values()), np.ones((1, 1)))

    def shared_with(self, other: "Expansion") -> slice | np.ndarray:
        """The terms that depend only on channels that ``other`` has too."""
        if self.bases.keys() <= other.bases.keys():
            return slice(None)
        grid = np.arange(len(self.steps)).reshape([len(b.nodes) for b in self.bases.values()])
        return grid[tuple(slice(None) if c in other.bases else 0 for c in self.bases)].ravel()


def expand(
    reservoir: AnyReservoir,
    parts: Sequence[LinearPart],
    distribution: InputDistribution,
    *,
    degree: int = 1,
    max_doubles: int = 2**28,
) -> list[Expansion]:
    """Expand a reservoir's ``parts``, which share each channel's basis.

    Args:
        reservoir: Checks that its step can take the inputs.
        parts: Parts of one of its linear models.
        distribution: The inputs.
        degree: The highest polynomial whose products with the step must be accurate.
        max_doubles: The most numbers that one part's terms may hold.

    Raises:
        TooManyTermsError: Beyond that, or beyond ``MAX_TERMS`` terms.
        TooSharpError: If the averages do not converge.
    """
    degree = max(degree, 1)
    build = partial(_expand, reservoir, parts, distribution, degree, max_doubles)
    is_uniform = all(marginal.law is None for marginal in distribution.marginals)
    is_small = all(len(part.channels) <= 1 and part.size <= 64 for part in parts)
    if isinstance(reservoir, Reservoir) and is_uniform and is_small:
        # Sweeps ask for the radius and the capacity of each reservoir, and this is half of either.
        key = "expansion", *parts, distribution, degree
        return list(specification_of(reservoir).memoized(key, build))
    return build()


def _expand(
    reservoir: AnyReservoir,
    parts: Sequence[LinearPart],
    distribution: InputDistribution,
    degree: int,
    max_doubles: int,
) -> list[Expansion]:
    rng = None
    typical = [marginal.rule(0).nodes for marginal in distribution.marginals]
    rest = np.array([nodes[len(nodes) // 2] for nodes in typical])
    bases: dict[int, ChannelBasis] = {}
    for channel, marginal in enumerate(distribution.marginals):
        users = [part for part in parts if channel in part.channels]
        if users and marginal.law is None and (waves := _few_waves(users)):
            checked_draws(reservoir, _along(channel, marginal.rule(1).nodes, rest))
            bases[channel] = _basis_of_waves(_Waves(waves, channel), marginal, degree)
        elif users:
            rng = rng or np.random.default_rng(0)
            sketch = _Sketch(reservoir, users, channel, typical, rng)
            bases[channel] = _channel_basis(sketch, marginal, degree)
        for part in users:
            count = prod(len(bases[c].nodes) for c in part.channels if c in bases)
            if count > (limit := min(MAX_TERMS, max_doubles // part.size**2)):
                raise TooManyTermsError(
                    f"The step of qubits {list(part.qubits)} combines more than {limit} "
                    f"independent functions of its {len(part.channels)} input channel(s)."
                )
    return [_expansion(part, {c: bases[c] for c in part.channels}, rest) for part in parts]


def second_moment(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    """The matrix of ``X -> sum(left[k] @ X @ right[k].T)`` on ``X.ravel()``: ``E[M (x) N]``."""
    count, rows, columns = len(left), left.shape[1], right.shape[1]
    pairs = left.reshape(count, rows**2).T @ right.reshape(count, columns**2)
    size = rows * columns
    return pairs.reshape(rows, rows, columns, columns).swapaxes(1, 2).reshape(size, size)


def _expansion(part: LinearPart, bases: dict[int, ChannelBasis], rest: np.ndarray) -> Expansion:
    shape = [len(basis.nodes) for basis in bases.values()]
    count = prod(shape)
    inputs = rest[None].repeat(count, axis=0)
    for axis, (channel, basis) in enumerate(bases.items()):
        grid = inputs.reshape(prod(shape[:axis]), shape[axis], -1, len(rest))
        grid[..., channel] = basis.nodes[:, None]
    require_memory(16 * count * part.size**2, f"The step matrix of {len(part.qubits)} qubits")
    terms = []
    for values in part.matrices(inputs):
        # For a large part, the transposes are contiguous.
        flat = values.swapaxes(1, 2)
        for axis, basis in enumerate(bases.values()):
            flat = basis.from_nodes @ flat.reshape(
                prod(shape[:axis]), shape[axis], values.size // prod(shape[: axis + 1])
            )
        terms.append(flat.reshape(count, part.size, values.shape[1]).swapaxes(1, 2))
    return Expansion(part, bases, inputs, *terms)


def _along(channel: int, nodes: np.ndarray, rest: np.ndarray) -> np.ndarray:
    """Rows with ``nodes`` on one channel and ``rest`` on the others."""
    rows = rest[None].repeat(len(nodes), axis=0)
    rows[:, channel] = nodes
    return rows


def _few_waves(parts: Sequence[LinearPart]) -> tuple[Expression, ...]:
    """The functions that parts with one channel are made of; none unless known and few."""
    waves: dict[Expression, None] = {}
    for part in parts:
        if len(part.channels) > 1 or (own := part.waves) is None:
            return ()
        waves.update(dict.fromkeys(own))
    return tuple(waves) if len(waves) <= _MAX_WAVES else ()


@dataclass(frozen=True)
class _Waves:
    """In place of a `_Sketch`, functions of one channel that span all the matrix entries."""

    waves: tuple[Expression, ...]
    channel: int

    def __call__(self, nodes: np.ndarray, _probes: int) -> np.ndarray:
        from ..engine.kernels.formulas import shared_formulas

        return shared_formulas(self.waves)(_along(self.channel, nodes, np.zeros(self.channel + 1)))


@dataclass
class _Sketch:
    """Random combinations of the parts' matrix entries, as functions of one channel."""

    reservoir: AnyReservoir
    parts: list[LinearPart]
    channel: int
    typical: list[np.ndarray]
    rng: np.random.Generator

    def __call__(self, nodes: np.ndarray, probes: int) -> np.ndarray:
        rows = np.empty((len(nodes), probes, len(self.typical)))
        for channel, values in enumerate(self.typical):
            rows[..., channel] = (
                nodes[:, None] if channel == self.channel else self.rng.choice(values, probes)
            )
        checked_draws(self.reservoir, rows)
        sketch = np.zeros((len(nodes), probes, 4))
        for part in self.parts:
            size = part.size
            random = self.rng.standard_normal((probes + 4, size + len(part.columns))) / size**0.5
            vectors, mix = random[:probes, :size], random[probes:].T
            if isinstance(self.reservoir, MultiplicativeReservoir):
                # A large influx would bury the gain in its round-off.
                vectors[:, 0] /= max(abs(self.reservoir.b), 1)
            chunk = max(1, _SKETCH_DOUBLES // (probes * size))
            for start in range(0, len(nodes), chunk):
                some = rows[start : start + chunk]
                final, reads = part.run(
                    np.tile(vectors, (len(some), 1)), some.reshape(-1, 1, rows.shape[2])
                )
                mixed = final @ mix[:size] + reads[:, 0] @ mix[size:]
                sketch[start : start + chunk] += mixed.reshape(len(some), probes, 4)
        return sketch.reshape(len(nodes), -1)


def _channel_basis(sketch: _Sketch | _Waves, marginal: Marginal, degree: int) -> ChannelBasis:
    level, probes = 1, 4
    while True:
        rules = marginal.rule(level - 1), marginal.rule(level)
        values = sketch(np.concatenate([rule.nodes for rule in rules]), probes)
        split = len(rules[0].nodes)
        *_, rough = _averages(rules[0], values[:split], degree)
        polynomials, weighted, fine = _averages(rules[1], values[split:], degree)
        marginal.check_tails(polynomials)
        scale = np.sqrt(fine[-1].sum())
        error = np.abs(fine - rough).max() / max(scale, scale**2)
        # Where the step or the density has a kink, each level only quarters the error.
        if not error < (1e-9 if level < _MAX_LEVEL else 1e-6):
            if level == _MAX_LEVEL:
                raise TooSharpError(
                    f"The averages over input channel {sketch.channel} do not converge: the step "
                    "or the distribution varies too sharply. Use a simulated series instead."
                )
            level += 1
            continue
        roots = polynomials[:, :1]
        shapes, sizes, _ = np.linalg.svd(weighted - roots * fine[0], full_matrices=False)
        rank = min(int(np.count_nonzero(sizes > 2e-14 * scale)), len(roots) - 1)
        if rank < probes:
            break
        probes *= 2
    functions = np.linalg.qr(np.hstack([roots, shapes[:, :rank]]))[0]
    functions[:, :1] = roots
    chosen = dgeqp3(functions.T)[1][: rank + 1] - 1
    from_nodes = np.linalg.inv(functions[chosen] / roots[chosen])
    return ChannelBasis(rules[1].nodes[chosen], from_nodes, polynomials.T @ functions)


# Reservoirs that differ only in their matrices share a basis.
_basis_of_waves = lru_cache(maxsize=64)(_channel_basis)


def _averages(rule: Rule, values: np.ndarray, degree: int) -> tuple[np.ndarray, ...]:
    """Weighted polynomials and values; and the means of their products and of the squares."""
    polynomials = rule.polynomials(degree)
    weighted = values * polynomials[:, :1]
    return polynomials, weighted, np.vstack([polynomials.T @ weighted, rule.weights @ values**2])
