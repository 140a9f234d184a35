/* What every exported library has. It follows the header and the macros of linking.py, and precedes glue.py's text. */

#include <dlfcn.h>
#include <inttypes.h>
#include <limits.h>
#include <math.h>
#include <pthread.h>
#include <sched.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

typedef union {
    int64_t i;
    uint64_t u;
    double f;
    char *p;
} Word;

/* The macros have the words of a frame, from abi/frame.py. The word before a frame points to its Call. */
enum { DEEPEST = 1000 };

void prong_pool_forget(void), prong_blas_forget(void), prong_heap_reset(void *, int64_t, int64_t);
char *prong_heap_find(void *, char *, int64_t *);

static int refuse(prong_error *error, int status, const char *type, const char *message) {
    if (error) {
        memset(error, 0, sizeof *error);
        snprintf(error->type, sizeof error->type, "%s", type);
        snprintf(error->message, sizeof error->message, "%s", message);
        error->check = -1;
    }
    return status;
}

/* The processor and its threads */

static const char *const level_names[] = {LEVEL_NAMES};
static int level; /* -1 if the processor is older than all */
static _Atomic int threads;

static const char *level_name(void) { return level < 0 ? "none" : level_names[level]; }

static int newest_processor(void) {
#ifdef __x86_64__
#define HAS __builtin_cpu_supports
    __builtin_cpu_init();
    if (!(HAS("sse4.2") && HAS("popcnt"))) return -1;
    if (!(HAS("avx2") && HAS("fma") && HAS("bmi") && HAS("bmi2"))) return 0;
    return HAS("avx512f") && HAS("avx512bw") && HAS("avx512cd") && HAS("avx512dq") && HAS("avx512vl") ? 2 : 1;
#else
    return 0;
#endif
}

static void set_threads(int count) { threads = count < 1 ? 1 : count > MOST_THREADS ? MOST_THREADS : count; }

static int number_in(const char *variable) { return getenv(variable) ? atoi(getenv(variable)) : 0; }

static int usable_cores(void) {
    long cores = sysconf(_SC_NPROCESSORS_ONLN);
#ifdef __linux__
    cpu_set_t set;
    long quota, period;
    if (!sched_getaffinity(0, sizeof set, &set)) cores = CPU_COUNT(&set);
    FILE *file = fopen("/sys/fs/cgroup/cpu.max", "re"); /* a container's */
    if (file && fscanf(file, "%ld %ld", &quota, &period) == 2 && period > 0 && quota < cores * period)
        cores = (quota + period - 1) / period;
    if (file) fclose(file);
#endif
    int limit = number_in("OMP_NUM_THREADS");
    return limit > 0 && limit < cores ? limit : (int)cores;
}

/* Memory. Large blocks are kept for later calls, because fresh pages cost more than most loops. */

typedef struct Block {
    struct Block *next;
    char *data, *origin; /* the second is what it is a copy of, if anything */
    int64_t capacity, bytes;
    _Atomic int64_t references;
} Block;

enum { LEAST_KEPT = 1 << 17, MOST_KEPT = 1 << 29, MOST_BLOCKS = 8, KEPT_ON_HEAPS = 1 << 26, HUGE_BYTES = 1 << 22 };
static Block *kept; /* newest first */
static pthread_mutex_t kept_lock = PTHREAD_MUTEX_INITIALIZER;
static void *_Atomic idle_heaps;

static void trim(int64_t most_bytes) {
    Block **link = &kept;
    for (int count = 0; *link; count++) {
        Block *block = *link;
        if (count < MOST_BLOCKS && block->capacity <= most_bytes) {
            most_bytes -= block->capacity;
            link = &block->next;
        } else {
            *link = block->next;
            free(block);
        }
    }
}

static Block *kept_block(int64_t bytes) {
    pthread_mutex_lock(&kept_lock);
    Block **link = &kept;
    while (*link && !(bytes <= (*link)->capacity && (*link)->capacity <= bytes + bytes / 4)) link = &(*link)->next;
    Block *block = *link;
    if (block) *link = block->next;
    pthread_mutex_unlock(&kept_lock);
    return block;
}

