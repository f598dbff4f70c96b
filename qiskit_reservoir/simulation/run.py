"""`simulate` and `Stream`."""

import copy
from typing import TYPE_CHECKING, Any

import numpy as np
from qiskit.quantum_info import DensityMatrix

from ..engine.memory import require_memory
from ..engine.pauli import PauliState, pauli_bits
from ..reservoir import Reservoir, specification_of
from ..scalars import as_count
from .classical import MultiplicativeReservoir, simulate_multiplicative
from .progress import progress_bar

if TYPE_CHECKING:
    from .runner import Runner
    from .system import OnVectors

    _Arguments = tuple[Reservoir, int | None, Any, OnVectors | None]

Seed = int | np.random.Generator | None

# From this many steps on, fusing whole circuits and moving observables repays its cost.
_LONG_RUN = 16


def simulate(
    reservoir: Reservoir | MultiplicativeReservoir,
    inputs: Any,
    *,
    shots: int | None = None,
    seed: Seed = None,
    initial_state: Any = None,
    progress: bool = True,
) -> Any:
    """The reservoir's features after each input.

    Args:
        reservoir: What to run.
        inputs: One series, ``(T,)`` or ``(T, channels)``; a batch, ``(batch, T, channels)``; or a
            list of series of any lengths. Each series starts from the initial state.
        shots: Without shots the result is exact, and averaged over measurement outcomes. With
            them it is distributed as a device's would be: jointly within each of
            ``reservoir.bases``, and correlated through time for parities. They count for each
            row, probe and basis.
        seed: Seeds the shots.
        initial_state: Replaces the state that the reservoir's ``initial`` circuit prepares: a
            ``Statevector``, a ``DensityMatrix``, an array, a circuit (run without noise), a label
            such as ``"0+1"``, or ``"mixed"`` for the maximally mixed state. For a multiplicative
            reservoir it is a number.
        progress: Whether a run that lasts over two seconds shows a progress bar.

    Returns:
        An array of shape ``(T, features)`` or ``(batch, T, features)``, or a list of arrays.

    Raises:
        ValueError: If an input is NaN, complex or outside the step's domain, or if the channels
            do not match.
        MemoryError: If the state or the result cannot fit in memory.
        OverflowError: If a multiplicative reservoir diverges beyond the range of a double.
    """
    if isinstance(reservoir, MultiplicativeReservoir):
        return simulate_multiplicative(reservoir, inputs, shots, initial_state)
    sequences = specification_of(reservoir).parse_inputs(inputs)
    long_run = len(sequences.values) >= _LONG_RUN
    runner = _make_runner(reservoir, shots, initial_state, long_run=long_run, keeps_state=False)
    streams = [] if shots is None else runner.random_streams(_generator(seed))
    out = runner.allocate(len(sequences.values))
    with progress_bar(len(out), "step", progress) as report:
        runner.run_each(sequences.values, sequences.bounds, out, streams, report)
    return sequences.shaped(out)


