#include "tenon/session/checkpoint/internal/catalog.h"

#include <algorithm>
#include <tuple>

#include "tenon/session/checkpoint/internal/checksum.h"
#include "tenon/session/checkpoint/internal/dtypes.h"
#include "tenon/session/checkpoint/internal/errors.h"

namespace tenon::checkpoint {

absl::Status Chunk::Verify(std::string_view name, absl::crc32c_t crc) const {
  if (!masked_crc.has_value() || masked_crc == Masked(crc)) return absl::OkStatus();
  return DataLoss(file->path().native(), ": ", TensorCalled(name),
                  " is corrupt: its checksum does not match");
}

absl::Status CheckIndexSize(const Path& path, uint64_t bytes) {
  if (bytes <= kMaxIndexBytes) return absl::OkStatus();
  return InvalidArgument(path.native(), ": its list of tensors takes ", bytes,
                         " bytes, the limit is ", kMaxIndexBytes);
}

absl::Status CheckShape(const CheckpointEntry& entry) {
  // The dtypes that Tenon lacks take at most four bytes.
  const absl::Status status =
      CountElements(entry.is_readable() ? entry.dtype : DType::kUInt32, entry.shape).status();
  if (status.ok()) return absl::OkStatus();
  return DataLoss(TensorCalled(entry.name), " has an impossible shape: ", status.message());
}

absl::Status Catalog::Add(CheckpointEntry entry, Few<Chunk> entry_chunks) {
  const size_t element_bytes = FindDTypeByName(entry.dtype_name).element_bytes;
  entry.bytes = 0;
  for (const Chunk& chunk : entry_chunks) {
    const uint64_t needed = Volume(chunk.region.extents) * element_bytes;
    if (element_bytes > 0 && chunk.bytes != needed) {
      return DataLoss(index_path.native(), ": ", TensorCalled(entry.name), " has ", chunk.bytes,
                      " bytes, where its shape needs ", needed);
    }
    const uint64_t size = chunk.file->size();
    if (chunk.offset > size || chunk.bytes > size - chunk.offset) {
      return DataLoss(chunk.file->path().native(), ": it is truncated: it has ", size,
                      " bytes, and ", TensorCalled(entry.name), " needs ", chunk.bytes,
                      " at offset ", chunk.offset);
    }
    entry.bytes += chunk.bytes;
  }
  entries.push_back(std::move(entry));
  chunks.push_back(std::move(entry_chunks));
  return absl::OkStatus();
}

absl::Status Catalog::CheckNoOverlap() const {
  struct Owned {
    const Chunk* chunk;
    std::string_view name;
  };
  std::vector<Owned> all;
  for (const CheckpointEntry& entry : entries) {
    for (const Chunk& chunk : ChunksOf(entry)) {
      if (chunk.bytes > 0) all.push_back({&chunk, entry.name});
    }
  }
  std::ranges::sort(all, {}, [](const Owned& owned) {
    return std::tuple(reinterpret_cast<uintptr_t>(owned.chunk->file), owned.chunk->offset);
  });
  const auto clash = std::ranges::adjacent_find(all, [](const Owned& a, const Owned& b) {
    return a.chunk->file == b.chunk->file && a.chunk->offset + a.chunk->bytes > b.chunk->offset;
  });
  if (clash == all.end()) return absl::OkStatus();
  return DataLoss(index_path.native(), ": the bytes of ", TensorCalled(clash[0].name),
                  " overlap those of '", clash[1].name, "'");
}

absl::Status Catalog::CheckComplete(const CheckpointEntry& entry) const {
  Few<Region> regions;
  for (const Chunk& chunk : ChunksOf(entry)) regions.push_back(chunk.region);
  if (Tile(regions, entry.shape)) return absl::OkStatus();
  return DataLoss(index_path.native(), ": the slices of ", TensorCalled(entry.name),
                  " leave a gap, or overlap");
}

}  // namespace tenon::checkpoint