/* With one reference; or null. */
static Block *new_block(int64_t bytes, int is_zeroed) {
    if (bytes < 0 || bytes > INT64_MAX / 2) return NULL;
    Block *block = bytes >= LEAST_KEPT && !is_zeroed ? kept_block(bytes) : NULL;
    if (!block) {
        uintptr_t alignment = bytes >= HUGE_BYTES ? (uintptr_t)sysconf(_SC_PAGESIZE) : 64;
        size_t size = sizeof(Block) + alignment + (size_t)bytes;
        if (!(block = is_zeroed ? calloc(1, size) : malloc(size))) return NULL;
        block->data = (char *)(((uintptr_t)(block + 1) + alignment - 1) & -alignment);
        block->capacity = bytes;
#ifdef MADV_HUGEPAGE
        if (bytes >= HUGE_BYTES) madvise(block->data, (size_t)bytes & -alignment, MADV_HUGEPAGE);
#endif
    }
    block->next = NULL, block->origin = NULL, block->bytes = bytes, block->references = 1;
    return block;
}

static void release(Block *block) {
    if (!block || --block->references) return;
    if (block->capacity < LEAST_KEPT) {
        free(block);
        return;
    }
    pthread_mutex_lock(&kept_lock);
    block->next = kept;
    kept = block;
    trim(MOST_KEPT);
    pthread_mutex_unlock(&kept_lock);
}

static void free_heaps(void *heaps) {
    if (heaps) prong_heap_reset(heaps, MOST_THREADS, 0);
    free(heaps);
}

static void *borrow_heaps(void) {
    void *heaps = atomic_exchange(&idle_heaps, NULL);
    if (!heaps && !posix_memalign(&heaps, HEAP_BYTES, MOST_THREADS * HEAP_BYTES))
        memset(heaps, 0, MOST_THREADS * HEAP_BYTES);
    return heaps;
}

static void release_memory(void) {
    free_heaps(atomic_exchange(&idle_heaps, NULL));
    pthread_mutex_lock(&kept_lock);
    trim(0);
    pthread_mutex_unlock(&kept_lock);
}

/* OpenBLAS is loaded at the first call, from beside this library. */

static const char *const openblas_symbols[] = {OPENBLAS_SYMBOLS NULL};
void *prong_openblas[sizeof openblas_symbols / sizeof(char *)];
static char own_path[PATH_MAX], openblas_trouble[PATH_MAX + 256];
static pthread_once_t openblas_once = PTHREAD_ONCE_INIT;

static void load_openblas(void) {
    char path[PATH_MAX + 256], *slash = strrchr(own_path, '/');
    snprintf(path, sizeof path, "%.*s/%s", slash ? (int)(slash - own_path) : 0, own_path, OPENBLAS_FILE);
    void *library = dlopen(path, RTLD_NOW | RTLD_LOCAL);
    int is_whole = library != NULL;
    for (int k = 0; is_whole && openblas_symbols[k]; k++)
        is_whole = (prong_openblas[k] = dlsym(library, openblas_symbols[k])) != NULL;
    if (!is_whole) {
        snprintf(openblas_trouble, sizeof openblas_trouble, "cannot load OpenBLAS: %s", dlerror());
        return;
    }
    /* Its results would vary with its threads. They sleep: to keep them from starting, `setenv` would race. */
    ((void (*)(int))dlsym(library, "scipy_openblas_set_num_threads"))(1);
    ((void (*)(int))dlsym(library, "scipy_LAPACKE_set_nancheck"))(0);
}

static void before_fork(void) { pthread_mutex_lock(&kept_lock); }
static void in_parent(void) { pthread_mutex_unlock(&kept_lock); }
static void in_child(void) { in_parent(), prong_pool_forget(), prong_blas_forget(); }

