// Streams and events. Work is queued, and runs only when the host waits for it or for something that depends on it.
#pragma once

#include <deque>
#include <functional>
#include <memory>
#include <set>

#include "signals.h"

namespace prong_emulator {

struct Stream;

// The first `count` operations of a stream: what an event captures. With no stream, it is no work at all.
struct Point {
  std::shared_ptr<Stream> stream;
  Word count = 0;
};

struct Operation {
  Word serial;
  Point awaited;
  std::function<void()> work;
};

struct Stream : std::enable_shared_from_this<Stream> {
  std::deque<Operation> queue;
  Word completed = 0;

  Point end() { return {shared_from_this(), completed + queue.size()}; }
};

class Device {
 public:
  // The first fault of queued work. While there is one, nothing runs and every call fails, as on a GPU.
  Error fault = {SUCCESS, ""};

  void enqueue(Stream& stream, std::function<void()> work, Point awaited = {}) {
    if (stream.queue.empty()) used.insert(stream.shared_from_this());
    stream.queue.push_back({++serial, awaited, std::move(work)});
    if (stream.queue.size() > QUEUE_DEPTH) reach({stream.shared_from_this(), stream.completed + QUEUE_DEPTH / 4});
  }

  // Run exactly the work that `goal` needs.
  void reach(const Point& goal) {
    std::vector<Point> needed;
    require(needed, goal);
    run(needed);
  }

  void finish() {
    std::vector<Point> needed;
    for (auto& stream : std::exchange(used, {})) require(needed, stream->end());
    run(needed);
  }

 private:
  static constexpr size_t QUEUE_DEPTH = 1024;
  Word serial = 0;
  std::set<std::shared_ptr<Stream>> used;  // every stream that may have work

  void run(const std::vector<Point>& needed) {
    if (needed.empty()) return;
    Memory::Access access(memory);
    CrashCatcher catcher;
    // A missing wait is hidden by the order of issue, so mostly do the opposite.
    bool latest_first = random_below(4) != 0;
    while (Stream* stream = choose(needed, latest_first)) {
      Operation operation = std::move(stream->queue.front());
      stream->queue.pop_front();
      ++stream->completed;
      if (operation.work && !fault.code) perform(operation);
    }
  }

  static bool is_reached(const Point& point) { return !point.stream || point.stream->completed >= point.count; }

  // Extend `needed`, which has one point for each stream, to `goal` and all that it waits for.
  static void require(std::vector<Point>& needed, const Point& goal) {
    if (is_reached(goal)) return;
    Stream& stream = *goal.stream;
    size_t place = 0;
    while (place < needed.size() && needed[place].stream != goal.stream) ++place;
    if (place == needed.size()) needed.push_back({goal.stream, stream.completed});
    while (needed[place].count < goal.count)
      require(needed, stream.queue[needed[place].count++ - stream.completed].awaited);
  }

  static Stream* choose(const std::vector<Point>& needed, bool latest_first) {
    Stream* chosen = nullptr;
    Word candidates = 0;
    for (auto& point : needed) {
      if (is_reached(point) || !is_reached(point.stream->queue.front().awaited)) continue;
      bool is_later = !chosen || point.stream->queue.front().serial > chosen->queue.front().serial;
      if (latest_first ? is_later : random_below(++candidates) == 0) chosen = point.stream.get();
    }
    return chosen;
  }

  void perform(Operation& operation) {
    try {
      operation.work();
    } catch (Error& error) {
      fault = {error.code == LAUNCH_FAILED ? LAUNCH_FAILED : ILLEGAL_ADDRESS, error.reason};
    }
  }
};

}  // namespace prong_emulator
