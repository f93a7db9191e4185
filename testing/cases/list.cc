// The list forms of assign, add and subtract.
#include <functional>
#include <future>
#include <vector>

#include "absl/strings/str_cat.h"
#include "tenon/reference/elementwise.h"
#include "tenon/testing/cases/cases.h"
#include "tenon/testing/cases/data.h"
#include "tenon/testing/cases/sweep.h"

namespace tenon::conformance {
namespace {

using reference::Combine;

struct ListOp {
  absl::Status Run(std::span<const AnyVariable> variables,
                   std::span<const AnyTensor> values) const {
    std::vector<AnyTensor> inputs;
    for (const AnyVariable& variable : variables) inputs.push_back(variable.handle());
    inputs.insert(inputs.end(), values.begin(), values.end());
    return RunOp(op, inputs,
                 combine == Combine::kUpdate ? Attributes{{"validate_shape", true}} : Attributes{})
        .status();
  }

  const char* op;
  Combine combine;
  DTypeSet dtypes;
};

// One variable for each shape, and a value for it.
struct Batch {
  Batch(Trial& trial, const std::vector<Dims>& shapes) {
    for (const Dims& shape : shapes) {
      variables.push_back(trial.NewVariable(starts.emplace_back(trial.Values(shape)),
                                            absl::StrCat("v", variables.size())));
      tensors.push_back(trial.OnDevice(values.emplace_back(trial.Values(shape))));
    }
  }

  std::vector<Array> starts;
  std::vector<Array> values;
  std::vector<AnyVariable> variables;
  std::vector<AnyTensor> tensors;
};

void Updates(const ListOp& list, const std::vector<Dims>& shapes, Trial& trial) {
  const Batch batch(trial, shapes);
  const AnyTensor snapshot = trial.Must(batch.variables.back().Read());
  trial.ExpectCopies("a list op with one snapshot held", list.combine == Combine::kUpdate ? 0 : 1,
                     [&] { trial.Must(list.Run(batch.variables, batch.tensors)); });
  trial.ExpectBits(Rule::kSnapshots, "the snapshot", batch.starts.back(), trial.Fetch(snapshot));
  for (size_t i = 0; i < shapes.size(); ++i) {
    trial.ExpectValues(Rule::kArithmetic, absl::StrCat("variable ", i),
                       reference::Apply(list.combine, batch.starts[i], batch.values[i]),
                       trial.Read(batch.variables[i]));
  }
}

std::vector<Dims> ManyShapes() {
  std::vector<Dims> shapes(300);
  for (int i = 0; i < std::ssize(shapes); ++i) shapes[i] = {i % 100 == 50 ? 100'003 : i * 37 % 301};
  return shapes;
}

void AllOrNothing(const ListOp& list, Trial& trial) {
  const Batch batch(trial, {{3}, {4}, {3}});
  const std::vector<AnyVariable>& variables = batch.variables;
  std::vector<AnyTensor> values = batch.tensors;
  values.back() = values[1];
  trial.ExpectError("a list whose last value has the wrong shape", list.Run(variables, values),
                    kInvalidArgument, {"'v2'", "[3]", "[4]"});
  trial.ExpectError("a list that names a variable twice",
                    list.Run(std::vector{variables[0], variables[1], variables[0]}, batch.tensors),
                    kInvalidArgument, {"'v0'"});
  if (list.combine != Combine::kUpdate) {
    trial.ExpectError("a list whose last variable is uninitialized",
                      list.Run(std::vector{variables[0], variables[1], trial.Uninitialized("last")},
                               batch.tensors),
                      kFailedPrecondition, {"'last'"});
  }
  for (size_t i = 0; i < variables.size(); ++i)
    trial.ExpectUnchanged(variables[i], batch.starts[i]);
}

// Two threads name the same variables in opposite orders, and both variables always move alike.
void OppositeOrders(const ListOp& list, Trial& trial) {
  const Array start = trial.Values({515});
  const AnyVariable a = trial.NewVariable(start, "a");
  const AnyVariable b = trial.NewVariable(start, "b");
  const auto work = [&](const std::vector<AnyVariable>& order, const Array& value) {
    const AnyTensor tensor = trial.OnDevice(value);
    for (int round = 0; round < 50; ++round) {
      trial.Must(list.Run(order, std::vector{tensor, tensor}));
      const std::vector<AnyTensor> seen = trial.Must(Snapshot(order));
      trial.ExpectValues(Rule::kAtomicity, "one variable of a snapshot against the other",
                         trial.Fetch(seen[0]), trial.Fetch(seen[1]));
    }
  };
  auto other = std::async(std::launch::async, work, std::vector{b, a}, trial.Values({515}));
  work({a, b}, trial.Values({515}));
  other.get();
}

}  // namespace

void AddListCases(Suite& suite) {
  using std::bind_front;
  for (const ListOp& list : {ListOp{"AssignVariableOpList", Combine::kUpdate, kAllDTypes},
                             ListOp{"AssignAddVariableOpList", Combine::kAdd, kNumericDTypes},
                             ListOp{"AssignSubVariableOpList", Combine::kSub, kNumericDTypes}}) {
    suite.Add(list.op, list.dtypes, "shapes", bind_front(Updates, list, kSmallShapes), kTenonOnly);
    suite.Add(list.op, {DType::kFloat, DType::kInt8}, "many",
              bind_front(Updates, list, ManyShapes()), kTenonOnly);
    suite.Add(list.op, list.dtypes, "all-or-nothing", bind_front(AllOrNothing, list), kTenonOnly);
    suite.Add(list.op, {DType::kFloat}, "threads", bind_front(OppositeOrders, list), kTenonOnly);
    AddInjectionCase(suite, list.op, {DType::kFloat}, [](Trial& trial) {
      const Batch batch(trial, {{3}, {4}});
      return Invocation{{batch.variables[0].handle(), batch.variables[1].handle(), batch.tensors[0],
                         batch.tensors[1]}};
    });
  }
}

}  // namespace tenon::conformance