__attribute__((constructor)) static void start(void) {
    const char *lower = getenv("PRONG_CPU_LEVEL");
    level = newest_processor();
    for (int k = 0; lower && k < level; k++)
        if (!strcmp(lower, level_names[k])) level = k;
    set_threads(number_in("PRONG_NUM_THREADS") > 0 ? number_in("PRONG_NUM_THREADS") : usable_cores());
    pthread_atfork(before_fork, in_parent, in_child);
    Dl_info info; /* now, since the path may be relative and the program may change its folder */
    if (!dladdr(own_path, &info) || !realpath(info.dli_fname, own_path)) own_path[0] = 0;
#ifdef __APPLE__
    dlopen(own_path, RTLD_NOW | RTLD_NOLOAD | RTLD_NODELETE); /* its threads sleep in its code */
#endif
}

/* Arrays */

typedef struct {
    Word *raw; /* its address, its shape and its strides; null for a leaf that is a number */
    int rank, item_bytes;
} Array;

static int64_t extent_of(const Array *array, int axis) { return array->raw[1 + axis].i; }
static int64_t stride_of(const Array *array, int axis) { return array->raw[1 + array->rank + axis].i; }

static int is_empty(const Array *array) {
    for (int axis = 0; axis < array->rank; axis++)
        if (!extent_of(array, axis)) return 1;
    return 0;
}

/* From one of the header's structures. Gives whether it makes sense. */
static int take_array(Array *array, const void *structure, int is_fortran) {
    const Word *given = structure;
    int rank = array->rank, room = rank ? rank : 1;
    int64_t step = array->item_bytes;
    if (!given) return 0;
    array->raw[0] = given[0];
    for (int k = 0; k < rank; k++) {
        int axis = is_fortran ? k : rank - 1 - k;
        int64_t extent = array->raw[1 + axis].i = given[1 + axis].i;
        array->raw[1 + rank + axis].i = given[1 + 2 * room].i & PRONG_STRIDED ? given[1 + room + axis].i : step;
        if (extent < 0 || __builtin_mul_overflow(step, extent ? extent : 1, &step)) return 0;
    }
    return given[0].p || is_empty(array);
}

static int is_dense(const Array *array, int is_fortran) {
    int64_t step = array->item_bytes;
    for (int k = 0; k < array->rank; k++) {
        int axis = is_fortran ? k : array->rank - 1 - k;
        if (extent_of(array, axis) > 1 && stride_of(array, axis) != step) return is_empty(array);
        step *= extent_of(array, axis);
    }
    return 1;
}

static int is_aligned(const Array *array, int alignment) {
    uint64_t bits = array->raw[0].u;
    for (int axis = 0; axis < array->rank; axis++)
        if (extent_of(array, axis) > 1) bits |= (uint64_t)stride_of(array, axis);
    return bits % alignment == 0;
}

/* As abi/signature/keys.py has it. */
static int is_narrow(const Array *array) {
    for (int axis = 0; axis < array->rank; axis++) {
        int is_wide_step = llabs(stride_of(array, axis)) > INT32_MAX && !is_dense(array, 0) && !is_dense(array, 1);
        if (extent_of(array, axis) > INT32_MAX || is_wide_step) return 0;
    }
    return 1;
}

typedef struct {
    char *low, *high;
} Span;

static Span span_of(const Array *array) {
    Span span = {array->raw[0].p, array->raw[0].p + array->item_bytes};
    for (int axis = 0; axis < array->rank; axis++) {
        int64_t reach = (extent_of(array, axis) - 1) * stride_of(array, axis);
        *(reach < 0 ? &span.low : &span.high) += reach;
    }
    return is_empty(array) ? (Span){NULL, NULL} : span;
}

static int may_overlap(const Array *a, const Array *b) {
    Span first = span_of(a), second = span_of(b);
    return first.low < second.high && second.low < first.high;
}

/* Results */

typedef struct {
    const Array *arguments;
    int argument_count, lacks_memory;
    void *heaps;
    Block *blocks; /* of its results, with a reference to each */
} Call;

static Block *add_block(Call *call, int64_t bytes, int is_zeroed) {
    Block *block = new_block(bytes, is_zeroed);
    if (block) block->next = call->blocks, call->blocks = block;
    return block;
}

