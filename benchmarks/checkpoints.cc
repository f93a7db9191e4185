#include "tenon/benchmarks/checkpoints.h"

#include <fcntl.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <filesystem>
#include <memory>
#include <thread>

#include "absl/strings/str_cat.h"
#include "tenon/benchmarks/bare_loops.h"
#include "tenon/session/checkpoint/assign.h"
#include "tenon/session/checkpoint/save.h"

namespace tenon::benchmarks {
namespace {

using Path = std::filesystem::path;
using Shapes = std::vector<Shape>;

// Its 161 trainable tensors.
Shapes ResNet50() {
  Shapes shapes = {{2048, 1000}, {1000}};
  const auto convolution = [&](int64_t size, int64_t inputs, int64_t outputs) {
    shapes.insert(shapes.end(), {{size, size, inputs, outputs}, {outputs}, {outputs}});
  };
  convolution(7, 3, 64);
  int64_t inputs = 64;
  for (const auto& [width, blocks] : {std::pair{64L, 3}, {128, 4}, {256, 6}, {512, 3}}) {
    convolution(1, inputs, 4 * width);
    for (int block = 0; block < blocks; ++block, inputs = 4 * width) {
      convolution(1, inputs, width);
      convolution(3, width, width);
      convolution(1, width, 4 * width);
    }
  }
  return shapes;
}

std::vector<std::pair<const char*, Shapes>> Models() {
  return {{"16", {{16}}},
          {"1000x256", Shapes(1000, {256})},
          {"10000x256", Shapes(10'000, {256})},
          {"resnet50", ResNet50()},
          {"1GB", Shapes(100, {2'500'000})}};
}

// A path in a new folder, which lasts as long as the pointer.
absl::StatusOr<std::shared_ptr<const Path>> ScratchPath(const char* name) {
  std::string folder = std::filesystem::temp_directory_path() / "tenon-bench-XXXXXX";
  if (mkdtemp(folder.data()) == nullptr) return absl::ErrnoToStatus(errno, folder);
  return std::shared_ptr<const Path>(new Path(Path(folder) / name), [](const Path* path) {
    std::filesystem::remove_all(path->parent_path());
    delete path;
  });
}

enum class Direction { kSave, kRestore, kConvert };

absl::StatusOr<Loop> Prepare(Device& device, const Shapes& shapes, const char* name,
                             Direction direction) {
  std::vector<CheckpointItem> items;
  for (const Shape& shape : shapes) {
    TN_ASSIGN_OR_RETURN(const AnyTensor value, AnyTensor::Full(&device, DType::kFloat, shape, 1));
    TN_ASSIGN_OR_RETURN(const AnyVariable variable, AnyVariable::Create(device, value));
    items.push_back({absl::StrCat("layer_", items.size()), variable});
  }
  TN_ASSIGN_OR_RETURN(const auto path, ScratchPath(name));
  TN_RETURN_IF_ERROR(SaveCheckpoint(*path, items));
  if (direction == Direction::kSave) return Repeat([=] { return SaveCheckpoint(*path, items); });
  if (direction == Direction::kRestore)
    return Repeat([=] { return AssignFromCheckpoint(*path, items).status(); });
  return Repeat([path] {
    TN_ASSIGN_OR_RETURN(const Checkpoint from, Checkpoint::Open(*path));
    return ConvertCheckpoint(from, path->native() + ".safetensors").status();
  });
}

// Each core reads a share.
bool ReadBare(int file, std::span<char> bytes) {
  constexpr size_t kLeastShare = 2 << 20;
  const size_t share =
      std::max(kLeastShare, bytes.size() / std::thread::hardware_concurrency() + 1);
  std::atomic<ssize_t> count = 0;
  const auto read_from = [&](size_t start) {
    count += pread(file, &bytes[start], std::min(share, bytes.size() - start),
                   static_cast<off_t>(start));
  };
  std::vector<std::jthread> helpers;
  for (size_t start = share; start < bytes.size(); start += share)
    helpers.emplace_back(read_from, start);
  read_from(0);
  helpers.clear();
  return count == std::ssize(bytes);
}

absl::Status MoveBare(const Path& path, std::vector<char>& bytes, Direction direction) {
  const bool saves = direction != Direction::kRestore;
  const int file = open(path.c_str(), saves ? O_WRONLY | O_CREAT | O_TRUNC : O_RDONLY, 0600);
  const bool is_done =
      saves ? write(file, bytes.data(), bytes.size()) == std::ssize(bytes) && fsync(file) == 0
            : ReadBare(file, bytes);
  close(file);
  return is_done ? absl::OkStatus() : absl::UnknownError(path.native() + " failed");
}

absl::StatusOr<Loop> PrepareBare(const Shapes& shapes, Direction direction) {
  const auto bytes = std::make_shared<std::vector<char>>();
  for (const Shape& shape : shapes)
    bytes->resize(bytes->size() + sizeof(float) * *CountElements(DType::kFloat, shape), 1);
  TN_ASSIGN_OR_RETURN(const auto path, ScratchPath("bytes"));
  TN_RETURN_IF_ERROR(MoveBare(*path, *bytes, Direction::kSave));
  return Repeat([=] { return MoveBare(*path, *bytes, direction); });
}

struct Workload {
  const char* name;
  const char* file;
  Direction direction;
};

constexpr Workload kWorkloads[] = {
    {"save-bundle", "model", Direction::kSave},
    {"load-bundle", "model", Direction::kRestore},
    {"save-safetensors", "model.safetensors", Direction::kSave},
    {"load-safetensors", "model.safetensors", Direction::kRestore},
    {"convert", "model", Direction::kConvert},
};

}  // namespace

void AddCheckpointWorkloads(Device& device, std::vector<Entry>& entries) {
  for (const Workload& workload : kWorkloads) {
    for (const auto& [size, shapes] : Models()) {
      entries.push_back({workload.name, size, device.name(), &device, [=, &device] {
                           return Prepare(device, shapes, workload.file, workload.direction);
                         }});
    }
  }
}

void AddBareFiles(Device& device, std::vector<Entry>& entries) {
  for (const Workload& workload : kWorkloads) {
    for (const auto& [size, shapes] : Models()) {
      entries.push_back({workload.name, size, kBareLoop, &device,
                         [=] { return PrepareBare(shapes, workload.direction); }});
    }
  }
}

}  // namespace tenon::benchmarks
