// Gives a backend every variable op.
#pragma once

#include <string>
#include <utility>
#include <vector>

#include "tenon/kernel_api/registration.h"
#include "tenon/variable_ops/assign.h"
#include "tenon/variable_ops/backend.h"
#include "tenon/variable_ops/count_up_to.h"
#include "tenon/variable_ops/dense.h"
#include "tenon/variable_ops/gather.h"
#include "tenon/variable_ops/register_optimizers.h"
#include "tenon/variable_ops/rules/optimizers.h"
#include "tenon/variable_ops/scatter.h"
#include "tenon/variable_ops/slice_assign.h"

namespace tenon::plugin {
namespace internal {

struct KernelEntry {
  const char* op;
  DTypeSet dtypes;
  Status (*register_kernel)(const KernelSpec&);
  std::vector<std::string> host_memory = {"resource"};
  const char* dtype_attribute = "dtype";
  int priority = 0;
};

template <Backend B, int kRule>
constexpr auto kAssignUpdate =
    RegisterKernel<AssignUpdateKernel<B>, AssignUpdateKernel<B>::template Create<kRule>>;

template <Backend B, int kRule>
constexpr auto kAssignUpdateList =
    RegisterKernel<DenseKernel<B>, DenseKernel<B>::template CreateArithmetic<kRule>>;

template <Backend B, int kRule>
KernelEntry Scatter(const char* op, DTypeSet dtypes,
                    std::vector<std::string> host_memory = {"resource", "indices"}) {
  return {op, dtypes, RegisterKernel<ScatterKernel<B>, ScatterKernel<B>::template Create<kRule>>,
          std::move(host_memory)};
}

template <Backend B, int kRule>
KernelEntry ScatterNd(const char* op, DTypeSet dtypes) {
  return {op,
          dtypes,
          RegisterKernel<ScatterNdKernel<B>, ScatterNdKernel<B>::template Create<kRule>>,
          {"ref", "indices"},
          "T"};
}

template <Backend B>
std::vector<KernelEntry> KernelsForBothHosts() {
  using enum Arithmetic::Index;
  return {
      {"AssignVariableOp", kAllDTypes, RegisterKernel<AssignKernel>},
      {"AssignAddVariableOp", kNumericDTypes, kAssignUpdate<B, kAdd>},
      {"AssignSubVariableOp", kNumericDTypes, kAssignUpdate<B, kSub>},
      {"ResourceGather", kAllDTypes, RegisterKernel<GatherKernel<B>>, {"resource", "indices"}},
      {"ResourceGatherNd", kAllDTypes, RegisterKernel<GatherNdKernel<B>>, {"resource", "indices"}},
      Scatter<B, kUpdate>("ResourceScatterUpdate", kAllDTypes),
      Scatter<B, kAdd>("ResourceScatterAdd", kNumericDTypes),
      Scatter<B, kSub>("ResourceScatterSub", kNumericDTypes),
      Scatter<B, kMul>("ResourceScatterMul", kNumericDTypes),
      Scatter<B, kDiv>("ResourceScatterDiv", kFloatingDTypes | kComplexDTypes),
      Scatter<B, kDiv>("ResourceScatterDiv", kIntegralDTypes, {"resource", "indices", "updates"}),
      Scatter<B, kMin>("ResourceScatterMin", kRealDTypes),
      Scatter<B, kMax>("ResourceScatterMax", kRealDTypes),
      ScatterNd<B, kUpdate>("ResourceScatterNdUpdate", kAllDTypes),
      ScatterNd<B, kAdd>("ResourceScatterNdAdd", kNumericDTypes),
      ScatterNd<B, kSub>("ResourceScatterNdSub", kNumericDTypes),
      ScatterNd<B, kMin>("ResourceScatterNdMin", kRealDTypes),
      ScatterNd<B, kMax>("ResourceScatterNdMax", kRealDTypes),
      {"ResourceStridedSliceAssign",
       kAllDTypes,
       RegisterKernel<SliceAssignKernel<B>>,
       {"ref", "begin", "end", "strides"},
       "T",
       /*priority=*/-1},  // Yields to a plugin's own kernel, which may have a strided copy.
      {"ResourceCountUpTo",
       {DType::kInt32},
       RegisterKernel<CountUpToKernel<int32_t>>,
       {"resource", "output"},
       "T"},
      {"ResourceCountUpTo",
       {DType::kInt64},
       RegisterKernel<CountUpToKernel<int64_t>>,
       {"resource", "output"},
       "T"},
  };
}

template <Backend B>
std::vector<KernelEntry> KernelsForTenon() {
  return {
      {"ReadVariableOp", kAllDTypes, RegisterKernel<ReadKernel>},
      {"AssignVariableOpList", kAllDTypes, RegisterKernel<AssignKernel>},
      {"AssignAddVariableOpList", kNumericDTypes, kAssignUpdateList<B, Arithmetic::kAdd>},
      {"AssignSubVariableOpList", kNumericDTypes, kAssignUpdateList<B, Arithmetic::kSub>},
  };
}

template <Backend B>
Status RegisterEntries(const char* device_type, const std::vector<KernelEntry>& entries) {
  for (const KernelEntry& entry : entries) {
    TN_RETURN_IF_ERROR(ForEachDType<B>(entry.dtypes, [&](DType dtype) {
      return entry.register_kernel({entry.op,
                                    device_type,
                                    {{entry.dtype_attribute, dtype}},
                                    entry.host_memory,
                                    entry.priority});
    }));
  }
  return {};
}

// Takes every dtype that no other kernel does.
inline Status BlockFallbackKernels(const char* device_type) {
  for (const char* op : {"AssignVariableOp", "AssignAddVariableOp", "AssignSubVariableOp"}) {
    TN_RETURN_IF_ERROR(
        RegisterKernel<RefusingKernel>({op, device_type, {}, {"resource"}, /*priority=*/-1}));
  }
  return {};
}

}  // namespace internal

// Registers every op, for the dtypes that the backend declares. Pass it to TN_DEFINE_PLUGIN.
template <Backend B>
Status RegisterVariableOps(const char* device_type) {
  TN_RETURN_IF_ERROR(internal::RegisterEntries<B>(device_type, internal::KernelsForBothHosts<B>()));
  TN_RETURN_IF_ERROR(RegisterOptimizers<B, Optimizers>(device_type));
  if (!HostIsTenon()) return internal::BlockFallbackKernels(device_type);
  return internal::RegisterEntries<B>(device_type, internal::KernelsForTenon<B>());
}

}  // namespace tenon::plugin