static void allocate_array(Word *frame, int64_t site, Word *words, int64_t bytes, int64_t is_zeroed) {
    Block *block = add_block((Call *)frame[-1].p, bytes, is_zeroed != 0);
    words[0].p = block ? block->data : NULL;
}

static char *start_of(const Block *block) { return block->origin ? block->origin : block->data; }

/* The block that has these bytes, or a copy of them; null for an argument's. A whole block of the heap is copied, so
   that its views still share. */
static Block *owner_of(Call *call, Span span) {
    for (Block *block = call->blocks; block; block = block->next)
        if (start_of(block) <= span.low && span.high <= start_of(block) + block->bytes) return block;
    for (const Array *argument = call->arguments; argument < call->arguments + call->argument_count; argument++)
        if (argument->raw && span_of(argument).low <= span.low && span.low < span_of(argument).high) return NULL;
    int64_t bytes = span.high - span.low;
    char *start = call->heaps ? prong_heap_find(call->heaps, span.low, &bytes) : NULL;
    Block *copy = add_block(call, bytes, 0);
    if (copy) memcpy(copy->data, copy->origin = start ? start : span.low, (size_t)bytes);
    call->lacks_memory |= !copy;
    return copy;
}

/* Fill in one of the header's structures, from the words of a `results.View`. */
static void give_array(Call *call, void *structure, const Word *view, int rank, int item_bytes, int is_new_view) {
    int room = rank ? rank : 1;
    Word *given = structure, raw[1 + 2 * room];
    raw[0].p = view[0].p + view[1].i;
    memcpy(raw + 1, view + 3, 2 * rank * sizeof(Word));
    Array array = {raw, rank, item_bytes};
    Block *owner = is_empty(&array) ? NULL : owner_of(call, span_of(&array));
    given[0].p = owner ? owner->data + (raw[0].p - start_of(owner)) : raw[0].p;
    memcpy(given + 1, raw + 1, rank * sizeof(Word));
    memcpy(given + 1 + room, raw + 1 + rank, rank * sizeof(Word));
    given[1 + 2 * room].i = PRONG_STRIDED | (view[2].i ? 0 : PRONG_READ_ONLY) | (is_new_view ? PRONG_NEW_VIEW : 0);
    given[2 + 2 * room].p = (char *)owner;
    if (owner) owner->references++;
}

/* Failures */

typedef struct {
    const char *type, *message, *file;
    int line, value_count;
} Check;

static void append(prong_error *error, const char *format, ...) {
    size_t length = strlen(error->message);
    va_list values;
    va_start(values, format);
    vsnprintf(error->message + length, sizeof error->message - length, format, values);
    va_end(values);
}

/* As Python's `repr`. */
static void append_float(prong_error *error, double x) {
    char text[32] = "nan";
    int digits = 0;
    while (x == x && digits < 17 && (!digits || strtod(text, NULL) != x))
        snprintf(text, sizeof text, "%.*e", digits++, x);
    int power = isfinite(x) ? atoi(strchr(text, 'e') + 1) : 99, decimals = digits - 1 - power;
    if (-4 <= power && power < 16) append(error, "%.*f", decimals < 1 ? 1 : decimals, x);
    else append(error, "%s", text);
}

static void append_code_point(prong_error *error, uint32_t code) {
    int more = code < 0x80 ? 0 : code < 0x800 ? 1 : code < 0x10000 ? 2 : 3;
    append(error, "%c", (int)((more ? 0xFF80u >> more & 0xFF : 0) | code >> 6 * more));
    while (more--) append(error, "%c", (int)(0x80 | (code >> 6 * more & 0x3F)));
}

/* %i, %u, %r and %b are a signed and an unsigned integer, a float and a bool. %t and %q are a string, plain and quoted.
   A float may also be written as for printf, with one digit after the point. */
