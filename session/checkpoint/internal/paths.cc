#include "tenon/session/checkpoint/internal/paths.h"

#include <unistd.h>

#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_format.h"
#include "absl/strings/strip.h"
#include "google/protobuf/io/tokenizer.h"
#include "google/protobuf/text_format.h"
#include "tenon/session/checkpoint/internal/catalog.h"
#include "tenon/session/checkpoint/internal/errors.h"
#include "tenon/session/checkpoint/proto/bundle.pb.h"

namespace tenon::checkpoint {
namespace {

using google::protobuf::TextFormat;

constexpr uint64_t kMaxStateBytes = 16 << 20;
constexpr std::string_view kSavedModelPrefix = "variables/variables";
constexpr std::string_view kByteOrderMark = "\xef\xbb\xbf";

struct FirstError final : google::protobuf::io::ErrorCollector {
  void RecordError(int line, int /*column*/, std::string_view message) override {
    status.Update(DataLoss("it is not a list of checkpoints: line ", line + 1, ": ", message));
  }

  absl::Status status;
};

bool Exists(const Path& path) { return access(path.c_str(), F_OK) == 0; }
bool IsBundle(const Path& prefix) { return Exists(IndexPath(prefix)); }
Path WithoutIndex(const Path& path) { return absl::StripSuffix(path.native(), ".index"); }

absl::Status CheckPath(const Path& path) {
  if (!path.empty() && !absl::StrContains(path.native(), '\0')) return absl::OkStatus();
  return InvalidArgument("a checkpoint's path cannot be empty, or hold a zero byte");
}

absl::StatusOr<proto::CheckpointState> ReadState(const Path& folder) {
  TN_ASSIGN_OR_RETURN(const InputFile file, InputFile::Open(StatePath(folder)));
  TN_ASSIGN_OR_RETURN(const std::string text, file.ReadAll(kMaxStateBytes));
  FirstError error;
  TextFormat::Parser parser;
  parser.RecordErrorsTo(&error);
  proto::CheckpointState state;
  // As in TensorFlow, a field may be given again.
  if (parser.MergeFromString(absl::StripPrefix(text, kByteOrderMark), &state)) return state;
  error.status.Update(DataLoss("it is not a list of checkpoints"));
  return Within(file.path().native(), error.status);
}

// On any system, or in a store such as gs://.
bool IsAbsolute(std::string_view path) {
  return path.starts_with('/') || absl::StrContains(path, ":/") || absl::StrContains(path, ":\\");
}

absl::StatusOr<std::string> ReadIndex(const Path& prefix) {
  TN_ASSIGN_OR_RETURN(const InputFile index, InputFile::Open(IndexPath(prefix)));
  return index.ReadAll(kMaxIndexBytes);
}

// An index has the checksums of all the tensors.
absl::StatusOr<bool> AreAlike(const Path& a, const Path& b) {
  std::error_code error;
  if (std::filesystem::equivalent(a.parent_path(), b.parent_path(), error)) return true;
  TN_ASSIGN_OR_RETURN(const std::string index_of_a, ReadIndex(a));
  TN_ASSIGN_OR_RETURN(const std::string index_of_b, ReadIndex(b));
  return index_of_a == index_of_b;
}

absl::StatusOr<Path> FindLatest(const Path& folder) {
  TN_ASSIGN_OR_RETURN(const proto::CheckpointState state, ReadState(folder));
  const std::string& name = state.model_checkpoint_path();
  const std::string subject = absl::StrCat(StatePath(folder).native(), " names ");
  if (!CheckPath(name).ok()) return DataLoss(subject, "no checkpoint");
  // TensorFlow records a prefix that ends in a slash as ".".
  Path named = folder / (name == "." ? "" : name);
  // It often records an absolute path, which goes stale when the folder is moved or copied.
  Path beside = folder / name.substr(name.find_last_of("/\\") + 1);
  if (IsAbsolute(name) && IsBundle(beside)) {
    if (!IsBundle(named)) return beside;
    TN_ASSIGN_OR_RETURN(const bool are_alike, AreAlike(named, beside));
    if (are_alike) return beside;
    return InvalidArgument(subject, "'", name, "', which differs from ", beside.native(),
                           "; name the one that you mean");
  }
  if (IsBundle(named)) return named;
  // NOT_FOUND would tell a program to start afresh, over the folder's other checkpoints.
  return DataLoss(subject, "'", name, "', which has no .index file");
}

}  // namespace

bool IsSafetensors(const Path& path) {
  return absl::EndsWithIgnoreCase(path.native(), ".safetensors");
}

Path IndexPath(const Path& prefix) { return prefix.native() + ".index"; }
Path StatePath(const Path& folder) { return folder / "checkpoint"; }

Path ShardPath(const Path& prefix, int shard, int count) {
  return absl::StrFormat("%s.data-%05d-of-%05d", prefix.native(), shard, count);
}

std::optional<int> ShardCountOf(const Path& prefix, std::string_view name) {
  constexpr std::string_view kNumbers = "00000-of-00001";
  if (name.size() < kNumbers.size()) return std::nullopt;
  const std::string_view numbers = name.substr(name.size() - kNumbers.size());
  int shard = 0;
  int count = 0;
  const bool is_shard = absl::SimpleAtoi(numbers.substr(0, 5), &shard) &&
                        absl::SimpleAtoi(numbers.substr(9), &count) && 0 <= shard &&
                        shard < count &&
                        ShardPath(prefix.filename(), shard, count).native() == name;
  return is_shard ? std::optional(count) : std::nullopt;
}

absl::StatusOr<Path> FindSource(const Path& path) {
  TN_RETURN_IF_ERROR(CheckPath(path));
  if (IsSafetensors(path)) return path;
  const bool has_state = Exists(StatePath(path));
  const Path saved_model = path / kSavedModelPrefix;
  if (path.has_filename() && IsBundle(path) && (has_state || IsBundle(saved_model))) {
    return InvalidArgument(path.native(), " is both a bundle and a folder with one; name ",
                           IndexPath(path).native(), " or ", (path / "").native());
  }
  if (has_state) return FindLatest(path);
  for (const Path& prefix : {path, WithoutIndex(path), saved_model, path / ""}) {
    if (IsBundle(prefix)) return prefix;
  }

  if (Exists(path / ""))
    return absl::NotFoundError(absl::StrCat(path.native(), " has no 'checkpoint' file"));
  if (!Exists(path)) return SystemError("open", IndexPath(WithoutIndex(path)));
  return InvalidArgument(path.native(),
                         " is not a checkpoint: name a .safetensors file, or a bundle's prefix, "
                         ".index file or folder");
}

absl::StatusOr<Path> FindDestination(const Path& path) {
  TN_RETURN_IF_ERROR(CheckPath(path));
  const Path prefix = WithoutIndex(path);
  // A new bundle beside a folder of its name would be mistaken for what is saved in the folder.
  const bool is_folder = Exists(path / "") && !IsBundle(prefix);
  if (const Path name = prefix.filename();
      is_folder || name.empty() || name == "." || name == "..") {
    return InvalidArgument(path.native(), " is a folder; name a checkpoint in it, as in ",
                           (prefix / "model").native());
  }
  if (IsSafetensors(prefix) && prefix != path)
    return InvalidArgument(path.native(), ": a bundle's prefix cannot end in .safetensors");
  std::error_code error;
  Path absolute = std::filesystem::absolute(prefix, error);
  errno = error.value();
  if (error) return SystemError("find", path);
  return absolute;
}

bool IsOfSavedModel(const Path& prefix) {
  const auto lies_in_model = [&](const Path& folder) {
    const Path model = folder.parent_path();
    return folder / prefix.filename() == model / kSavedModelPrefix &&
           (Exists(model / "saved_model.pb") || Exists(model / "saved_model.pbtxt"));
  };
  // A link may lead to the model's folder of variables, and that folder may itself be a link.
  std::error_code ignored;
  return IsBundle(prefix) &&
         (lies_in_model(prefix.lexically_normal().parent_path()) ||
          lies_in_model(std::filesystem::canonical(prefix.parent_path(), ignored)));
}

bool HasCheckpointManager(const Path& folder) {
  const absl::StatusOr<proto::CheckpointState> state = ReadState(folder);
  return state.ok() && !state->all_model_checkpoint_timestamps().empty();
}

// The other fields are a CheckpointManager's list of what it may delete, so they stay as they are.
absl::StatusOr<std::optional<std::string>> StateNaming(const Path& prefix) {
  absl::StatusOr<proto::CheckpointState> state = ReadState(prefix.parent_path());
  if (absl::IsNotFound(state.status())) state.emplace();
  if (absl::IsDataLoss(state.status()) || absl::IsInvalidArgument(state.status()))
    return std::nullopt;
  TN_RETURN_IF_ERROR(state.status());
  state->set_model_checkpoint_path(prefix.filename().native());
  std::string text;
  if (TextFormat::PrintToString(*state, &text)) return text;
  return absl::InternalError("cannot print the list of checkpoints");
}

}  // namespace tenon::checkpoint
