// What a variable's handle says about it. Reading it takes no lock, but is too slow for a hot path.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

#include "tenon/kernel_api/context.h"
#include "tenon/kernel_api/status.h"

namespace tenon::plugin {

struct VariableHandle {
  std::string container;
  std::string name;
  DType dtype = DType::kInvalid;  // A handle need not say.
};

namespace internal {

inline uint64_t TakeVarint(std::string_view& bytes) {
  uint64_t value = 0;
  for (int shift = 0; shift < 64 && !bytes.empty(); shift += 7) {
    const auto byte = static_cast<uint8_t>(bytes.front());
    bytes.remove_prefix(1);
    value |= uint64_t{byte & 0x7FU} << shift;
    if (byte < 0x80) break;
  }
  return value;
}

// Calls visit(number, integer, bytes) for each field of a protobuf message that has only varint
// and length-delimited ones. A plugin cannot link the protobuf library: its host has another.
template <class Visit>
void ForEachField(std::string_view message, Visit visit) {
  while (!message.empty()) {
    const uint64_t tag = TakeVarint(message);
    const uint64_t integer = TakeVarint(message);
    const std::string_view bytes = message.substr(0, (tag & 7) == 2 ? integer : 0);
    message.remove_prefix(bytes.size());
    visit(tag >> 3, integer, bytes);
  }
}

inline VariableHandle ParseResourceHandleProto(std::string_view message) {
  enum : uint64_t { kContainer = 2, kName = 3, kDTypesAndShapes = 6, kDType = 1 };
  VariableHandle handle;
  ForEachField(message, [&](uint64_t field, uint64_t, std::string_view bytes) {
    if (field == kContainer) handle.container = bytes;
    if (field == kName) handle.name = bytes;
    if (field != kDTypesAndShapes || handle.dtype != DType::kInvalid) return;
    ForEachField(bytes, [&](uint64_t inner, uint64_t integer, std::string_view) {
      if (inner == kDType) handle.dtype = static_cast<DType>(integer);
    });
  });
  return handle;
}

}  // namespace internal

inline Result<VariableHandle> InspectVariable(const Context& ctx, int input) {
  const std::unique_ptr<TF_Buffer, void (*)(TF_Buffer*)> buffer(host.TF_NewBuffer(),
                                                                host.TF_DeleteBuffer);
  host.TF_GetSerializedResourceHandleProto(ctx.handle(), input, buffer.get(), ctx.status().get());
  TN_RETURN_IF_ERROR(ctx.status().Take());
  return internal::ParseResourceHandleProto(
      {static_cast<const char*>(buffer->data), buffer->length});
}

// As in "variable 'dense/bias'", for messages.
inline std::string DescribeVariable(const Context& ctx, int input) {
  Result<VariableHandle> handle = InspectVariable(ctx, input);
  return handle.ok() ? Text("variable '", handle->name, "'") : Text("variable ", input);
}

}  // namespace tenon::plugin
