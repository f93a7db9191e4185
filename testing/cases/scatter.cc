// The ResourceScatter* and ResourceScatterNd* ops, and their reference forms.
#include <algorithm>
#include <functional>
#include <limits>
#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "tenon/reference/fill.h"
#include "tenon/reference/sparse.h"
#include "tenon/testing/cases/cases.h"
#include "tenon/testing/cases/data.h"
#include "tenon/testing/cases/references.h"
#include "tenon/testing/cases/sweep.h"
#include "tenon/testing/cases/tolerance.h"

namespace tenon::conformance {
namespace {

using reference::Combine;

struct Scatter {
  bool is_nd() const { return op.find("ScatterNd") != std::string::npos; }
  bool is_reference() const { return !op.starts_with("Resource"); }

  // Copies must keep any pattern. Factors near 1 keep a long product finite.
  Array Draw(Trial& trial, const Dims& shape) const {
    if (combine == Combine::kUpdate) return trial.Bits(shape);
    if (!scales() || kIntegralDTypes.contains(trial.dtype())) return trial.Values(shape);
    return reference::RandomUniform(trial.type(), shape, 0.75, 1.25, trial.NextSeed());
  }

  // The same rows for both families of op.
  absl::Status OnRows(Trial& trial, const AnyVariable& variable, const std::vector<int64_t>& rows,
                      const Array& updates, DType index_dtype = DType::kInt64) const {
    const Dims shape = is_nd() ? Dims{std::ssize(rows), 1} : Dims{std::ssize(rows)};
    return RunOp(op, {variable.handle(), Indices(trial, shape, rows, index_dtype),
                      trial.OnDevice(updates)})
        .status();
  }

  // A device's division and complex product may be off in their last bits.
  void Compare(Trial& trial, Rule rule, const Array& expected, const AnyVariable& variable) const {
    const Array actual = trial.Read(variable);
    if (combine == Combine::kUpdate)
      return trial.ExpectBits(rule, "the variable", expected, actual);
    if (combine != Combine::kDiv && !(scales() && kComplexDTypes.contains(trial.dtype()))) {
      return trial.ExpectValues(rule, "the variable", expected, actual);
    }
    trial.ExpectClose(rule, "the variable", expected, actual,
                      {.relative = ToleranceFor(trial).relative * 4});
  }

  bool scales() const { return combine == Combine::kMul || combine == Combine::kDiv; }

