// The readers, on files that are truncated, corrupt or false.
#include <leveldb/env.h>
#include <leveldb/table_builder.h>
#include <sys/stat.h>

#include <catch2/generators/catch_generators.hpp>
#include <functional>
#include <random>

#include "absl/strings/str_cat.h"
#include "tenon/session/checkpoint/internal/checksum.h"
#include "tenon/session/checkpoint/proto/bundle.pb.h"
#include "tenon/session/checkpoint/tests/support.h"
#include "tenon/session/checkpoint/tests/tables.h"

namespace {

thread_local size_t largest_allocation = 0;

}  // namespace

// Sees the blocks that LevelDB asks for.
[[gnu::noinline]] void* operator new[](size_t bytes) {
  largest_allocation = std::max(largest_allocation, bytes);
  return operator new(bytes);
}
[[gnu::noinline]] void operator delete[](void* address) noexcept { operator delete(address); }
[[gnu::noinline]] void operator delete[](void* address, size_t) noexcept {
  operator delete(address);
}

namespace tenon {
namespace {

using checkpoint::Table;
using Values = std::map<std::string, std::string>;

void SaveSample(const Path& path) {
  const Partitioned sliced = {{VariableOf(Counting({2, 1})), VariableOf(Counting({2, 2}, 5))}, 1};
  Must(SaveCheckpoint(path, {{"plain", Counting({3})}, {"sliced", sliced}},
                      {.object_graph = !path.has_extension()}));
}

absl::StatusOr<Values> ReadEverything(const Path& path) {
  TN_ASSIGN_OR_RETURN(const Checkpoint checkpoint, Checkpoint::Open(path));
  Values values;
  for (const CheckpointEntry& entry : checkpoint.entries()) {
    if (entry.dtype == DType::kString) {
      TN_ASSIGN_OR_RETURN(values[entry.name], checkpoint.ReadString(entry.name));
    } else {
      TN_ASSIGN_OR_RETURN(const AnyTensor tensor, checkpoint.Read(entry.name));
      REQUIRE(tensor.bytes() < 100);
      values[entry.name] = tensor.Describe() + BytesOf(tensor);
    }
  }
  return values;
}

void Mutate(std::string& bytes, std::mt19937& random) {
  const std::string_view words[] = {"\xff\xff\xff\xff\x0f",
                                    "\xff\xff\xff\xff\xff\xff\xff\xff\x7f",
                                    "99999999999",
                                    "-1",
                                    "[",
                                    "{\"a\":"};
  for (auto edits = 1 + random() % 3; edits > 0 && !bytes.empty(); --edits) {
    const size_t at = random() % bytes.size();
    const std::string_view word = words[random() % std::size(words)];
    if (const auto kind = random() % 8; kind == 0) {
      bytes.erase(at, 1 + random() % 4);
    } else if (kind < 3) {
      bytes.replace(at, kind == 1 ? word.size() : 1, word);
    } else {
      bytes[at] = static_cast<char>(kind < 6 ? bytes[at] ^ (1 << random() % 8) : random());
    }
  }
}

std::string Safetensors(const std::string& header, size_t data_bytes) {
  const uint64_t length = header.size();
  return std::string(reinterpret_cast<const char*>(&length), 8) + header +
         std::string(data_bytes, '\0');
}

TEST_CASE("A file that is cut anywhere does not open") {
  const ScratchFolder folder;
  const std::string file = GENERATE("m.index", "m.data-00000-of-00001", "m.safetensors");
  const Path path = folder / (file == "m.safetensors" ? file : "m");
  SaveSample(path);
  const std::string whole = Contents(folder / file);
  for (size_t size = 0; size < whole.size(); ++size) {
    Overwrite(folder / file, whole.substr(0, size));
    REQUIRE_THAT(ErrorOf(Checkpoint::Open(path)),
                 StartsWith("DATA_LOSS") && ContainsSubstring(file + ": it is truncated"));
  }
}

TEST_CASE("No flipped bit of a bundle passes as a value") {
  const ScratchFolder folder;
  SaveSample(folder / "m");
  const Values expected = Must(ReadEverything(folder / "m"));
  const std::string file = GENERATE("m.index", "m.data-00000-of-00001");
  const std::string whole = Contents(folder / file);
  for (size_t bit = 0; bit < 8 * whole.size(); ++bit) {
    std::string flipped = whole;
    flipped[bit / 8] = static_cast<char>(flipped[bit / 8] ^ (1 << bit % 8));
    Overwrite(folder / file, flipped);
    const absl::StatusOr<Values> actual = ReadEverything(folder / "m");
    if (actual.ok() && file == "m.index") {
      REQUIRE(*actual == expected);  // The table has padding.
    } else {
      REQUIRE_THAT(ErrorOf(actual), StartsWith("DATA_LOSS") && ContainsSubstring(file));
    }
  }
  if (file != "m.index") {
    CHECK_THAT(ErrorOf(ConvertCheckpoint(Must(Checkpoint::Open(folder / "m")), folder / "copy")),
               EndsWith("its checksum does not match"));
  }
}

TEST_CASE("A flipped bit is found in any part of a tensor that several threads read") {
  const ScratchFolder folder;
  Must(SaveCheckpoint(folder / "m", {{"w", Counting({1'300'000})}}));
  const Path file = folder / "m.data-00000-of-00001";
  std::string data = Contents(file);
  data[GENERATE(0, 3'000'000, 5'199'999)] ^= 1;
  Overwrite(file, data);
  CHECK_THAT(ErrorOf(Must(Checkpoint::Open(folder / "m")).Read("w")),
             EndsWith("its checksum does not match"));
}

TEST_CASE("Fuzzed files give a value or an error, and allocate little") {
  const ScratchFolder folder;
  const std::string_view part = GENERATE("index", "block", "entry", "safetensors");
  const Path path = folder / (part == "safetensors" ? "m.safetensors" : "m.index");
  SaveSample(part == "safetensors" ? path : folder / "m");
  const std::string whole = Contents(path);
  std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed)

