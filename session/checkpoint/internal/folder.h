// Puts new files in a folder so that each appears whole, and lasts through a loss of power.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "tenon/session/checkpoint/internal/file.h"

namespace tenon::checkpoint {

// A file under a temporary name, which is deleted unless it is published. It is locked while it is
// open, so a later save can tell that a killed process left it.
class Draft {
 public:
  Draft(Draft&& other) noexcept
      : path_(std::exchange(other.path_, {})),
        purpose_(std::move(other.purpose_)),
        descriptor_(std::move(other.descriptor_)),
        gathered_(std::move(other.gathered_)),
        gathered_offset_(other.gathered_offset_) {}
  ~Draft();

  // Small writes that follow one another are gathered, so an error may come from a later call.
  absl::Status Write(uint64_t offset, std::span<const std::byte> bytes);
  // Waits until the contents are on the disk. It must come before Publish.
  absl::Status Sync();
  // Takes the place of any file at `path`, at one stroke.
  absl::Status Publish(const Path& path);

 private:
  friend class Folder;

  Draft(Path path, Path purpose, Descriptor descriptor)
      : path_(std::move(path)), purpose_(std::move(purpose)), descriptor_(std::move(descriptor)) {}

  absl::Status WriteGathered();
  absl::Status WriteNow(uint64_t offset, std::span<const std::byte> bytes);

  Path path_;  // Empty once published.
  Path purpose_;
  Descriptor descriptor_;
  std::vector<std::byte> gathered_;
  uint64_t gathered_offset_ = 0;
  uint64_t unflushed_bytes_ = 0;
};

class Folder {
 public:
  // Makes it if need be, and deletes the drafts of killed processes.
  static absl::StatusOr<Folder> Open(const Path& path);

  // The draft gets the permissions of `replaced`, if that exists. Messages name `purpose`.
  absl::StatusOr<Draft> NewDraft(const Path& replaced, const Path& purpose) const;
  absl::StatusOr<std::vector<std::string>> ListNames() const;
  // Waits until the names that were published are on the disk.
  absl::Status Sync() const;
  // Runs `work` while no other thread or process does so in this folder.
  absl::Status Exclusively(absl::FunctionRef<absl::Status()> work) const;

 private:
  Folder(Path path, Descriptor descriptor)
      : path_(std::move(path)), descriptor_(std::move(descriptor)) {}

  Path path_;
  Descriptor descriptor_;
};

}  // namespace tenon::checkpoint
