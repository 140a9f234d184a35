// Turn a kernel's crash into a launch failure, and explain a crash of host code that touches device memory.
#pragma once

#include <signal.h>

#include "grid.h"

namespace prong_emulator {

// The thread that holds one of these may run kernels.
class CrashCatcher {
 public:
  CrashCatcher() {
    static char handler_stack[64 << 10];  // the kernel's own may have overflowed
    stack_t stack = {handler_stack, 0, sizeof handler_stack};
    sigaltstack(&stack, &previous_stack);
    struct sigaction action = {};
    action.sa_sigaction = handle;
    action.sa_flags = SA_SIGINFO | SA_NODEFER | SA_ONSTACK;
    for (int signal : {SIGSEGV, SIGBUS, SIGFPE, SIGILL}) {
      struct sigaction previous;
      sigaction(signal, &action, &previous);  // each time, as Python's faulthandler may have taken over
      if (previous.sa_sigaction != handle) displaced[signal] = previous;
    }
    is_device_thread = true;
  }

  ~CrashCatcher() {
    is_device_thread = false;
    sigaltstack(&previous_stack, nullptr);
  }

 private:
  static inline struct sigaction displaced[NSIG];
  static inline thread_local bool is_device_thread = false;
  stack_t previous_stack;

  static void handle(int signal, siginfo_t* about, void*) {
    if (is_device_thread && Grid::instance().is_running) {
      if (signal == SIGFPE)
        Grid::instance().abandon(LAUNCH_FAILED, "an integer division by zero, or one that overflows");
      if (signal == SIGILL) Grid::instance().abandon(LAUNCH_FAILED, "an illegal instruction");
      Grid::instance().abandon(ILLEGAL_ADDRESS, "an illegal memory access at %p", about->si_addr);
    }
    if (signal == SIGSEGV && memory.is_reserved(Word(about->si_addr))) {
      static const char message[] = "prong: host code touched device memory\n";
      (void)!write(STDERR_FILENO, message, sizeof message - 1);
    }
    // A fault happens again on return, and goes to whoever had it before. Any later one is fatal.
    sigaction(signal, &displaced[signal], nullptr);
    displaced[signal] = {};
    if (about->si_code <= 0) raise(signal);
  }
};

}  // namespace prong_emulator
