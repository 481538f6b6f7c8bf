"""The probit's and the complementary log-log's probabilities, to full accuracy in both tails."""

import math
from collections.abc import Callable

from fastfit.terms.arithmetic import Arithmetic, E

# With this step the sum below is within 1e-16 of Φ, relatively, down to the least double.
# Later terms are under that share.
_STEP, _TERMS = 0.3, 30


def normal_distribution(z: E, arithmetic: Arithmetic[E]) -> E:
    """Return Φ(z), for an engine with no erfc. It uses z many times.

    This is the midpoint rule for Φ(z) = [z > 0] − z·exp(−z²/2)/π · ∫ exp(−s²/2)/(s² + z²) ds over
    s > 0. The integrand's pole turns the step at zero into a logistic curve, so it has no branch.
    """
    add, multiply, constant = arithmetic.add, arithmetic.multiply, arithmetic.constant
    square = multiply([z, z])
    fractions = [
        multiply(
            [
                constant(-_STEP / math.pi * math.exp(-s * s / 2)),
                arithmetic.reciprocal(add([square, constant(s * s)])),
            ]
        )
        for s in (_STEP * (k + 0.5) for k in reversed(range(_TERMS)))
    ]
    tail = multiply([z, add(fractions), arithmetic.exp(multiply([square, constant(-0.5)]))])
    odds_against = arithmetic.exp(multiply([z, constant(-2 * math.pi / _STEP)]))
    return add([arithmetic.reciprocal(add([constant(1.0), odds_against])), tail])


def inverse_cloglog(z: E, arithmetic: Arithmetic[E], tanh: Callable[[E], E]) -> E:
    """Return 1 − exp(−exp(z)) as 2 / (1 + 1 / tanh(exp(z) / 2)), as not every engine has expm1."""
    add, multiply, constant = arithmetic.add, arithmetic.multiply, arithmetic.constant
    ratio = tanh(multiply([arithmetic.exp(z), constant(0.5)]))
    above_zero = add([ratio, constant(1e-305)])  # Division by zero may give null.
    halved = arithmetic.reciprocal(add([constant(1.0), arithmetic.reciprocal(above_zero)]))
    return multiply([halved, constant(2.0)])
