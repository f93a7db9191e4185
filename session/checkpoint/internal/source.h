// What a writer is to store, whether it comes from a device or from another checkpoint.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>
#include <vector>

#include "tenon/session/checkpoint/checkpoint.h"
#include "tenon/session/checkpoint/internal/region.h"

namespace tenon::checkpoint {

// How much is copied at a time. It stays in the cache from one step to the next.
inline constexpr size_t kBufferBytes = 256 << 10;
// How much is done between reports of progress.
inline constexpr size_t kReportBytes = 2 << 20;

struct Piece {
  Region region;
  uint64_t bytes;
  // Fills `dest` from `offset` on. It is called in order, and at least once.
  std::function<absl::Status(uint64_t offset, std::span<std::byte> dest)> read;
};

struct Source {
  bool is_sliced() const { return pieces.size() != 1 || pieces[0].region.extents != entry.shape; }

  CheckpointEntry entry;
  Few<Piece> pieces;
};

// Moves pieces through one small buffer, and reports progress.
class Pump {
 public:
  Pump(std::span<const Source> sources, const Progress& progress);

  // Passes on all of the piece's bytes, and then lets go of whatever held them.
  absl::Status Drain(Piece& piece, Runs::Visit write);
  // The last report, which is the last chance to stop.
  absl::Status Finish() const;

 private:
  const Progress& progress_;
  std::vector<std::byte> buffer_;
  uint64_t total_ = 0;
  uint64_t done_ = 0;
  uint64_t reported_ = 0;
};

}  // namespace tenon::checkpoint
