// The Eigen backend. Its memory is the host's, and each primitive is done when it returns.
#pragma once

#include <array>
#include <span>

#include "tenon/kernel_api/device.h"
#include "tenon/plugin_cpu/isa.h"
#include "tenon/plugin_cpu/routine.h"
#include "tenon/plugin_cpu/team.h"
#include "tenon/variable_ops/backend.h"

namespace tenon::cpu {

class Backend : public plugin::Device {
 public:
  static constexpr DTypeSet kDTypes = kAllDTypes;

  // One for each instruction set that the processor supports.
  using Routine = std::array<cpu::Routine, 3>;

  // The processor must support `isa`.
  Backend(Isa isa, int threads) : isa_(isa), team_(threads) {}

  Description Describe() const override;
  MemoryUsage Memory() const override;
  void* Allocate(size_t bytes) override;
  void Free(void* address) override;

  plugin::Status Upload(void* dest, const void* source, size_t bytes) override {
    return Copy(dest, source, bytes);
  }
  plugin::Status Download(void* dest, const void* source, size_t bytes) override {
    return Copy(dest, source, bytes);
  }
  plugin::Status Copy(void* dest, const void* source, size_t bytes) override;

  template <class Rules>
  static Routine Find(int rule, DType dtype) {
    Routine routine = {FindRoutine<Rules, Isa::kSse2>(rule, dtype)};
    if (SupportedIsa() >= Isa::kAvx2) routine[1] = FindRoutine<Rules, Isa::kAvx2>(rule, dtype);
    if (SupportedIsa() >= Isa::kAvx512) routine[2] = FindRoutine<Rules, Isa::kAvx512>(rule, dtype);
    return routine;
  }

  plugin::Status Map(const Routine& routine, const plugin::Scalars& scalars,
                     std::span<const plugin::Segment> segments);
  plugin::Status Scatter(const Routine& routine, const plugin::Scalars& scalars,
                         const plugin::RowUpdate& update);
  plugin::Status Gather(const plugin::RowCopy& copy);

 private:
  const Isa isa_;
  Team team_;
};

}  // namespace tenon::cpu
