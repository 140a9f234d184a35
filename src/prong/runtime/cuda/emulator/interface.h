// What a compiled module and the emulated driver share. No standard header may be included here.

namespace prong_emulator {

typedef unsigned long long Word;

struct Triple {
  unsigned x, y, z;
};

// The points at which a thread waits for others.
enum class Meeting { none, barrier, active_mask, warp_barrier, ballot, shuffle, match };

// A module's view of the thread that is running. Each module exports one, as `prong_running`.
struct Running {
  Triple thread, block, block_size, grid_size;
  // `detail` is the lane to read for a shuffle, and the call site for a barrier or an active mask.
  Word (*meet)(Meeting meeting, unsigned mask, Word value, int detail, int line);
};

// Each kernel exports one, as `prong_kernel_<name>`.
struct Signature {
  void (*invoke)(const Word* parameters);
  const bool* is_pointer;
  unsigned parameter_count, most_threads;
};

}  // namespace prong_emulator
