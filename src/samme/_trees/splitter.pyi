from samme._trees.binning import Bins

class Splitter:
    def __init__(self, bins: Bins) -> None: ...
