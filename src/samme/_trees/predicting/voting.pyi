from samme._algorithm.table import ClassTable
from samme._trees.predicting.routing import Rows
from samme._trees.tree import Tree
from samme._types import Floats

class Voter:
    def __init__(self, tree: Tree, table: ClassTable, n_classes: int) -> None: ...

def add_votes(voters: list[Voter], X: Rows, totals: Floats) -> None: ...
