#include "tenon/session/checkpoint/internal/table.h"

#include <leveldb/env.h>
#include <leveldb/iterator.h>
#include <leveldb/options.h>
#include <leveldb/table.h>
#include <leveldb/table_builder.h>
#include <snappy.h>

#include <cstdint>
#include <cstring>
#include <memory>
#include <optional>

#include "absl/status/statusor.h"
#include "google/protobuf/io/coded_stream.h"
#include "tenon/session/checkpoint/internal/errors.h"

namespace tenon::checkpoint {
namespace {

using google::protobuf::io::CodedInputStream;

constexpr size_t kFooterBytes = 48;
constexpr size_t kTrailerBytes = 5;  // After each block: its compression, and a CRC.
constexpr std::string_view kMagic = "\x57\xfb\x80\x8b\x24\x75\x47\xdb";
// Keys share prefixes and blocks may be compressed, so a file could unpack to any size.
constexpr size_t kMaxExpansion = 128;

struct MemoryReader final : leveldb::RandomAccessFile {
  explicit MemoryReader(std::string_view contents) : contents(contents) {}

  leveldb::Status Read(uint64_t offset, size_t count, leveldb::Slice* result,
                       char* /*scratch*/) const override {
    const std::string_view part = contents.substr(std::min(offset, contents.size()), count);
    *result = {part.data(), part.size()};
    return {};
  }

  std::string_view contents;
};

struct MemoryWriter final : leveldb::WritableFile {
  leveldb::Status Append(const leveldb::Slice& data) override {
    contents.append(data.data(), data.size());
    return {};
  }
  leveldb::Status Close() override { return {}; }
  leveldb::Status Flush() override { return {}; }
  leveldb::Status Sync() override { return {}; }

  std::string contents;
};

// Varints are the same in LevelDB and protobuf.
CodedInputStream StreamOf(std::string_view bytes) {
  return CodedInputStream(reinterpret_cast<const uint8_t*>(bytes.data()),
                          static_cast<int>(bytes.size()));
}

// Follows a handle to a block, which must lie within `rest`, a tail of `contents`. Then `rest`
// starts after it. The result ends with the byte that gives the compression.
absl::StatusOr<std::string_view> TakeBlock(CodedInputStream& handle, std::string_view contents,
                                           std::string_view& rest) {
  uint64_t offset = 0;
  uint64_t size = 0;
  if (!handle.ReadVarint64(&offset) || !handle.ReadVarint64(&size) || offset > contents.size() ||
      size > contents.size() || offset < contents.size() - rest.size() ||
      offset + size + kTrailerBytes > contents.size())
    return DataLoss("a block lies outside the file, or on another");
  rest = contents.substr(offset + size + kTrailerBytes);
  return contents.substr(offset, size + 1);
}

// A block holds entries, then the offsets of some of them, then the number of those offsets.
absl::Status VisitValues(std::string_view block,
                         absl::FunctionRef<absl::Status(std::string_view)> visit) {
  const bool is_compressed = block.back() == leveldb::kSnappyCompression;
  block.remove_suffix(1);
  std::string unpacked;
  if (is_compressed) {
    if (!snappy::IsValidCompressedBuffer(block.data(), block.size()) ||
        !snappy::Uncompress(block.data(), block.size(), &unpacked) || unpacked.size() > INT32_MAX)
      return DataLoss("a block does not decompress");
    block = unpacked;
  }
  uint32_t offsets = 0;
  if (block.size() >= 4) std::memcpy(&offsets, block.data() + block.size() - 4, 4);
  if (offsets == 0 || offsets >= block.size() / 4) return DataLoss("a block has a bad trailer");
  const size_t end = block.size() - 4 * (size_t{offsets} + 1);
  if (block.substr(end, 4) != std::string_view("\0\0\0\0", 4))
    return DataLoss("a block has a bad trailer");

  for (std::string_view rest = block.substr(0, end); !rest.empty();) {
    CodedInputStream entry = StreamOf(rest);
    uint64_t shared = 0;
    uint64_t key = 0;
    uint64_t value = 0;
    if (!entry.ReadVarint64(&shared) || !entry.ReadVarint64(&key) || !entry.ReadVarint64(&value) ||
        key > rest.size() || value > rest.size() ||
        entry.CurrentPosition() + key + value > rest.size())
      return DataLoss("an entry runs past the end of its block");
    rest.remove_prefix(entry.CurrentPosition() + key);
    TN_RETURN_IF_ERROR(visit(rest.substr(0, value)));
    rest.remove_prefix(value);
  }
  return absl::OkStatus();
}

// LevelDB allocates and reads as much as the file tells it to. So this checks all that it trusts.
absl::Status CheckSizes(std::string_view contents) {
  if (contents.size() < kFooterBytes || !contents.ends_with(kMagic))
    return DataLoss("it is truncated, or is not a bundle's index: it lacks the footer");
  CodedInputStream footer = StreamOf(contents.substr(contents.size() - kFooterBytes));
  std::string_view rest = contents;
  TN_RETURN_IF_ERROR(TakeBlock(footer, contents, rest).status());  // Unused metadata.
  TN_ASSIGN_OR_RETURN(const std::string_view handles, TakeBlock(footer, contents, rest));
  rest = contents;
  return VisitValues(handles, [&](std::string_view value) -> absl::Status {
    CodedInputStream handle = StreamOf(value);
    TN_ASSIGN_OR_RETURN(const std::string_view block, TakeBlock(handle, contents, rest));
    return VisitValues(block, [](std::string_view) { return absl::OkStatus(); });
  });
}

}  // namespace

absl::Status DecodeTable(std::string_view file, std::string_view contents, VisitRow visit) {
  TN_RETURN_IF_ERROR(Within(file, CheckSizes(contents)));
  MemoryReader reader(contents);
  leveldb::Options options;
  options.paranoid_checks = true;
  leveldb::Table* opened = nullptr;
  const leveldb::Status status = leveldb::Table::Open(options, &reader, contents.size(), &opened);
  if (!status.ok()) return DataLoss(file, ": ", status.ToString());
  const std::unique_ptr<leveldb::Table> owner(opened);

  leveldb::ReadOptions verified;
  verified.verify_checksums = true;
  const std::unique_ptr<leveldb::Iterator> row(opened->NewIterator(verified));
  std::optional<std::string> previous;
  size_t unpacked_bytes = 0;
  // The iterator goes on past a corrupt block.
  for (row->SeekToFirst(); row->Valid() && row->status().ok(); row->Next()) {
    const std::string_view key(row->key().data(), row->key().size());
    const std::string_view value(row->value().data(), row->value().size());
    unpacked_bytes += key.size() + value.size();
    if (unpacked_bytes > kMaxExpansion * contents.size())
      return DataLoss(file, ": it unpacks to over ", kMaxExpansion, " times its size");
    if (key <= previous) return DataLoss(file, ": its keys are out of order");
    previous = key;
    TN_RETURN_IF_ERROR(visit(key, value));
  }
  return row->status().ok() ? absl::OkStatus() : DataLoss(file, ": ", row->status().ToString());
}

std::string EncodeTable(const Table& table) {
  leveldb::Options options;
  options.compression = leveldb::kNoCompression;  // Not every build of TensorFlow has Snappy.
  MemoryWriter file;
  leveldb::TableBuilder builder(options, &file);
  for (const auto& [key, value] : table) builder.Add(key, value);
  builder.Finish();
  return std::move(file.contents);
}

}  // namespace tenon::checkpoint
