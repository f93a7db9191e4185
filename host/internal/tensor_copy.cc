#include "tenon/host/internal/tensor_copy.h"

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <memory>
#include <mutex>

#include "tenon/host/device.h"
#include "tenon/host/internal/device_driver.h"
#include "tenon/host/internal/device_storage.h"

namespace tenon::internal {
namespace {

// Bounds the host memory that a copy between two devices with linear addresses needs.
constexpr size_t kPieceBytes = 16 << 20;

bool AllowsOffsets(const AnyTensor& tensor) {
  return tensor.device() == kHost || tensor.device()->driver().has_linear_addresses();
}

// `offset` must be 0 unless AllowsOffsets(tensor).
std::byte* GetAddress(const AnyTensor& tensor, size_t offset) {
  return static_cast<std::byte*>(tensor.storage()->data) + offset;
}

absl::Status WriteBytes(const AnyTensor& dest, size_t offset, const void* source, size_t bytes) {
  if (bytes == 0) return absl::OkStatus();
  void* address = GetAddress(dest, offset);
  if (dest.device() != kHost) return dest.device()->driver().Upload(address, source, bytes);
  std::memcpy(address, source, bytes);
  return absl::OkStatus();
}

absl::Status ReadBytes(const AnyTensor& source, size_t offset, void* dest, size_t bytes) {
  const void* address = GetAddress(source, offset);
  if (source.device() != kHost) return source.device()->driver().Download(dest, address, bytes);
  if (bytes > 0) std::memcpy(dest, address, bytes);
  return absl::OkStatus();
}

absl::StatusOr<AnyTensor> AllocateHostBytes(size_t bytes) {
  return AnyTensor::Allocate(kHost, DType::kUInt8, {static_cast<int64_t>(bytes)});
}

absl::Status CopyThroughHost(const AnyTensor& dest, const AnyTensor& source) {
  const size_t bytes = source.bytes();
  const size_t piece_bytes =
      AllowsOffsets(dest) && AllowsOffsets(source) ? std::min(bytes, kPieceBytes) : bytes;
  TN_ASSIGN_OR_RETURN(const AnyTensor piece, AllocateHostBytes(piece_bytes));
  for (size_t offset = 0; offset < bytes; offset += piece_bytes) {
    const size_t count = std::min(piece_bytes, bytes - offset);
    TN_RETURN_IF_ERROR(ReadBytes(source, offset, GetAddress(piece, 0), count));
    TN_RETURN_IF_ERROR(WriteBytes(dest, offset, piece.data(), count));
  }
  return absl::OkStatus();
}

}  // namespace

absl::Status WriteTensor(const AnyTensor& dest, const void* source) {
  return WriteBytes(dest, 0, source, dest.bytes());
}

absl::Status CopyTensor(const AnyTensor& dest, const AnyTensor& source) {
  if (source.device() == kHost) return WriteTensor(dest, source.data());
  if (dest.device() == kHost || source.bytes() == 0)
    return ReadBytes(source, 0, GetAddress(dest, 0), source.bytes());
  DeviceDriver& driver = source.device()->driver();
  DeviceDriver& peer = dest.device()->driver();
  if (!driver.CanCopyToPeer(peer)) return CopyThroughHost(dest, source);
  return driver.CopyToPeer(peer, GetAddress(dest, 0), source.data(), source.bytes());
}

absl::Status FillTensor(const AnyTensor& dest, std::span<const std::byte> pattern) {
  if (!AllowsOffsets(dest) && pattern.size() < dest.bytes()) {
    TN_ASSIGN_OR_RETURN(const AnyTensor host_copy, AllocateHostBytes(dest.bytes()));
    TN_RETURN_IF_ERROR(FillTensor(host_copy, pattern));
    return WriteTensor(dest, host_copy.data());
  }
  TN_RETURN_IF_ERROR(WriteBytes(dest, 0, pattern.data(), pattern.size()));
  for (size_t filled_bytes = pattern.size(); filled_bytes < dest.bytes(); filled_bytes *= 2) {
    const size_t count = std::min(filled_bytes, dest.bytes() - filled_bytes);
    TN_RETURN_IF_ERROR(
        dest.device() == kHost
            ? WriteBytes(dest, filled_bytes, dest.data(), count)
            : dest.device()->driver().Copy(GetAddress(dest, filled_bytes), dest.data(), count));
  }
  return absl::OkStatus();
}

void PrepareForPieces(const AnyTensor& dest) {
  if (AllowsOffsets(dest)) return;
  static_cast<DeviceStorage*>(dest.storage())->pending_upload =
      std::make_unique<DeviceStorage::PendingUpload>();
}

absl::Status WritePiece(const AnyTensor& dest, size_t offset, std::span<const std::byte> piece) {
  if (AllowsOffsets(dest) || piece.empty())
    return WriteBytes(dest, offset, piece.data(), piece.size());

  auto& [mutex, host_copy, written_bytes] =
      *static_cast<DeviceStorage*>(dest.storage())->pending_upload;
  const std::lock_guard lock(mutex);
  const void* contents = piece.data();
  if (piece.size() < dest.bytes()) {
    if (!host_copy.has_value()) {
      const bool was_uploaded = written_bytes >= dest.bytes();
      TN_ASSIGN_OR_RETURN(host_copy,
                          was_uploaded ? dest.To(kHost) : AllocateHostBytes(dest.bytes()));
    }
    std::memcpy(GetAddress(host_copy, offset), piece.data(), piece.size());
    contents = host_copy.data();
  }
  // TensorBuilder::Finish cannot report an error, so the last piece triggers the upload.
  if (written_bytes + piece.size() >= dest.bytes()) {
    TN_RETURN_IF_ERROR(WriteTensor(dest, contents));
    host_copy = AnyTensor();
  }
  written_bytes += piece.size();
  return absl::OkStatus();
}

absl::Status ReadPiece(const AnyTensor& source, size_t offset, std::span<std::byte> piece) {
  if (piece.empty()) offset = 0;
  if (offset == 0 || AllowsOffsets(source))
    return ReadBytes(source, offset, piece.data(), piece.size());
  TN_ASSIGN_OR_RETURN(const AnyTensor prefix, AllocateHostBytes(offset + piece.size()));
  TN_RETURN_IF_ERROR(ReadBytes(source, 0, GetAddress(prefix, 0), prefix.bytes()));
  return ReadBytes(prefix, offset, piece.data(), piece.size());
}

absl::Status PieceReader::operator()(size_t offset, std::span<std::byte> piece) {
  if (piece.size() < source_.bytes() && !AllowsOffsets(source_)) {
    TN_ASSIGN_OR_RETURN(source_, source_.To(kHost));
  }
  return source_.CopyPieceTo(offset, piece);
}

}  // namespace tenon::internal
