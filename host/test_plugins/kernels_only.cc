// A plugin with kernels for TensorFlow's CPU, a graph optimizer and no device. $TENON_TEST_FAULT
// may name a further op to define, or an error to make.
#include <cstdlib>
#include <stdexcept>
#include <string_view>

#include "tenon/host/abi/tensorflow_api.h"
#include "tenon/kernel_api/c/platform.h"

#ifdef LATER_API
extern "C" void TF_FromALaterVersion();
extern "C" void CallLaterApi() { TF_FromALaterVersion(); }
#endif

namespace {

// The start of TP_OptimizerRegistrationParams, with TP_Optimizer as an array of pointers.
struct OptimizerParams {
  size_t struct_size;
  void* ext;
  int32_t version[3];
  const char* device_type;
  void* configs;
  void (**optimizer)();
};

bool HasFault(std::string_view fault) {
  const char* setting = std::getenv("TENON_TEST_FAULT");
  return setting != nullptr && setting == fault;
}

[[gnu::constructor]] void OnLoad() {
  if (HasFault("initializer-throws")) throw std::runtime_error("no driver");
}

bool IsOpListed(std::string_view name) {
  TF_Buffer* list = TF_GetAllOpList();
  const std::string_view bytes(static_cast<const char*>(list->data), list->length);
  const bool is_listed = bytes.find(name) != std::string_view::npos;
  TF_DeleteBuffer(list);
  return is_listed;
}

}  // namespace

void TF_InitKernel() {
  if (HasFault("throws")) throw std::runtime_error("no driver");
  TF_Status* status = TF_NewStatus();
  TF_RegisterOpDefinition(TF_NewOpDefinitionBuilder("OwnOp"), status);
  if (HasFault("own-op-twice")) TF_RegisterOpDefinition(TF_NewOpDefinitionBuilder("OwnOp"), status);
  if (HasFault("standard-op") || (HasFault("standard-op-if-absent") && !IsOpListed("Relu")))
    TF_RegisterOpDefinition(TF_NewOpDefinitionBuilder("Relu"), status);
  for (const char* op : {"OwnOp", "OwnOp", "Conv2D"}) {
    TF_KernelBuilder* builder = TF_NewKernelBuilder(op, "CPU", nullptr, [](auto, auto) {}, nullptr);
    TF_KernelBuilder_TypeConstraint(builder, "T", TF_QINT8, status);
    TF_RegisterKernelBuilder(op, builder, status);
  }
  TF_DeleteStatus(status);
}

extern "C" void TF_InitGraph(OptimizerParams* params, TF_Status* /*status*/) {
  constexpr int kOptimizeFunctionIndex = 3;
  params->device_type = "CPU";
  if (!HasFault("no-optimizer")) params->optimizer[kOptimizeFunctionIndex] = [] {};
}
