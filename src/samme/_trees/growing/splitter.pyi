from samme._trees.data.binning import Bins

class Splitter:
    def __init__(self, bins: Bins) -> None: ...
