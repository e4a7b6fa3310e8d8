# Columns whose codes lie together: a small node then touches few cache lines, and a
# large one reads little that it does not need. A shortlist rates a tile at a time.
cpdef enum:
    TILE = 16
