# Which splits the monotone and interaction constraints allow.

from libc.stdint cimport int32_t, uint8_t

from samme._trees.common cimport Limits, Node

cdef enum:
    ON_PATH = 1
    LISTED = 2


cdef inline int direction_of(Limits* limits, int32_t feature) noexcept nogil:
    return limits.directions[feature] if limits.directions else 0


cdef inline bint keeps_order(
    double direction,
    double lower,
    double upper,
    double left_held,
    double left,
    double right_held,
    double right,
) noexcept nogil:
    """Whether sides of these weights, which hold so much of the second class, have
    shares of it that go in this direction and lie within the node's bounds.
    """
    # Shares may tie with each other or with a bound, and each splitter rounds them in
    # its own way. What the slack lets through is clipped by `clip_shares`.
    cdef double slack = 1e-12 * (left + right)
    return (direction == 0) | (
        (direction * (right_held * left - left_held * right) >= -slack * left)
        & (lower * left - slack <= left_held)
        & (left_held <= upper * left + slack)
        & (lower * right - slack <= right_held)
        & (right_held <= upper * right + slack)
    )


cdef inline bint limits_paths(Limits* limits) noexcept nogil:
    return limits.most_on_path or limits.n_sets


cdef inline int32_t list_allowed(
    Limits* limits, Node* node, int32_t n_features, uint8_t* marks, int32_t* allowed
) noexcept nogil:
    """List the features that may split the node, and return their number.

    `marks` has a 0 for each feature, and is left that way.
    """
    cdef const int32_t* members = limits.set_members
    cdef int32_t n = 0, n_on_path, n_held, number, i
    while node.parent:
        node = node.parent
        if not marks[node.split.feature]:
            marks[node.split.feature], allowed[n] = ON_PATH, node.split.feature
            n += 1
    n_on_path = n
    if n == 0 or n < limits.most_on_path:
        for i in range(n_features):
            marks[i], allowed[i] = 0, i
        return n_features
    for number in range(limits.n_sets):
        n_held = 0
        for i in range(limits.set_starts[number], limits.set_starts[number + 1]):
            n_held += marks[members[i]] == ON_PATH
        for i in range(limits.set_starts[number], limits.set_starts[number + 1]):
            if n_held == n_on_path and not marks[members[i]]:
                marks[members[i]], allowed[n] = LISTED, members[i]
                n += 1
    for i in range(n):
        marks[allowed[i]] = 0
    return n
