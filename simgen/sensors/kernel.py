"""How the sensors' inner loops are compiled."""

import numba

# No fast-math, so that the result does not depend on how a CPU's vectors group the sums. NumPy's
# error model drops the test for division by zero, which would keep loops from vectorising.
kernel = numba.njit(nogil=True, cache=True, error_model="numpy")
