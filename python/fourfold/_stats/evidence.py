"""Evidence that a rate lies beyond a bound, which stays valid however often it is looked at.

It is the likelihood ratio of another rate against the bound. While the true rate is not beyond the
bound, such a ratio ever reaches x with a chance of at most 1 / x, by Ville's inequality.
"""

import math
from collections.abc import Sequence

#: Each other rate is a `shift`, its log odds minus those of the bound, and a `pull`. For `hits` out
#: of `rows`, the logarithm of its likelihood ratio is `hits * shift - rows * pull`.
Alternatives = Sequence[tuple[float, float]]


def alternatives(bound: float, *, above: bool) -> Alternatives:
    """A large shift shows a gross difference in a few rows, and a small one a slight one."""
    shifts = [math.ldexp(4 if above else -4, -halvings) for halvings in range(10)]
    return [(shift, math.log1p(bound * math.expm1(shift))) for shift in shifts]
