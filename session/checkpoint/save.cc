#include "tenon/session/checkpoint/save.h"

#include "absl/container/flat_hash_set.h"
#include "tenon/session/checkpoint/internal/bundle.h"
#include "tenon/session/checkpoint/internal/copy.h"
#include "tenon/session/checkpoint/internal/cut.h"
#include "tenon/session/checkpoint/internal/dtypes.h"
#include "tenon/session/checkpoint/internal/errors.h"
#include "tenon/session/checkpoint/internal/folder.h"
#include "tenon/session/checkpoint/internal/object_graph.h"
#include "tenon/session/checkpoint/internal/paths.h"
#include "tenon/session/checkpoint/internal/safetensors.h"

namespace tenon {
namespace checkpoint {
namespace {

// A writer and a reader each keep every shard open, and a process often may open only 1,024 files.
constexpr int kMaxShards = 256;

absl::Status CheckShards(const Path& path, int shards) {
  if (IsSafetensors(path) && shards != 1)
    return InvalidArgument(path.native(), ": only a bundle has shards");
  if (shards >= 1 && shards <= kMaxShards) return absl::OkStatus();
  return InvalidArgument("shards is ", shards, ", it must be from 1 to ", kMaxShards);
}

absl::Status CheckFormatHolds(const Path& path, const CheckpointEntry& entry) {
  const StoredDType stored = FindDTypeByName(entry.dtype_name);
  const bool is_safetensors = IsSafetensors(path);
  if (is_safetensors ? !stored.safetensors.empty() : entry.dtype != DType::kInvalid)
    return absl::OkStatus();
  return absl::UnimplementedError(
      absl::StrCat(path.native(), ": ", TensorCalled(entry.name), " is ", entry.dtype_name,
                   ", which ", is_safetensors ? "safetensors" : "a bundle", " cannot hold"));
}

// A manager would restore nothing from such a bundle, with no error, and then save over its own.
absl::Status CheckManagerCanResume(const Path& prefix, const SaveOptions& options) {
  const Path folder = prefix.parent_path();
  if (options.object_graph || !options.make_latest || !HasCheckpointManager(folder))
    return absl::OkStatus();
  return absl::FailedPreconditionError(
      absl::StrCat("a tf.train.CheckpointManager resumes from the latest checkpoint in ",
                   folder.native(), ", so turn on object_graph, or turn off make_latest"));
}

absl::Status CheckDistinct(std::span<const Source> sources) {
  absl::flat_hash_set<std::string_view> names(sources.size());
  for (const auto& [entry, pieces] : sources) {
    if (!names.insert(entry.name).second)
      return InvalidArgument("the name '", entry.name, "' is given twice");
  }
  return absl::OkStatus();
}

absl::Status ReplaceBundle(const Path& prefix, std::vector<Source>& sources, int shards,
                           MakeLatest make_latest, const Progress& progress) {
  TN_RETURN_IF_ERROR(CheckDistinct(sources));
  return WriteBundle(prefix, sources, shards, make_latest, progress);
}

// Updates take turns, or one would write back what another has just replaced. They lock the folder
// above, since the bundle's own is locked for its commit.
absl::Status UpdateSavedModel(const Path& prefix, std::vector<Source>& sources, int shards,
                              MakeLatest make_latest, const Progress& progress) {
  TN_ASSIGN_OR_RETURN(const Folder above, Folder::Open(prefix.parent_path() / ".."));
  return above.Exclusively([&] {
    const Path index = IndexPath(prefix);
    const absl::StatusOr<Checkpoint> stored = Checkpoint::Open(index);
    TN_RETURN_IF_ERROR(Within(
        absl::StrCat("cannot update a SavedModel's variables (to replace them whole, delete ",
                     index.native(), ")"),
        stored.status()));
    TN_RETURN_IF_ERROR(CompleteFrom(*stored, sources));
    return ReplaceBundle(prefix, sources, shards, make_latest, progress);
  });
}

}  // namespace
}  // namespace checkpoint

using checkpoint::MakeLatest;
using checkpoint::Path;
using checkpoint::Source;

absl::Status SaveCheckpoint(const Path& path, const std::vector<CheckpointItem>& items,
                            const SaveOptions& options) {
  TN_ASSIGN_OR_RETURN(const Path destination, checkpoint::FindDestination(path));
  TN_RETURN_IF_ERROR(checkpoint::CheckShards(path, options.shards));
  const bool is_safetensors = checkpoint::IsSafetensors(path);
  if (is_safetensors && options.object_graph)
    return internal::InvalidArgument(path.native(), ": only a bundle has an object graph");
  if (!is_safetensors) TN_RETURN_IF_ERROR(checkpoint::CheckManagerCanResume(destination, options));

  TN_ASSIGN_OR_RETURN(std::vector<Source> sources, checkpoint::TakeCut(items));
  for (const Source& source : sources)
    TN_RETURN_IF_ERROR(checkpoint::CheckFormatHolds(path, source.entry));
  if (is_safetensors) {
    TN_RETURN_IF_ERROR(checkpoint::CheckDistinct(sources));
    return WriteSafetensors(destination, sources, {}, options.progress);
  }
  // A SavedModel keeps its own object graph, which has its tables too.
  const bool is_model = checkpoint::IsOfSavedModel(destination);
  if (options.object_graph && !is_model) TN_RETURN_IF_ERROR(AddObjectGraph(sources));
  const auto write = is_model ? checkpoint::UpdateSavedModel : checkpoint::ReplaceBundle;
  return write(destination, sources, options.shards,
               options.make_latest ? MakeLatest::kAlways : MakeLatest::kNever, options.progress);
}

absl::StatusOr<std::vector<std::string>> ConvertCheckpoint(const Checkpoint& from, const Path& to,
                                                           const ConvertOptions& options) {
  TN_ASSIGN_OR_RETURN(const Path destination, checkpoint::FindDestination(to));
  TN_RETURN_IF_ERROR(checkpoint::CheckShards(to, options.shards));
  const bool is_safetensors = checkpoint::IsSafetensors(to);
  const bool is_model = checkpoint::IsOfSavedModel(destination);
  const checkpoint::Catalog& catalog = from.catalog();

  std::vector<Source> sources;
  std::vector<std::string> left_out;
  for (const CheckpointEntry& entry : from.entries()) {
    const absl::Status held = checkpoint::CheckFormatHolds(to, entry);
    if (entry.name == kObjectGraphKey ? is_model || !held.ok()
                                      : options.skip_unsupported && !held.ok()) {
      left_out.push_back(entry.name);
      continue;
    }
    TN_RETURN_IF_ERROR(held);
    if (is_safetensors) TN_RETURN_IF_ERROR(catalog.CheckComplete(entry));
    sources.push_back(checkpoint::CopyOf(from, entry));
  }
  if (!is_safetensors && !catalog.metadata.empty()) left_out.emplace_back(checkpoint::kMetadataKey);
  const auto write = is_model ? checkpoint::UpdateSavedModel : checkpoint::ReplaceBundle;
  TN_RETURN_IF_ERROR(
      is_safetensors
          ? WriteSafetensors(destination, sources, catalog.metadata, options.progress)
          : write(destination, sources, options.shards, MakeLatest::kIfFirst, options.progress));
  return left_out;
}

}  // namespace tenon
