/* What stands for NumPy's sorts and partitions: one stable merge sort, with NaNs last. It follows runtime.c. */

typedef struct {
    float real, imag;
} Complex64;
typedef struct {
    double real, imag;
} Complex128;

#define WHOLE(a, b) ((a) < (b))
#define REAL(a, b) ((a) < (b) || ((b) != (b) && (a) == (a)))
#define NANS(z) (2 * ((z).real != (z).real) + ((z).imag != (z).imag))
#define COMPLEX(a, b) \
    (NANS(a) != NANS(b) ? NANS(a) < NANS(b) : (a).real < (b).real || (!((b).real < (a).real) && (a).imag < (b).imag))
#define ITSELF(item) (item)
#define AT(item) data[item]

/* `spare` has room for half of them. */
#define MERGE_SORT(name, Item, Element, KEY, LESS)                                                              \
    static void name(Item *items, Item *spare, int64_t count, const Element *data) {                            \
        int64_t half = count / 2, left = 0, right = half, to = 0;                                               \
        if (count < 2) return;                                                                                  \
        name(items, spare, half, data), name(items + half, spare, count - half, data);                          \
        memcpy(spare, items, half * sizeof(Item));                                                              \
        while (left < half && right < count) {                                                                  \
            int is_right = LESS(KEY(items[right]), KEY(spare[left]));                                           \
            items[to++] = is_right ? items[right] : spare[left];                                                \
            right += is_right, left += !is_right;                                                               \
        }                                                                                                       \
        memcpy(items + to, spare + left, (half - left) * sizeof(Item));                                         \
    }

#define KIND(kind, dtype)                                                                                       \
    int prong_native_sort_##kind##_##dtype(void *data, int64_t n) { return sort_##dtype(data, NULL, n); }       \
    int prong_native_argsort_##kind##_##dtype(void *data, int64_t *order, int64_t n) {                          \
        return sort_##dtype(data, order, n);                                                                    \
    }

/* `sort_DTYPE` sorts `order` if there is one, and else the data. It gives less than 0 for lack of memory. */
#define SORTS(dtype, Element, LESS)                                                                             \
    MERGE_SORT(by_value_##dtype, Element, Element, ITSELF, LESS)                                                \
    MERGE_SORT(by_position_##dtype, int64_t, Element, AT, LESS)                                                 \
    static int sort_##dtype(void *data, int64_t *order, int64_t n) {                                            \
        void *spare = malloc((n / 2 + 1) * (order ? sizeof *order : sizeof(Element)));                          \
        if (!spare) return -1;                                                                                  \
        order ? by_position_##dtype(order, spare, n, data) : by_value_##dtype(data, spare, n, NULL);            \
        free(spare);                                                                                            \
        return 0;                                                                                               \
    }                                                                                                           \
    KIND(quick, dtype) KIND(heap, dtype) KIND(stable, dtype)

#undef bool
/* In the order of abi/routines/numpy_sorts.py. */
#define EACH_DTYPE(X)                                                                                           \
    X(bool, uint8_t, WHOLE) X(int8, int8_t, WHOLE) X(int16, int16_t, WHOLE) X(int32, int32_t, WHOLE)            \
    X(int64, int64_t, WHOLE) X(uint8, uint8_t, WHOLE) X(uint16, uint16_t, WHOLE) X(uint32, uint32_t, WHOLE)     \
    X(uint64, uint64_t, WHOLE) X(float32, float, REAL) X(float64, double, REAL) X(complex64, Complex64, COMPLEX) \
    X(complex128, Complex128, COMPLEX)
EACH_DTYPE(SORTS)

#define ROW(dtype, Element, LESS) {sort_##dtype, sizeof(Element)},
static const struct {
    int (*sort)(void *, int64_t *, int64_t);
    int item_bytes;
} sorts[] = {EACH_DTYPE(ROW)};

/* Compiled code has Python run these two, and no other routine of Python's is exported. */
char prong_native_partition, prong_native_argpartition;

int prong_call_python(Word *frame, void *routine, const Word *words) {
    int64_t rows = words[4].i, length = words[5].i, dtype = words[6].i, *order = (int64_t *)words[1].p;
    for (int64_t row = 0; row < rows; row++) {
        for (int64_t k = 0; order && k < length; k++) order[row * length + k] = k;
        char *data = words[0].p + row * length * sorts[dtype].item_bytes;
        if (sorts[dtype].sort(data, order ? order + row * length : NULL, length)) {
            ((Call *)frame[-1].p)->lacks_memory = 1;
            return 0;
        }
    }
    return 1;
}
