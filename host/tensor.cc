#include "tenon/host/tensor.h"

#include <sys/mman.h>

#include <cstdlib>
#include <memory>

#include "absl/container/fixed_array.h"
#include "absl/strings/str_cat.h"
#include "tenon/host/device.h"
#include "tenon/host/internal/device_driver.h"
#include "tenon/host/internal/device_storage.h"
#include "tenon/host/internal/errors.h"
#include "tenon/host/internal/fork.h"
#include "tenon/host/internal/observer.h"
#include "tenon/host/internal/tensor_copy.h"
#include "tenon/host/waiter.h"

namespace tenon {
namespace {

using internal::InvalidArgument;
using internal::observer;
using internal::Storage;

constexpr size_t kHugePage = 2 << 20;

struct EmptyStorage final : Storage {
  EmptyStorage() : Storage(kHost, DType::kInvalid, Shape{0}, 0) {}
};

struct HostStorage final : Storage {
  HostStorage(DType dtype, const Shape& shape, int64_t size) : Storage(kHost, dtype, shape, size) {
    if (bytes <= sizeof small) {
      data = small;
    } else if (posix_memalign(&data, 64, bytes) != 0) {
      data = nullptr;
    } else if (bytes >= 2 * kHugePage) {
      // Faults on small pages would take several times as long as filling the buffer.
      void* first = data;
      size_t rest = bytes;
      std::align(kHugePage, 0, first, rest);
      madvise(first, rest / kHugePage * kHugePage, MADV_HUGEPAGE);
    }
  }

  ~HostStorage() override {
    if (observer != nullptr && data != nullptr) observer->Free(*this, {});
    if (data != small) std::free(data);
  }

  alignas(16) std::byte small[16];
};

template <class T>
absl::Status Fill(const AnyTensor& dest, T value) {
  const absl::FixedArray<T> pattern(std::min<int64_t>(dest.size(), 1 << 14), value);
  return internal::FillTensor(dest, std::as_bytes(std::span(pattern.data(), pattern.size())));
}

absl::Status CheckPlain(DType dtype) {
  if (kAllDTypes.contains(dtype)) return absl::OkStatus();
  if (dtype == DType::kInvalid) return InvalidArgument("the tensor holds no value");
  return absl::UnimplementedError(
      absl::StrCat("Tenon holds numbers and bools, not ", NameOf(dtype)));
}

absl::Status CheckByteCount(DType dtype, const Shape& shape, size_t bytes) {
  TN_RETURN_IF_ERROR(CheckPlain(dtype));
  TN_ASSIGN_OR_RETURN(const int64_t size, CountElements(dtype, shape));
  if (bytes == size * SizeOf(dtype)) return absl::OkStatus();
  return InvalidArgument(Describe(dtype, shape), " takes ", size * SizeOf(dtype), " bytes, not ",
                         bytes);
}

absl::Status CheckPiece(const AnyTensor& tensor, size_t offset, size_t bytes) {
  TN_RETURN_IF_ERROR(CheckPlain(tensor.dtype()));
  if (offset <= tensor.bytes() && bytes <= tensor.bytes() - offset) return absl::OkStatus();
  return InvalidArgument(tensor.Describe(), " takes ", tensor.bytes(), " bytes, so it lacks ",
                         bytes, " at offset ", offset);
}

}  // namespace

const Storage& internal::NoStorage() { return Singleton<EmptyStorage>(); }

void AnyTensor::Delete(Storage* storage) { delete storage; }

absl::StatusOr<AnyTensor> AnyTensor::Allocate(Device* device, DType dtype, const Shape& shape) {
  TN_RETURN_IF_ERROR(CheckPlain(dtype));
  TN_ASSIGN_OR_RETURN(const int64_t size, CountElements(dtype, shape));
  if (size * SizeOf(dtype) >= Waiter::kLongBytes) {
    if (Waiter* waiter = Waiter::Current()) waiter->OnLongWork();
  }
  if (device == kHost) {
    AnyTensor tensor(std::make_unique<HostStorage>(dtype, shape, size));
    if (tensor.data() == nullptr && internal::DeviceDriver::ReleaseAllCaches())
      tensor = AnyTensor(std::make_unique<HostStorage>(dtype, shape, size));
    if (tensor.data() != nullptr) return tensor;
    return absl::ResourceExhaustedError(
        absl::StrCat("the host has no room for ", tensor.Describe()));
  }
  return internal::AllocateOnDevice(*device, dtype, shape, size);
}

absl::StatusOr<AnyTensor> AnyTensor::FromBytes(Device* device, DType dtype, const Shape& shape,
                                               std::span<const std::byte> bytes) {
  TN_RETURN_IF_ERROR(CheckByteCount(dtype, shape, bytes.size()));
  TN_ASSIGN_OR_RETURN(AnyTensor tensor, Allocate(device, dtype, shape));
  TN_RETURN_IF_ERROR(internal::WriteTensor(tensor, bytes.data()));
  return tensor;
}

absl::StatusOr<AnyTensor> AnyTensor::Full(Device* device, DType dtype, const Shape& shape,
                                          double value) {
  TN_ASSIGN_OR_RETURN(AnyTensor tensor, Allocate(device, dtype, shape));
  TN_RETURN_IF_ERROR(VisitDType(dtype, [&]<class T>(std::type_identity<T>) {
    if constexpr (Floating<T>) {
      return Fill(tensor, T(static_cast<std::conditional_t<sizeof(T) == 2, float, T>>(value)));
    } else {
      return InvalidArgument("expected a floating dtype, got ", NameOf(dtype));
    }
  }));
  return tensor;
}

absl::Status AnyTensor::CopyTo(std::span<std::byte> dest) const {
  TN_RETURN_IF_ERROR(CheckByteCount(dtype(), shape(), dest.size()));
  return internal::ReadPiece(*this, 0, dest);
}

absl::Status AnyTensor::CopyPieceTo(size_t offset, std::span<std::byte> dest) const {
  TN_RETURN_IF_ERROR(CheckPiece(*this, offset, dest.size()));
  return internal::ReadPiece(*this, offset, dest);
}

absl::StatusOr<AnyTensor> AnyTensor::To(Device* target) const {
  if (has_value() && target == device()) return *this;
  TN_ASSIGN_OR_RETURN(AnyTensor copy, Allocate(target, dtype(), shape()));
  TN_RETURN_IF_ERROR(internal::CopyTensor(copy, *this));
  return copy;
}

absl::Status AnyTensor::CheckDType(DType wanted) const {
  if (dtype() == wanted) return absl::OkStatus();
  return InvalidArgument("the tensor is ", Describe(), ", not ", NameOf(wanted));
}

absl::StatusOr<TensorBuilder> TensorBuilder::Create(Device* device, DType dtype,
                                                    const Shape& shape) {
  TN_ASSIGN_OR_RETURN(AnyTensor tensor, AnyTensor::Allocate(device, dtype, shape));
  internal::PrepareForPieces(tensor);
  return TensorBuilder(std::move(tensor));
}

absl::Status TensorBuilder::Write(size_t offset, std::span<const std::byte> piece) {
  TN_RETURN_IF_ERROR(CheckPiece(tensor_, offset, piece.size()));
  return internal::WritePiece(tensor_, offset, piece);
}

}  // namespace tenon
