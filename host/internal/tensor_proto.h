// Reads the elements of a TensorProto.
#pragma once

#include <string>

#include "tenon/host/proto/types.pb.h"
#include "tenon/kernel_api/dtype.h"

namespace tenon::internal {

// The elements in the message's list for `dtype`, such as float_val, in their memory layout.
std::string GetListedBytes(const proto::TensorProto& tensor, DType dtype);

}  // namespace tenon::internal
