// A float32 and float64 plugin that misbehaves in the way that $TENON_TEST_FAULT names.
#include <unistd.h>

#include <cstdlib>
#include <string_view>
#include <utility>

#include "tenon/examples/scalar/backend.h"
#include "tenon/kernel_api/plugin.h"
#include "tenon/variable_ops/register.h"

namespace {

using namespace tenon::plugin;

bool Has(std::string_view fault) {
  const char* setting = std::getenv("TENON_TEST_FAULT");
  return setting != nullptr && setting == fault;
}

struct Lifetime {
  Lifetime() {
    if (Has("abort-at-load")) std::abort();
    if (Has("exit-at-load")) std::exit(0);
    while (Has("hang-at-load")) pause();
  }
  ~Lifetime() {
    if (Has("abort-at-exit")) std::abort();
    if (Has("status-at-exit")) _exit(3);
    while (Has("hang-at-exit")) pause();
  }
} lifetime;

class Unruly : public scalar::Backend {
 public:
  static constexpr tenon::DTypeSet kDTypes = {tenon::DType::kFloat, tenon::DType::kDouble};

  Description Describe() const override {
    return {"<script>\x1b[2J\xff\nFAILED forged", "\"Smith & S\xc3\xb6hne\""};
  }

  Status Wait(Ticket /*ticket*/) override {
    return Has("lost") ? Error(TF_INTERNAL, "queued work failed") : Status();
  }
};

Status Register(const char* type) { return RegisterVariableOps<Unruly>(type); }

}  // namespace

// Hides the TN_ table, so that the plugin is one written for TensorFlow alone.
// NOLINTBEGIN(bugprone-reserved-identifier): the linker's --wrap chooses these names.
extern "C" void* __real_dlsym(void* module, const char* name);
extern "C" void* __wrap_dlsym(void* module, const char* name) {
  const bool is_hidden = Has("no-extension") && name == std::string_view("TN_GetApi");
  return is_hidden ? nullptr : __real_dlsym(module, name);
}
// NOLINTEND(bugprone-reserved-identifier)

TN_DEFINE_PLUGIN("UNRULY", scalar::Platform<Unruly>, Register)
