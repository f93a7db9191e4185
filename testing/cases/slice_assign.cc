// ResourceStridedSliceAssign and StridedSliceAssign.
#include <functional>
#include <limits>
#include <optional>
#include <random>
#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "tenon/testing/cases/cases.h"
#include "tenon/testing/cases/data.h"
#include "tenon/testing/cases/references.h"
#include "tenon/testing/cases/slices.h"
#include "tenon/testing/cases/sweep.h"

namespace tenon::conformance {
namespace {

using reference::Slice;

struct Assignment {
  Dims variable_shape;
  std::vector<Subscript> subscripts;
  std::optional<Dims> value_shape = {};  // The slice's shape by default.
};

const std::vector<Assignment> kRanges = {
    {{7}, {MakeRange(2, 5)}},
    {{7}, {MakeRange(-6, -1, 2)}},
    {{7}, {MakeRange(-100, 100, 3)}},
    {{7}, {MakeRange(5, 1, -1)}},
    {{7}, {MakeRange(100, -100, -2)}},
    {{7}, {MakeRange(3, 7, 50)}},
    {{6, 5}, {MakeRange(1, 4)}},
    {{6, 5}, {MakeRange(5, 0, -2), MakeRange(1, 4)}},
    {{6, 8}, {MakeRange(0, 6, 2), MakeRange(2, 6)}},
    {{5, 67}, {MakeRange(4, 0, -1), MakeRange(1, 67)}},
    {{3, 4, 5}, {MakeRange(0, 3), MakeRange(1, 3), MakeRange(4, 0, -3)}},
    {{3, 2, 4, 2, 3}, {MakeRange(1, 3), MakeRange(0, 2), MakeRange(0, 4, 3)}},
};

const std::vector<Assignment> kMasks = {
    {{7}, {MakeRange({}, 4)}},
    {{7}, {MakeRange(3, {})}},
    {{7}, {MakeRange({}, 2, -1)}},
    {{7}, {MakeRange(4, {}, -2)}},
    {{7}, {MakeIndex(-1)}},
    {{}, {kEllipsis}},
    {{4, 5}, {kWholeAxis, MakeIndex(3)}},
    {{4, 5}, {MakeIndex(2), MakeStride(-1)}},
    {{4, 5}, {kNewAxis, MakeRange(1, 3), kNewAxis, MakeIndex(-2)}},
    {{4, 5}, {MakeIndex(1), kEllipsis, MakeIndex(0)}},
    {{3, 4, 5}, {kEllipsis, MakeRange(1, 3)}},
    {{4, 5}, {MakeIndex(-4), MakeIndex(4)}},
    {{3, 4, 2, 5}, {MakeRange(1, {}), kEllipsis, kNewAxis, MakeStride(2)}},
};

const std::vector<Assignment> kEmptySlices = {
    {{7}, {MakeRange(3, 3)}},
    {{7}, {MakeRange(5, 2)}},
    {{7}, {MakeRange(2, 5, -1)}},
    {{7}, {MakeRange(7, 9)}},
    {{4, 5}, {MakeRange(1, 3), MakeRange(2, 2)}},
    {{4, 5}, {MakeRange(2, 2)}, Dims{3}},
    {{0}, {MakeStride(-1)}},
    {{3, 0}, {MakeIndex(1)}},
};

const std::vector<Assignment> kBroadcasts = {
    {{7}, {MakeRange(1, 6)}, Dims{}},
    {{7}, {MakeStride(-2)}, Dims{1}},
    {{7}, {MakeRange(1, 3)}, Dims{1, 1, 2}},
    {{6, 5}, {MakeStride(2)}, Dims{5}},
    {{6, 5}, {MakeStride(2)}, Dims{3, 1}},
    {{6, 5}, {kWholeAxis, MakeRange(1, 4)}, Dims{1, 3}},
    {{6, 5}, {kWholeAxis, MakeStride(-2)}, Dims{3}},
    {{4, 67}, {kWholeAxis, MakeRange(1, {})}, Dims{66}},
    {{4, 67}, {kWholeAxis, MakeRange(1, {})}, Dims{4, 1}},
    {{4, 67}, {kWholeAxis, MakeRange(1, {})}, Dims{}},
    {{2, 4, 67}, {kWholeAxis, MakeRange(0, 3), MakeRange(1, {})}, Dims{2, 3, 1}},
    {{3, 4, 5}, {MakeIndex(1), kWholeAxis, kNewAxis}, Dims{4, 1, 1}},
    {{3, 4, 5}, {kEllipsis}, Dims{3, 1, 5}},
};

// Contiguous, then reversed, then with short and long rows, then broadcast.
const std::vector<Assignment> kLargeSlices = {
    {{2'100'011}, {MakeRange(3, -2)}},
    {{2'100'011}, {MakeStride(-1)}},
    {{1031, 2039}, {kWholeAxis, MakeStride(-1)}},
    {{70'001, 7}, {kWholeAxis, MakeRange(1, 4)}},
    {{1031, 1031}, {MakeStride(-2), MakeRange(1, {})}},
    {{2, 600'011}, {kWholeAxis, MakeRange(1, {})}, Dims{}},
    {{1031, 257}, {MakeRange(1, {})}, Dims{1030, 1}},
    {{1031, 2039}, {kWholeAxis}, Dims{1031, 1}},
};

// A bound or a stride that is narrowed to 32 bits, or negated, selects other elements.
constexpr int64_t kMax = std::numeric_limits<int64_t>::max();
constexpr int64_t kMin = std::numeric_limits<int64_t>::min();
const std::vector<Assignment> kExtremeBounds = {
    {{7}, {MakeRange(kMin, kMax)}},
    {{7}, {MakeRange(kMax, kMin, -1)}},
    {{7}, {MakeRange(1, (int64_t{1} << 32) + 3)}},
    {{4, 5}, {MakeStride(kMax), MakeStride(kMin)}},
    {{4, 5}, {MakeStride((int64_t{1} << 32) + 1)}},
};

Invocation MakeInvocation(const Trial& trial, const AnyVariable& variable, const Slice& slice,
                          const AnyTensor& value, DType index_dtype = DType::kInt32) {
  const auto make_vector = [&](const std::vector<int64_t>& values) {
    return Indices(trial, {std::ssize(values)}, values, index_dtype);
  };
  return {{variable.handle(), make_vector(slice.begin), make_vector(slice.end),
           make_vector(slice.strides), value},
          {{"begin_mask", slice.begin_mask},
           {"end_mask", slice.end_mask},
           {"ellipsis_mask", slice.ellipsis_mask},
           {"new_axis_mask", slice.new_axis_mask},
           {"shrink_axis_mask", slice.shrink_axis_mask}}};
}

absl::Status RunInvocation(const std::string& op, const Invocation& invocation) {
  return RunOp(op, invocation.inputs, invocation.attributes).status();
}

void CheckAssignment(const std::string& op, Trial& trial, const Assignment& assignment,
                     DType index_dtype) {
  const Slice slice = EncodeSlice(assignment.subscripts);
  Array expected = trial.Bits(assignment.variable_shape);
  const Array value = trial.Bits(
      assignment.value_shape.value_or(reference::GetSliceShape(expected.shape(), slice)));
  const AnyVariable variable = trial.NewVariable(expected);
  const Invocation invocation =
      MakeInvocation(trial, variable, slice, trial.OnDevice(value), index_dtype);
  trial.ExpectCopies("a slice assignment to an unshared variable", 0,
                     [&] { trial.Must(RunInvocation(op, invocation)); });
  reference::AssignSlice(expected, slice, value);
  trial.ExpectBits(
      Rule::kArithmetic,
      absl::StrCat("the variable after assigning ", value.Describe(), " to ", DescribeSlice(slice)),
      expected, trial.Read(variable));
}

void CheckAssignments(const std::string& op, const std::vector<Assignment>& assignments,
                      const std::vector<DType>& index_dtypes, Trial& trial) {
  for (const DType index_dtype : index_dtypes) {
    for (const Assignment& assignment : assignments)
      CheckAssignment(op, trial, assignment, index_dtype);
  }
}

Assignment DrawAssignment(std::mt19937_64& random) {
  const auto draw_integer = [&](int64_t lowest, int64_t highest) {
    return lowest + static_cast<int64_t>(random() % (highest - lowest + 1));
  };
  Assignment assignment;
  const int64_t rank = draw_integer(1, 4);
  const int64_t ellipsis_axis = draw_integer(0, 2 * rank);
  for (int64_t axis = 0; axis < rank; ++axis) {
    const int64_t extent = draw_integer(1, axis == rank - 1 && random() % 3 == 0 ? 90 : 6);
    assignment.variable_shape.push_back(extent);
    const auto draw_bound = [&] {
      return random() % 3 == 0 ? std::optional(draw_integer(-extent - 1, extent + 1))
                               : std::nullopt;
    };
    constexpr int64_t kStrides[] = {1, 1, 1, 1, 2, 3, -1, -2};
    Subscript subscript = {Subscript::Kind::kRange, draw_bound(), draw_bound(),
                           kStrides[random() % std::size(kStrides)]};
    if (random() % 6 == 0) subscript = MakeIndex(draw_integer(-extent, extent - 1));
    if (random() % 8 == 0) assignment.subscripts.push_back(kNewAxis);
    assignment.subscripts.push_back(axis == ellipsis_axis ? kEllipsis : subscript);
  }
  return assignment;
}

void CheckRandomSlices(const std::string& op, bool broadcasts, Trial& trial) {
  std::mt19937_64 random(trial.NextSeed());
  for (int round = 0; round < 60; ++round) {
    Assignment assignment = DrawAssignment(random);
    Dims shape =
        reference::GetSliceShape(assignment.variable_shape, EncodeSlice(assignment.subscripts));
    for (int64_t& extent : shape) {
      if (broadcasts && random() % 2 == 0) extent = 1;
    }
    assignment.value_shape = shape;
    CheckAssignment(op, trial, assignment, kIndexDTypes[round % 2]);
  }
}

void CheckSnapshot(const std::string& op, Trial& trial) {
  const Slice slice = EncodeSlice({MakeRange(1, 3)});
  const Array start = trial.Bits({4, 5});
  const Array value = trial.Bits({2, 5});
  const AnyVariable variable = trial.NewVariable(start);
  const AnyTensor snapshot = trial.Must(variable.Read());
  const Invocation invocation = MakeInvocation(trial, variable, slice, trial.OnDevice(value));
  trial.ExpectCopies("a slice assignment with a snapshot held", 1,
                     [&] { trial.Must(RunInvocation(op, invocation)); });
  trial.ExpectBits(Rule::kSnapshots, "the snapshot", start, trial.Fetch(snapshot));
  Array expected = start;
  reference::AssignSlice(expected, slice, value);
  trial.ExpectBits(Rule::kArithmetic, "the variable", expected, trial.Read(variable));
}

// v[::-1] = v, where the value shares the variable's buffer.
void CheckAliasedValue(const std::string& op, Trial& trial) {
  const Slice slice = EncodeSlice({MakeStride(-1)});
  const Array start = trial.Bits({1027});
  const AnyVariable variable = trial.NewVariable(start);
  trial.Must(
      RunInvocation(op, MakeInvocation(trial, variable, slice, trial.Must(variable.Read()))));
  Array expected = start;
  reference::AssignSlice(expected, slice, start);
  trial.ExpectBits(Rule::kAtomicity, "a variable that was assigned its own reversed value",
                   expected, trial.Read(variable));
}

void CheckErrors(const std::string& op, bool is_reference, Trial& trial) {
  const Array start = trial.Bits({4, 5});
  const AnyVariable variable = trial.NewVariable(start);
  const auto expect_error = [&](const char* what, const Slice& slice, const Dims& value_shape,
                                std::string_view mention) {
    const AnyTensor value = trial.OnDevice(trial.Bits(value_shape));
    trial.ExpectError(
        what, RunInvocation(op, MakeInvocation(trial, variable, slice, value, DType::kInt64)),
        kInvalidArgument, {op, "'v'", mention});
    trial.ExpectUnchanged(variable, start);
  };
  const Slice two_rows = EncodeSlice({MakeRange(1, 3)});
  for (const Dims& shape : {Dims{5, 2}, Dims{10}, Dims{2}, Dims{2, 2, 5}, Dims{0}})
    expect_error("a value of another shape", two_rows, shape, reference::ListText(shape));
  for (const int64_t index : {int64_t{4}, int64_t{-5}, int64_t{1} << 32})
    expect_error("an index out of range", EncodeSlice({MakeIndex(index)}), {5},
                 absl::StrCat(index));
  expect_error("an index out of range on axis 1", EncodeSlice({kWholeAxis, MakeIndex(5)}), {4},
               "[-5, 5)");
  expect_error("a value of extent 2 on a new axis", EncodeSlice({kNewAxis}), {2, 4, 5}, "[2,4,5]");
  expect_error("a stride of 0", EncodeSlice({kWholeAxis, MakeStride(0)}), {}, "strides");
  expect_error("an index with a negative stride",
               EncodeSlice({{Subscript::Kind::kIndex, 1, 2, -1}}), {5}, "strides");
  expect_error("two ellipses", EncodeSlice({kEllipsis, kEllipsis}), {4, 5}, "ellipsis");
  expect_error("more entries than axes", EncodeSlice({kWholeAxis, kWholeAxis, kWholeAxis}), {4, 5},
               "[4,5]");
  expect_error("vectors of two lengths", {{0}, {4, 5}, {1}}, {4, 5}, "[2]");
  const auto expect_operand_error = [&](const char* what, const Invocation& invocation) {
    trial.ExpectError(what, RunInvocation(op, invocation), kInvalidArgument, {op});
    trial.ExpectUnchanged(variable, start);
  };
  const AnyTensor scalar = trial.OnDevice(trial.Bits({}));
  expect_operand_error("strides of another length",
                       MakeInvocation(trial, variable, {{0}, {4}, {1, 1}}, scalar));
  Slice too_long = {Dims(32), Dims(32), Dims(32, 1)};
  too_long.new_axis_mask = -1;
  expect_operand_error("32 entries", MakeInvocation(trial, variable, too_long, scalar));
  Invocation matrices = MakeInvocation(trial, variable, two_rows, scalar);
  for (const int input : {1, 2, 3}) matrices.inputs[input] = Indices(trial, {1, 1}, Dims{input});
  expect_operand_error("begin, end and strides as matrices", matrices);
  if (!CanTestUninitialized(trial, is_reference)) return;
  const AnyTensor value = trial.OnDevice(trial.Bits({2, 5}));
  trial.ExpectError(
      "a slice of an uninitialized variable",
      RunInvocation(op, MakeInvocation(trial, trial.Uninitialized(), two_rows, value)),
      kFailedPrecondition, {op, "'v'"});
}

}  // namespace

void AddSliceAssignCases(Suite& suite) {
  using std::bind_front;
  // The kernels only copy, so the longer cases take one dtype of each size.
  constexpr DTypeSet kEachSize = {DType::kInt8, DType::kHalf, DType::kFloat, DType::kInt64,
                                  DType::kComplex128};
  const std::vector both = {DType::kInt32, DType::kInt64};
  const std::vector int32_only = {DType::kInt32};
  const std::vector int64_only = {DType::kInt64};
  for (const bool is_reference : {false, true}) {
    const std::string op = is_reference ? "StridedSliceAssign" : "ResourceStridedSliceAssign";
    suite.Add(op, kAllDTypes, "ranges", bind_front(CheckAssignments, op, kRanges, both));
    suite.Add(op, kEachSize, "masks", bind_front(CheckAssignments, op, kMasks, both));
    suite.Add(op, kEachSize, "empty-slices",
              bind_front(CheckAssignments, op, kEmptySlices, int32_only));
    suite.Add(op, kAllDTypes, "broadcast",
              bind_front(CheckAssignments, op, kBroadcasts, int32_only));
    suite.Add(op, {DType::kFloat}, "extreme-bounds",
              bind_front(CheckAssignments, op, kExtremeBounds, int64_only));
    suite.Add(op, {DType::kFloat, DType::kInt8}, "large",
              bind_front(CheckAssignments, op, kLargeSlices, int32_only), {.watch = Watch::kFully});
    suite.Add(op, kEachSize, "random-slices", bind_front(CheckRandomSlices, op, false));
    suite.Add(op, kEachSize, "random-broadcasts", bind_front(CheckRandomSlices, op, true));
    suite.Add(op, kEachSize, "snapshot", bind_front(CheckSnapshot, op));
    suite.Add(op, kEachSize, "with-itself", bind_front(CheckAliasedValue, op));
    suite.Add(op, kEachSize, "errors", bind_front(CheckErrors, op, is_reference));
    // A broadcast may need a temporary.
    const auto make_invocation = [](Trial& trial) {
      const AnyVariable variable = trial.NewVariable(trial.Bits({4, 5}));
      return MakeInvocation(trial, variable, EncodeSlice({MakeStride(2)}),
                            trial.OnHost(trial.Bits({2, 1})));
    };
    AddInjectionCase(suite, op, {DType::kFloat}, make_invocation);
    if (!is_reference) continue;
    AddReferenceCase(suite, op, [](Trial& trial) {
      const AnyVariable variable = trial.NewVariable(trial.Bits({4}));
      return MakeInvocation(trial, variable, EncodeSlice({MakeRange(1, 3)}),
                            trial.OnHost(trial.Bits({2})));
    });
  }
}

}  // namespace tenon::conformance
