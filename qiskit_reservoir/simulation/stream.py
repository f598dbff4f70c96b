"""A simulation that keeps its state between calls."""

import copy
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np
from qiskit.quantum_info import DensityMatrix

from ..engine.memory import require_memory
from ..engine.pauli import PauliState, pauli_bits
from ..reservoir import Reservoir, specification_of
from .progress import progress_bar
from .run import Seed, as_generator, make_runner

if TYPE_CHECKING:
    from .runner import Position
    from .system import OnVectors

    _Arguments = tuple[Reservoir, int | None, Any, OnVectors | None]

# Up to this many rows, a chunk takes less time than the general path's checks and copies.
_SHORT_CHUNK = 16
_PLAIN = np.ndarray, list, tuple
_DOUBLE = np.dtype(float)


@dataclass(frozen=True)
class Place:
    """Where a stream stands. Nothing changes its arrays, so copies of a stream share it.

    Attributes:
        position: The working states, which carry only what later steps need.
        last_input: Shape ``(1, channels)``, or ``None`` before the first step.
        earlier: The averaged states before that input, from which the rest of the state follows.
        whole: For a resumed stream, the whole states that it was given in place of ``earlier``.
    """

    position: "Position"
    last_input: np.ndarray | None = None
    earlier: list[np.ndarray | None] = field(default_factory=list)
    whole: dict[int, PauliState] = field(default_factory=dict)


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
        self._runner, self._arguments = make_runner(*arguments), arguments
        self._progress, shots = progress, arguments[1]
        self._streams = [] if shots is None else self._runner.random_streams(as_generator(seed))
        self.reset()

    @property
    def reservoir(self) -> Reservoir:
        """The reservoir that is running."""
        return self._arguments[0]

    def reset(self) -> None:
        """Return to the initial state. Later shots are independent of the earlier ones."""
        # After a short chunk this is a record of the joint kernel.
        self._held: Place | np.ndarray = Place(self._runner.beginning())

    def run(self, chunk: Any) -> np.ndarray:
        """Advance through ``chunk``, of shape ``(T,)`` or ``(T, channels)``.

        Returns:
            The features, with shape ``(T, features)``.
        """
        try:
            is_short = type(chunk) in _PLAIN and 0 < len(chunk) <= _SHORT_CHUNK
            inputs = np.array(chunk) if is_short else None
        except (TypeError, ValueError):
            inputs = None
        # A few valid rows of doubles take one compiled call; anything else, the general path.
        runner, record = self._runner, self._held
        if inputs is not None and inputs.dtype is _DOUBLE and inputs.shape[1:] in runner.row_shapes:
            before = record if type(record) is np.ndarray else self._record()
            if before is not None and (joint := runner.joint):
                out = np.empty((len(inputs), runner.num_features))
                if (after := joint.run(before, inputs.ravel(), out)) is not None:
                    self._held = after
                    return out
        return self._run_any(chunk)

    def _record(self) -> np.ndarray | None:
        """The state as the joint kernel takes it, if there is one and a first step is done."""
        if not isinstance(held := self._held, Place):
            return held
        joint = None if held.last_input is None else self._runner.joint
        return joint.pack(held.position.averaged) if joint else None

    @property
    def _place(self) -> Place:
        held = self._held
        return held if isinstance(held, Place) else Place(*self._runner.unpack(held))

    def _run_any(self, chunk: Any) -> np.ndarray:
        runner = self._runner
        sequences = specification_of(self.reservoir).parse_inputs(chunk, "chunk")
        if sequences.form != "single":
            raise ValueError("chunk must be one series, of shape (T,) or (T, channels).")
        inputs, out = sequences.values, runner.allocate(len(sequences.values))
        if not len(inputs):
            return out
        copies = 2 if runner.drops_bits and len(inputs) > 1 else 1
        require_memory(copies * runner.state_bytes, "The reservoir's state")
        start = self._place.position
        position, earlier = start.copy(), start.averaged
        draws = [stream.bit_generator.state for stream in self._streams]
        try:
            with progress_bar(len(inputs), "step", self._progress) as report:
                split = 0
                if runner.drops_bits and len(inputs) > 1:
                    split = len(inputs) - 1
                    runner.run(position, inputs[:split], out[:split], self._streams, report)
                    earlier = position.copy_averaged()
                runner.run(position, inputs[split:], out[split:], self._streams, report)
        except BaseException:
            for stream, state in zip(self._streams, draws, strict=True):
                stream.bit_generator.state = state
            raise
        self._held = Place(position, inputs[-1:].copy(), earlier if runner.drops_bits else [])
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

        runner, place = self._runner, self._place
        if index in place.whole:
            return place.whole[index]
        part, current = runner.parts[index], place.position.averaged[index]
        width = len(runner.system.program.components[index].qubits)
        if place.last_input is None or current is None:
            return runner.system.initial(index, pauli_bits(range(width)))
        if isinstance(part, VectorPart):
            return pauli_state(part.kernel.unload(current)[0], range(width))
        if not part.drops_bits:
            return part.kernel.unload(current)
        return part.whole_state_after(place.earlier[index], place.last_input, runner.readout.width)

    def copy(self) -> "Stream":
        """An independent stream in the same state, which would also draw the same shots."""
        twin = object.__new__(Stream)
        vars(twin).update(vars(self), _streams=[copy.deepcopy(s) for s in self._streams])
        return twin

    def __copy__(self) -> "Stream":
        return self.copy()

    def __deepcopy__(self, _memo: Any) -> "Stream":
        return self.copy()

    def __reduce__(self) -> tuple[Any, ...]:
        from .snapshot import resume, snapshot_of

        # Another process may plan the step differently, so the kernels' layouts must not travel.
        return resume, (snapshot_of(self),)
