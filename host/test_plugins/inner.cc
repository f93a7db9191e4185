// Adds to foreign.cc what vendors' inner libraries have: their own protobuf, and imports that the
// host lacks. $TENON_TEST_FAULT names the import to use, as in "init-data" or "kernel-abseil".
#include <cstdlib>
#include <iostream>
#include <string>
#include <string_view>

#include "tenon/host/abi/tensorflow_api.h"

extern "C" int PyRun_SimpleString(const char* source);
extern "C" void TFE_DeleteOp(void* op);

namespace absl::lts_19990101 {
int ParseFlag();
}

namespace tensorflow {
extern const int kTable[];
}

// The host's protobuf defines this function too.
namespace google::protobuf::internal {
[[gnu::noinline]] std::string VersionString(int /*version*/) { return "own protobuf"; }
}  // namespace google::protobuf::internal

namespace {

void UseImport(const std::string& stage) {
  const char* setting = std::getenv("TENON_TEST_FAULT");
  const std::string_view fault = setting != nullptr ? setting : "";
  if (fault == stage + "-python") PyRun_SimpleString("");
  if (fault == stage + "-eager") TFE_DeleteOp(nullptr);
  if (fault == stage + "-abseil") absl::lts_19990101::ParseFlag();
  if (fault == stage + "-data") std::cout << tensorflow::kTable[100];
}

}  // namespace

void RegisterInnerKernels(const char* device_type) {
  if (google::protobuf::internal::VersionString(0) != "own protobuf") std::abort();
  std::cout << "the fallback device is " << tensorflow::DEVICE_CPU << '\n' << std::flush;
  UseImport("init");
  const auto compute = [](void*, TF_OpKernelContext*) { UseImport("kernel"); };
  TF_Status* status = TF_NewStatus();
  TF_RegisterKernelBuilder(
      "", TF_NewKernelBuilder("AssignVariableOp", device_type, nullptr, compute, nullptr), status);
  TF_DeleteStatus(status);
}
