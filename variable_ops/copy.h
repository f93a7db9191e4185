// The copy functor that every kernel gives the host.
#pragma once

#include "tenon/kernel_api/context.h"
#include "tenon/kernel_api/device.h"
#include "tenon/kernel_api/tensor.h"

namespace tenon::plugin {

struct CopyOn {
  explicit CopyOn(const Context& ctx) : ctx(ctx) {}

  Status operator()(const Tensor& source, const MutableTensor& dest) const {
    const size_t bytes = source.bytes();
    return bytes == 0 ? Status()
                      : ctx.device<Device>().Copy(dest.mutable_data(), source.data(), bytes);
  }

  const Context& ctx;
};

}  // namespace tenon::plugin
