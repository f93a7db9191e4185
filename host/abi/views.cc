// Tensors that a plugin makes by itself: in host memory, or over a buffer that exists already.
#include <algorithm>
#include <cstdint>
#include <cstring>
#include <memory>
#include <string>
#include <utility>

#include "tenon/host/abi/handles.h"
#include "tenon/host/abi/tensorflow_api.h"
#include "tenon/host/internal/log.h"
#include "tenon/host/internal/tensor_proto.h"

namespace tenon::internal {
namespace {

constexpr size_t kAlignment = 64;

struct View final : Storage {
  using Storage::Storage;

  std::shared_ptr<const void> owner;
};

struct Layout {
  size_t bytes() const { return size * SizeOf(dtype); }

  DType dtype;
  Shape shape;
  int64_t size;
};

// Fails unless such a tensor fits in `room` bytes.
absl::StatusOr<Layout> LayOut(TF_DataType dtype, const int64_t* dims, int rank, size_t room) {
  if (rank < 0) return InvalidArgument("the rank is ", rank);
  Layout layout = {FromAbi(dtype), Shape(dims, dims + rank)};
  if (!kAllDTypes.contains(layout.dtype))
    return InvalidArgument("Tenon holds numbers and bools, not ", NameOf(layout.dtype));
  TN_ASSIGN_OR_RETURN(layout.size, CountElements(layout.dtype, layout.shape));
  if (layout.bytes() <= room) return layout;
  return InvalidArgument(Describe(layout.dtype, layout.shape), " does not fit in ", room, " bytes");
}

AnyTensor MakeView(Device* device, const Layout& layout, std::shared_ptr<const void> data) {
  auto view = std::make_unique<View>(device, layout.dtype, layout.shape, layout.size);
  view->data = const_cast<void*>(data.get());
  view->is_view = true;
  view->owner = std::move(data);
  return AnyTensor(std::move(view));
}

AnyTensor ViewOf(const AnyTensor& tensor, const Layout& layout) {
  // Plugins copy a handle this way.
  if (layout.dtype == tensor.dtype() && layout.shape == tensor.shape()) return tensor;
  // Views of views share one owner, and so form no chain.
  if (const auto* view = dynamic_cast<const View*>(tensor.storage()))
    return MakeView(tensor.device(), layout, view->owner);
  return MakeView(tensor.device(), layout, {std::make_shared<AnyTensor>(tensor), tensor.data()});
}

absl::StatusOr<AnyTensor> AllocateOnHost(TF_DataType dtype, const int64_t* dims, int rank,
                                         size_t bytes) {
  TN_ASSIGN_OR_RETURN(const Layout layout, LayOut(dtype, dims, rank, bytes));
  // The plugin may use every byte that it asked for, and counts on the alignment.
  const auto padded = static_cast<int64_t>(std::max(bytes, kAlignment));
  if (layout.bytes() == static_cast<size_t>(padded))
    return AnyTensor::Allocate(kHost, layout.dtype, layout.shape);
  TN_ASSIGN_OR_RETURN(const AnyTensor buffer, AnyTensor::Allocate(kHost, DType::kUInt8, {padded}));
  return ViewOf(buffer, layout);
}

absl::Status Bitcast(const AnyTensor& from, TF_DataType dtype, const int64_t* dims, int rank,
                     AnyTensor& to) {
  TN_ASSIGN_OR_RETURN(const Layout layout, LayOut(dtype, dims, rank, SIZE_MAX));
  if (!kAllDTypes.contains(from.dtype()) || layout.bytes() != from.bytes()) {
    return InvalidArgument("cannot take ", from.Describe(), " for ",
                           Describe(layout.dtype, layout.shape));
  }
  to = ViewOf(from, layout);
  return absl::OkStatus();
}

absl::StatusOr<AnyTensor> ParseTensor(const TF_Buffer& buffer) {
  proto::TensorProto message;
  if (buffer.length > INT32_MAX ||
      !message.ParseFromArray(buffer.data, static_cast<int>(buffer.length)))
    return InvalidArgument("the buffer is not a TensorProto message");
  if (message.tensor_shape().unknown_rank()) return InvalidArgument("the rank is unknown");
  Shape shape;
  for (const auto& dim : message.tensor_shape().dim()) shape.push_back(dim.size());
  const auto dtype = static_cast<TF_DataType>(message.dtype());
  const auto rank = static_cast<int>(shape.size());
  TN_ASSIGN_OR_RETURN(const Layout layout, LayOut(dtype, shape.data(), rank, SIZE_MAX));
  const size_t content_size = message.tensor_content().size();
  if (content_size != 0 && content_size != layout.bytes()) {
    return InvalidArgument("tensor_content has ", content_size, " bytes, and ",
                           Describe(layout.dtype, shape), " needs ", layout.bytes());
  }

  TN_ASSIGN_OR_RETURN(AnyTensor tensor, AllocateOnHost(dtype, shape.data(), rank, layout.bytes()));
  std::string values =
      content_size != 0 ? message.tensor_content() : GetListedBytes(message, layout.dtype);
  if (layout.dtype == DType::kBool) {
    for (char& value : values) value = value != 0 ? 1 : 0;
  }
  // The last listed element repeats to the end. With none, every element is zero.
  const size_t element_size = SizeOf(layout.dtype);
  values.resize(std::max(values.size() / element_size, size_t{1}) * element_size);
  auto* data = static_cast<char*>(const_cast<void*>(tensor.data()));
  for (size_t offset = values.copy(data, layout.bytes()); offset < layout.bytes();
       offset += element_size)
    values.copy(data + offset, element_size, values.size() - element_size);
  return tensor;
}

// For functions that have no status.
bool Check(const char* function, const absl::Status& outcome) {
  if (!outcome.ok()) Log(absl::StrCat(function, ": ", outcome.message()));
  return outcome.ok();
}

}  // namespace
}  // namespace tenon::internal