class Stream:
    """A simulation that keeps its state between chunks of input.

    The chunks' features, end to end, are those of one call to `simulate`, which describes the
    arguments. A call that fails or is interrupted leaves the stream as it was.
    """

    def __init__(
        self,
        reservoir: Reservoir,
        *,
        shots: int | None = None,
        seed: Seed = None,
        initial_state: Any = None,
        progress: bool = True,
    ) -> None:
        self._open((reservoir, shots, copy.deepcopy(initial_state), None), seed, progress)

    def _open(self, arguments: "_Arguments", seed: Seed, progress: bool) -> None:
        self._runner, self._arguments = _make_runner(*arguments), arguments
        self._progress, shots = progress, arguments[1]
        self._streams = [] if shots is None else self._runner.random_streams(_generator(seed))
        self.reset()

    @property
    def reservoir(self) -> Reservoir:
        """The reservoir that is running."""
        return self._arguments[0]

    def reset(self) -> None:
        """Return to the initial state. Later shots are independent of the earlier ones."""
        self._position = self._runner.beginning()
        # Kernels carry only what later steps need; `state` repeats the last step in full.
        self._last_step: tuple[list[np.ndarray | None], np.ndarray] | None = None
        # A resumed stream may instead have been given the whole state.
        self._whole: dict[int, PauliState] = {}

    def run(self, chunk: Any) -> np.ndarray:
        """Advance through ``chunk``, of shape ``(T,)`` or ``(T, channels)``.

        Returns:
            The features, with shape ``(T, features)``.
        """
        runner = self._runner
        sequences = specification_of(self.reservoir).parse_inputs(chunk, "chunk")
        if sequences.form != "single":
            raise ValueError("chunk must be one series, of shape (T,) or (T, channels).")
        inputs, out = sequences.values, runner.allocate(len(sequences.values))
        if not len(inputs):
            return out
        require_memory(runner.state_bytes, "The reservoir's state")
        position, before_last = self._position.copy(), self._position.averaged
        draws = [stream.bit_generator.state for stream in self._streams]
        try:
            with progress_bar(len(inputs), "step", self._progress) as report:
                split = 0
                if runner.drops_bits and len(inputs) > 1:
                    split = len(inputs) - 1
                    runner.run(position, inputs[:split], out[:split], self._streams, report)
                    before_last = position.copy_averaged()
                runner.run(position, inputs[split:], out[split:], self._streams, report)
        except BaseException:
            for stream, state in zip(self._streams, draws, strict=True):
                stream.bit_generator.state = state
            raise
        self._position, self._last_step = (
            position,
            (before_last if runner.drops_bits else [], inputs[-1:].copy()),
        )
        self._whole = {}
        return out

    @property
    def state(self) -> DensityMatrix:
        """The state of all qubits, averaged over measurement outcomes.

        Raises:
            MemoryError: If there are too many qubits; `component_states` may still fit.
        """
        from .states import to_density_matrix

        width = self.reservoir.num_qubits
        require_memory(64 * 4**width, f"The density matrix of {width} qubits")
        components = self._runner.system.program.components
        return to_density_matrix([(c, self._whole_state(k)) for k, c in enumerate(components)])

    @property
    def component_states(self) -> dict[tuple[int, ...], DensityMatrix]:
        """The state of each independent group of qubits; `state` is their product."""
        from .states import to_density_matrix

        components = enumerate(self._runner.system.program.components)
        return {c.qubits: to_density_matrix([(c, self._whole_state(k))]) for k, c in components}

    def _whole_state(self, index: int) -> PauliState:
        from .parts import VectorPart
        from .states import pauli_state

        if index in self._whole:
            return self._whole[index]
        runner = self._runner
        part, current = runner.parts[index], self._position.averaged[index]
        width = len(runner.system.program.components[index].qubits)
        if self._last_step is None or current is None:
            return runner.system.initial(index, pauli_bits(range(width)))
        if isinstance(part, VectorPart):
            return pauli_state(part.kernel.unload(current)[0], range(width))
        if not part.drops_bits:
            return part.kernel.unload(current)
        earlier, inputs = self._last_step
        return part.whole_state_after(earlier[index], inputs, runner.readout.width)

    def copy(self) -> "Stream":
        """An independent stream in the same state, which would also draw the same shots."""
        twin = object.__new__(Stream)
        # Runs never change the states that a stream holds, so the two can share them.
        vars(twin).update(vars(self), _streams=copy.deepcopy(self._streams))
        return twin

    def __copy__(self) -> "Stream":
        return self.copy()

    def __deepcopy__(self, _memo: Any) -> "Stream":
        return self.copy()

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_runner"}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, _runner=_make_runner(*state["_arguments"]))


def _make_runner(
    reservoir: Reservoir,
    shots: Any,
    initial_state: Any,
    on_vectors: "OnVectors | None" = None,
    long_run: bool = True,
    keeps_state: bool = True,
) -> "Runner":
    from .runner import Runner
    from .system import System

    specification = specification_of(reservoir)
    if shots is not None and (shots := as_count(shots, "shots")) >= 2**63:
        raise ValueError(f"shots must be below 2**63, got {shots}.")
    return Runner(System(specification, initial_state, long_run, on_vectors), shots, keeps_state)


def _generator(seed: Any) -> np.random.Generator:
    try:
        return np.random.default_rng(seed)
    except (TypeError, ValueError) as error:
        raise type(error)(
            f"seed must be a non-negative integer, a Generator or None, not {seed!r}."
        ) from error
