#include <unistd.h>

#include <algorithm>
#include <map>
#include <optional>

#include "absl/cleanup/cleanup.h"
#include "tenon/session/checkpoint/internal/bundle.h"
#include "tenon/session/checkpoint/internal/checksum.h"
#include "tenon/session/checkpoint/internal/errors.h"
#include "tenon/session/checkpoint/internal/folder.h"
#include "tenon/session/checkpoint/internal/paths.h"
#include "tenon/session/checkpoint/internal/table.h"
#include "tenon/session/checkpoint/proto/bundle.pb.h"

namespace tenon::checkpoint {
namespace {

void StartEntry(DType dtype, const Shape& shape, proto::BundleEntryProto& entry) {
  entry.Clear();
  entry.set_dtype(static_cast<proto::DataType>(dtype));
  proto::TensorShapeProto& stored = *entry.mutable_shape();
  for (const int64_t extent : shape) stored.add_dim()->set_size(extent);
}

class BundleWriter {
 public:
  BundleWriter(const Folder& folder, const Path& prefix, Pump& pump)
      : folder_(folder), prefix_(prefix), index_path_(IndexPath(prefix)), pump_(pump) {}

  absl::Status WriteShards(std::span<Source> sources, int count) {
    TN_RETURN_IF_ERROR(GrowTo(count));
    for (Source& source : sources) TN_RETURN_IF_ERROR(Add(source));
    for (Shard& shard : shards_) TN_RETURN_IF_ERROR(shard.file.Sync());
    return absl::OkStatus();
  }

  // The folder must be locked. Replacing the index is what replaces the checkpoint, so all else is
  // on the disk before that, and nothing of the old one is touched until after it.
  absl::Status Commit(MakeLatest make_latest) {
    TN_ASSIGN_OR_RETURN(const auto old_shards, FindOldShards());
    const size_t written = shards_.size();
    auto count = static_cast<int>(written);
    while (old_shards.contains(count)) ++count;
    TN_RETURN_IF_ERROR(GrowTo(count));
    for (Shard& empty : std::span(shards_).subspan(written)) TN_RETURN_IF_ERROR(empty.file.Sync());
    TN_ASSIGN_OR_RETURN(Draft index, DraftIndex());
    TN_ASSIGN_OR_RETURN(std::optional<Draft> state, DraftState(make_latest));

    int published = 0;
    absl::Cleanup take_back = [&] {
      while (published > 0) unlink(ShardPath(prefix_, --published, count).c_str());
    };
    for (; published < count; ++published)
      TN_RETURN_IF_ERROR(shards_[published].file.Publish(ShardPath(prefix_, published, count)));
    TN_RETURN_IF_ERROR(folder_.Sync());
    // A network file system may report a failure for a rename that took effect.
    std::move(take_back).Cancel();
    TN_RETURN_IF_ERROR(index.Publish(index_path_));
    TN_RETURN_IF_ERROR(folder_.Sync());

    for (const auto& [old_count, path] : old_shards) unlink(path.c_str());
    if (!state.has_value()) return absl::OkStatus();
    TN_RETURN_IF_ERROR(state->Publish(StatePath(prefix_.parent_path())));
    return folder_.Sync();
  }

 private:
  struct Shard {
    Draft file;
    uint64_t size = 0;
  };

  absl::Status GrowTo(int count) {
    while (std::ssize(shards_) < count) {
      TN_ASSIGN_OR_RETURN(Draft file, folder_.NewDraft(index_path_, prefix_));
      shards_.push_back({std::move(file)});
    }
    return absl::OkStatus();
  }

  absl::Status Add(Source& source) {
    const CheckpointEntry& entry = source.entry;
    if (!source.is_sliced()) return AddPiece(entry.name, entry.dtype, source.pieces[0]);
    proto::BundleEntryProto whole;
    StartEntry(entry.dtype, entry.shape, whole);
    for (Piece& piece : source.pieces) {
      proto::TensorSliceProto& slice = *whole.add_slices();
      for (size_t axis = 0; axis < entry.shape.size(); ++axis) {
        auto& extent = *slice.add_extent();
        extent.set_start(piece.region.start[axis]);
        extent.set_length(piece.region.extents[axis]);
      }
      TN_RETURN_IF_ERROR(AddPiece(SliceKey(entry.name, piece.region), entry.dtype, piece));
    }
    table_[entry.name] = whole.SerializeAsString();
    return absl::OkStatus();
  }

