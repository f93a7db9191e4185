// What all optimizers have in common. optimizers.h has the optimizers themselves.
#pragma once

#include <cstdint>
#include <functional>
#include <initializer_list>
#include <map>
#include <span>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "tenon/host/attributes.h"
#include "tenon/host/gradient.h"
#include "tenon/host/variable.h"

namespace tenon {
namespace internal {
class ForkSafeMutex;
}

// Trains a list of floating variables, on any devices. It owns their slots and the step count. Use
// it from one thread at a time; others may use the variables, and save a checkpoint.
class Optimizer {
 public:
  // Each slot's variables, in the order of those being trained.
  using Slots = std::map<std::string, std::vector<AnyVariable>, std::less<>>;

  // How a step maps onto ops.
  struct Recipe {
    std::string dense_op;
    std::string sparse_op;                // If empty, a sparse gradient is made dense.
    std::map<std::string, double> slots;  // Initial values, by the op's names.
    std::map<std::string, double, std::less<>> scalars;  // Likewise, but the rate is always "lr".
    Attributes attributes;
  };

  Optimizer(Optimizer&&) = default;
  Optimizer& operator=(Optimizer&&) = default;

  // Takes one gradient for each variable. No snapshot sees half a step, and a gradient that does
  // not fit fails the step before any variable changes.
  absl::Status Step(std::span<const GradientView> gradients);
  absl::Status Step(std::span<const Gradient> gradients);
  absl::Status Step(std::span<const AnyTensor> gradients);
  absl::Status Step(std::initializer_list<Gradient> gradients) {
    return Step(std::span(gradients.begin(), gradients.size()));
  }

  double learning_rate() const;
  absl::Status set_learning_rate(double rate);

  // The rate, the count and the slots are all the state that there is to save and restore. The
  // count rises while the step still has the variables locked.
  int64_t step_count() const;
  absl::Status set_step_count(int64_t count);
  const Slots& slots() const { return slots_; }
  const std::vector<AnyVariable>& variables() const { return variables_; }

 protected:
  Optimizer() = default;

  absl::Status Initialize(const std::vector<AnyVariable>& variables, Recipe recipe);

 private:
  class Plan;

  // Held to change a rate or a count, and to read them from another thread.
  static internal::ForkSafeMutex& Mutex();

  absl::Status Rehearse(const AnyVariable& variable) const;
  absl::Status Adopt(const AnyVariable& variable);

  Recipe recipe_;
  std::vector<AnyVariable> variables_;
  std::vector<Shape> shapes_;
  Slots slots_;
  int64_t step_count_ = 0;
};

}  // namespace tenon
