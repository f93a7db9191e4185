// A plugin of type $TENON_TEST_TYPE that imports the host's functions, and registers as untidily as
// large plugins for TensorFlow do. $TENON_TEST_FAULT may name a way for its load to end badly.
#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <initializer_list>
#include <string_view>

#include "tenon/examples/scalar/backend.h"
#include "tenon/host/abi/tensorflow_api.h"
#include "tenon/kernel_api/plugin.h"

extern "C" {
void TF_AddNVariant(TF_OpKernelContext* ctx, void* functor, TF_Status* status);
void TFE_DeleteContext(void* context);
[[gnu::weak]] void TF_Optional();
}

[[gnu::weak]] void RegisterInnerKernels(const char* device_type);  // inner.cc

namespace {

const char* Type() { return std::getenv("TENON_TEST_TYPE"); }

bool Has(std::string_view fault) {
  const char* chosen = std::getenv("TENON_TEST_FAULT");
  return chosen != nullptr && chosen == fault;
}

[[gnu::constructor]] void OnLoad() {
  if (Has("crash")) std::raise(SIGSEGV);
}

// Its error carries the version back to the test.
void ReportVersion(void* /*state*/, TF_OpKernelContext* ctx) {
  TF_Status* status = TF_NewStatus();
  TF_SetStatus(status, TF_CANCELLED, TF_Optional == nullptr ? TF_Version() : "TF_Optional is set");
  TF_OpKernelContext_Failure(ctx, status);
  TF_DeleteStatus(status);
}

void AddVariants(void* /*state*/, TF_OpKernelContext* ctx) {
  TF_Status* status = TF_NewStatus();
  TF_AddNVariant(ctx, nullptr, status);
  TF_DeleteStatus(status);
}

void Define(const char* op, std::initializer_list<const char*> attributes, TF_Status* status) {
  TF_OpDefinitionBuilder* builder = TF_NewOpDefinitionBuilder(op);
  for (const char* spec : attributes) TF_OpDefinitionBuilderAddAttr(builder, spec);
  TF_OpDefinitionBuilderSetIsCommutative(builder, true);
  TF_RegisterOpDefinition(builder, status);
}

void Register(const char* op, const char* type, void (*compute)(void*, TF_OpKernelContext*),
              TF_Status* status) {
  TF_KernelBuilder* builder = TF_NewKernelBuilder(op, type, nullptr, compute, nullptr);
  TF_KernelBuilder_TypeConstraint(builder, "T", TF_FLOAT, status);
  TF_KernelBuilder_TypeConstraint(builder, "T", TF_FLOAT, status);
  TF_RegisterKernelBuilder(op, builder, status);
}

}  // namespace

void SE_InitPlugin(SE_PlatformRegistrationParams* params, TF_Status* /*status*/) {
  using namespace tenon::plugin;
  internal::InitPlugin<scalar::Platform<>>(strdup(Type()), __builtin_return_address(0), *params);
  while (Has("hang")) pause();
  while (Has("babble")) std::puts("\x1b[2Jand on");
}

void TF_InitKernel() {
  if (Has("exit")) std::exit(0);
  if (Has("eager-api")) TFE_DeleteContext(nullptr);
  if (Has("log")) TF_Log(TF_WARNING, "%d\nlines", 2);
  TF_Status* status = TF_NewStatus();
  Define("Version",
         {"T: type = DT_FLOAT", "body: func = {}", "branches: list(func) = []",
          "value: tensor = { dtype: DT_INT32 int_val: 0 }"},
         status);
  Define("AddVariants", {"T: type = DT_FLOAT"}, status);
  Register("Version", Type(), ReportVersion, status);
  Register("AddVariants", Type(), AddVariants, status);
  for (int repeat = 0; repeat < 2; ++repeat) {
    Register("Conv2D", Type(), ReportVersion, status);
    Register("Version", "CPU", ReportVersion, status);
  }
  TF_DeleteStatus(status);
  if (RegisterInnerKernels != nullptr) RegisterInnerKernels(Type());
}