  // The last two keep their checksums right, to get past them.
  const auto fuzz = [&] {
    std::string bytes = whole;
    if (part == "entry") {
      Table table = Must(checkpoint::RowsOf(whole));
      Mutate(std::next(table.begin(), static_cast<int>(random() % table.size()))->second, random);
      return checkpoint::EncodeTable(table);
    }
    Mutate(bytes, random);
    if (part != "block") return bytes;
    const auto* footer = reinterpret_cast<const uint8_t*>(whole.data() + whole.size() - 48);
    const size_t crc_offset = (footer[0] & 0x7f) + (footer[1] << 7) - 4;
    bytes.resize(whole.size());
    const uint32_t crc = checkpoint::Masked(absl::ComputeCrc32c(bytes.substr(0, crc_offset)));
    return bytes.substr(0, crc_offset) + std::string(reinterpret_cast<const char*>(&crc), 4) +
           whole.substr(crc_offset + 4);
  };
  std::set<std::string> outcomes;
  for (int round = 0; round < 5000; ++round) {
    Overwrite(path, fuzz());
    largest_allocation = 0;
    const absl::Status status = ReadEverything(path).status();
    REQUIRE(largest_allocation < 1 << 20);
    if (!status.ok()) REQUIRE_THAT(ErrorOf(status), ContainsSubstring(folder / "m"));
    outcomes.insert(status.ToString());
  }
  CHECK(outcomes.size() > 5);
}

TEST_CASE("An index that lies is refused with the cause") {
  using Entry = proto::BundleEntryProto;
  const auto [name, lie, cause] =
      GENERATE(table<std::string, std::function<void(Entry&)>, std::string>({
          {"plain", [](Entry& e) { e.mutable_shape()->add_dim()->set_size(1 << 30); }, "needs"},
          {"plain", [](Entry& e) { e.mutable_shape()->add_dim()->set_size(-1); }, "impossible"},
          {"plain", [](Entry& e) { e.set_offset(INT64_MAX); }, "truncated"},
          {"plain", [](Entry& e) { e.set_offset(4); }, "overlap"},
          {"plain", [](Entry& e) { e.set_shard_id(1); }, "is in shard 1 of 1"},
          {"sliced", [](Entry& e) { e.mutable_slices()->RemoveLast(); }, "leave a gap"},
          {"sliced", [](Entry& e) { *e.mutable_slices(1) = e.slices(0); }, "a slice twice"},
          {"sliced", [](Entry& e) { e.mutable_shape()->mutable_dim(0)->set_size(1LL << 40); },
           "leave a gap"},
          {"sliced", [](Entry& e) { e.mutable_shape()->mutable_dim(0)->set_size(1); }, "outside"},
      }));
  const ScratchFolder folder;
  SaveSample(folder / "m");
  Table table = Must(checkpoint::RowsOf(Contents(folder / "m.index")));
  std::string& row = table.at(absl::StrCat(name, kVariableValueSuffix));
  Entry entry;
  REQUIRE(entry.ParseFromString(row));
  lie(entry);
  row = entry.SerializeAsString();
  Overwrite(folder / "m.index", checkpoint::EncodeTable(table));
  CHECK_THAT(ErrorOf(ReadEverything(folder / "m")),
             StartsWith("DATA_LOSS") && ContainsSubstring(name) && ContainsSubstring(cause));
}

TEST_CASE("A safetensors header that lies is refused with the cause") {
  const std::string good = R"({"dtype":"U8","shape":[4],"data_offsets":[0,4]})";
  const auto [header, cause] = GENERATE_COPY(table<std::string, std::string>({
      {"[]", "not a JSON object"},
      {"{}", "4 of its bytes belong to no tensor"},
      {R"({"a":)" + good + R"(,"a":)" + good + "}", "comes twice"},
      {R"({"a":)" + good + R"(,"b":)" + good + "}", "overlap"},
      {R"({"a":{"dtype":"U8","shape":[4]}})", "lacks"},
      {R"({"a":{"dtype":"U8","shape":[-4],"data_offsets":[0,4]}})", "bad 'shape'"},
      {R"({"a":{"dtype":"U8","shape":[[4]],"data_offsets":[0,4]}})", "bad 'shape'"},
      {R"({"a":{"dtype":"U8","shape":[4],"data_offsets":[4,0]}})", "bad 'data_offsets'"},
      {R"({"a":{"dtype":"F32","shape":[4],"data_offsets":[0,4]}})", "needs 16"},
      {R"({"a":{"dtype":"U8","shape":[4294967296,4294967296],"data_offsets":[0,4]}})", "overflows"},
      {R"({"a":{"notes":)" + std::string(100'000, '['), "nested too deeply"},
      {R"({"__metadata__":{"a":1}})", "not a string"},
  }));
  const ScratchFolder folder;
  Overwrite(folder / "m.safetensors", Safetensors(header, 4));
  CHECK_THAT(ErrorOf(Checkpoint::Open(folder / "m.safetensors")),
             StartsWith("DATA_LOSS") && ContainsSubstring(cause));
}

TEST_CASE("What is too large, missing or not a file is refused unread") {
  const ScratchFolder folder;
  Overwrite(folder / "big.index", "");
  resize_file(folder / "big.index", 1ULL << 40);
  CHECK_THAT(ErrorOf(Checkpoint::Open(folder / "big")), EndsWith("the limit is 100000000"));
  Overwrite(folder / "big.safetensors", "\1\1\1\1\1");
  resize_file(folder / "big.safetensors", 1ULL << 40);
  CHECK_THAT(ErrorOf(Checkpoint::Open(folder / "big.safetensors")),
             EndsWith("the limit is 100000000"));
  REQUIRE(mkfifo((folder / "pipe.index").c_str(), 0600) == 0);
  CHECK_THAT(ErrorOf(Checkpoint::Open(folder / "pipe")), EndsWith("is not a regular file"));
  SaveSample(folder / "m");
  remove(folder / "m.data-00000-of-00001");
  CHECK_THAT(ErrorOf(Checkpoint::Open(folder / "m")),
             StartsWith("DATA_LOSS") && ContainsSubstring("m.data-00000-of-00001"));
}

TEST_CASE("An index may be compressed, as early TensorFlow's are, but not without bound") {
  const ScratchFolder folder;
  const size_t length = GENERATE(100, 100'000);
  Table table;
  for (int i = 0; i < 16; ++i) table[std::string(length, 'k') + std::to_string(i)] = "value";
  leveldb::WritableFile* opened = nullptr;
  REQUIRE(leveldb::Env::Default()->NewWritableFile(folder / "table", &opened).ok());
  const std::unique_ptr<leveldb::WritableFile> file(opened);
  leveldb::Options options;
  options.block_size = 1 << 20;
  leveldb::TableBuilder builder(options, opened);
  for (const auto& [key, value] : table) builder.Add(key, value);
  REQUIRE((builder.Finish().ok() && file->Close().ok()));

  const std::string contents = Contents(folder / "table");
  REQUIRE(contents.size() < checkpoint::EncodeTable(table).size());
  if (length == 100) {
    CHECK(Must(checkpoint::RowsOf(contents)) == table);
  } else {
    CHECK_THAT(ErrorOf(checkpoint::RowsOf(contents)), ContainsSubstring("times its size"));
  }
}

}  // namespace
}  // namespace tenon
