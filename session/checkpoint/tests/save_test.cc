// Saving, reading back and converting.
#include <sys/resource.h>
#include <cstring>
#include <future>

#include <atomic>
#include <catch2/generators/catch_generators.hpp>
#include <random>
#include <thread>

#include "absl/strings/str_cat.h"
#include "tenon/host/borrow.h"
#include "tenon/host/optimizers.h"
#include "tenon/session/checkpoint/tests/support.h"

namespace tenon {
namespace {

int64_t PeakKibibytes() {
  rusage usage;
  getrusage(RUSAGE_SELF, &usage);
  return usage.ru_maxrss;
}

TEST_CASE("Every dtype comes back bit for bit, on every device") {
  const ScratchFolder folder;
  const Path path = folder / GENERATE("new/folders/model", "model.safetensors");
  Device& device = TestDevice(GENERATE("CPU", "VULKAN"));
  std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed)
  std::vector<CheckpointItem> items;
  for (const DType dtype : kElementDTypes) {
    if (dtype == DType::kComplex128 && path.has_extension()) continue;
    for (const Shape& shape : {Shape{}, {0, 3}, {3, 1, 5}, {70'001}}) {
      std::vector<std::byte> bytes(Must(CountElements(dtype, shape)) * SizeOf(dtype));
      for (std::byte& byte : bytes)
        byte = static_cast<std::byte>(random() % (dtype == DType::kBool ? 2 : 256));
      items.push_back(
          {Describe(dtype, shape), Must(AnyTensor::FromBytes(&device, dtype, shape, bytes))});
    }
  }
  Must(SaveCheckpoint(path, items));

  const Checkpoint checkpoint = Must(Checkpoint::Open(path));
  CHECK(checkpoint.entries().size() == items.size());
  for (const auto& [name, value] : items) {
    const AnyTensor read = Must(checkpoint.Read(name, &device));
    CHECK(read.device() == &device);
    CHECK(read.Describe() == name);
    CHECK((BytesOf(read) == BytesOf(std::get<AnyTensor>(value))));
  }
}

TEST_CASE("A bundle is found by its prefix, its index or its folder") {
  const ScratchFolder folder;
  Must(SaveCheckpoint(folder / "ünï \"1\"", {{"w", Counting({1}, 1)}}));
  Must(SaveCheckpoint(folder / "best.index", {{"w", Counting({1}, 2)}}, {.make_latest = false}));
  CHECK(Stored(folder.path, "w") == Floats{1});
  CHECK(Stored(folder / "", "w") == Floats{1});
  CHECK(Stored(folder / "best", "w") == Floats{2});
  CHECK(Stored(folder / "best.index", "w") == Floats{2});

  Overwrite(folder / "checkpoint", GENERATE("\r\nmodel_checkpoint_path: \"best\"\r\n\r\n",
                                            "\xef\xbb\xbfmodel_checkpoint_path: 'best'",
                                            "model_checkpoint_path: \"/since/moved/best\"",
                                            R"(model_checkpoint_path: "C:\\runs\\best")"));
  CHECK(Stored(folder.path, "w") == Floats{2});
}

TEST_CASE("A bundle whose prefix ends in a slash is found by its folder") {
  const ScratchFolder folder;
  Must(SaveCheckpoint(folder / "m", {{"w", Counting({1}, 1)}}, {.make_latest = false}));
  for (const std::string ending : {".index", ".data-00000-of-00001"})
    std::filesystem::rename(folder / ("m" + ending), folder / ending);
  CHECK(Stored(folder.path, "w") == Floats{1});
  Overwrite(folder / "checkpoint", "model_checkpoint_path: '.'");
  CHECK(Stored(folder.path, "w") == Floats{1});
  Must(SaveCheckpoint(folder / "m", {{"w", Counting({1}, 2)}}));
  CHECK(Stored(folder / "", "w") == Floats{2});
}

TEST_CASE("A copy of a folder never gives what was saved in the original since") {
  const ScratchFolder folder;
  const Path original = folder / "run/m";
  Must(SaveCheckpoint(original, {{"w", Counting({1}, 1)}}));
  Overwrite(folder / "run/checkpoint", "model_checkpoint_path: '" + original.native() + "'");
  std::filesystem::copy(folder / "run", folder / "backup");
  CHECK(Must(Checkpoint::Open(folder / "backup")).path() == folder / "backup/m");

  Must(SaveCheckpoint(original, {{"w", Counting({1}, 2)}}, {.make_latest = false}));
  CHECK(Stored(folder / "run", "w") == Floats{2});
  CHECK_THAT(ErrorOf(Checkpoint::Open(folder / "backup")),
             ContainsSubstring("run/m', which differs from"));
}

TEST_CASE("A bundle is not mistaken for a folder of its name") {
  const ScratchFolder folder;
  Must(SaveCheckpoint(folder / "run/m", {{"w", Counting({1}, 1)}}));
  CHECK_THAT(ErrorOf(ConvertCheckpoint(Must(Checkpoint::Open(folder / "run")), folder / "run")),
             ContainsSubstring("is a folder"));
  CHECK(folder.List() == Names{"run"});

  Must(SaveCheckpoint(folder / "run.index", {{"w", Counting({1}, 2)}}));
  CHECK_THAT(ErrorOf(Checkpoint::Open(folder / "run")), ContainsSubstring("is both"));
  CHECK(Stored(folder / "run/", "w") == Floats{1});
  CHECK(Stored(folder / "run.index", "w") == Floats{2});
}

TEST_CASE("A CheckpointManager's latest is replaced only by a bundle that it can restore") {
  const ScratchFolder folder;
  const std::vector<CheckpointItem> items = {{"w", Counting({1})}};
  Overwrite(folder / "checkpoint",
            "model_checkpoint_path: 'ckpt-1' all_model_checkpoint_paths: 'ckpt-1' "
            "all_model_checkpoint_timestamps: 1");
  CHECK_THAT(ErrorOf(SaveCheckpoint(folder / "m", items)), StartsWith("FAILED_PRECONDITION"));
  CHECK(folder.List() == Names{"checkpoint"});
  Must(SaveCheckpoint(folder / "m", items, {.make_latest = false}));
  Must(SaveCheckpoint(folder / "m.safetensors", items));
  Must(SaveCheckpoint(folder / "n", items, {.object_graph = true}));
  CHECK(Must(Checkpoint::Open(folder.path)).path() == folder / "n");
}

TEST_CASE("A path that leads to no checkpoint says why") {
  const ScratchFolder folder;
  CHECK_THAT(ErrorOf(Checkpoint::Open(folder / "model")),
             StartsWith("NOT_FOUND") && ContainsSubstring("model.index"));
  CHECK_THAT(ErrorOf(Checkpoint::Open(folder.path)),
             StartsWith("NOT_FOUND") && EndsWith("has no 'checkpoint' file"));
  Must(SaveCheckpoint(folder / "m", {{"w", Counting({1})}}));
  Overwrite(folder / "checkpoint", "model_checkpoint_path: 'gone/m'");
  CHECK_THAT(ErrorOf(Checkpoint::Open(folder.path)),
             StartsWith("DATA_LOSS") && ContainsSubstring("names 'gone/m'"));
  Overwrite(folder / "checkpoint", "\nmy notes");
  CHECK_THAT(ErrorOf(Checkpoint::Open(folder.path)), ContainsSubstring("checkpoints: line 2"));
  CHECK_THAT(ErrorOf(Checkpoint::Open(folder / "checkpoint")),
             ContainsSubstring("is not a checkpoint"));
}

TEST_CASE("What cannot be saved is refused before anything is written") {
  const ScratchFolder folder;
  const AnyTensor one = Counting({1});
  const auto error = [&](const char* name, const std::vector<CheckpointItem>& items,
                         const SaveOptions& options = {}) {
    return ErrorOf(SaveCheckpoint(folder / name, items, options));
  };
  const AnyVariable unset = Must(AnyVariable::Uninitialized(TestDevice("CPU"), DType::kFloat, "u"));
  const AnyTensor wide = Must(Tensor<std::complex<double>>::Create(kHost, {}, {{1, 2}}));
  const Partitioned uneven = {{VariableOf(Counting({1, 2})), VariableOf(Counting({1, 3}))}};

  CHECK_THAT(error("m", {{"a", one}, {"a", one}}), EndsWith("'a' is given twice"));
  CHECK_THAT(error("m", {{"", one}}), ContainsSubstring("cannot be empty"));
  CHECK_THAT(error("m", {{"a", AnyTensor()}}), ContainsSubstring("holds no numbers"));
  CHECK_THAT(error("m", {{"a", unset}}), EndsWith("variable 'u' is uninitialized"));
  CHECK_THAT(error("m", {{"a", uneven}}), ContainsSubstring("[1,2] and [1,3] do not join"));
  CHECK_THAT(error("m", {{"a", one}}, {.shards = 0}), ContainsSubstring("shards is 0"));
  CHECK_THAT(error("m/", {{"a", one}}), ContainsSubstring("is a folder"));
  CHECK_THAT(error("m.safetensors", {{"a", wide}}), ContainsSubstring("is complex128"));
  CHECK_THAT(error("m.safetensors", {{"\xff", one}}), ContainsSubstring("not UTF-8"));
  CHECK_THAT(error("m.safetensors", {{"__metadata__", one}}), ContainsSubstring("for itself"));
  CHECK(folder.List().empty());
}

TEST_CASE("An object graph's variables are found by their paths") {
  const ScratchFolder folder;
  Must(SaveCheckpoint(folder / "m", {{"net/w", Counting({2})}}, {.object_graph = true}));
  const Checkpoint checkpoint = Must(Checkpoint::Open(folder / "m"));
  CHECK(checkpoint.Find("net/w")->name == "net/w/.ATTRIBUTES/VARIABLE_VALUE");
  CHECK_THAT(Must(checkpoint.ReadString(kObjectGraphKey)), EndsWith("/VARIABLE_VALUE"));
  CHECK_THAT(ErrorOf(checkpoint.Read(kObjectGraphKey)),
             StartsWith("UNIMPLEMENTED") && ContainsSubstring("is string"));

  CHECK(Must(ConvertCheckpoint(checkpoint, folder / "copy")).empty());
  CHECK(Must(Must(Checkpoint::Open(folder / "copy")).ReadString(kObjectGraphKey)) ==
        Must(checkpoint.ReadString(kObjectGraphKey)));
  CHECK(Must(Checkpoint::Open(folder.path)).path() == folder / "m");
  CHECK(Must(ConvertCheckpoint(checkpoint, folder / "m.safetensors")) ==
        std::vector{std::string(kObjectGraphKey)});
  CHECK(Stored(folder / "m.safetensors", "net/w") == Floats{0, 1});
}

TEST_CASE("A save over a SavedModel's variables keeps all that it does not replace") {
  const ScratchFolder folder;
  const Path prefix = folder / "variables/variables";
  Must(SaveCheckpoint(prefix, {{"a", Counting({1}, 1)}, {"b", Counting({1}, 2)}},
                      {.object_graph = true}));
  Overwrite(folder / GENERATE("saved_model.pb", "saved_model.pbtxt"), "");
  const auto graph = [&] {
    return Must(Must(Checkpoint::Open(prefix)).ReadString(kObjectGraphKey));
  };
  const std::string original = graph();

  const std::vector<CheckpointItem> items = {{"a", Counting({1}, 3)}};
  SECTION("by default") { Must(SaveCheckpoint(folder / "variables/./variables.index", items)); }
  SECTION("with an object graph") { Must(SaveCheckpoint(prefix, items, {.object_graph = true})); }
  SECTION("through a link") {
    std::filesystem::create_directory_symlink("variables", folder / "weights");
    Must(SaveCheckpoint(folder / "weights/variables", items));
  }
  SECTION("in a conversion") {
    const bool is_bundle = GENERATE(false, true);
    const Path source = folder / (is_bundle ? "new" : "new.safetensors");
    Must(SaveCheckpoint(source, items, {.object_graph = is_bundle}));
    Must(ConvertCheckpoint(Must(Checkpoint::Open(source)), prefix));
  }
  SECTION("while another thread replaces other tensors") {
    Must(SaveCheckpoint(prefix, {{"b", Counting({1}, 9)}}));
    std::future<absl::Status> other;
    const Progress race = [&](uint64_t, uint64_t) {
      if (other.valid()) return absl::OkStatus();
      other = std::async(std::launch::async,
                         [&] { return SaveCheckpoint(prefix, {{"b", Counting({1}, 2)}}); });
      other.wait_for(std::chrono::milliseconds(100));
      return absl::OkStatus();
    };
    Must(SaveCheckpoint(prefix, items, {.progress = race}));
    Must(other.get());
  }
  CHECK_THAT(ErrorOf(SaveCheckpoint(prefix, {{"c", Counting({1})}})),
             EndsWith("is a SavedModel's, which has no tensor 'c'"));
  CHECK_THAT(ErrorOf(SaveCheckpoint(prefix, {{"b", Must(Tensor<double>::Create(kHost, {}, {1}))}})),
             EndsWith("is float32[1], not float64[]"));
  CHECK_THAT(ErrorOf(SaveCheckpoint(prefix, {{"b", Counting({2})}})),
             EndsWith("is float32[1], not float32[2]"));
  CHECK(Must(Checkpoint::Open(prefix)).entries().size() == 3);
  CHECK(Stored(prefix, "a/.ATTRIBUTES/VARIABLE_VALUE") == Floats{3});
  CHECK(Stored(prefix, "b") == Floats{2});
  CHECK(graph() == original);
}

TEST_CASE("A SavedModel's damaged variables are replaced only once their index is deleted") {
  const ScratchFolder folder;
  const Path prefix = folder / "variables/variables";
  const std::vector<CheckpointItem> items = {{"a", Counting({2})}};
  Must(SaveCheckpoint(prefix, items));
  Overwrite(folder / "saved_model.pb", "");
  Overwrite(folder / "variables/variables.data-00000-of-00001", "");
  CHECK_THAT(ErrorOf(SaveCheckpoint(prefix, items)),
             ContainsSubstring("to replace them whole, delete"));
  std::filesystem::remove(folder / "variables/variables.index");
  Must(SaveCheckpoint(prefix, items));
  CHECK(Stored(prefix, "a") == Floats{0, 1});
}

TEST_CASE("A bundle can be converted onto itself") {
  const ScratchFolder folder;
  Must(SaveCheckpoint(folder / "m", {{"a", Counting({2})}, {"b", Counting({3})}}));
  Must(ConvertCheckpoint(Must(Checkpoint::Open(folder / "m")), folder / "m", {.shards = 2}));
  CHECK(Contents(folder / "m.data-00001-of-00002").size() == 12);
  CHECK(Stored(folder / "m", "b") == Floats{0, 1, 2});
}

TEST_CASE("Progress rises to the total, and can stop a save or a restore at any report") {
  const ScratchFolder folder;
  const Path path = folder / GENERATE("m", "m.safetensors");
  const Variable<float> w = VariableOf(Counting({1 << 21}, 1));
  Must(SaveCheckpoint(path, {{"w", Counting({1 << 21}, 2)}}));
  const Names files = folder.List();

  const bool stops_at_end = GENERATE(false, true);
  std::vector<uint64_t> reports;
  const Progress stop = [&](uint64_t done, uint64_t total) {
    reports.push_back(done);
    return !stops_at_end || done == total ? absl::CancelledError("enough") : absl::OkStatus();
  };
  CHECK(ErrorOf(SaveCheckpoint(path, {{"w", w}}, {.progress = stop})) == "CANCELLED: enough");
  CHECK(reports == (stops_at_end ? std::vector<uint64_t>{2 << 20, 4 << 20, 6 << 20, 8 << 20}
                                 : std::vector<uint64_t>{2 << 20}));
  CHECK(ErrorOf(AssignFromCheckpoint(path, {{"w", w}}, {.progress = stop})) == "CANCELLED: enough");
  CHECK(folder.List() == files);
  CHECK(Stored(path, "w").front() == 2);
  CHECK(ValuesOf(w).front() == 1);
}

TEST_CASE("A save copies no variable, even one that is copy-on-read") {
  const ScratchFolder folder;
  Device& device = TestDevice("CPU");
  const AnyVariable table = Must(
      AnyVariable::Create(device, Must(AnyTensor::Full(&device, DType::kFloat, {1 << 25}, 1))));
  table.EnableCopyOnRead();
  {
    // TSan does not see streamed stores, and its shadow of the table must not count in the peak.
    const WriteBorrow borrow = Must(WriteBorrow::Of({table}));
    std::memset(borrow[0].data, 1, borrow[0].bytes);
  }
  const uint64_t allocations = device.stats().allocations;
  const int64_t peak = PeakKibibytes();
  Must(SaveCheckpoint(folder / "m", {{"table", table}}));
  CHECK(device.stats().allocations == allocations);
  CHECK(PeakKibibytes() - peak < 16 << 10);
}

TEST_CASE("A save shows whole steps, and their count, while another thread trains") {
  const ScratchFolder folder;
  const Tensor<float> zero = Counting({1});
  const AnyTensor gradient = Counting({1}, -1);
  const Variable<float> a = VariableOf(zero, "CPU");
  const Variable<float> b = VariableOf(zero, "VULKAN");
  Sgd sgd = Must(Sgd::Create({a, b}, {.learning_rate = 1}));

  absl::Status training;
  std::jthread trainer([&](const std::stop_token& stop) {
    while (!stop.stop_requested()) {
      training.Update(sgd.Step({gradient, gradient}));
      std::this_thread::sleep_for(std::chrono::microseconds(20));
    }
  });
  std::set<int64_t> counts;
  for (int save = 0; save < 2000 && counts.size() < 20; ++save) {
    Must(SaveCheckpoint(folder / "m", {{"a", a}, {"sgd", &sgd}, {"b", b}}));
    const AnyTensor stored = Must(Must(Checkpoint::Open(folder / "m")).Read("sgd/step_count"));
    const int64_t count = Must(Must(Tensor<int64_t>::From(stored)).ToVector())[0];
    CHECK(Stored(folder / "m", "a") == Floats{static_cast<float>(count)});
    CHECK(Stored(folder / "m", "b") == Floats{static_cast<float>(count)});
    counts.insert(count);
  }
  trainer = {};
  Must(training);
  CHECK(counts.size() == 20);
}

}  // namespace
}  // namespace tenon
