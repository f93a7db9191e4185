// ResourceCountUpTo.
#pragma once

#include <cstdint>
#include <type_traits>

#include "tenon/kernel_api/context.h"
#include "tenon/kernel_api/variables.h"
#include "tenon/variable_ops/copy.h"

namespace tenon::plugin {

// The output is in host memory, since the count has to come back anyway.
template <Integral Count>
struct CountUpToKernel {
  static Result<CountUpToKernel> Create(const Attributes& attributes) {
    TN_ASSIGN_OR_RETURN(const int64_t limit, attributes.Int("limit"));
    return CountUpToKernel{limit};
  }

  Status Run(const Context& ctx) const {
    TN_ASSIGN_OR_RETURN(const auto locked, LockedVariables<Access::kDenseWrite>::Lock(
                                               ctx, 1, kDTypeOf<Count>, CopyOn(ctx)));
    if (locked[0].rank() != 0) {
      return InvalidArgument(DescribeVariable(ctx, 0), " is ", locked[0].Describe(),
                             ", it must be a scalar");
    }
    TN_ASSIGN_OR_RETURN(const MutableTensor output, ctx.AllocateOutput(0, kDTypeOf<Count>, {}));
    auto& count = *static_cast<Count*>(output.mutable_data());
    auto& device = ctx.device<Device>();
    TN_RETURN_IF_ERROR(device.Download(&count, locked[0].data(), sizeof count));
    TN_RETURN_IF_ERROR(device.Synchronize());
    if (count >= limit)
      return Error(TF_OUT_OF_RANGE, DescribeVariable(ctx, 0), " has reached its limit of ", limit);
    const auto next = static_cast<std::make_unsigned_t<Count>>(count) + 1;
    return device.Upload(locked[0].mutable_data(), &next, sizeof next);
  }

  int64_t limit;
};

}  // namespace tenon::plugin
