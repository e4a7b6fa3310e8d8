from samme._types import Floats

def softmax_moments(
    scores: Floats, scales: Floats, intercepts: Floats, weights: Floats
) -> tuple[float, Floats, Floats]: ...
