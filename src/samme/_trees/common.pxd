# Records and small functions that all stages of growing a tree share.
#
# "Impurity" always means weight times Gini index or entropy (in nats), so the cost
# of a split is the plain sum of its two sides.

from libc.math cimport isnan, log
from libc.stdint cimport int8_t, int32_t, int64_t, uint8_t, uint32_t, uint64_t
from libc.stdlib cimport free, malloc
from libc.string cimport memcpy

cdef extern from *:
    """
    #if defined(__x86_64__) && defined(__GLIBC__) && !defined(__clang__)
    #define SAMME_VECTORISED \
        __attribute__((flatten, target_clones("avx512f", "avx2", "default"))) void
    #else
    #define SAMME_VECTORISED void
    #endif
    #ifdef __GNUC__
    #define SAMME_PREFETCH __builtin_prefetch
    #else
    #define SAMME_PREFETCH (void)
    #endif
    """
    const double LIGHTEST "1e-290"  # as a limit on a leaf, it rules out an empty one
    void prefetch "SAMME_PREFETCH" (const void* address) noexcept nogil

    # A function that returns this is compiled, with all it calls, for several widths
    # of vector, and the loader picks one. Their results are the same to the last bit.
    ctypedef void vectorised "SAMME_VECTORISED"

cdef enum:
    MISSING = 0  # the key of NaN, below that of every value
    AHEAD = 24  # rows to prefetch; in a deep node, the cache cannot guess the next

cdef enum Side:
    RIGHT = 0
    LEFT = 1
    UNSEEN = 2  # the node held no NaN to learn a side from

cdef struct Row:
    double weight
    int32_t index  # among the training rows sorted by class

cdef struct Split:
    double cost
    double drawn  # the threshold, if it is random
    int32_t feature
    uint32_t below  # the largest key that goes left
    uint32_t above  # the smallest that goes right; MISSING if only NaN does
    int32_t missing  # a Side

cdef struct Node:
    Node* parent
    Node* children  # a pair, or NULL
    int32_t start  # its rows are rows[start:end], still sorted by class
    int32_t end
    int32_t depth
    bint is_split  # it may have children that the tree has no room for
    int64_t effort  # of its search
    uint64_t seed
    double weight
    double count
    double impurity
    double threshold
    double gain  # of its split
    double priority  # in a heap
    double lower  # bounds on the share of the second class, from monotone splits above
    double upper
    Split split

cdef struct Limits:
    bint entropy
    bint random  # whether to draw each feature's threshold, or search for it
    bint exact  # whether cuts may fall inside bins
    bint shortlists  # whether only features of a good rough rating are searched
    int32_t max_depth
    int32_t max_leaves  # 0 for no limit
    int32_t max_features
    double min_split_count
    double min_leaf_count
    double min_leaf_weight
    double min_gain
    const int8_t* directions  # of each feature; NULL if none is monotone
    # A path may use so many features (0 for any number), all of them from one set.
    int32_t most_on_path
    int32_t n_sets  # 0 for no such limit
    const int32_t* set_starts
    const int32_t* set_members

cdef struct Search:
    # One node's search for a split. Classes are numbered among those present.
    Node* node
    Limits* limits
    int32_t n_classes
    int32_t heaviest
    int32_t* labels
    int32_t* bounds  # class k is rows[bounds[k]:bounds[k + 1]]
    double* weights
    int32_t n_features
    int32_t* features
    uint8_t* is_drawn
    double tolerance  # costs closer than this are tied

cdef struct Buffer:
    void* allocation
    void* data  # aligned for the widest vectors
    size_t size