  absl::Status AddPiece(const std::string& key, DType dtype, Piece& piece) {
    const auto shard = std::ranges::min_element(shards_, {}, &Shard::size);
    Checksum checksum(dtype, Volume(piece.region.extents));
    TN_RETURN_IF_ERROR(pump_.Drain(piece, [&](uint64_t offset, std::span<const std::byte> bytes) {
      checksum.Add(bytes);
      return shard->file.Write(shard->size + offset, bytes);
    }));
    proto::BundleEntryProto& entry = scratch_;
    StartEntry(dtype, piece.region.extents, entry);
    entry.set_shard_id(static_cast<int>(shard - shards_.begin()));
    entry.set_offset(static_cast<int64_t>(shard->size));
    entry.set_size(static_cast<int64_t>(piece.bytes));
    entry.set_crc32c(Masked(checksum.crc()));
    table_[key] = entry.SerializeAsString();
    shard->size += piece.bytes;
    return absl::OkStatus();
  }

  // By their count. They are the previous checkpoint's, and those of any save that was killed.
  absl::StatusOr<std::multimap<int, Path>> FindOldShards() const {
    TN_ASSIGN_OR_RETURN(const std::vector<std::string> names, folder_.ListNames());
    std::multimap<int, Path> found;
    for (const std::string& name : names) {
      if (const std::optional<int> count = ShardCountOf(prefix_, name))
        found.emplace(*count, prefix_.parent_path() / name);
    }
    return found;
  }

  absl::StatusOr<Draft> DraftWith(const Path& path, std::string_view contents) const {
    TN_ASSIGN_OR_RETURN(Draft draft, folder_.NewDraft(path, path));
    TN_RETURN_IF_ERROR(draft.Write(0, std::as_bytes(std::span(contents))));
    TN_RETURN_IF_ERROR(draft.Sync());
    return draft;
  }

  absl::StatusOr<Draft> DraftIndex() {
    proto::BundleHeaderProto header;
    header.set_num_shards(static_cast<int>(shards_.size()));
    header.mutable_version()->set_producer(kBundleVersion);
    table_[""] = header.SerializeAsString();
    const std::string contents = EncodeTable(table_);
    TN_RETURN_IF_ERROR(CheckIndexSize(index_path_, contents.size()));
    return DraftWith(index_path_, contents);
  }

  absl::StatusOr<std::optional<Draft>> DraftState(MakeLatest make_latest) const {
    const Path path = StatePath(prefix_.parent_path());
    if (make_latest == MakeLatest::kNever) return std::nullopt;
    if (make_latest == MakeLatest::kIfFirst && access(path.c_str(), F_OK) == 0) return std::nullopt;
    TN_ASSIGN_OR_RETURN(const std::optional<std::string> contents, StateNaming(prefix_));
    if (!contents.has_value()) return std::nullopt;
    return DraftWith(path, *contents);
  }

  const Folder& folder_;
  const Path& prefix_;
  const Path index_path_;
  Pump& pump_;
  std::vector<Shard> shards_;
  proto::BundleEntryProto scratch_;  // Keeps its memory from one entry to the next.
  Table table_;
};

}  // namespace

absl::Status WriteBundle(const Path& prefix, std::span<Source> sources, int shards,
                         MakeLatest make_latest, const Progress& progress) {
  for (const Source& source : sources) {
    if (source.entry.name[0] == '\0')
      return InvalidArgument("a name in a bundle cannot be empty, or start with a zero byte");
  }
  TN_ASSIGN_OR_RETURN(const Folder folder, Folder::Open(prefix.parent_path()));
  Pump pump(sources, progress);
  BundleWriter writer(folder, prefix, pump);
  TN_RETURN_IF_ERROR(writer.WriteShards(sources, shards));
  TN_RETURN_IF_ERROR(pump.Finish());
  return folder.Exclusively([&] { return writer.Commit(make_latest); });
}

std::string StringHeader(uint64_t length) {
  using google::protobuf::io::CodedOutputStream;
  uint8_t header[16];
  uint8_t* end = CodedOutputStream::WriteVarint64ToArray(length, header);
  Checksum checksum(DType::kString, 1);
  checksum.Add(std::as_bytes(std::span(header, end)));
  end = CodedOutputStream::WriteLittleEndian32ToArray(Masked(checksum.crc()), end);
  return {header, end};
}

}  // namespace tenon::checkpoint
