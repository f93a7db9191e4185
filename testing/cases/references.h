// What the reference forms of ops add to the cases that they share with the resource forms.
#pragma once

#include <functional>
#include <string>
#include <string_view>

#include "tenon/testing/cases/sweep.h"

namespace tenon::conformance {

// As in "ApplyAdam" for "ResourceApplyAdam". Empty if TensorFlow has no such form.
std::string GetReferenceOpName(std::string_view resource_op);

// TensorFlow gives a kernel an uninitialized reference as a tensor with no buffer, and Tenon's host
// returns an error instead. A kernel for TensorFlow need not expect that error.
inline bool CanTestUninitialized(const Trial& trial, bool is_reference) {
  return !is_reference || trial.profile() == Profile::kTenon;
}

// Adds the topic "reference": with either value of use_locking, the op has the same effect, and its
// output refers to input 0. `make` must draw all its data from the trial that it is given.
void AddReferenceCase(Suite& suite, const std::string& op,
                      const std::function<Invocation(Trial&)>& make);

}  // namespace tenon::conformance
