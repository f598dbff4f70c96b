"""`ReservoirSampler`."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from qiskit.primitives import (
    BaseSamplerV2,
    BitArray,
    DataBin,
    PrimitiveResult,
    SamplerPubLike,
    SamplerPubResult,
)
from qiskit.primitives.containers.sampler_pub import SamplerPub

from ...circuits.actions import Action, expand
from ...circuits.expressions import angles_of
from ...circuits.inputs import Domain, as_sequences
from ...device.calibration import is_device, target_of
from ...device.device_noise import DeviceNoise, NoiseSettings
from ...engine.memory import require_memory
from ...scalars import as_count
from ...simulation.progress import progress_bar
from ..finished_job import FinishedJob


class ReservoirSampler(BaseSamplerV2):
    """A sampler that runs any circuit on the engine, for rehearsing device jobs.

    It splits each circuit into parts that never interact, so a circuit may span a whole chip.
    :doc:`/simulation` says how wide a part can be. Every shot has its own record of mid-circuit
    measurements, and ``if_test`` sees the misread bit. ``run`` returns when the work is done.

    Args:
        backend: A device to imitate. Circuits must then be in its instructions and on its qubits,
            and they meet the same noise as with ``Reservoir.on_backend``. An
            ``AerSimulator`` with no calibration brings its noise model, if it has one.
        noise_model: An Aer ``NoiseModel`` to use in place of the backend's noise.
        default_shots: The shots for a PUB and a run that name none.
        seed: An integer gives the same shots for the same sequence of runs. Different runs and
            PUBs are always independent.
        noise_scale: As for ``Reservoir.on_backend``.
        crosstalk: As for ``Reservoir.on_backend``, between the qubits that a circuit uses.
        extra_noise: As for ``Reservoir.on_backend``.
    """

    def __init__(
        self,
        backend: Any = None,
        *,
        noise_model: Any = None,
        default_shots: int = 1024,
        seed: int | np.random.Generator | None = None,
        noise_scale: float = 1.0,
        crosstalk: Any = 0.0,
        extra_noise: bool = True,
    ) -> None:
        self._default_shots = as_count(default_shots, "default_shots")
        settings = NoiseSettings.parse(noise_scale, crosstalk, extra_noise)
        # The stock experiments of qiskit-experiments read this attribute of any sampler.
        self._backend = backend
        self._target = None if backend is None else target_of(backend)
        self._generator = np.random.default_rng(seed)
        self._noise: Any = None
        if noise_model is None and backend is not None and not is_device(backend):
            noise_model = getattr(backend.options, "noise_model", None)
        if noise_model is None and is_device(backend):
            self._noise = DeviceNoise.of(backend, range(backend.num_qubits), settings)
        elif settings != NoiseSettings():
            raise ValueError(
                "noise_scale, crosstalk and extra_noise change a backend's own noise, so they "
                "need a calibrated backend and no noise_model."
            )
        elif noise_model is not None:
            from ...device.aer_noise import NoiseModelReader

            self._noise = NoiseModelReader(noise_model)

    @property
    def backend(self) -> Any:
        """The device that is imitated, or ``None``."""
        return self._backend

    @property
    def default_shots(self) -> int:
        """The shots for a PUB and a run that name none."""
        return self._default_shots

    def run(self, pubs: Iterable[SamplerPubLike], *, shots: int | None = None) -> FinishedJob:
        """Sample each PUB.

        Raises:
            ValueError: If a circuit cannot run on the backend, or the noise model misses all of
                the circuits.
            MemoryError: If a connected part of a circuit is too wide.
        """
        from .reading import CircuitReader

        coerced = [
            SamplerPub.coerce(pub, self._default_shots if shots is None else shots) for pub in pubs
        ]
        is_timed = isinstance(self._noise, DeviceNoise)
        reader = CircuitReader(
            self._target, self._with_noise, as_one=is_timed and bool(self._noise.crosstalk)
        )
        results = []
        with progress_bar(len(coerced), "circuit") as report:
            for index, pub in enumerate(coerced):
                results.append(
                    self._sample(pub, *reader.read(pub.circuit, f"pubs[{index}]"), index)
                )
                report(1)
        if self._noise is not None and not is_timed and coerced:
            self._noise.require_effect(reader.distinct_instructions, (), "pubs")
        return FinishedJob(PrimitiveResult(results, metadata={"version": 2}))

    def _with_noise(self, instructions: Sequence[Action], qubits: Sequence[int]) -> list[Action]:
        if self._noise is None:
            return expand(instructions)
        if isinstance(self._noise, DeviceNoise):
            return self._noise.applied_to(instructions, qubits)
        return list(self._noise.read(instructions).applied_to(instructions))

    def _sample(
        self, pub: SamplerPub, qubits: Sequence[int], actions: Sequence[Action], index: int
    ) -> SamplerPubResult:
        from ...compiler.program import compile_components
        from ...simulation.outcomes import sample_component

        circuit, argument = pub.circuit, f"pubs[{index}]'s parameter values"
        parameters = list(circuit.parameters)
        values = pub.parameter_values.as_array(parameters).reshape(pub.size, len(parameters))
        rows, angles = (
            as_sequences(values, len(parameters), argument),
            angles_of(actions, parameters),
        )
        Domain({angle: action.time for action, angle in angles.items()}).check(rows, argument)
        # The bits are copied twice on their way into a BitArray, and drawing takes three numbers.
        shot_bytes = 3 * pub.size * circuit.num_clbits + 24
        require_memory(pub.shots * shot_bytes, f"The record of pubs[{index}]")
        records = np.zeros((circuit.num_clbits, pub.size, pub.shots), dtype=bool)
        for component in compile_components(qubits, actions, angles):
            if component.clbit_wires:
                sample_component(component, rows.values, self._generator, records)
        registers = {}
        for register in circuit.cregs:
            bits = records[[circuit.find_bit(clbit).index for clbit in register]]
            by_shot = np.moveaxis(bits, 0, -1).reshape(*pub.shape, pub.shots, register.size)
            registers[register.name] = BitArray.from_bool_array(by_shot, order="little")
        metadata = {"shots": pub.shots, "circuit_metadata": circuit.metadata}
        return SamplerPubResult(DataBin(**registers, shape=pub.shape), metadata=metadata)
