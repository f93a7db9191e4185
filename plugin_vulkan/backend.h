// A Vulkan device, with the primitives that variable_ops needs.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>

#include "tenon/kernel_api/device.h"
#include "tenon/kernel_api/dtype.h"
#include "tenon/kernel_api/status.h"
#include "tenon/plugin_vulkan/shader.h"
#include "tenon/variable_ops/backend.h"

namespace tenon::vulkan {

class Gpu;
struct Plan;

// Platform::Open makes these. kernel_api/device.h and variable_ops/backend.h give the contract.
class Backend final : public plugin::Device {
 public:
  static constexpr DTypeSet kDTypes = kAllDTypes;
  using Routine = vulkan::Routine;

  // Links for Arithmetic, Optimizers, and any rule set that tenon_vulkan_rules has compiled.
  template <class Rules>
  static Routine Find(int rule, DType dtype) {
    Routine routine = {.shader = {dtype}, .rule = rule, .slots = Rules::kRules[rule].slots};
    for (const Shader& shader : ShadersOf<Rules>()) {
      if (shader.dtype == dtype) routine.shader = shader;
    }
    return routine;
  }

  explicit Backend(std::unique_ptr<const Gpu> gpu);
  ~Backend() override;

  plugin::Status Map(const Routine& routine, const plugin::Scalars& scalars,
                     std::span<const plugin::Segment> segments);
  plugin::Status Scatter(const Routine& routine, const plugin::Scalars& scalars,
                         const plugin::RowUpdate& update);
  plugin::Status Gather(const plugin::RowCopy& copy);

  Description Describe() const override;
  MemoryUsage Memory() const override;
  void* Allocate(size_t bytes) override;
  void Free(void* address) override;
  plugin::Status Upload(void* dest, const void* source, size_t bytes) override;
  plugin::Status Download(void* dest, const void* source, size_t bytes) override;
  plugin::Status Copy(void* dest, const void* source, size_t bytes) override;
  Ticket Mark() override;
  plugin::Result<bool> Poll(Ticket ticket) override;
  plugin::Status Wait(Ticket ticket) override;
  uint64_t Submissions() const override;
  plugin::Status InjectFailure() override;

 private:
  struct Parts;

  // An error in a forked child.
  plugin::Result<Parts*> Enter() const;
  plugin::Status Run(const Routine& routine, const Plan& plan);

  std::unique_ptr<const Gpu> gpu_;
  std::unique_ptr<Parts> parts_;
};

static_assert(plugin::Backend<Backend>);

}  // namespace tenon::vulkan
