// Device memory: one reserved range that is inaccessible except while the device works.
//
// Blocks lie in the middle of the range, so a pointer that is off by an offset still points into no host memory.
#pragma once

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <cwchar>
#include <map>

#include "base.h"

namespace prong_emulator {

// Both are NaNs as floats and as doubles, and absurd as indices.
constexpr uint32_t POISON = 0xFFF5A5A5, GUARD = 0xFFF7B7B7;

inline unsigned char byte_of(uint32_t pattern, Word address) { return pattern >> address % 4 * 8; }

inline void fill(Word at, Word bytes, uint32_t pattern) {
  Word end = at + bytes;
  for (; at < end && at % 4; ++at) *(unsigned char*)at = byte_of(pattern, at);
  wmemset((wchar_t*)at, pattern, (end - at) / 4);
  for (at += (end - at) / 4 * 4; at < end; ++at) *(unsigned char*)at = byte_of(pattern, at);
}

class Memory {
 public:
  void reserve() {
    if (range) return;
    void* mapped = mmap(nullptr, RANGE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (mapped == MAP_FAILED) refuse(OUT_OF_MEMORY, "the emulator cannot reserve addresses for device memory");
    range = Word(mapped);
    first = top = range + MARGIN;
    key = pkey_alloc(0, PKEY_DISABLE_ACCESS);
    fill(Word(intact_guard), sizeof intact_guard, GUARD);
  }

  // Device memory can be touched while one of these exists.
  struct Access {
    Memory& memory;
    explicit Access(Memory& memory) : memory(memory) { memory.allow(true); }
    ~Access() { memory.allow(false); }
  };

  Word free_bytes() const { return settings.memory_bytes - std::min(used, settings.memory_bytes); }

  Word allocate(Word bytes) {
    if (bytes == 0) refuse(INVALID_VALUE, "an allocation of no bytes");
    if (bytes > free_bytes()) refuse(OUT_OF_MEMORY, "out of memory");
    Word start = first + GUARD_BYTES;
    for (auto [other, size] : blocks) {
      if (after(start, bytes) <= other) break;
      start = after(other, size);
    }
    if (after(start, bytes) > range + RANGE - MARGIN) refuse(OUT_OF_MEMORY, "out of memory");
    if (after(start, bytes) > top) {
      top = after(start, bytes);
      if (key >= 0) pkey_mprotect((void*)first, top - first, PROT_READ | PROT_WRITE, key);
    }
    Access access(*this);
    fill(start - GUARD_BYTES, GUARD_BYTES, GUARD);
    fill(start, bytes, POISON);
    fill(start + bytes, GUARD_BYTES, GUARD);
    blocks[start] = bytes;
    used += bytes;
    return start;
  }

  void free(Word start) {
    auto block = blocks.find(start);
    if (block == blocks.end()) refuse(INVALID_VALUE, "%#llx is not the start of a block of device memory", start);
    Access access(*this);
    fill(start, block->second, POISON);
    used -= block->second;
    blocks.erase(block);
  }

  Word allocate_pinned(Word bytes) {
    void* mapped = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (mapped == MAP_FAILED) refuse(OUT_OF_MEMORY, "out of memory");
    fill(Word(mapped), bytes, POISON);
    pinned[Word(mapped)] = bytes;
    return Word(mapped);
  }

  bool is_reserved(Word at) const { return range && at - range < RANGE; }
  bool is_device(Word at, Word bytes) const { return holds(blocks, at, bytes); }
  bool is_pinned(Word at, Word bytes) const { return holds(pinned, at, bytes); }
  bool is_pageable(Word at) const { return !is_reserved(at) && !is_pinned(at, 0) && is_mapped(at); }

  void require_device(const char* role, Word at, Word bytes) const {
    if (is_device(at, bytes) || is_pinned(at, bytes)) return;
    refuse(INVALID_VALUE, "%s, %llu bytes at %#llx, %s", role, bytes, at,
           is_reserved(at) ? "is not within one block of device memory" : "is not device memory");
  }

  void require_host(const char* role, Word at, Word bytes) const {
    if (is_reserved(at) || !is_mapped(at) || !is_mapped(at + bytes - 1))
      refuse(INVALID_VALUE, "%s, %llu bytes at %#llx, is not host memory", role, bytes, at);
  }

  void check_guards(const char* kernel) const {
    for (auto [start, bytes] : blocks) {
      for (Word guard : {start - GUARD_BYTES, start + bytes}) {
        if (memcmp((void*)guard, intact_guard + guard % 4, GUARD_BYTES) == 0) continue;
        fill(start - GUARD_BYTES, GUARD_BYTES, GUARD);
        fill(start + bytes, GUARD_BYTES, GUARD);
        refuse(ILLEGAL_ADDRESS, "%s wrote %s of a block of %llu bytes", kernel,
               guard < start ? "before the start" : "past the end", bytes);
      }
    }
  }

 private:
  using Blocks = std::map<Word, Word>;  // sizes by start
  static constexpr Word RANGE = Word(64) << 30, MARGIN = Word(16) << 30, GUARD_BYTES = 512, ALIGNMENT = 256;

  Word range = 0, first = 0, top = 0, used = 0;
  int key = -1;  // a protection key, where the processor has them: `mprotect` takes time for each page
  Blocks blocks, pinned;
  alignas(4) unsigned char intact_guard[GUARD_BYTES + 4];

  // The first place for a block that follows this one.
  static Word after(Word start, Word bytes) { return (start + bytes + 2 * GUARD_BYTES + ALIGNMENT - 1) & -ALIGNMENT; }

  static bool holds(const Blocks& blocks, Word at, Word bytes) {
    auto next = blocks.upper_bound(at);
    if (next == blocks.begin()) return false;
    auto [start, size] = *--next;
    return at - start <= size && bytes <= size - (at - start);
  }

  static bool is_mapped(Word at) { return msync((void*)(at & -Word(getpagesize())), 1, MS_ASYNC) == 0; }

  void allow(bool is_allowed) {
    if (key >= 0)
      pkey_set(key, is_allowed ? 0 : PKEY_DISABLE_ACCESS);
    else
      mprotect((void*)first, top - first, is_allowed ? PROT_READ | PROT_WRITE : PROT_NONE);
  }
};

inline Memory memory;

}  // namespace prong_emulator
