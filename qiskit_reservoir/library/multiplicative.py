"""The multiplicative reservoir of Kobayashi, Tran and Nakajima."""

from qiskit_reservoir.simulation.classical import MultiplicativeReservoir


def multiplicative_reservoir(a: float, b: float = 1.0) -> MultiplicativeReservoir:
    r"""Return the classical model :math:`x' = a u x + b`, the paper's mRC (Eq. 29).

    It is a quantum reservoir's rule :math:`x' = W R(u) x + b` with numbers for matrices, so
    everything about it has a closed form. For inputs uniform on [-1, 1] it forgets in mean square
    if :math:`q = a^2/3 < 1`, and its capacity of degree :math:`d` is :math:`(1-q)\,q^{d-1}`.

    ``simulate`` and the analyses accept it. It has no circuit, so it takes no shots or noise.
    ``simulate`` warns once :math:`|x|` passes :math:`10^8 (|b| + |x_0|)`, and raises
    ``OverflowError`` rather than return an infinity.

    Args:
        a: The gain, at most 1e20 in size.
        b: The influx, likewise. It only scales the stationary state, unless it is zero.

    Returns:
        A model with one channel and the one feature :math:`x`, which starts at zero.
    """
    return MultiplicativeReservoir(a, b)
