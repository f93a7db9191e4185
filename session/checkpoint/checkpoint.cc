#include "tenon/session/checkpoint/checkpoint.h"

#include <algorithm>

#include "tenon/session/checkpoint/internal/bundle.h"
#include "tenon/session/checkpoint/internal/checksum.h"
#include "tenon/session/checkpoint/internal/errors.h"
#include "tenon/session/checkpoint/internal/load.h"
#include "tenon/session/checkpoint/internal/paths.h"
#include "tenon/session/checkpoint/internal/safetensors.h"

namespace tenon {

using checkpoint::Catalog;
using checkpoint::TensorCalled;

Checkpoint::Checkpoint(std::shared_ptr<const Catalog> catalog) : catalog_(std::move(catalog)) {}

absl::StatusOr<Checkpoint> Checkpoint::Open(const std::filesystem::path& path) {
  auto catalog = std::make_shared<Catalog>();
  TN_ASSIGN_OR_RETURN(catalog->path, checkpoint::FindSource(path));
  TN_RETURN_IF_ERROR(checkpoint::IsSafetensors(path) ? OpenSafetensors(*catalog)
                                                     : OpenBundle(*catalog));
  return Checkpoint(std::move(catalog));
}

const std::filesystem::path& Checkpoint::path() const { return catalog_->path; }
std::span<const CheckpointEntry> Checkpoint::entries() const { return catalog_->entries; }

const CheckpointEntry* Checkpoint::Find(std::string_view name) const {
  const auto find = [this](std::string_view key) {
    const auto found = std::ranges::lower_bound(catalog_->entries, key, {}, &CheckpointEntry::name);
    return found != catalog_->entries.end() && found->name == key ? &*found : nullptr;
  };
  const CheckpointEntry* entry = find(name);
  return entry != nullptr ? entry : find(absl::StrCat(name, kVariableValueSuffix));
}

absl::StatusOr<AnyTensor> Checkpoint::Read(std::string_view name, Device* device,
                                           const Progress& progress) const {
  const Request request = {name, device};
  TN_ASSIGN_OR_RETURN(std::vector<AnyTensor> tensors, ReadAll({&request, 1}, progress));
  return std::move(tensors.front());
}

absl::StatusOr<std::vector<AnyTensor>> Checkpoint::ReadAll(std::span<const Request> requests,
                                                           const Progress& progress) const {
  return checkpoint::LoadRequests(*this, requests, checkpoint::OutOfMemoryPolicy::kFail, progress);
}

absl::StatusOr<std::string> Checkpoint::ReadString(std::string_view name) const {
  constexpr uint64_t kMaxBytes = INT32_MAX;  // As for any protocol buffer.
  TN_ASSIGN_OR_RETURN(const CheckpointEntry* entry, checkpoint::Require(*this, name));
  const std::string subject = absl::StrCat(path().native(), ": ", TensorCalled(entry->name));
  if (entry->dtype != DType::kString || !entry->shape.empty() || entry->bytes > kMaxBytes)
    return checkpoint::InvalidArgument(subject, " is not a single string of under 2 GiB");

  const checkpoint::Chunk& chunk = catalog_->ChunksOf(*entry).front();
  std::string stored(chunk.bytes, '\0');
  const std::span bytes = std::as_writable_bytes(std::span(stored));
  TN_RETURN_IF_ERROR(chunk.file->Read(chunk.offset, bytes));
  checkpoint::Checksum checksum(DType::kString, 1);
  checksum.Add(bytes);
  TN_RETURN_IF_ERROR(chunk.Verify(entry->name, checksum.crc()));

  const auto last_of_length = std::ranges::find_if(stored, [](uint8_t c) { return c < 0x80; });
  const size_t header_bytes = last_of_length - stored.begin() + 1 + sizeof(uint32_t);
  if (header_bytes > stored.size() ||
      !stored.starts_with(checkpoint::StringHeader(stored.size() - header_bytes)))
    return checkpoint::DataLoss(subject, " is not as long as it says");
  stored.erase(0, header_bytes);
  return stored;
}

}  // namespace tenon
