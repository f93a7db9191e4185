// Map, Scatter and Gather, and mistakes in sizes, row order and optimizers' arguments.
#include <algorithm>
#include <atomic>
#include <cmath>
#include <cstdint>
#include <cstring>
#include <mutex>
#include <thread>
#include <utility>
#include <vector>

#include "tenon/testing/faulty/backend.h"

namespace faulty {
namespace {

using Routine = Backend::Routine;

// Up to this many indices travel inside the command itself.
constexpr size_t kInlineRows = 32;

char* Bytes(void* address) { return static_cast<char*>(address); }

Slots TranslateSlots(Slots slots) {
  for (void*& slot : slots) slot = Translate(slot);
  return slots;
}

// The scalars as the device gets them.
Scalars Pack(const Routine& routine, Scalars scalars) {
  // The attribute never reaches the shader.
  if (Is("nesterov-ignored") && routine.rule->name == "Momentum") scalars[2] = 0;
  // The shader has the usual value as a constant.
  if (Is("epsilon-fixed") && routine.rule->name == "Adam") scalars[5] = 1e-8;
  // A guard against division by zero, meant for float16.
  if (Is("epsilon-floor") && routine.rule->name == "Adam") scalars[5] = std::max(scalars[5], 1e-6);
  return scalars;
}

// Passes a launch's arguments through one block for all threads. Each step is locked, but the pair
// is not.
Segment ThroughSharedBlock(const Segment& segment) {
  static std::mutex mutex;
  static Segment block;
  std::unique_lock lock(mutex);
  block = segment;
  lock.unlock();
  std::this_thread::yield();  // A call into the driver.
  lock.lock();
  return block;
}

void RunSegment(const Routine& routine, const Scalars& scalars, Segment segment) {
  segment = {TranslateSlots(segment.slots), Translate(segment.source), Translate(segment.operand),
             segment.count};
  const int64_t bytes = segment.count * routine.loop.element_bytes;

  // The vector path has no loop for the remainder.
  if (Is("vector-tail") && segment.count >= 64) segment.count -= segment.count % 4;
  // The grid is clamped to the device's limit, and the shader does not stride over it.
  if (Is("workgroup-limit")) segment.count = std::min(segment.count, int64_t{65'535} * 64);
  // The last slot is updated in a local copy, which is never written back.
  std::vector<char> local;
  if (Is("slot-not-stored") && routine.rule->name == "AdamWithAmsgrad") {
    local.assign(Bytes(segment.slots[3]), Bytes(segment.slots[3]) + bytes);
    segment.slots[3] = local.data();
  }
  // The gradient is sanitized, which hides a divergence.
  std::vector<float> sanitized;
  if (Is("nan-gradient-dropped") && routine.rule->name == "GradientDescent" &&
      routine.dtype == DType::kFloat) {
    sanitized.resize(segment.count);
    std::replace_copy_if(
        static_cast<const float*>(segment.operand),
        static_cast<const float*>(segment.operand) + segment.count, sanitized.begin(),
        [](float x) { return std::isnan(x); }, 0.0F);
    segment.operand = sanitized.data();
  }

  routine.loop.run(scalars, segment);

  // Narrow elements are packed into words, and the last word is stored whole.
  if (Is("write-past-end")) std::memset(Bytes(segment.slots[0]) + bytes, 0, -bytes & 3);
  // A pipelined loop stores the previous result first, even when there is none yet.
  if (Is("write-before-start") && routine.dtype == DType::kDouble)
    std::memset(Bytes(segment.slots[0]) - sizeof(double), 0, sizeof(double));
}

// Runs the rule on the row that index `i` names. Like robust buffer access on a GPU, it drops a row
// that is out of range. `before`, if not null, is read in place of slot 0.
void RunRow(const Routine& routine, const Scalars& scalars, const RowUpdate& update, int64_t i,
            const char* before) {
  const int64_t row = update.rows[i];
  if (row < 0 || row >= update.row_count) return;
  const int64_t offset = row * update.row_size * routine.loop.element_bytes;
  Segment segment = {.slots = TranslateSlots(update.slots), .count = update.row_size};
  for (void*& slot : segment.slots) {
    if (slot != nullptr) slot = Bytes(slot) + offset;
  }
  segment.source = before != nullptr ? before + offset : segment.slots[0];
  segment.operand = static_cast<const char*>(Translate(update.operand)) +
                    i * update.operand_stride * routine.loop.element_bytes;
  routine.loop.run(scalars, segment);
}

void RunRows(const Routine& routine, const Scalars& scalars, const RowUpdate& update) {
  const int64_t count = std::ssize(update.rows);
  int64_t first = 0;
  // Two workgroups share a long list, and the second happens to run first.
  if (Is("duplicates-reordered") && update.rows.size() > kInlineRows) first = count / 2;
  // One thread for each index loads, computes and stores, with no atomics.
  std::vector<char> before;
  if (Is("duplicates-lost")) {
    const char* values = Bytes(Translate(update.slots[0]));
    before.assign(values, values + update.row_count * update.row_size * routine.loop.element_bytes);
  }
  for (int64_t i = 0; i < count; ++i)
    RunRow(routine, scalars, update, (first + i) % count, before.empty() ? nullptr : before.data());
}

}  // namespace

Status Backend::Map(const Routine& routine, const Scalars& scalars,
                    std::span<const Segment> segments) {
  std::vector<Segment> work(segments.begin(), segments.end());
  // The argument table has 16 entries, and there is no second launch.
  if (Is("list-limit") && work.size() > 16) work.resize(16);
  // Another thread's launch may replace this one's arguments.
  if (Is("argument-race")) work[0] = ThroughSharedBlock(work[0]);
  return Launch([routine, packed = Pack(routine, scalars), work = std::move(work)] {
    for (const Segment& segment : work) RunSegment(routine, packed, segment);
  });
}

Status Backend::Scatter(const Routine& routine, const Scalars& scalars, const RowUpdate& update) {
  // No mistake: a primitive may fail, if it has queued nothing.
  static std::atomic<int> call_count = 0;
  if (Is("none-second-scatter-fails") && ++call_count == 2)
    return Error(TF_RESOURCE_EXHAUSTED, "out of memory for the indices");
  Scalars packed = Pack(routine, scalars);
  // The sparse shader declares its constants in another order than the dense one.
  if (Is("scalars-swapped") && routine.rule->name == "Ftrl") std::swap(packed[1], packed[2]);
  // A long list is passed by its address, which dangles once the kernel returns.
  if (Is("indices-late") && update.rows.size() > kInlineRows)
    return Launch([=] { RunRows(routine, packed, update); });

  return Launch([=, rows = std::vector(update.rows.begin(), update.rows.end())] {
    RowUpdate staged = update;
    staged.rows = rows;
    RunRows(routine, packed, staged);
  });
}

Status Backend::Gather(const RowCopy& copy) {
  return Launch([copy, rows = std::vector(copy.rows.begin(), copy.rows.end())] {
    char* dest = Bytes(Translate(copy.dest));
    for (const int64_t row : rows) {
      int64_t offset = row * copy.row_bytes;
      // The shader's integers have 32 bits.
      if (Is("offset-32-bits")) offset = static_cast<uint32_t>(offset);
      std::memcpy(dest, static_cast<const char*>(Translate(copy.source)) + offset, copy.row_bytes);
      dest += copy.row_bytes;
    }
  });
}

}  // namespace faulty
