// What a checkpoint holds and where, whatever its format.
#pragma once

#include <cstdint>
#include <deque>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "absl/crc/crc32c.h"
#include "tenon/session/checkpoint/checkpoint.h"
#include "tenon/session/checkpoint/internal/file.h"
#include "tenon/session/checkpoint/internal/region.h"

namespace tenon::checkpoint {

// The most that a bundle's index or a safetensors header may take, as in the latter's library.
inline constexpr uint64_t kMaxIndexBytes = 100'000'000;

// The free text of a safetensors file.
using Metadata = std::map<std::string, std::string>;

// A range of a file that holds a region of a tensor, in row-major order.
struct Chunk {
  // Fails unless `crc` is that of the bytes that were stored.
  absl::Status Verify(std::string_view name, absl::crc32c_t crc) const;

  Region region;
  const InputFile* file;
  uint64_t offset;
  uint64_t bytes;
  std::optional<uint32_t> masked_crc;
};

struct Catalog {
  std::span<const Chunk> ChunksOf(const CheckpointEntry& entry) const {
    return chunks[&entry - entries.data()];
  }
  // Entries must come in order of name. Checks each chunk against its shape and its file.
  absl::Status Add(CheckpointEntry entry, Few<Chunk> entry_chunks);
  // No bytes may serve twice, or a small file could ask for any amount of memory.
  absl::Status CheckNoOverlap() const;
  // A bundle may hold only some of a tensor's slices.
  absl::Status CheckComplete(const CheckpointEntry& entry) const;

  Path path;
  Path index_path;  // The file that describes the entries.
  std::deque<InputFile> files;
  std::vector<CheckpointEntry> entries;
  std::deque<Few<Chunk>> chunks;  // For each entry.
  Metadata metadata;
};

absl::Status CheckIndexSize(const Path& path, uint64_t bytes);
// Refuses a shape whose size overflows. Messages do not name the file.
absl::Status CheckShape(const CheckpointEntry& entry);

}  // namespace tenon::checkpoint
