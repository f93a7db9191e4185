#include "tenon/session/checkpoint/internal/load.h"

#include <algorithm>
#include <atomic>
#include <deque>
#include <functional>
#include <memory>

#include "absl/cleanup/cleanup.h"
#include "tenon/host/internal/device_driver.h"
#include "tenon/session/checkpoint/internal/catalog.h"
#include "tenon/session/checkpoint/internal/checksum.h"
#include "tenon/session/checkpoint/internal/errors.h"
#include "tenon/session/checkpoint/internal/source.h"
#include "tenon/session/threads/threads.h"

namespace tenon::checkpoint {
namespace {

// The tensors that one load is making.
class Destination {
 public:
  explicit Destination(OutOfMemoryPolicy policy) : policy_(policy) {}

  absl::Status Allocate(const Catalog& catalog, const Load& load) {
    load_ = &load;
    const auto& [shape, regions] = load.joint;
    const DType dtype = load.entry->dtype;
    const size_t axis = regions.size() == 1 ? 0 : load.axis;
    // A transfer for each little run would be slow, so those are gathered in host memory first.
    const bool is_scattered =
        Volume(std::span(shape).first(axis)) > 1 ||
        !std::ranges::all_of(catalog.ChunksOf(*load.entry), [&](const Chunk& chunk) {
          return Runs(chunk.region, load.entry->shape, SizeOf(dtype)).is_contiguous();
        });
    for (size_t i = 0; i < regions.size(); ++i) {
      const Shape& extents = regions[i].extents;
      Device* device = is_scattered ? kHost : load.devices[i];
      absl::StatusOr<TensorBuilder> builder = TensorBuilder::Create(device, dtype, extents);
      if (KeepsOnHost(builder.status())) builder = TensorBuilder::Create(kHost, dtype, extents);
      TN_RETURN_IF_ERROR(builder.status());
      const uint64_t width = Volume(std::span(extents).subspan(axis)) * SizeOf(dtype);
      parts_.push_back({*std::move(builder), width, row_bytes_ += width});
    }
    return absl::OkStatus();
  }

  // `offset` is within the whole tensor.
  absl::Status Write(uint64_t offset, std::span<const std::byte> bytes) {
    while (!bytes.empty()) {
      const uint64_t row = offset / row_bytes_;
      const uint64_t column = offset % row_bytes_;
      Part& part = *std::ranges::upper_bound(parts_, column, {}, &Part::end);
      const uint64_t left = part.end - column;
      const size_t count = std::min(bytes.size(), left);
      TN_RETURN_IF_ERROR(part.builder.Write((row + 1) * part.width - left, bytes.first(count)));
      bytes = bytes.subspan(count);
      offset += count;
    }
    return absl::OkStatus();
  }

  absl::Status Finish(std::vector<AnyTensor>& tensors) {
    for (size_t i = 0; i < parts_.size(); ++i) {
      AnyTensor& tensor = tensors.emplace_back(std::move(parts_[i].builder).Finish());
      absl::StatusOr<AnyTensor> on_device = tensor.To(load_->devices[i]);
      if (KeepsOnHost(on_device.status())) continue;
      TN_ASSIGN_OR_RETURN(tensor, std::move(on_device));
    }
    return absl::OkStatus();
  }

  const CheckpointEntry& entry() const { return *load_->entry; }

 private:
  // Seen as a matrix whose rows start at the joint's axis, each part is a range of columns.
  struct Part {
    TensorBuilder builder;
    uint64_t width;
    uint64_t end;
  };

  bool KeepsOnHost(const absl::Status& status) const {
    return policy_ == OutOfMemoryPolicy::kKeepOnHost && internal::IsDeviceOutOfMemory(status);
  }

  OutOfMemoryPolicy policy_;
  const Load* load_ = nullptr;
  Few<Part> parts_;
  uint64_t row_bytes_ = 0;
};

// Reads a chunk in stretches, which several threads may do at once.
class ChunkReader {
 public:
  ChunkReader(const Chunk& chunk, Destination& destination)
      : chunk_(chunk),
        destination_(destination),
        crcs_((chunk.bytes + kReportBytes - 1) / kReportBytes),
        unread_(crcs_.size()) {}

  size_t stretch_count() const { return crcs_.size(); }
  uint64_t BytesOf(size_t stretch) const {
    return std::min(kReportBytes, chunk_.bytes - stretch * kReportBytes);
  }

