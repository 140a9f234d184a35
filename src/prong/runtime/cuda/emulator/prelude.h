// The part of CUDA C++ that Prong prints, for a host compiler. Every kernel pays for this file, so it includes no
// standard header.

#include "interface.h"

#define __global__
#define __device__
#define __forceinline__ inline
#define __noinline__
#define __launch_bounds__(...)
#define __restrict__
// One block runs at a time. The driver takes every zero-initialized variable of a module for shared memory.
#define __shared__ static

#define PRONG_EXPORT extern "C" __attribute__((visibility("default")))
#define PRONG_INLINE static inline __attribute__((always_inline))

typedef __SIZE_TYPE__ size_t;

PRONG_EXPORT prong_emulator::Running prong_running;
prong_emulator::Running prong_running = {{1, 1, 1}};  // not all zeros, so not shared memory

#define threadIdx (prong_running.thread)
#define blockIdx (prong_running.block)
#define blockDim (prong_running.block_size)
#define gridDim (prong_running.grid_size)

extern "C" void* memcpy(void*, const void*, size_t) noexcept;

namespace prong_emulator {

template <class To, class From>
PRONG_INLINE To bits(From from) {
  To to = To();
  __builtin_memcpy(&to, &from, sizeof to < sizeof from ? sizeof to : sizeof from);
  return to;
}

PRONG_INLINE int lane() { return (threadIdx.x + blockDim.x * (threadIdx.y + blockDim.y * threadIdx.z)) % 32; }

// A shuffle reads within the caller's own group of `width` lanes, and past its end gives the caller's own value.
template <class T>
PRONG_INLINE T shuffle(unsigned mask, T value, int source, int width, int line) {
  int own = lane();
  if (source > (own | (width - 1))) source = own;
  return bits<T>(prong_running.meet(Meeting::shuffle, mask, bits<Word>(value), source, line));
}

template <class T> struct IsPointer { static const bool value = false; };
template <class T> struct IsPointer<T*> { static const bool value = true; };

template <class Function> struct Kernel;
template <class... P> struct Kernel<void(P...)> {
  static_assert(((sizeof(P) == sizeof(Word)) && ...), "every parameter of a kernel must have 8 bytes");
  static constexpr bool is_pointer[] = {IsPointer<P>::value..., false};
  static constexpr unsigned count = sizeof...(P);
  Kernel(void (*kernel)(P...), P... parameters) { kernel(parameters...); }
  template <void (*kernel)(P...)>
  static void invoke(const Word* words) {
    Kernel{kernel, bits<P>(*words++)...};  // braces evaluate from left to right
  }
};

}  // namespace prong_emulator

#define PRONG_KERNEL(name, most_threads)                                                                       \
  PRONG_EXPORT const prong_emulator::Signature prong_kernel_##name = {                                         \
      prong_emulator::Kernel<decltype(name)>::invoke<name>, prong_emulator::Kernel<decltype(name)>::is_pointer, \
      prong_emulator::Kernel<decltype(name)>::count, most_threads};

// Barriers and warp operations

#define PRONG_MEET(meeting, mask, value, detail, line) \
  prong_running.meet(prong_emulator::Meeting::meeting, mask, value, detail, line)
#define __syncthreads() ((void)PRONG_MEET(barrier, 0, 0, __COUNTER__, __LINE__))
#define __syncthreads_count(...) ((int)PRONG_MEET(barrier, 0, (int)(__VA_ARGS__) != 0, __COUNTER__, __LINE__))
#define __syncthreads_or(...) ((int)(__syncthreads_count(__VA_ARGS__) != 0))
#define __activemask() ((unsigned)PRONG_MEET(active_mask, 0, 0, __COUNTER__, __LINE__))
#define PRONG_LINE int line = __builtin_LINE()

PRONG_INLINE void __syncwarp(unsigned mask = ~0u, PRONG_LINE) { PRONG_MEET(warp_barrier, mask, 0, 0, line); }
PRONG_INLINE unsigned __ballot_sync(unsigned mask, int vote, PRONG_LINE) {
  return PRONG_MEET(ballot, mask, vote != 0, 0, line);
}
PRONG_INLINE int __any_sync(unsigned mask, int vote, PRONG_LINE) { return __ballot_sync(mask, vote, line) != 0; }
PRONG_INLINE int __all_sync(unsigned mask, int vote, PRONG_LINE) { return __ballot_sync(mask, !vote, line) == 0; }

