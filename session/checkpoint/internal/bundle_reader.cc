#include <functional>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "tenon/session/checkpoint/internal/bundle.h"
#include "tenon/session/checkpoint/internal/dtypes.h"
#include "tenon/session/checkpoint/internal/errors.h"
#include "tenon/session/checkpoint/internal/paths.h"
#include "tenon/session/checkpoint/internal/table.h"
#include "tenon/session/checkpoint/proto/bundle.pb.h"

namespace tenon::checkpoint {
namespace {

constexpr int kMaxAttempts = 100;

Shape ShapeOf(const proto::BundleEntryProto& stored) {
  Shape shape;
  for (const auto& axis : stored.shape().dim()) shape.push_back(axis.size());
  return shape;
}

class IndexReader {
 public:
  explicit IndexReader(Catalog& catalog) : catalog_(catalog) {}

  absl::Status Read(const InputFile& index) {
    TN_ASSIGN_OR_RETURN(const std::string contents, index.ReadAll(kMaxIndexBytes));
    TN_RETURN_IF_ERROR(DecodeTable(catalog_.index_path.native(), contents,
                                   std::bind_front(&IndexReader::ReadRow, this)));
    TN_RETURN_IF_ERROR(CheckHasHeader());
    return catalog_.CheckNoOverlap();
  }

 private:
  absl::Status InIndex(const absl::Status& status) const {
    return Within(catalog_.index_path.native(), status);
  }

  absl::Status Corrupt(std::string_view name, std::string_view fault) const {
    return InIndex(DataLoss(TensorCalled(name), " ", fault));
  }

  // In order of key, the header comes first, then the slices, and then the tensors.
  absl::Status ReadRow(std::string_view key, std::string_view value) {
    if (key.empty()) return InIndex(ReadHeader(value));
    TN_RETURN_IF_ERROR(CheckHasHeader());
    if (key[0] != '\0') return ReadEntry(key, value);
    slices_.emplace_hint(slices_.end(), key, value);
    return absl::OkStatus();
  }

  absl::Status CheckHasHeader() const {
    return has_header_ ? absl::OkStatus() : InIndex(DataLoss("it has no bundle header"));
  }

  absl::Status ReadHeader(std::string_view value) {
    proto::BundleHeaderProto header;
    has_header_ = header.ParseFromString(value);
    if (!has_header_) return DataLoss("its bundle header does not parse");
    if (header.is_big_endian()) return absl::UnimplementedError("its tensors are big-endian");
    if (header.version().min_consumer() > kBundleVersion) {
      return absl::UnimplementedError(absl::StrCat("it needs version ",
                                                   header.version().min_consumer(),
                                                   " of the format, not ", kBundleVersion));
    }
    shard_count_ = header.num_shards();
    return absl::OkStatus();
  }

  absl::Status ReadEntry(std::string_view name, std::string_view value) {
    proto::BundleEntryProto& stored = scratch_;
    if (!stored.ParseFromString(value)) return Corrupt(name, "has an entry that does not parse");
    CheckpointEntry entry = {std::string(name), static_cast<DType>(stored.dtype())};
    entry.dtype_name = FindDType(entry.dtype).name;
    if (entry.dtype_name.empty()) entry.dtype_name = absl::StrCat("dtype ", stored.dtype());
    entry.shape = ShapeOf(stored);
    TN_RETURN_IF_ERROR(InIndex(CheckShape(entry)));

    Few<Chunk> chunks;
    if (stored.slices().empty()) {
      TN_ASSIGN_OR_RETURN(chunks.emplace_back(), Locate(name, stored, Region::Whole(entry.shape)));
    }
    for (const proto::TensorSliceProto& slice : stored.slices()) {
      TN_ASSIGN_OR_RETURN(chunks.emplace_back(), ReadSlice(entry, slice));
    }
    return catalog_.Add(std::move(entry), std::move(chunks));
  }

  absl::StatusOr<Chunk> ReadSlice(const CheckpointEntry& entry,
                                  const proto::TensorSliceProto& slice) {
    if (slice.extent_size() != std::ssize(entry.shape))
      return Corrupt(entry.name, "has a slice of another rank");
    Region keyed;
    Region region;
    for (const auto& extent : slice.extent()) {
      const int64_t whole = entry.shape[keyed.start.size()];
      const int64_t length = extent.has_length() ? extent.length() : whole;
      if (extent.start() < 0 || length < 0 || length > whole - extent.start())
        return Corrupt(entry.name, "has a slice that lies outside it");
      keyed.start.push_back(extent.start());
      keyed.extents.push_back(extent.has_length() ? length : -1);
      region.extents.push_back(length);
    }
    region.start = keyed.start;

    const auto row = slices_.find(SliceKey(entry.name, keyed));
    proto::BundleEntryProto stored;
    if (row == slices_.end() || !stored.ParseFromString(row->second))
      return Corrupt(entry.name, "has a slice with no entry");
    if (!slices_read_.insert(&row->first).second) return Corrupt(entry.name, "lists a slice twice");
    if (static_cast<DType>(stored.dtype()) != entry.dtype || ShapeOf(stored) != region.extents)
      return Corrupt(entry.name, "has a slice of the wrong dtype or shape");
    return Locate(entry.name, stored, std::move(region));
  }

  absl::StatusOr<Chunk> Locate(std::string_view name, const proto::BundleEntryProto& stored,
                               Region region) {
    if (stored.shard_id() < 0 || stored.shard_id() >= shard_count_)
      return Corrupt(name, absl::StrCat("is in shard ", stored.shard_id(), " of ", shard_count_));
    if (stored.offset() < 0 || stored.size() < 0)
      return Corrupt(name, "has a negative offset or size");
    const InputFile*& shard = shards_[stored.shard_id()];
    if (shard == nullptr) {
      absl::StatusOr<InputFile> file =
          InputFile::Open(ShardPath(catalog_.path, stored.shard_id(), shard_count_));
      // NOT_FOUND would tell a program to start afresh.
      if (absl::IsNotFound(file.status())) return DataLoss(file.status().message());
      TN_RETURN_IF_ERROR(file.status());
      shard = &catalog_.files.emplace_back(*std::move(file));
    }
    return Chunk{std::move(region), shard, static_cast<uint64_t>(stored.offset()),
                 static_cast<uint64_t>(stored.size()), stored.crc32c()};
  }

  Catalog& catalog_;
  proto::BundleEntryProto scratch_;  // Keeps its memory from one entry to the next.
  Table slices_;
  bool has_header_ = false;
  int shard_count_ = 0;
  absl::flat_hash_map<int, const InputFile*> shards_;
  absl::flat_hash_set<const std::string*> slices_read_;
};

}  // namespace

// A save touches no data file of the index that is in place. So if that index is still in place
// once they are all open, they are its own.
absl::Status OpenBundle(Catalog& catalog) {
  for (int attempt = 0; attempt < kMaxAttempts; ++attempt) {
    catalog = Catalog{.path = catalog.path, .index_path = IndexPath(catalog.path)};
    TN_ASSIGN_OR_RETURN(const InputFile index, InputFile::Open(catalog.index_path));
    absl::Status status = IndexReader(catalog).Read(index);
    if (!index.IsReplaced()) return status;
  }
  return absl::AbortedError(absl::StrCat(catalog.index_path.native(), " was replaced ",
                                         kMaxAttempts, " times while it was being opened"));
}

}  // namespace tenon::checkpoint
