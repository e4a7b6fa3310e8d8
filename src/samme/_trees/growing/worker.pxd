from libc.stdint cimport int32_t, int64_t, uint8_t

from samme._trees.common cimport Buffer, Limits, Node, Search, reserve
from samme._trees.growing.splitter cimport Splitter
from samme._trees.team cimport Team

cdef struct Heap:
    Buffer nodes
    Py_ssize_t size


cdef class Worker:
    cdef Splitter splitter
    cdef Team team
    cdef void** workers  # of the whole team
    cdef Limits limits
    cdef Search search
    cdef const int32_t[::1] labels, class_ends
    cdef int32_t[::1] present, bounds, features, allowed
    cdef double[::1] class_weights
    cdef uint8_t[::1] is_drawn, marks
    cdef Heap heap
    cdef Buffer blocks
    cdef Py_ssize_t n_nodes, n_blocks
    cdef int64_t effort

    cdef Node* new_pair(self, Node* parent) except NULL nogil
    cdef void start_tree(self, Limits limits) noexcept nogil
    cdef void describe(self, Node* node) noexcept nogil
    cdef int expand(self, Node* node, bint is_last, bint together) except -1 nogil
    cdef int expand_fully(self, Node* node, double least_gain) except -1 nogil
    cdef int consider(self, bint together) except -1 nogil
    cdef bint may_split(self, Node* node) noexcept nogil
    cdef void forget_features(self) noexcept nogil
    cdef void add_feature(self, int32_t feature) noexcept nogil
    cdef void draw_features(self, Node* node, int32_t n, int32_t size) noexcept nogil
    cdef double threshold(self, Node* node) noexcept nogil
    cdef void bound_children(self, Node* node) noexcept nogil
    cdef int search_shortlist(self, bint together) except -1 nogil
    cdef int find_split(self, bint together) except -1 nogil


cdef inline Py_ssize_t n_rows(Node* node) noexcept nogil:
    return node.end - node.start


cdef inline bint is_more_urgent(Node* a, Node* b) noexcept nogil:
    return a.priority > b.priority or (a.priority == b.priority and a.start < b.start)


cdef inline int push(Heap* heap, Node* node, double priority) except -1 nogil:
    """If it has a split."""
    if node.split.feature < 0:
        return 0
    node.priority = priority
    cdef Py_ssize_t i = heap.size
    cdef Node** nodes = <Node**> reserve(&heap.nodes, (i + 1) * sizeof(Node*))
    while i and is_more_urgent(node, nodes[(i - 1) // 2]):
        nodes[i] = nodes[(i - 1) // 2]
        i = (i - 1) // 2
    nodes[i] = node
    heap.size += 1
    return 0


cdef inline Node* pop(Heap* heap) noexcept nogil:
    cdef Node** nodes = <Node**> heap.nodes.data
    cdef Node* top = nodes[0]
    cdef Py_ssize_t i = 0, child = 1
    heap.size -= 1
    cdef Node* last = nodes[heap.size]
    while child < heap.size:
        if child + 1 < heap.size:
            child += is_more_urgent(nodes[child + 1], nodes[child])
        if not is_more_urgent(nodes[child], last):
            break
        nodes[i] = nodes[child]
        i, child = child, 2 * child + 1
    nodes[i] = last
    return top
