#include "tenon/session/checkpoint/internal/copy.h"

#include "absl/container/flat_hash_set.h"
#include "tenon/session/checkpoint/internal/catalog.h"
#include "tenon/session/checkpoint/internal/checksum.h"
#include "tenon/session/checkpoint/internal/errors.h"

namespace tenon::checkpoint {

Source CopyOf(const Checkpoint& checkpoint, const CheckpointEntry& entry) {
  Source source = {entry};
  for (const Chunk& chunk : checkpoint.catalog().ChunksOf(entry)) {
    auto read = [&entry, &chunk, checksum = Checksum(entry.dtype, Volume(chunk.region.extents))](
                    uint64_t offset, std::span<std::byte> dest) mutable -> absl::Status {
      TN_RETURN_IF_ERROR(chunk.file->Read(chunk.offset + offset, dest));
      checksum.Add(dest);
      if (offset + dest.size() < chunk.bytes) return absl::OkStatus();
      return chunk.Verify(entry.name, checksum.crc());
    };
    source.pieces.push_back({chunk.region, chunk.bytes, read});
  }
  return source;
}

absl::Status CompleteFrom(const Checkpoint& stored, std::vector<Source>& sources) {
  const std::string where = absl::StrCat(stored.path().native(), " is a SavedModel's, ");
  absl::flat_hash_set<const CheckpointEntry*> replaced;
  for (auto& [entry, pieces] : sources) {
    const CheckpointEntry* old = stored.Find(entry.name);
    if (old == nullptr) return InvalidArgument(where, "which has no ", TensorCalled(entry.name));
    if (old->dtype != entry.dtype || old->shape != entry.shape) {
      return InvalidArgument(where, "whose ", TensorCalled(old->name), " is ",
                             Describe(old->dtype, old->shape), ", not ",
                             Describe(entry.dtype, entry.shape));
    }
    entry.name = old->name;
    replaced.insert(old);
  }
  for (const CheckpointEntry& entry : stored.entries()) {
    if (!replaced.contains(&entry)) sources.push_back(CopyOf(stored, entry));
  }
  return absl::OkStatus();
}

}  // namespace tenon::checkpoint