static void format_message(prong_error *error, const char *at, const Word *value) {
    for (; *at; at++) {
        if (*at != '%' || *++at == '%') append(error, "%c", *at);
        else if (*at == 'i') append(error, "%" PRId64, value++->i);
        else if (*at == 'u') append(error, "%" PRIu64, value++->u);
        else if (*at == 'r') append_float(error, value++->f);
        else if (*at == 'b') append(error, value++->i ? "True" : "False");
        else if (*at == '.') append(error, (char[]){'%', '.', at[1], at[2], 0}, value++->f), at += 2;
        else {
            append(error, "%s", *at == 'q' ? "'" : "");
            for (int64_t k = 0; k < value[1].i && k < 1024; k++) append_code_point(error, ((uint32_t *)value->p)[k]);
            append(error, "%s", *at == 'q' ? "'" : "");
            value += 2;
        }
    }
}

static int report(prong_error *error, const Check *checks, int number, const Word *values) {
    const Check *check = checks + number;
    if (error) {
        refuse(error, PRONG_RAISED, check->type, "");
        format_message(error, check->message, values);
        snprintf(error->file, sizeof error->file, "%s", check->file);
        error->line = check->line, error->check = number;
        size_t bytes = check->value_count * sizeof(Word);
        memcpy(error->values, values, bytes < sizeof error->values ? bytes : sizeof error->values);
    }
    return PRONG_RAISED;
}

/* Calls */

typedef struct {
    int level;
    int (*admit)(const Word *raw, const Array *arrays, Word *frame); /* fills in the parameters and ARENA */
    int (*entry)(Word *frame);
    void (*finish)(Call *, const Word *frame, void *result);
    int words, values_word, uses_heap;
    const int *checks;
} Variant;

static int run_variant(const Variant *variant, const Check *checks, Word *frame, Call *call, void *result,
                       prong_error *error) {
    Block *arena = frame[ARENA].i ? new_block(frame[ARENA].i, 0) : NULL;
    call->heaps = variant->uses_heap ? borrow_heaps() : NULL;
    call->lacks_memory = (frame[ARENA].i && !arena) || (variant->uses_heap && !call->heaps);
    frame[-1].p = (char *)call, frame[ARENA].p = arena ? arena->data : NULL, frame[HEAPS].p = call->heaps;
    frame[NEW_RESULT].p = (char *)allocate_array, frame[RECURSION_LIMIT].i = DEEPEST;
    int status = PRONG_OK;
    if (!call->lacks_memory && !variant->entry(frame)) variant->finish(call, frame, result);
    else if (!call->lacks_memory) {
        int check = variant->checks[frame[FAILURE].i % (1 << SITE_BITS) - 1];
        status = report(error, checks, check, frame + variant->values_word);
    }
    for (Block *block = call->blocks, *next; block; block = next) next = block->next, release(block);
    release(arena);
    if (call->heaps) {
        prong_heap_reset(call->heaps, frame[THREADS].i, KEPT_ON_HEAPS);
        free_heaps(atomic_exchange(&idle_heaps, call->heaps));
    }
    return call->lacks_memory ? refuse(error, PRONG_UNAVAILABLE, "MemoryError", "Unable to allocate memory") : status;
}

static int run(const Variant *variants, int count, const Check *checks, const Word *raw, const Array *arrays,
               int array_count, void *result, prong_error *error) {
    if (level < 0) return refuse(error, PRONG_UNAVAILABLE, "RuntimeError", "this needs a processor with SSE 4.2");
    if (openblas_symbols[0]) pthread_once(&openblas_once, load_openblas);
    if (openblas_trouble[0]) return refuse(error, PRONG_UNAVAILABLE, "OSError", openblas_trouble);
    for (const Variant *variant = variants; variant < variants + count; variant++) {
        Word words[1 + variant->words], *frame = words + 1;
        Call call = {arrays, array_count};
        frame[FAILURE].i = 0, frame[THREADS].i = threads;
        if (variant->level == level && variant->admit(raw, arrays, frame))
            return run_variant(variant, checks, frame, &call, result, error);
    }
    return refuse(error, PRONG_BAD_ARGUMENT, "ValueError",
                  "this function was exported only for dense arrays that do not overlap, "
                  "with extents like its examples'");
}
