// Uses the host from a library, as a Python module does.
#include <string>

#include "tenon/host/op.h"
#include "tenon/host/plugin.h"

namespace {

absl::Status LoadAndRun(const char* file, const char* op) {
  TN_ASSIGN_OR_RETURN(tenon::Plugin * plugin, tenon::LoadPlugin(file));
  TN_ASSIGN_OR_RETURN(tenon::Device * device, plugin->device(0));
  return tenon::RunOp(op, {}, {}, device).status();
}

}  // namespace

extern "C" void Run(const char* file, const char* op, std::string* outcome) {
  *outcome = LoadAndRun(file, op).ToString();
}
