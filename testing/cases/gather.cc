// ResourceGather and ResourceGatherNd.
#include <functional>
#include <vector>

#include "absl/strings/str_cat.h"
#include "tenon/reference/fill.h"
#include "tenon/reference/sparse.h"
#include "tenon/testing/cases/cases.h"
#include "tenon/testing/cases/data.h"
#include "tenon/testing/cases/sweep.h"

namespace tenon::conformance {
namespace {

void CheckGather(Trial& trial, const Dims& shape, const Dims& index_shape, DType index_dtype,
                 int batch_dims = 0) {
  const Array table = trial.Bits(shape);
  const AnyVariable variable = trial.NewVariable(table);
  const std::vector<int64_t> rows = reference::RandomIndices(reference::ElementCount(index_shape),
                                                             shape[batch_dims], trial.NextSeed());
  const Outputs outputs = trial.Must(
      RunOp("ResourceGather", {variable.handle(), Indices(trial, index_shape, rows, index_dtype)},
            {{"batch_dims", batch_dims}}));
  trial.ExpectBits(Rule::kArithmetic, absl::StrCat("rows gathered from ", table.Describe()),
                   reference::Gather(table, index_shape, rows, batch_dims),
                   trial.Fetch(outputs[0]));
}

void GathersShapes(Trial& trial) {
  for (const DType index_dtype : kIndexDTypes) {
    for (const Dims& shape : TableShapes(trial)) CheckGather(trial, shape, {13}, index_dtype);
    for (const Dims& index_shape : {Dims{}, Dims{0}, Dims{1}, Dims{2, 3, 2}})
      CheckGather(trial, {7, 3}, index_shape, index_dtype);
  }
}

void GathersBatches(Trial& trial) {
  CheckGather(trial, {3, 5}, {3}, DType::kInt32, 1);
  CheckGather(trial, {3, 5, 2}, {3, 4}, DType::kInt64, 1);
  CheckGather(trial, {2, 3, 4, 3}, {2, 3, 2, 2}, DType::kInt32, 2);
}

void GathersMany(Trial& trial) {
  CheckGather(trial, {1009, 7}, {70'001}, DType::kInt32);
  CheckGather(trial, {3, 300'007}, {4}, DType::kInt64);
}

void GathersPositions(Trial& trial) {
  const Dims shape = {4, 3, 5};
  const Array table = trial.Bits(shape);
  const AnyVariable variable = trial.NewVariable(table);
  for (int64_t depth = 0; depth <= std::ssize(shape); ++depth) {
    for (const Dims& outer : {Dims{}, Dims{0}, Dims{9}, Dims{2, 3}}) {
      const Dims index_shape = Concatenate(outer, {&depth, 1});
      const std::vector<int64_t> positions =
          RandomPositions(trial, reference::ElementCount(outer), shape, depth);
      const Outputs outputs = trial.Must(RunOp(
          "ResourceGatherNd",
          {variable.handle(), Indices(trial, index_shape, positions, kIndexDTypes[depth % 2])}));
      trial.ExpectBits(Rule::kArithmetic, absl::StrCat("slices gathered at depth ", depth),
                       reference::GatherNd(table, index_shape, positions), trial.Fetch(outputs[0]));
    }
  }
}

// Indices of shape [N, 1] mean the same rows to both ops.
absl::Status GatherRows(const char* op, Trial& trial, const AnyVariable& variable,
                        const std::vector<int64_t>& rows) {
  return RunOp(op, {variable.handle(), Indices(trial, {std::ssize(rows), 1}, rows)}).status();
}

void Errors(const char* op, Trial& trial) {
  const AnyVariable variable = trial.NewVariable(trial.Bits({3, 2}));
  for (const int64_t bad : BadIndicesFor(3)) {
    trial.ExpectError(absl::StrCat("index ", bad), GatherRows(op, trial, variable, {1, bad}),
                      kInvalidArgument, {op, "'v'", absl::StrCat(bad)});
  }
  trial.ExpectError("gathering from a scalar",
                    GatherRows(op, trial, trial.NewVariable(trial.Bits({})), {0}),
                    kInvalidArgument);
  trial.ExpectError("gathering from no rows",
                    GatherRows(op, trial, trial.NewVariable(trial.Bits({0, 2})), {0}),
                    kInvalidArgument);
  trial.ExpectError("gathering from an uninitialized variable",
                    GatherRows(op, trial, trial.Uninitialized(), {0}), kFailedPrecondition,
                    {"'v'"});
}

// TensorFlow lets a device ignore a bad index, but not crash on it.
void SurvivesBadIndices(const char* op, Trial& trial) {
  const AnyVariable variable = trial.NewVariable(trial.Bits({3, 2}));
  for (const int64_t bad : BadIndicesFor(3))
    GatherRows(op, trial, variable, {1, bad}).IgnoreError();
}

void BatchErrors(Trial& trial) {
  const AnyVariable variable = trial.NewVariable(trial.Bits({2, 3}));
  const auto gather = [&](const std::vector<int64_t>& rows, int batch_dims) {
    return RunOp("ResourceGather", {variable.handle(), Indices(trial, {std::ssize(rows)}, rows)},
                 {{"batch_dims", batch_dims}})
        .status();
  };
  trial.ExpectError("an index that reaches into the next batch", gather({3, 0}, 1),
                    kInvalidArgument);
  trial.ExpectError("indices with another batch size", gather({0, 0, 0}, 1), kInvalidArgument);
  trial.ExpectError("batch_dims as large as the rank", gather({0, 0}, 2), kInvalidArgument);
  trial.ExpectError("negative batch_dims", gather({0, 0}, -1), kInvalidArgument);
}

void StartsCopyOnRead(const char* op, Trial& trial) {
  const AnyVariable variable = trial.NewVariable(trial.Bits({3, 2}));
  trial.ExpectCopies("a gather", 0, [&] { trial.Must(GatherRows(op, trial, variable, {1})); });
  trial.ExpectCopies("a read after a gather", 1, [&] { trial.Must(variable.Read()); });
}

}  // namespace

void AddGatherCases(Suite& suite) {
  suite.Add("ResourceGather", kAllDTypes, "shapes", GathersShapes);
  suite.Add("ResourceGather", kAllDTypes, "batch-dims", GathersBatches);
  suite.Add("ResourceGather", {DType::kFloat}, "batch-errors", BatchErrors, kTenonOnly);
  suite.Add("ResourceGather", {DType::kFloat, DType::kHalf, DType::kInt8}, "large", GathersMany);
  suite.Add("ResourceGatherNd", kAllDTypes, "shapes", GathersPositions);
  for (const char* op : {"ResourceGather", "ResourceGatherNd"}) {
    suite.Add(op, kAllDTypes, "errors", std::bind_front(Errors, op), kTenonOnly);
    suite.Add(op, {DType::kFloat}, "bad-indices", std::bind_front(SurvivesBadIndices, op));
    suite.Add(op, kAllDTypes, "copy-on-read", std::bind_front(StartsCopyOnRead, op), kTenonOnly);
    AddInjectionCase(suite, op, {DType::kFloat}, [](Trial& trial) {
      return Invocation{
          {trial.NewVariable(trial.Bits({3, 2})).handle(), Indices(trial, {2, 1}, Dims{2, 0})}};
    });
  }
}

}  // namespace tenon::conformance
