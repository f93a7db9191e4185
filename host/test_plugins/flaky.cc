// A plugin with two devices, which fail when a test says so. It has no list forms and no AdamW.
#include <cstdlib>
#include <memory>
#include <string_view>

#include "tenon/examples/scalar/backend.h"
#include "tenon/kernel_api/plugin.h"
#include "tenon/variable_ops/register.h"

namespace {

using namespace tenon::plugin;

bool Fails(std::string_view step) {
  const char* fault = std::getenv("TENON_TEST_FAULT");
  return fault != nullptr && fault == step;
}

class Flaky : public scalar::Backend {
 public:
  void* Allocate(size_t bytes) override {
    return Fails("allocate") ? nullptr : scalar::Backend::Allocate(bytes);
  }

  Status Copy(void* dest, const void* source, size_t bytes) override {
    return Fails("copy") ? Error(TF_INTERNAL, "the copy failed")
                         : scalar::Backend::Copy(dest, source, bytes);
  }

  Status Map(const Routine& routine, const Scalars& scalars, std::span<const Segment> segments) {
    if (Fails("throw")) throw std::runtime_error("the map threw");
    is_lost_ |= Fails("queue");
    return is_lost_ ? Status() : scalar::Backend::Map(routine, scalars, segments);
  }

  Status Wait(Ticket /*ticket*/) override {
    return is_lost_ ? Error(TF_INTERNAL, "queued work failed") : Status();
  }

 private:
  bool is_lost_ = false;
};

struct TwoDevices : scalar::Platform<Flaky> {
  Result<int> Discover() override { return 2; }
};

// Registers what it would in TensorFlow.
Status Register(const char* type) {
  const TN_Api* extension = std::exchange(host.extension, nullptr);
  Status status = RegisterVariableOps<Flaky>(type);
  host.extension = extension;
  return status;
}

}  // namespace

TN_DEFINE_PLUGIN("FLAKY", TwoDevices, Register)
