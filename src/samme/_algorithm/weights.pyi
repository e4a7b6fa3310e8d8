from numpy.typing import NDArray

def scale(
    weights: NDArray, groups: NDArray, factors: NDArray, result: NDArray
) -> None: ...
def scale_rows(
    weights: NDArray,
    rows: NDArray,
    groups: NDArray,
    factors: NDArray,
    floor: float,
    result: NDArray,
) -> None: ...
