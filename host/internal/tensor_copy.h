// Copies of a tensor's bytes, whole or in pieces, on devices with and without linear addresses.
//
// On a device without them, a transfer can only start at a tensor's first byte. These functions
// then use a host copy of the tensor. No other code may add an offset to a tensor's address.
#pragma once

#include <cstddef>
#include <span>
#include <utility>

#include "absl/status/status.h"
#include "tenon/host/tensor.h"

namespace tenon::internal {

// Writes all of `dest` from host memory.
absl::Status WriteTensor(const AnyTensor& dest, const void* source);

// Writes all of `dest` from `source`, which has the same size and is on any other device or the
// host. Has finished with `source` on return.
absl::Status CopyTensor(const AnyTensor& dest, const AnyTensor& source);

// Repeats `pattern`, which is not longer than `dest`, over all of `dest`.
absl::Status FillTensor(const AnyTensor& dest, std::span<const std::byte> pattern);

// Must precede WritePiece on a tensor that AnyTensor::Allocate has just returned.
void PrepareForPieces(const AnyTensor& dest);

// Thread-safe for pieces that do not overlap. `dest` is valid once every byte has been written.
absl::Status WritePiece(const AnyTensor& dest, size_t offset, std::span<const std::byte> piece);

// Without linear addresses this also downloads the bytes before `offset`. Use PieceReader in loops.
absl::Status ReadPiece(const AnyTensor& source, size_t offset, std::span<std::byte> piece);

// Reads a tensor in pieces, in time that is linear in its size.
class PieceReader {
 public:
  explicit PieceReader(AnyTensor source) : source_(std::move(source)) {}

  absl::Status operator()(size_t offset, std::span<std::byte> piece);

 private:
  AnyTensor source_;
};

}  // namespace tenon::internal