namespace internal = tenon::internal;

TF_Tensor* TF_AllocateTensor(TF_DataType dtype, const int64_t* dims, int rank, size_t bytes) {
  const auto tensor = internal::AllocateOnHost(dtype, dims, rank, bytes);
  return internal::Check(__func__, tensor.status()) ? internal::NewHandle(*tensor) : nullptr;
}

TF_Tensor* TF_NewTensor(TF_DataType dtype, const int64_t* dims, int rank, void* data, size_t bytes,
                        void (*release)(void*, size_t, void*), void* argument) {
  std::shared_ptr<void> owned(data, [=](void* memory) {
    if (release != nullptr) release(memory, bytes, argument);
  });
  const auto layout = internal::LayOut(dtype, dims, rank, bytes);
  if (!internal::Check(__func__, layout.status())) return nullptr;
  if (reinterpret_cast<uintptr_t>(data) % internal::kAlignment == 0)
    return internal::NewHandle(internal::MakeView(tenon::kHost, *layout, std::move(owned)));
  TF_Tensor* copy = TF_AllocateTensor(dtype, dims, rank, bytes);
  if (copy != nullptr && layout->bytes() > 0) std::memcpy(TF_TensorData(copy), data, bytes);
  return copy;
}

void TF_TensorFromProto(const TF_Buffer* from, TF_Tensor* to, TF_Status* status) {
  const absl::StatusOr<tenon::AnyTensor> tensor = internal::ParseTensor(*from);
  *status = internal::Within(__func__, tensor.status());
  if (tensor.ok()) to->tensor = *tensor;
}

TF_Tensor* TF_TensorMaybeMove(TF_Tensor* tensor) {
  return tensor->tensor.is_shared() ? nullptr : tensor;
}

void TF_TensorBitcastFrom(const TF_Tensor* from, TF_DataType dtype, TF_Tensor* to,
                          const int64_t* dims, int rank, TF_Status* status) {
  *status =
      internal::Within(__func__, internal::Bitcast(from->tensor, dtype, dims, rank, to->tensor));
}

void TF_SetShape(TF_Tensor* tensor, const int64_t* dims, int rank) {
  const auto layout = internal::LayOut(TF_TensorType(tensor), dims, rank, tensor->tensor.bytes());
  if (internal::Check(__func__, layout.status()))
    tensor->tensor = internal::ViewOf(tensor->tensor, *layout);
}

size_t TF_TensorDefaultAlignment() { return internal::kAlignment; }

// Plugins assert this before they look at a tensor. The host keeps its smallest ones in place,
// where they are aligned to all that they can hold.
bool TF_TensorIsAligned(const TF_Tensor* tensor) {
  const size_t alignment = tensor->tensor.bytes() <= 16 ? 16 : internal::kAlignment;
  return tensor->tensor.bytes() == 0 ||
         reinterpret_cast<uintptr_t>(tensor->tensor.data()) % alignment == 0;
}