  std::string op;
  Combine combine;
};

Dims RowsOf(const Dims& shape, int64_t count) {
  return Concatenate({&count, 1}, std::span(shape).subspan(1));
}

void CheckRows(const Scatter& scatter, Trial& trial, Rule rule, const Dims& shape,
               const std::vector<int64_t>& rows, const Dims& update_shape,
               DType index_dtype = DType::kInt64) {
  Array expected = scatter.Draw(trial, shape);
  const AnyVariable variable = trial.NewVariable(expected);
  const Array updates = scatter.Draw(trial, update_shape);
  trial.ExpectCopies("a scatter into an unshared variable", 0, [&] {
    trial.Must(scatter.OnRows(trial, variable, rows, updates, index_dtype));
  });
  reference::Scatter(scatter.combine, expected, rows, updates);
  scatter.Compare(trial, rule, expected, variable);
}

void DistinctRows(const Scatter& scatter, Trial& trial) {
  int turn = 0;
  for (const Dims& shape : TableShapes(trial)) {
    const std::vector<int64_t> rows =
        reference::RandomDistinctIndices((shape[0] + 1) / 2, shape[0], trial.NextSeed());
    CheckRows(scatter, trial, Rule::kArithmetic, shape, rows, RowsOf(shape, std::ssize(rows)),
              kIndexDTypes[++turn % 2]);
  }
  CheckRows(scatter, trial, Rule::kArithmetic, {3, 2}, {}, {0, 2});
}

void DuplicateRows(const Scatter& scatter, Trial& trial) {
  for (const Dims& shape : {Dims{5}, Dims{7, 3}, Dims{6, 35}}) {
    CheckRows(scatter, trial, Rule::kIndexOrder, shape,
              reference::RandomIndices(17, shape[0], trial.NextSeed()), RowsOf(shape, 17));
  }
}

void ManyRows(const Scatter& scatter, Trial& trial) {
  for (const Dims& shape : {Dims{3}, Dims{20'011, 5}}) {
    CheckRows(scatter, trial, Rule::kIndexOrder, shape,
              reference::RandomIndices(70'001, shape[0], trial.NextSeed()), RowsOf(shape, 70'001));
  }
}

// Sums of small whole numbers are exact, so any order gives one result.
void RepeatedRows(const Scatter& scatter, Trial& trial) {
  const auto draw = [&](const Dims& shape) {
    const std::vector<int64_t> whole =
        reference::RandomIndices(reference::ElementCount(shape), 7, trial.NextSeed());
    std::vector<double> values(whole.size());
    std::ranges::transform(whole, values.begin(),
                           [](int64_t value) { return static_cast<double>(value + 1); });
    return Array::Of(trial.type(), shape, values);
  };
  Array expected = draw({7, 3});
  const AnyVariable variable = trial.NewVariable(expected);
  const std::vector<int64_t> rows = reference::RandomIndices(17, 7, trial.NextSeed());
  const Array updates = draw({17, 3});
  trial.Must(scatter.OnRows(trial, variable, rows, updates));
  reference::Scatter(scatter.combine, expected, rows, updates);
  trial.ExpectValues(Rule::kArithmetic, "the variable, after rows were listed more than once",
                     expected, trial.Read(variable));
}

void ManyDistinctRows(const Scatter& scatter, Trial& trial) {
  CheckRows(scatter, trial, Rule::kArithmetic, {90'001, 3},
            reference::RandomDistinctIndices(70'001, 90'001, trial.NextSeed()), {70'001, 3});
}

// TensorFlow lets a device ignore a bad index, but not crash on it or write out of bounds.
void SurvivesBadIndices(const Scatter& scatter, Trial& trial) {
  const AnyVariable variable = trial.NewVariable(scatter.Draw(trial, {3, 2}));
  for (const int64_t bad : {3, -1})
    scatter.OnRows(trial, variable, {1, bad}, scatter.Draw(trial, {2, 2})).IgnoreError();
}

void ScalarUpdate(const Scatter& scatter, Trial& trial) {
  for (const Dims& shape : {Dims{5}, Dims{5, 3}, Dims{5, 2, 19}, Dims{5, 9001}})
    CheckRows(scatter, trial, Rule::kArithmetic, shape, RandomRows(trial, 3, 5), {});
  // With no index, no temporary row is needed, and one of this size could not be allocated.
  if (trial.profile() == Profile::kTenon)
    CheckRows(scatter, trial, Rule::kArithmetic, {0, int64_t{1} << 50}, {}, {});
}

void IndexShapes(const Scatter& scatter, Trial& trial) {
  for (const Dims& index_shape : {Dims{}, Dims{2, 3}}) {
    Array expected = scatter.Draw(trial, {7, 3});
    const AnyVariable variable = trial.NewVariable(expected);
    const std::vector<int64_t> rows =
        reference::RandomDistinctIndices(reference::ElementCount(index_shape), 7, trial.NextSeed());
    const Array updates = scatter.Draw(trial, Concatenate(index_shape, Dims{3}));
    trial.Must(RunOp(scatter.op, {variable.handle(), Indices(trial, index_shape, rows),
                                  trial.OnDevice(updates)}));
    reference::Scatter(scatter.combine, expected, rows, updates);
    scatter.Compare(trial, Rule::kArithmetic, expected, variable);
  }
}

void Positions(const Scatter& scatter, bool with_bad_positions, Trial& trial) {
  const Dims shape = {4, 3, 5};
  for (int64_t depth = 1; depth <= std::ssize(shape); ++depth) {
    const Dims outer = depth == 2 ? Dims{2, 4} : Dims{4};
    const Dims index_shape = Concatenate(outer, {&depth, 1});
    std::vector<int64_t> positions =
        RandomPositions(trial, reference::ElementCount(outer), shape, depth);
    if (with_bad_positions) {
      positions[depth - 1] = shape[depth - 1];
      positions[2 * depth] = -1;
    }
    Array expected = scatter.Draw(trial, shape);
    const AnyVariable variable = trial.NewVariable(expected);
    const Array updates = scatter.Draw(trial, Concatenate(outer, std::span(shape).subspan(depth)));
    trial.Must(
        RunOp(scatter.op,
              {variable.handle(), Indices(trial, index_shape, positions, kIndexDTypes[depth % 2]),
               trial.OnDevice(updates)},
              {{"bad_indices_policy", with_bad_positions ? "IGNORE" : ""}}));
    reference::ScatterNd(scatter.combine, expected, index_shape, positions, updates);
    scatter.Compare(trial, Rule::kIndexOrder, expected, variable);
  }
}

void WithSnapshot(const Scatter& scatter, Trial& trial) {
  const Array start = scatter.Draw(trial, {3, 5});
  const Array updates = scatter.Draw(trial, {1, 5});
  const AnyVariable variable = trial.NewVariable(start);
  const AnyTensor snapshot = trial.Must(variable.Read());
  trial.ExpectCopies("a scatter with a snapshot held", 1,
                     [&] { trial.Must(scatter.OnRows(trial, variable, {1}, updates)); });
  trial.ExpectBits(Rule::kSnapshots, "the snapshot", start, trial.Fetch(snapshot));
  Array expected = start;
  reference::Scatter(scatter.combine, expected, std::vector<int64_t>{1}, updates);
  // A reference does not become copy-on-read.
  trial.ExpectCopies("a read after a scatter", scatter.is_reference() ? 0 : 1,
                     [&] { scatter.Compare(trial, Rule::kArithmetic, expected, variable); });
}

void Errors(const Scatter& scatter, Trial& trial) {
  const Array start = scatter.Draw(trial, {3, 2});
  const Array updates = scatter.Draw(trial, {3, 2});
  const AnyVariable variable = trial.NewVariable(start);
  for (const int64_t bad : BadIndicesFor(3)) {
    trial.ExpectError(absl::StrCat("index ", bad),
                      scatter.OnRows(trial, variable, {2, 0, bad}, updates), kInvalidArgument,
                      {scatter.op, "'v'", absl::StrCat(bad)});
  }
  for (const Dims& shape : {Dims{2, 2}, Dims{3, 3}, Dims{6}}) {
    trial.ExpectError("updates of the wrong shape",
                      scatter.OnRows(trial, variable, {2, 0, 1}, scatter.Draw(trial, shape)),
                      kInvalidArgument, {"'v'", reference::ListText(shape)});
  }
  trial.ExpectUnchanged(variable, start);
  trial.ExpectError("scattering into an uninitialized variable",
                    scatter.OnRows(trial, trial.Uninitialized(), {2, 0, 1}, updates),
                    kFailedPrecondition, {"'v'"});
}

void IntegerDivisors(Trial& trial) {
  const Scatter divide = {"ResourceScatterDiv", Combine::kDiv};
  const double lowest = std::numeric_limits<double>::lowest();  // Saturates.
  const bool is_signed = !kUnsignedDTypes.contains(trial.dtype());
  Array expected = trial.Of({4}, {lowest, 7, is_signed ? -7.0 : 100.0, 9});
  const AnyVariable variable = trial.NewVariable(expected);
  trial.ExpectError("dividing by zero",
                    divide.OnRows(trial, variable, {1, 2}, trial.Of({2}, {2, 0})), kInvalidArgument,
                    {"'v'"});
  trial.ExpectError("dividing by a scalar zero",
                    divide.OnRows(trial, variable, {1}, trial.Of({}, {0})), kInvalidArgument,
                    {"'v'"});
  trial.ExpectUnchanged(variable, expected);

  const std::vector<int64_t> rows = {0, 1, 2};
  const Array divisors = trial.Of({3}, {is_signed ? -1.0 : 1.0, is_signed ? -2.0 : 3.0, 2});
  trial.Must(divide.OnRows(trial, variable, rows, divisors));
  reference::Scatter(Combine::kDiv, expected, rows, divisors);
  trial.ExpectBits(Rule::kArithmetic, "the quotients", expected, trial.Read(variable));
}

void AddFamily(Suite& suite, const Scatter& scatter, DTypeSet dtypes) {
  using std::bind_front;
  suite.Add(scatter.op, dtypes, "rows", bind_front(DistinctRows, scatter));
  suite.Add(scatter.op, dtypes, "duplicates", bind_front(DuplicateRows, scatter), kTenonOnly);
  suite.Add(scatter.op, dtypes, "snapshot", bind_front(WithSnapshot, scatter));
  suite.Add(scatter.op, dtypes, "errors", bind_front(Errors, scatter), kTenonOnly);
  // A scalar update and an integer divisor each need scratch memory.
  const auto make_invocation = [scatter](Trial& trial) {
    const Array updates = scatter.Draw(trial, scatter.is_nd() ? Dims{2, 2} : Dims{});
    return Invocation{{trial.NewVariable(scatter.Draw(trial, {3, 2})).handle(),
                       Indices(trial, {2, 1}, Dims{2, 0}), trial.OnHost(updates)}};
  };
  AddInjectionCase(suite, scatter.op, {DType::kFloat, DType::kInt32}, make_invocation);
  if (scatter.is_reference()) AddReferenceCase(suite, scatter.op, make_invocation);
  if (!scatter.scales())
    suite.Add(scatter.op, {DType::kFloat, DType::kInt8}, "large", bind_front(ManyRows, scatter),
              kTenonOnly);
  suite.Add(scatter.op, {DType::kFloat}, "large-distinct", bind_front(ManyDistinctRows, scatter));
  suite.Add(scatter.op, {DType::kFloat}, "bad-indices", bind_front(SurvivesBadIndices, scatter));
  if (!scatter.scales() && scatter.combine != Combine::kUpdate)
    suite.Add(scatter.op, dtypes, "repeats", bind_front(RepeatedRows, scatter));
  if (scatter.is_nd()) {
    suite.Add(scatter.op, dtypes, "positions",
              bind_front(Positions, scatter, /*with_bad_positions=*/false));
    suite.Add(scatter.op, dtypes, "ignore-bad-indices",
              bind_front(Positions, scatter, /*with_bad_positions=*/true));
  } else {
    suite.Add(scatter.op, dtypes, "scalar-update", bind_front(ScalarUpdate, scatter));
    suite.Add(scatter.op, dtypes, "index-shapes", bind_front(IndexShapes, scatter));
  }
}

}  // namespace

void AddScatterCases(Suite& suite) {
  for (const std::string prefix :
       {"ResourceScatter", "ResourceScatterNd", "Scatter", "ScatterNd"}) {
    // ScatterMin and ScatterMax are defined for fewer dtypes.
    const DTypeSet ordered_dtypes = prefix == "Scatter"
                                        ? kFloatingDTypes | DTypeSet{DType::kInt32, DType::kInt64}
                                        : kRealDTypes;
    AddFamily(suite, {prefix + "Update", Combine::kUpdate}, kAllDTypes);
    AddFamily(suite, {prefix + "Add", Combine::kAdd}, kNumericDTypes);
    AddFamily(suite, {prefix + "Sub", Combine::kSub}, kNumericDTypes);
    AddFamily(suite, {prefix + "Min", Combine::kMin}, ordered_dtypes);
    AddFamily(suite, {prefix + "Max", Combine::kMax}, ordered_dtypes);
  }
  for (const std::string prefix : {"ResourceScatter", "Scatter"}) {
    AddFamily(suite, {prefix + "Mul", Combine::kMul}, kNumericDTypes);
    AddFamily(suite, {prefix + "Div", Combine::kDiv}, kNumericDTypes);
  }
  suite.Add("ResourceScatterDiv", kIntegralDTypes, "divisors", IntegerDivisors, kTenonOnly);
}

}  // namespace tenon::conformance
