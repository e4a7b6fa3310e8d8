from numpy.typing import NDArray

class Subtraction:
    def __init__(self, labels: NDArray, n_codes: NDArray, n_bytes: int) -> None: ...
