from samme._algorithm.table import ClassTable
from samme._trees.tree import Tree
from samme._types import Floats, Indices, Labels

def shares_without(
    tree: Tree,
    leaves: Indices,
    own_labels: Labels,
    own_weights: Floats,
) -> ClassTable: ...
