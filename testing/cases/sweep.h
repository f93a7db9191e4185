// Fault injection: fails each allocation and copy of one op in turn.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "tenon/testing/suite.h"
#include "tenon/testing/trial.h"

namespace tenon::conformance {

struct Invocation {
  std::vector<AnyTensor> inputs;
  Attributes attributes;
};

// `make` must draw all its data from the trial that it is given.
void AddInjectionCase(Suite& suite, const std::string& op, DTypeSet dtypes,
                      const std::function<Invocation(Trial&)>& make);

}  // namespace tenon::conformance