// Unary plus promotes a narrow integer, as CUDA's overloads do.
template <class T>
PRONG_INLINE auto __shfl_sync(unsigned mask, T value, int source, int width = 32, PRONG_LINE) {
  return prong_emulator::shuffle(mask, +value, (prong_emulator::lane() & -width) | (source & (width - 1)), width, line);
}
template <class T>
PRONG_INLINE auto __shfl_down_sync(unsigned mask, T value, unsigned delta, int width = 32, PRONG_LINE) {
  return prong_emulator::shuffle(mask, +value, prong_emulator::lane() + delta % 32, width, line);
}
template <class T>
PRONG_INLINE auto __shfl_up_sync(unsigned mask, T value, unsigned delta, int width = 32, PRONG_LINE) {
  int own = prong_emulator::lane(), source = own - int(delta % 32);
  return prong_emulator::shuffle(mask, +value, source < (own & -width) ? own : source, width, line);
}
template <class T>
PRONG_INLINE auto __shfl_xor_sync(unsigned mask, T value, int flipped, int width = 32, PRONG_LINE) {
  return prong_emulator::shuffle(mask, +value, prong_emulator::lane() ^ (flipped & 31), width, line);
}
template <class T>
PRONG_INLINE unsigned __match_any_sync(unsigned mask, T value, PRONG_LINE) {
  return PRONG_MEET(match, mask, prong_emulator::bits<prong_emulator::Word>(+value), 0, line);
}

// Atomics and fences. A thread is never interrupted, so plain code will do.

#define PRONG_ATOMIC(name, T, result) \
  PRONG_INLINE T name(T* at, T value) { T old = *at; *at = result; return old; }
#define PRONG_ATOMIC_ORDER(T)                              \
  PRONG_ATOMIC(atomicMin, T, value < old ? value : old)    \
  PRONG_ATOMIC(atomicMax, T, value > old ? value : old)
#define PRONG_ATOMICS(T)                                        \
  PRONG_ATOMIC_ORDER(T)                                         \
  PRONG_ATOMIC(atomicAdd, T, prong_emulator::Word(old) + value) \
  PRONG_ATOMIC(atomicAnd, T, old & value)                       \
  PRONG_ATOMIC(atomicOr, T, old | value)                        \
  PRONG_ATOMIC(atomicXor, T, old ^ value)                       \
  PRONG_INLINE T atomicCAS(T* at, T expected, T value) { T old = *at; if (old == expected) *at = value; return old; }
PRONG_ATOMICS(int)
PRONG_ATOMICS(unsigned)
PRONG_ATOMICS(unsigned long long)
PRONG_ATOMIC_ORDER(long long)

PRONG_INLINE void __threadfence() { __atomic_thread_fence(__ATOMIC_SEQ_CST); }
PRONG_INLINE void __threadfence_system() { __threadfence(); }

// Bits

PRONG_INLINE int __ffs(int x) { return __builtin_ffs(x); }
PRONG_INLINE int __popc(unsigned x) { return __builtin_popcount(x); }
PRONG_INLINE int __popcll(unsigned long long x) { return __builtin_popcountll(x); }
PRONG_INLINE int __clzll(long long x) { return x ? __builtin_clzll(x) : 64; }
PRONG_INLINE long long __mul64hi(long long x, long long y) { return (__int128)x * y >> 64; }
PRONG_INLINE unsigned long long __umul64hi(unsigned long long x, unsigned long long y) {
  return (unsigned __int128)x * y >> 64;
}
PRONG_INLINE long long __double_as_longlong(double x) { return prong_emulator::bits<long long>(x); }
PRONG_INLINE double __longlong_as_double(long long x) { return prong_emulator::bits<double>(x); }
PRONG_INLINE int __float_as_int(float x) { return prong_emulator::bits<int>(x); }
PRONG_INLINE float __int_as_float(int x) { return prong_emulator::bits<float>(x); }

// Mathematics: the C library's, with CUDA's overloads for float.

#define PRONG_UNARY(name)                  \
  extern "C" double name(double) noexcept; \
  extern "C" float name##f(float) noexcept; \
  PRONG_INLINE float name(float x) { return name##f(x); }
#define PRONG_BINARY(name)                         \
  extern "C" double name(double, double) noexcept; \
  extern "C" float name##f(float, float) noexcept; \
  PRONG_INLINE float name(float x, float y) { return name##f(x, y); }

PRONG_UNARY(sqrt) PRONG_UNARY(cbrt) PRONG_UNARY(fabs)
PRONG_UNARY(floor) PRONG_UNARY(ceil) PRONG_UNARY(trunc) PRONG_UNARY(rint)
PRONG_UNARY(exp) PRONG_UNARY(exp2) PRONG_UNARY(expm1)
PRONG_UNARY(log) PRONG_UNARY(log2) PRONG_UNARY(log10) PRONG_UNARY(log1p)
PRONG_UNARY(erf) PRONG_UNARY(erfc) PRONG_UNARY(tgamma) PRONG_UNARY(lgamma)
PRONG_UNARY(sin) PRONG_UNARY(cos) PRONG_UNARY(tan) PRONG_UNARY(asin) PRONG_UNARY(acos) PRONG_UNARY(atan)
PRONG_UNARY(sinh) PRONG_UNARY(cosh) PRONG_UNARY(tanh) PRONG_UNARY(asinh) PRONG_UNARY(acosh) PRONG_UNARY(atanh)
PRONG_BINARY(copysign) PRONG_BINARY(pow) PRONG_BINARY(hypot) PRONG_BINARY(fmod) PRONG_BINARY(atan2)

extern "C" double fma(double, double, double) noexcept;
extern "C" float fmaf(float, float, float) noexcept;
PRONG_INLINE float fma(float x, float y, float z) { return fmaf(x, y, z); }
