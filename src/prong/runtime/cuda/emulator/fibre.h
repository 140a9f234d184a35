// A stack of its own, and a switch between two of them.
#pragma once

#include <sys/mman.h>

#include "base.h"

#if defined(__x86_64__)
// Push the registers that a call preserves, change stacks, and pop the other fibre's.
extern "C" void prong_switch_stacks(void** save, void* resume);
asm(R"(
  .pushsection .text
  .type prong_switch_stacks, @function
prong_switch_stacks:
  .irp register, rbp, rbx, r12, r13, r14, r15
  push %\register
  .endr
  mov %rsp, (%rdi)
  mov %rsi, %rsp
  .irp register, r15, r14, r13, r12, rbx, rbp
  pop %\register
  .endr
  ret
  .popsection
)");
#else
#include <ucontext.h>
#endif

namespace prong_emulator {

class Fibre {
 public:
  // The next switch to this fibre calls `entry`, which must never return.
  void restart(void (*entry)()) {
    if (!stack) map_stack();
    // Stacks that all began at one offset in a page would compete for the same cache sets.
    size_t bytes = STACK_BYTES - Word(stack) / STACK_BYTES % 61 * 64;
#if defined(__x86_64__)
    void** top = (void**)(stack + bytes);
    top[-1] = nullptr;  // where the return address of `entry` would be
    top[-2] = (void*)entry;
    saved = top - 8;
#else
    getcontext(&saved);
    saved.uc_stack = {stack, 0, bytes};
    makecontext(&saved, entry, 0);
#endif
  }

  void switch_to(Fibre& next) {
#if defined(__x86_64__)
    prong_switch_stacks(&saved, next.saved);
#else
    swapcontext(&saved, &next.saved);
#endif
  }

 private:
  // A GPU gives a thread at most 512 KiB of local memory.
  static constexpr size_t STACK_BYTES = 576 << 10, GUARD_BYTES = 64 << 10;

  char* stack = nullptr;
#if defined(__x86_64__)
  void* saved;
#else
  ucontext_t saved;
#endif

  void map_stack() {
    void* mapped =
        mmap(nullptr, GUARD_BYTES + STACK_BYTES, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (mapped == MAP_FAILED) refuse(OUT_OF_MEMORY, "the emulator cannot map a stack for a thread");
    stack = (char*)mapped + GUARD_BYTES;
    mprotect(stack, STACK_BYTES, PROT_READ | PROT_WRITE);
  }
};

}  // namespace prong_emulator
