#include "tenon/testing/cases/references.h"

#include <algorithm>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "tenon/host/op_definition.h"

namespace tenon::conformance {
namespace {

// Returns the variables' values after the call. `trial` is a copy, so each call draws the same
// data.
std::vector<Array> RunWithAttributes(const std::string& op,
                                     const std::function<Invocation(Trial&)>& make, Trial trial,
                                     Attributes attributes) {
  const Invocation invocation = make(trial);
  attributes.insert(invocation.attributes.begin(), invocation.attributes.end());
  const Outputs outputs = trial.Must(RunOp(op, invocation.inputs, attributes));
  trial.Expect(Rule::kTypes, outputs[0].storage() == invocation.inputs[0].storage(),
               "the op's output does not refer to the variable at input 0");
  std::vector<Array> values;
  for (const AnyTensor& input : invocation.inputs) {
    if (input.dtype() == DType::kResource)
      values.push_back(trial.Read(trial.Must(AnyVariable::FromHandle(input))));
  }
  return values;
}

void CheckReferenceForm(const std::string& op, const std::function<Invocation(Trial&)>& make,
                        Trial& trial) {
  const std::vector<Array> expected = RunWithAttributes(op, make, trial, {});
  const OpDefinition definition = trial.Must(FindOpDefinition(op));
  if (std::ranges::count(definition.attributes, "use_locking", &OpDefinition::Attribute::name) == 0)
    return;
  for (const bool use_locking : {false, true}) {
    const std::vector<Array> actual =
        RunWithAttributes(op, make, trial, {{"use_locking", use_locking}});
    for (size_t i = 0; i < expected.size(); ++i) {
      trial.ExpectValues(
          Rule::kArithmetic,
          absl::StrCat("input ", i, " with use_locking=", use_locking ? "true" : "false"),
          expected[i], actual[i]);
    }
  }
}

}  // namespace

std::string GetReferenceOpName(std::string_view resource_op) {
  const std::string_view name = absl::StripPrefix(resource_op, "Resource");
  return FindOpDefinition(name).ok() ? std::string(name) : "";
}

void AddReferenceCase(Suite& suite, const std::string& op,
                      const std::function<Invocation(Trial&)>& make) {
  suite.Add(op, {DType::kFloat}, "reference", std::bind_front(CheckReferenceForm, op, make));
}

}  // namespace tenon::conformance