  // Whichever call finishes last verifies the checksum.
  absl::Status Read(size_t stretch, std::span<std::byte> buffer) {
    const CheckpointEntry& entry = destination_.entry();
    const Runs runs(chunk_.region, entry.shape, SizeOf(entry.dtype));
    const uint64_t end = stretch * kReportBytes + BytesOf(stretch);
    for (uint64_t at = stretch * kReportBytes; at < end; at += buffer.size()) {
      const std::span part = buffer.first(std::min(buffer.size(), end - at));
      TN_RETURN_IF_ERROR(chunk_.file->Read(chunk_.offset + at, part));
      if (chunk_.masked_crc.has_value()) crcs_[stretch] = ExtendCrc(crcs_[stretch], part);
      TN_RETURN_IF_ERROR(runs.Place(at, part, std::bind_front(&Destination::Write, &destination_)));
    }
    if (--unread_ > 0) return absl::OkStatus();
    absl::crc32c_t crc = crcs_[0];
    for (size_t i = 1; i < crcs_.size(); ++i) crc = absl::ConcatCrc32c(crc, crcs_[i], BytesOf(i));
    return chunk_.Verify(entry.name, crc);
  }

 private:
  const Chunk& chunk_;
  Destination& destination_;
  Few<absl::crc32c_t> crcs_;
  std::atomic<size_t> unread_;
};

struct Task {
  ChunkReader* reader;
  size_t stretch;
  absl::Status status;
};

absl::Status RunTasks(std::span<Task> tasks, uint64_t total, const Progress& progress) {
  std::atomic<size_t> next = 0;
  std::atomic<uint64_t> done = 0;
  const auto work = [&](const Progress& report) {
    const absl::Cleanup stop_others = [&] { next = tasks.size(); };
    const auto buffer = std::make_unique_for_overwrite<std::byte[]>(kBufferBytes);
    uint64_t reported = 0;
    for (size_t i = next++; i < tasks.size(); i = next++) {
      Task& task = tasks[i];
      task.status = task.reader->Read(task.stretch, {buffer.get(), kBufferBytes});
      const uint64_t now = done += task.reader->BytesOf(task.stretch);
      if (task.status.ok() && report && now - reported >= kReportBytes && now < total)
        task.status = report(reported = now, total);
      if (!task.status.ok()) return;
    }
  };
  session::RunOnThreads(total / kReportBytes, [&] { work(progress); }, [&] { work({}); });
  for (const Task& task : tasks) TN_RETURN_IF_ERROR(task.status);
  return absl::OkStatus();
}

absl::Status CheckReadable(const Catalog& catalog, const CheckpointEntry& entry) {
  if (entry.is_readable()) return catalog.CheckComplete(entry);
  return absl::UnimplementedError(absl::StrCat(catalog.path.native(), ": ",
                                               TensorCalled(entry.name), " is ", entry.dtype_name,
                                               ", which Tenon does not hold"));
}

}  // namespace

absl::StatusOr<const CheckpointEntry*> Require(const Checkpoint& checkpoint,
                                               std::string_view name) {
  if (const CheckpointEntry* entry = checkpoint.Find(name)) return entry;
  return absl::NotFoundError(
      absl::StrCat(checkpoint.path().native(), " has no ", TensorCalled(name)));
}

absl::StatusOr<std::vector<AnyTensor>> LoadAll(const Catalog& catalog, std::span<const Load> loads,
                                               OutOfMemoryPolicy policy, const Progress& progress) {
  for (const Load& load : loads) TN_RETURN_IF_ERROR(CheckReadable(catalog, *load.entry));
  std::vector<Destination> destinations;
  destinations.reserve(loads.size());  // Readers refer to them.
  std::deque<ChunkReader> readers;
  std::vector<Task> tasks;
  uint64_t total = 0;
  for (const Load& load : loads) {
    Destination& destination = destinations.emplace_back(policy);
    if (const absl::Status status = destination.Allocate(catalog, load); !status.ok())
      return Within(catalog.path.native(), Within(TensorCalled(load.entry->name), status));
    for (const Chunk& chunk : catalog.ChunksOf(*load.entry)) {
      ChunkReader& reader = readers.emplace_back(chunk, destination);
      for (size_t i = 0; i < reader.stretch_count(); ++i) tasks.push_back({&reader, i});
    }
    total += load.entry->bytes;
  }
  TN_RETURN_IF_ERROR(RunTasks(tasks, total, progress));

  std::vector<AnyTensor> tensors;
  for (Destination& destination : destinations) TN_RETURN_IF_ERROR(destination.Finish(tensors));
  if (progress) TN_RETURN_IF_ERROR(progress(total, total));
  return tensors;
}

absl::StatusOr<std::vector<AnyTensor>> LoadRequests(const Checkpoint& checkpoint,
                                                    std::span<const Checkpoint::Request> requests,
                                                    OutOfMemoryPolicy policy,
                                                    const Progress& progress) {
  std::vector<Load> loads;
  loads.reserve(requests.size());
  for (const auto& [name, device] : requests) {
    TN_ASSIGN_OR_RETURN(const CheckpointEntry* entry, Require(checkpoint, name));
    loads.push_back({entry, {entry->shape, {Region::Whole(entry->shape)}}, 0, {device}});
  }
  return LoadAll(checkpoint.catalog(), loads, policy, progress);
}

}  // namespace tenon::checkpoint
