#include "tenon/session/checkpoint/internal/folder.h"

#include <fcntl.h>
#include <fnmatch.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <chrono>
#include <cstdio>
#include <random>
#include <thread>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/str_format.h"
#include "tenon/session/checkpoint/internal/errors.h"

namespace tenon::checkpoint {
namespace {

constexpr char kDraftFormat[] = ".tenon-%08x%08x.tmp";
constexpr char kDraftPattern[] = ".tenon-????????????????.tmp";
constexpr size_t kGatherBytes = 64 << 10;
constexpr uint64_t kFlushBytes = 8 << 20;
constexpr std::chrono::seconds kLockPatience{60};

absl::Status SyncFolder(const Descriptor& folder, const Path& path) {
  // Some file systems cannot, and need not.
  if (fsync(folder.number()) == 0 || errno == EINVAL) return absl::OkStatus();
  return SystemError("sync", path);
}

absl::Status MakeFolders(const Path& path) {
  Path parent;
  for (const Path& name : path) {
    const Path folder = parent / name;
    if (access(folder.c_str(), F_OK) != 0) {
      if (mkdir(folder.c_str(), 0777) != 0 && errno != EEXIST) return SystemError("make", folder);
      TN_ASSIGN_OR_RETURN(const Descriptor holder, Descriptor::Open(parent, O_DIRECTORY));
      TN_RETURN_IF_ERROR(SyncFolder(holder, parent));
    }
    parent = folder;
  }
  return absl::OkStatus();
}

// The lock is held until the name is gone, which NewDraft relies on.
void DeleteIfAbandoned(const Path& draft) {
  const absl::StatusOr<Descriptor> file = Descriptor::Open(draft, O_RDONLY | O_NOFOLLOW);
  if (file.ok() && flock(file->number(), LOCK_SH | LOCK_NB) == 0) unlink(draft.c_str());
}

}  // namespace

Draft::~Draft() {
  if (!path_.empty()) unlink(path_.c_str());
}

absl::Status Draft::Write(uint64_t offset, std::span<const std::byte> bytes) {
  if (offset != gathered_offset_ + gathered_.size() ||
      gathered_.size() + bytes.size() > kGatherBytes) {
    TN_RETURN_IF_ERROR(WriteGathered());
    gathered_offset_ = offset;
  }
  if (bytes.size() > kGatherBytes) return WriteNow(offset, bytes);
  gathered_.insert(gathered_.end(), bytes.begin(), bytes.end());
  return absl::OkStatus();
}

absl::Status Draft::WriteGathered() {
  TN_RETURN_IF_ERROR(WriteNow(gathered_offset_, gathered_));
  gathered_.clear();
  return absl::OkStatus();
}

absl::Status Draft::WriteNow(uint64_t offset, std::span<const std::byte> bytes) {
  unflushed_bytes_ += bytes.size();
  while (!bytes.empty()) {
    const ssize_t count = TEMP_FAILURE_RETRY(
        pwrite(descriptor_.number(), bytes.data(), bytes.size(), static_cast<off_t>(offset)));
    if (count < 0) return SystemError("write", purpose_);
    bytes = bytes.subspan(count);
    offset += count;
  }
  // Sets the disk going early. Sync reports any failure.
  if (unflushed_bytes_ >= kFlushBytes) {
    sync_file_range(descriptor_.number(), 0, 0, SYNC_FILE_RANGE_WRITE);
    unflushed_bytes_ = 0;
  }
  return absl::OkStatus();
}

absl::Status Draft::Sync() {
  TN_RETURN_IF_ERROR(WriteGathered());
  return fsync(descriptor_.number()) == 0 ? absl::OkStatus() : SystemError("write", purpose_);
}

absl::Status Draft::Publish(const Path& path) {
  if (std::rename(path_.c_str(), path.c_str()) != 0) return SystemError("put in place", path);
  path_.clear();
  return absl::OkStatus();
}

absl::StatusOr<Folder> Folder::Open(const Path& path) {
  TN_RETURN_IF_ERROR(MakeFolders(path));
  TN_ASSIGN_OR_RETURN(Descriptor descriptor, Descriptor::Open(path, O_DIRECTORY));
  Folder folder(path, std::move(descriptor));
  TN_ASSIGN_OR_RETURN(const std::vector<std::string> names, folder.ListNames());
  for (const std::string& name : names) {
    if (fnmatch(kDraftPattern, name.c_str(), 0) == 0) DeleteIfAbandoned(path / name);
  }
  return folder;
}

absl::StatusOr<Draft> Folder::NewDraft(const Path& replaced, const Path& purpose) const {
  struct stat old;
  const bool replaces = stat(replaced.c_str(), &old) == 0;
  const mode_t mode = replaces ? old.st_mode & 0666 : 0666;
  std::random_device random;
  while (true) {
    Path path = path_ / absl::StrFormat(kDraftFormat, random(), random());
    const int file = open(path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);
    if (file < 0) return SystemError("write", purpose);
    Draft draft(std::move(path), purpose, Descriptor(file));
    if (replaces) fchmod(file, mode);  // Undoes the umask.
    // Until it is locked, another save may take it for abandoned.
    const bool is_taken = flock(file, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK;
    if (is_taken) continue;
    if (access(draft.path_.c_str(), F_OK) == 0 || errno != ENOENT) return draft;
  }
}

absl::StatusOr<std::vector<std::string>> Folder::ListNames() const {
  std::vector<std::string> names;
  std::error_code error;
  for (std::filesystem::directory_iterator file(path_, error); file != end(file);
       file.increment(error))
    names.push_back(file->path().filename());
  errno = error.value();
  if (error) return SystemError("list", path_);
  return names;
}

absl::Status Folder::Sync() const { return SyncFolder(descriptor_, path_); }

// On a file system with no locks, the work just goes ahead.
absl::Status Folder::Exclusively(absl::FunctionRef<absl::Status()> work) const {
  const auto deadline = std::chrono::steady_clock::now() + kLockPatience;
  while (flock(descriptor_.number(), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
    if (std::chrono::steady_clock::now() > deadline) {
      return absl::UnavailableError(absl::StrCat("another process has kept ", path_.native(),
                                                 " locked for ", kLockPatience.count(), " s"));
    }
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
  // Closing would not unlock it, if the process has forked meanwhile.
  const absl::Cleanup unlock = [&] { flock(descriptor_.number(), LOCK_UN); };
  return work();
}

}  // namespace tenon::checkpoint
