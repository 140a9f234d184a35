// What Prong's kernels share. Each operation means what it does in ir/ops.py: none traps or is undefined.

typedef signed char i8;
typedef short i16;
typedef int i32;
typedef long long i64;
typedef unsigned char u8;
typedef unsigned short u16;
typedef unsigned u32;
typedef unsigned long long u64;
typedef float f32;
typedef double f64;

#define INLINE static __device__ __forceinline__

namespace prong {

constexpr u32 ALL_LANES = 0xffffffffu;
constexpr int WARP = 32;

// Memory. A bool is stored as a byte.

template <class T, bool aligned> INLINE T load(const char* at) {
  if (aligned) return *(const T*)at;
  T value;
  memcpy(&value, at, sizeof(T));
  return value;
}

template <class T, bool aligned> INLINE void store(char* at, T value) {
  if (aligned) *(T*)at = value;
  else memcpy(at, &value, sizeof(T));
}

// Where a byte of a thread's slab is, among the words of the other threads'.
INLINE i64 interleaved(i64 offset, i64 threads) { return (offset & -8) * threads + (offset & 7); }

// Arithmetic

template <class T> INLINE T least(T a, T b) { return a < b || a != a ? a : b; }
template <class T> INLINE T greatest(T a, T b) { return a > b || a != a ? a : b; }

template <class T> INLINE T floordiv(T a, T b) {
  if (b == 0) return 0;
  if (T(-1) < 0 && b == T(-1)) return T(0 - (u64)a);
  T quotient = a / b, rest = a % b;
  return quotient - (rest != 0 && (rest < 0) != (b < 0));
}

template <class T> INLINE T mod(T a, T b) {
  if (b == 0 || (T(-1) < 0 && b == T(-1))) return 0;
  T rest = a % b;
  return rest != 0 && (rest < 0) != (b < 0) ? rest + b : rest;
}

// Neither is negative. A division of 64 bits takes several times as long as one of 32.
INLINE i64 quotient(u64 a, u64 b) { return b == 0 ? 0 : (a | b) >> 32 ? a / b : (u32)a / (u32)b; }

template <class T> INLINE T shl(T a, T count) { return (u64)count < 8 * sizeof(T) ? T((u64)a << count) : T(0); }
template <class T> INLINE T shr(T a, T count) { return (u64)count < 8 * sizeof(T) ? T(a >> count) : T(a < 0 ? -1 : 0); }

INLINE bool add_overflows(i64 a, i64 b) {
  i64 sum = (u64)a + (u64)b;
  return ((a ^ sum) & (b ^ sum)) < 0;
}

INLINE bool sub_overflows(i64 a, i64 b) { return ((a ^ b) & (a ^ (i64)((u64)a - (u64)b))) < 0; }
INLINE bool mul_overflows(i64 a, i64 b) { return __mul64hi(a, b) != (i64)((u64)a * (u64)b) >> 63; }

// Python's int / int: long division to 55 bits, with what is left over kept in the last of them.
static __device__ __noinline__ f64 ratio(i64 a, i64 b) {
  u64 n = a < 0 ? 0 - (u64)a : a, d = b < 0 ? 0 - (u64)b : b ? b : 1, q = n / d, r = n % d;
  f64 scale = 1;
  for (; r && q < 1ull << 55; scale *= 0.5) {
    r <<= 1;
    q = q << 1 | (r >= d);
    if (r >= d) r -= d;
  }
  f64 size = (f64)(q | (r != 0)) * scale;
  return (a ^ b) < 0 ? -size : size;
}

// As NumPy's C converts on x86: the least integer stands for anything out of range.
INLINE i32 to_i32(f64 x) { return fabs(x) < 2147483648.0 ? (i32)x : (i32)0x80000000u; }
INLINE i64 to_i64(f64 x) { return fabs(x) < 9223372036854775808.0 ? (i64)x : (i64)(1ull << 63); }
INLINE u64 to_u64(f64 x) {
  return x >= 9223372036854775808.0 ? to_i64(x - 9223372036854775808.0) ^ 1ull << 63 : to_i64(x);
}

// Groups: the `size` threads that run one iteration of a kernel.

template <int size> INLINE void meet() {
  if (size == WARP) __syncwarp();
  else if (size > WARP) __syncthreads();
}

// Also a barrier.
template <int size> INLINE bool any(bool mine) {
  if (size == 1) return mine;
  if (size > WARP) return __syncthreads_or(mine);
  __syncwarp();
  return __any_sync(ALL_LANES, mine);
}

template <class T> struct Shuffled { typedef T Type; };
template <> struct Shuffled<bool> { typedef i32 Type; };
template <> struct Shuffled<i8> { typedef i32 Type; };
template <> struct Shuffled<u8> { typedef i32 Type; };
template <> struct Shuffled<i16> { typedef i32 Type; };
template <> struct Shuffled<u16> { typedef i32 Type; };
template <> struct Shuffled<char*> { typedef u64 Type; };

template <class T> INLINE T of_lane(T value, int lane) {
  return (T)__shfl_sync(ALL_LANES, (typename Shuffled<T>::Type)value, lane);
}

template <class T> INLINE T of_lane_above(T value, int distance) {
  return (T)__shfl_down_sync(ALL_LANES, (typename Shuffled<T>::Type)value, distance);
}

// A mask of the lanes that are there and name this element. The whole warp calls it.
INLINE u32 peers(bool is_there, const char* element) {
  return __match_any_sync(ALL_LANES, is_there ? (i64)element : -1 - (i64)(threadIdx.x % WARP));
}

// In every warp of a block, lane k gets what the first lane of warp k has.
template <int size, class T> INLINE T of_each_warp(T value) {
  __shared__ T firsts[size / WARP];
  if (threadIdx.x % WARP == 0) firsts[threadIdx.x / WARP] = value;
  __syncthreads();
  value = firsts[threadIdx.x % (size / WARP)];
  __syncthreads();
  return value;
}

// Failed checks. The first thread to claim the flag fills in the record, which the host can read at any time.

INLINE i64 word(f64 value) { return __double_as_longlong(value); }
INLINE i64 word(f32 value) { return __double_as_longlong(value); }
template <class T> INLINE i64 word(T value) { return (i64)value; }

template <class... Values> static __device__ __noinline__ void fail(u32* flag, volatile i64* record, i64 site, Values... values) {
  if (atomicCAS(flag, 0u, 1u) != 0) return;
  const i64 words[] = {site, word(values)...};
  for (int k = 1; k <= (int)sizeof...(values); ++k) record[k] = words[k];
  __threadfence_system();
  record[0] = site;
}

constexpr int TILE = 64;

// c = a @ b, by the blocks of 256 threads that share `blockIdx.x`. Each takes tiles of c in turn, and goes along the
// sum in slabs of a and b that it keeps in shared memory. A thread has 4 by 4 elements of the tile, in registers.
// If the sums are cut into parts, there is a block for each part of each tile, and it leaves its result in `partials`.
template <class T>
INLINE void multiply(T* partials, i64 parts, T* c, const T* a, const T* b, i64 m, i64 n, i64 k, i64 ldc, i64 lda, i64 ldb,
                     bool flip_a, bool flip_b) {
  constexpr int SLAB = 16, OWN = 4, SIDE = TILE / OWN;
  __shared__ T left[SLAB][TILE + 1], right[SLAB][TILE + 1];  // padded, so that a column is spread over the banks
  const int x = threadIdx.x % SIDE, y = threadIdx.x / SIDE;
  const i64 across = (n + TILE - 1) / TILE, tiles = (m + TILE - 1) / TILE * across;
  const i64 part = blockIdx.y % parts;
  partials += parts > 1 ? (blockIdx.x * (i64)gridDim.y + blockIdx.y) * TILE * TILE : 0;
  for (i64 tile = blockIdx.y / parts; tile < tiles; tile += gridDim.y / parts) {
    const bool is_cut = parts > 1 && tile < gridDim.y / parts;  // a product may have more tiles than the launch expects
    if (part > 0 && !is_cut) break;
    const i64 depth = is_cut ? (k + parts * SLAB - 1) / (parts * SLAB) * SLAB : k, end = least(k, part * depth + depth);
    const i64 top = tile / across * TILE, start = tile % across * TILE;
    T sums[OWN][OWN] = {};
    for (i64 first = part * depth; first < end; first += SLAB) {
      for (int at = threadIdx.x; at < SLAB * TILE; at += SIDE * SIDE) {
        // Neighbouring threads load neighbouring elements, whichever way a matrix lies.
        const int row = flip_a ? at % TILE : at / SLAB, p = flip_a ? at / TILE : at % SLAB;
        const int column = flip_b ? at / SLAB : at % TILE, q = flip_b ? at % SLAB : at / TILE;
        const i64 i = top + row, j = start + column;
        left[p][row] = i < m && first + p < k ? a[flip_a ? (first + p) * lda + i : i * lda + first + p] : T(0);
        right[q][column] = j < n && first + q < k ? b[flip_b ? j * ldb + first + q : (first + q) * ldb + j] : T(0);
      }
      __syncthreads();
      for (int p = 0; p < SLAB; ++p)
        for (int i = 0; i < OWN; ++i)
          for (int j = 0; j < OWN; ++j) {
            const T u = left[p][y + SIDE * i], v = right[p][x + SIDE * j];
            sums[i][j] = sizeof(T) == 4 ? fmaf(u, v, sums[i][j]) : T(fma((f64)u, (f64)v, (f64)sums[i][j]));
          }
      __syncthreads();
    }
    T* corner = is_cut ? partials : c + top * ldc + start;
    const i64 step = is_cut ? TILE : ldc;
    for (int i = 0; i < OWN; ++i)
      for (int j = 0; j < OWN; ++j)
        if (top + y + SIDE * i < m && start + x + SIDE * j < n) corner[(y + SIDE * i) * step + x + SIDE * j] = sums[i][j];
  }
}

// Add up in order what `multiply` has left, with a thread for each element of each tile.
template <class T> INLINE void add_parts(const T* partials, i64 parts, T* c, i64 m, i64 n, i64 ldc) {
  const i64 own = blockIdx.y * (i64)blockDim.x + threadIdx.x, tile = own / (TILE * TILE), at = own % (TILE * TILE);
  const i64 across = greatest((n + TILE - 1) / TILE, 1ll), i = tile / across * TILE + at / TILE, j = tile % across * TILE + at % TILE;
  if (i >= m || j >= n) return;
  partials += (blockIdx.x * (i64)gridDim.y * blockDim.x + tile * TILE * TILE) * parts + at;
  T sum = 0;
  for (i64 part = 0; part < parts; ++part) sum += partials[part * TILE * TILE];
  c[i * ldc + j] = sum;
}

}  // namespace prong
