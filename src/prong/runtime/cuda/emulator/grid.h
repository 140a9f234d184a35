// Run a kernel: one block at a time, and one thread at a time until it waits for others, both in shuffled order.
//
// A fibre calls one thread after another, and becomes a thread's own only when that thread has to wait. A thread that
// never waits therefore costs one call.
#pragma once

#include <setjmp.h>

#include <numeric>

#include "fibre.h"
#include "memory.h"
#include "module.h"

namespace prong_emulator {

class Grid {
 public:
  static constexpr unsigned MOST_THREADS = 1024;

  void run(const Function& function, Triple grid_size, Triple block_size, const Word* parameters) {
    kernel = &function;
    words = parameters;
    *kernel->running = {{}, {}, block_size, grid_size, [](auto... about) { return instance().meet(about...); }};
    prepare_threads(block_size);
    if (sigsetjmp(escape, 0)) {
      is_running = false;
      fibre_count = 0;  // their stacks are abandoned
      idle.clear();
      Triple block = kernel->running->block;
      refuse(fault_code, "%s, block (%u, %u, %u): %s", kernel->name.c_str(), block.x, block.y, block.z, fault);
    }
    is_running = true;
    Word count = Word(grid_size.x) * grid_size.y * grid_size.z, step = 1 + random_below(count);
    while (std::gcd(step, count) != 1) ++step;
    for (Word done = 0, block = random_below(count); done < count; ++done, block = (block + step) % count)
      run_block(position(block, grid_size));
    is_running = false;
    memory.check_guards(kernel->name.c_str());
  }

  // Give up the launch, from one of its threads or from a signal handler.
  [[noreturn]] __attribute__((format(printf, 3, 4))) void abandon(Code code, const char* format, ...) {
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(fault, sizeof fault, format, arguments);
    va_end(arguments);
    fault_code = code;
    siglongjmp(escape, 1);
  }

  static Grid& instance() {
    static Grid& grid = *new Grid;
    return grid;
  }

  bool is_running = false;

 private:
  struct Thread {
    Triple index;
    Meeting meeting;
    unsigned mask;
    int detail, line;
    Word value, result;
    Fibre* fibre;
  };

  const Function* kernel;
  const Word* words;
  Thread threads[MOST_THREADS];
  unsigned order[MOST_THREADS], ready[MOST_THREADS];
  unsigned in_warp_meeting[MOST_THREADS / 32];  // the lanes of each warp that wait with a mask
  unsigned size, first, started, finished, at_barrier, ready_count, current;

  Fibre host, fibres[MOST_THREADS], *active;
  unsigned fibre_count = 0;
  std::vector<Fibre*> idle;

  sigjmp_buf escape;
  Code fault_code;
  char fault[256];

  static Triple position(Word number, Triple size) {
    return {unsigned(number % size.x), unsigned(number / size.x % size.y), unsigned(number / size.x / size.y)};
  }

  void prepare_threads(Triple block_size) {
    size = block_size.x * block_size.y * block_size.z;
    for (unsigned number = 0; number < size; ++number) {
      threads[number] = {position(number, block_size), Meeting::none};
      order[number] = number;
    }
    shuffle(order, size);
    memset(in_warp_meeting, 0, sizeof in_warp_meeting);
    for (; fibre_count < size; ++fibre_count) {
      fibres[fibre_count].restart([] { instance().start_threads(); });
      idle.insert(idle.begin(), &fibres[fibre_count]);
    }
  }

  void run_block(Triple block) {
    kernel->running->block = block;
    for (auto& array : kernel->shared) fill(array.start, array.bytes, POISON);
    first = random_below(size);
    started = finished = at_barrier = ready_count = 0;
    active = &host;
    pass_on();
  }

  void enter(unsigned number) {
    current = number;
    kernel->running->thread = threads[number].index;
  }

  // The life of every fibre.
  [[noreturn]] void start_threads() {
    for (;;) {
      while (started < size && !ready_count) {
        unsigned place = first + started++;
        enter(order[place < size ? place : place - size]);
        kernel->signature.invoke(words);
        ++finished;
      }
      idle.push_back(active);
      pass_on();
    }
  }

  // Switch to a thread that can go on, or else to a fibre that starts new ones, or else back to the host.
  void pass_on() {
    if (!ready_count && started == size && finished < size) settle();
    Fibre *previous = active, *next = &host;
    if (ready_count) {
      enter(ready[--ready_count]);
      next = threads[current].fibre;
    } else if (started < size) {
      next = idle.back();
      idle.pop_back();
    }
    active = next;
    if (next != previous) previous->switch_to(*next);
  }

