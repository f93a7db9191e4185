// Writes Chrome's JSON trace format, which Perfetto opens even if a crash has cut it short.
#include "tenon/host/internal/trace.h"

#include <fcntl.h>
#include <pthread.h>
#include <sys/file.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <cstring>
#include <filesystem>
#include <mutex>
#include <nlohmann/json.hpp>

#include "absl/container/flat_hash_map.h"
#include "absl/strings/str_cat.h"
#include "tenon/host/internal/log.h"

namespace tenon::internal {
namespace {

using Json = nlohmann::ordered_json;

// A device's spans touch, and Perfetto drops one that a rounding error makes overlap the last. So
// they are in eighths, which a double holds exactly. A thread's are not, since Perfetto may nest
// two that start together the wrong way round.
double Microseconds(const TraceEvent& event, TraceEvent::Clock::time_point time) {
  using Eighths = std::chrono::duration<int64_t, std::ratio<1, 8'000'000>>;
  const auto exact = time.time_since_epoch();
  return (event.track.empty() ? exact : std::chrono::floor<Eighths>(exact)) /
         std::chrono::duration<double, std::micro>(1);
}

// Child processes inherit the variable, so several may append to one file. Each holds a shared lock
// on it: the first to come starts the array, and the last to leave ends it.
class TraceFile {
 public:
  explicit TraceFile(std::filesystem::path path) : path_(std::move(path)), descriptor_(Open()) {
    if (descriptor_ < 0) {
      GiveUp();
    } else {
      Join();
    }
  }

  void Add(const TraceEvent& event) {
    const double begin = Microseconds(event, event.begin);
    Json json = {{"ph", "X"},
                 {"cat", event.category},
                 {"name", event.name},
                 {"ts", begin},
                 {"dur", Microseconds(event, event.end) - begin}};
    for (const auto& [key, detail] : event.details)
      std::visit([&](const auto& value) { json["args"][key] = value; }, detail);

    const std::lock_guard lock(mutex_);
    Append(std::move(json), event.track.empty() ? syscall(SYS_gettid) : TrackId(event.track));
    if (is_forked_ || pending_.size() >= kFlushBytes) Flush();
  }

  void Close() {
    const std::lock_guard lock(mutex_);
    Flush();
    if (IsAlone()) pending_ = "\n]\n";
    Flush();
    close(std::exchange(descriptor_, -1));
  }

  // The child's lock is taken before the fork, since the parent may leave before the child runs.
  void BeforeFork() {
    mutex_.lock();
    childs_descriptor_ = descriptor_ >= 0 ? Open() : -1;
    flock(childs_descriptor_, LOCK_SH);
  }
  void AfterForkInParent() {
    close(childs_descriptor_);
    mutex_.unlock();
  }
  void AfterForkInChild() {
    close(std::exchange(descriptor_, childs_descriptor_));
    is_forked_ = true;
    pending_.clear();  // The parent writes these.
    tracks_.clear();
    NameProcess();
    mutex_.unlock();
  }

 private:
  static constexpr size_t kFlushBytes = 64 << 10;
  static constexpr int64_t kFirstTrackId = 1 << 22;  // Above any thread's.

  int Open() const { return open(path_.c_str(), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0666); }

  void Join() {
    const bool is_first = IsAlone();
    if (is_first && ftruncate(descriptor_, 0) != 0 && errno != EINVAL) return GiveUp();
    NameProcess();
    if (is_first) {
      pending_.front() = '[';
      Flush();
    }
    flock(descriptor_, LOCK_SH);
  }

  void NameProcess() { Append(Naming("process_name", program_invocation_short_name), getpid()); }

  bool IsAlone() const { return flock(descriptor_, LOCK_EX | LOCK_NB) == 0; }

  static Json Naming(const char* kind, std::string_view name) {
    return {{"ph", "M"}, {"name", kind}, {"args", {{"name", name}}}};
  }

  int64_t TrackId(std::string_view track) {
    const auto [entry, is_new] = tracks_.try_emplace(track, kFirstTrackId + std::ssize(tracks_));
    if (is_new) Append(Naming("thread_name", track), entry->second);
    return entry->second;
  }

  void Append(Json json, int64_t track) {
    json["pid"] = getpid();
    json["tid"] = track;
    absl::StrAppend(&pending_, ",\n", json.dump(-1, ' ', false, Json::error_handler_t::replace));
  }

  // Writes whole events at once, so that those of other processes fall between them.
  void Flush() {
    for (std::string_view rest = pending_; descriptor_ >= 0 && !rest.empty();) {
      const ssize_t written = TEMP_FAILURE_RETRY(write(descriptor_, rest.data(), rest.size()));
      if (written < 0) GiveUp();
      if (written > 0) rest.remove_prefix(written);
    }
    pending_.clear();
  }

  void GiveUp() {
    Log(absl::StrCat("cannot write the trace to ", path_.string(), ": ", std::strerror(errno)));
    close(std::exchange(descriptor_, -1));
  }

  const std::filesystem::path path_;
  std::mutex mutex_;
  int descriptor_;  // -1 after a failure or the end.
  int childs_descriptor_ = -1;
  bool is_forked_ = false;  // Such a process often ends by _exit, so it keeps nothing pending.
  std::string pending_;
  absl::flat_hash_map<std::string, int64_t> tracks_;
};

// Never destroyed, since other threads may be tracing at exit.
constinit TraceFile* file = nullptr;

bool StartTracing() {
  const char* path = secure_getenv("TENON_TRACE");
  if (path == nullptr || *path == '\0') return false;
  std::error_code ignored;
  file = new TraceFile(std::filesystem::absolute(path, ignored));
  pthread_atfork([] { file->BeforeFork(); }, [] { file->AfterForkInParent(); },
                 [] { file->AfterForkInChild(); });
  return true;
}

// Runs after the destructors of the program's statics, which may still run ops.
[[gnu::destructor]] void StopTracing() {
  if (file != nullptr) file->Close();
}

}  // namespace

const bool is_tracing = StartTracing();

void AddToTrace(const TraceEvent& event) { file->Add(event); }

void TraceSpan::End(std::unique_ptr<TraceEvent> event) {
  event->end = TraceEvent::Clock::now();
  AddToTrace(*event);
}

}  // namespace tenon::internal