cdef inline void* reserve(Buffer* buffer, size_t size) except NULL nogil:
    """Return at least `size` bytes, which begin with the buffer's contents."""
    if size >= buffer.size:
        enlarge(buffer, size + size // 4 + 64)
    return buffer.data


cdef inline int enlarge(Buffer* buffer, size_t size) except -1 nogil:
    cdef char* allocation = <char*> malloc(size + 64)
    if allocation == NULL:
        with gil:
            raise MemoryError(f"Could not allocate {size} bytes to grow a tree.")
    cdef char* data = allocation + 64 - <size_t> allocation % 64
    if buffer.size:
        memcpy(data, buffer.data, buffer.size)
    free(buffer.allocation)
    buffer[0] = Buffer(allocation, data, size)
    return 0


cdef inline uint64_t scramble(uint64_t seed, uint64_t step) noexcept nogil:
    """Output number `step` of the SplitMix64 generator."""
    cdef uint64_t z = seed + (step + 1) * 0x9E3779B97F4A7C15ULL
    z = (z ^ (z >> 30)) * 0xBF58476D1CE4E5B9ULL
    z = (z ^ (z >> 27)) * 0x94D049BB133111EBULL
    return z ^ (z >> 31)


cdef inline double uniform(uint64_t bits) noexcept nogil:
    """In [0, 1)."""
    return <int64_t> (bits >> 11) / 9007199254740992.0


cdef inline uint32_t key_of(float value) noexcept nogil:
    """An integer that sorts as the value does."""
    cdef uint32_t bits
    if isnan(value):
        return MISSING
    value += 0  # turns -0.0 into 0.0
    memcpy(&bits, &value, sizeof(bits))
    return bits ^ (0x80000000U | (0U - (bits >> 31)))


cdef inline float value_of(uint32_t key) noexcept nogil:
    cdef float value
    key ^= 0x80000000U | ((key >> 31) - 1U)
    memcpy(&value, &key, sizeof(value))
    return value


cdef inline uint32_t key_at_most(double threshold) noexcept nogil:
    """The key of the largest float32 that is not above a threshold."""
    cdef uint32_t key = key_of(<float> threshold)
    return key - (value_of(key) > threshold)


cdef inline double xlogx(double x) noexcept nogil:
    return x * log(x) if x > 0 else 0.0


cdef inline double gini(double pairs, double weight) noexcept nogil:
    """Impurity from the sum of w_j * w_k over pairs of classes.

    Unlike 1 - sum(p^2), this form subtracts nothing, so it keeps its precision when
    one class outweighs the others by many orders of magnitude.
    """
    return 2 * pairs / (weight + 1e-300)


cdef inline double largest_gain(Search* search, double weight) noexcept nogil:
    """A bound on what parting at most this weight from the node's other rows can gain.

    A split tells no more about the class than there is to tell about its own side.
    """
    cdef double total = search.node.weight, light = min(weight, total / 2)
    if search.limits.entropy:
        return xlogx(total) - xlogx(light) - xlogx(total - light)
    return gini(light * (total - light), total)


cdef inline double margin(Search* search) noexcept nogil:
    """By how much a bound must lose to rule a split out, for ties and its rounding."""
    return 2 * search.tolerance + 1e-13 * search.node.weight


cdef inline double subtraction_noise(Node* part, Node* whole) noexcept nogil:
    """Each addition errs by 1e-16 of the weight, and a cost by under 100 times that."""
    return 1e-13 * (part.end - part.start) * whole.weight


cdef inline double impurity_of(
    Limits* limits, double pairs, double weight
) noexcept nogil:
    """For entropy, `pairs` is the sum of w log w over the classes."""
    return xlogx(weight) - pairs if limits.entropy else gini(pairs, weight)


cdef inline bint fills_leaf(Limits* limits, double weight, double count) noexcept nogil:
    return (weight >= limits.min_leaf_weight) & (count >= limits.min_leaf_count)


cdef inline bint comes_before(Node* node, int32_t a, int32_t b) noexcept nogil:
    """Compare two features in the node's seeded order, where -1 comes last."""
    return b < 0 or scramble(~node.seed, a) < scramble(~node.seed, b)