  Word meet(Meeting meeting, unsigned mask, Word value, int detail, int line) {
    Thread& thread = threads[current];
    thread = {thread.index, meeting, mask, detail, line, value, 0, active};
    if (meeting == Meeting::barrier) {
      if (++at_barrier == size) open_barrier();
    } else if (meeting != Meeting::active_mask) {
      if (!(mask >> current % 32 & 1))
        abandon(LAUNCH_FAILED, "line %d: the mask %#x leaves out the calling lane, %u", line, mask, current % 32);
      unsigned& waiting = in_warp_meeting[current / 32];
      waiting |= 1u << current % 32;
      if ((waiting & mask) == mask) try_warp_meeting(current / 32, meeting, mask);
    }
    pass_on();
    return thread.result;
  }

  void release(unsigned number) {
    threads[number].meeting = Meeting::none;
    ready[ready_count++] = number;
    std::swap(ready[ready_count - 1], ready[random_below(ready_count)]);
  }

  void open_barrier() {
    Word votes = 0;
    for (unsigned number = 0; number < size; ++number) {
      if (threads[number].detail != threads[0].detail)
        abandon(LAUNCH_FAILED, "divergent barrier: thread 0 waits at line %d, and thread %u at another, at line %d",
                threads[0].line, number, threads[number].line);
      votes += threads[number].value;
    }
    at_barrier = 0;
    for (unsigned number = 0; number < size; ++number) {
      threads[number].result = votes;
      release(number);
    }
  }

  template <class Predicate>
  unsigned lanes_where(unsigned warp, unsigned among, Predicate holds) {
    unsigned found = 0;
    for (; among; among &= among - 1)
      if (holds(threads[warp * 32 + __builtin_ctz(among)])) found |= among & -among;
    return found;
  }

  void try_warp_meeting(unsigned warp, Meeting meeting, unsigned mask) {
    if (lanes_where(warp, mask, [&](Thread& other) { return other.meeting == meeting && other.mask == mask; }) != mask)
      return;
    in_warp_meeting[warp] &= ~mask;
    unsigned votes =
        meeting == Meeting::ballot ? lanes_where(warp, mask, [](Thread& other) { return other.value; }) : 0;
    for (unsigned left = mask; left; left &= left - 1) {
      unsigned number = warp * 32 + __builtin_ctz(left);
      Thread& thread = threads[number];
      if (meeting == Meeting::shuffle)  // what a lane outside the mask gives is undefined
        thread.result =
            mask >> thread.detail & 1 ? threads[warp * 32 + thread.detail].value : Word(POISON) << 32 | POISON;
      else if (meeting == Meeting::match)
        thread.result = lanes_where(warp, mask, [&](Thread& other) { return other.value == thread.value; });
      else
        thread.result = votes;
      release(number);
    }
  }

  // No thread can run. Answer those that ask for their active mask; if there are none, this is a deadlock.
  void settle() {
    for (unsigned number = 0; number < size; ++number) {
      if (threads[number].meeting != Meeting::active_mask) continue;
      unsigned warp = number / 32, present = size - warp * 32 >= 32 ? ~0u : (1u << size % 32) - 1;
      unsigned together = lanes_where(warp, present, [&](Thread& other) {
        return other.meeting == Meeting::active_mask && other.detail == threads[number].detail;
      });
      for (unsigned left = together; left; left &= left - 1) {
        threads[warp * 32 + __builtin_ctz(left)].result = together;
        release(warp * 32 + __builtin_ctz(left));
      }
    }
    if (!ready_count) report_deadlock();
  }

  [[noreturn]] void report_deadlock() {
    int barrier_line = 0;
    for (unsigned number = 0; number < size; ++number) {
      Thread& thread = threads[number];
      if (thread.meeting == Meeting::barrier)
        barrier_line = thread.line;
      else if (thread.meeting != Meeting::none)
        abandon(LAUNCH_FAILED,
                "deadlock: thread %u waits at line %d with the mask %#x, which names a lane that never arrives", number,
                thread.line, thread.mask);
    }
    abandon(LAUNCH_FAILED, "divergent barrier: %u threads wait at line %d, and %u have returned", at_barrier,
            barrier_line, finished);
  }
};

}  // namespace prong_emulator
