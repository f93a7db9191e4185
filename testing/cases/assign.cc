// Assigning, reading, and a variable's life.
#include <algorithm>
#include <cstring>
#include <functional>
#include <optional>

#include "tenon/testing/cases/cases.h"
#include "tenon/testing/cases/data.h"
#include "tenon/testing/cases/references.h"
#include "tenon/testing/cases/sweep.h"

namespace tenon::conformance {
namespace {

// AssignVariableOp, or its reference form.
struct AssignOp {
  absl::Status Run(const AnyVariable& variable, const AnyTensor& value,
                   ShapeCheck shape_check = ShapeCheck::kNone) const {
    if (!is_reference) return variable.Assign(value, shape_check);
    return RunOp(name, {variable.handle(), value},
                 {{"validate_shape", shape_check == ShapeCheck::kMustMatch}})
        .status();
  }

  const char* name;
  bool is_reference = false;
};

void AssignsShapes(const AssignOp& op, const std::vector<Dims>& shapes, Trial& trial) {
  const AnyVariable variable = trial.Uninitialized();
  for (const Dims& shape : shapes) {
    const Array value = trial.Bits(shape);
    trial.Must(op.Run(variable, trial.OnDevice(value)));
    trial.ExpectBits(Rule::kArithmetic, "the variable", value, trial.Read(variable));
  }
}

void KeepsEveryPattern(const AssignOp& op, Trial& trial) {
  Array patterns(trial.type(), {1 << 16});
  for (int i = 0; i < patterns.size(); ++i) std::memcpy(&patterns.bytes()[size_t{2} * i], &i, 2);
  const AnyVariable variable = trial.Uninitialized();
  variable.EnableCopyOnRead();
  trial.Must(op.Run(variable, trial.OnDevice(patterns)));
  trial.ExpectBits(Rule::kArithmetic, "the variable", patterns, trial.Read(variable));
}

void ValidatesShape(const AssignOp& op, Trial& trial) {
  const Array before = trial.Bits({2, 3});
  const AnyVariable variable = trial.Uninitialized();
  trial.Must(op.Run(variable, trial.OnDevice(before), ShapeCheck::kMustMatch));
  const Array transposed = trial.Bits({3, 2});
  trial.ExpectError("assigning another shape",
                    op.Run(variable, trial.OnDevice(transposed), ShapeCheck::kMustMatch),
                    kInvalidArgument, {"'v'", "[2,3]", "[3,2]"});
  trial.ExpectUnchanged(variable, before);
  const Array after = trial.Bits({2, 3});
  trial.Must(op.Run(variable, trial.OnDevice(after), ShapeCheck::kMustMatch));
  trial.ExpectBits(Rule::kTypes, "the variable", after, trial.Read(variable));
}

void KeepsDType(const AssignOp& op, Trial& trial) {
  const Array before = trial.Bits({4});
  const AnyVariable variable = trial.NewVariable(before);
  const DType other = trial.dtype() == DType::kInt32 ? DType::kFloat : DType::kInt32;
  trial.ExpectError("assigning another dtype",
                    op.Run(variable, trial.OnDevice(Array(ToReference(other), {4}))),
                    kInvalidArgument, {"'v'", NameOf(trial.dtype()), NameOf(other)});
  trial.ExpectUnchanged(variable, before);
}

void ForgetsCallersArray(Trial& trial) {
  for (const int64_t size : {5, 300'007}) {
    const Array value = trial.Bits({size});
    Array scratch = value;
    const AnyVariable variable = trial.NewVariable(scratch);
    std::ranges::fill(scratch.bytes(), std::byte{0});
    trial.ExpectBits(Rule::kSnapshots, "the variable, after the caller's array changed", value,
                     trial.Read(variable));
  }
}

void AssignShares(Trial& trial) {
  const AnyVariable variable = trial.NewVariable(trial.Bits({9}));
  const AnyTensor value = trial.OnDevice(trial.Bits({9}));
  trial.ExpectCopies("an assign", 0, [&] { trial.Must(variable.Assign(value)); });
  trial.Expect(Rule::kCopies, trial.Must(variable.Read()).data() == value.data(),
               "a read after an assign gave another buffer than the value's");
}

void AssignCopiesOnRead(const AssignOp& op, const std::vector<Dims>& shapes, Trial& trial) {
  const AnyVariable variable = trial.NewVariable(trial.Bits({2}));
  for (const Dims& shape : shapes) {
    const Array value = trial.Bits(shape);
    const AnyTensor tensor = trial.OnDevice(value);
    variable.EnableCopyOnRead();
    trial.ExpectCopies("an assign to a copy-on-read variable", 1,
                       [&] { trial.Must(op.Run(variable, tensor)); });
    trial.Must(variable.DisableCopyOnRead());
    trial.ExpectBits(Rule::kArithmetic, "what the assign's copy functor wrote", value,
                     trial.Read(variable));
    trial.ExpectBits(Rule::kSnapshots, "the assigned value", value, trial.Fetch(tensor));
  }
}

void ReadCopiesOnRead(const std::vector<Dims>& shapes, Trial& trial) {
  for (const Dims& shape : shapes) {
    const Array value = trial.Bits(shape);
    const AnyVariable variable = trial.NewVariable(value);
    variable.EnableCopyOnRead();
    trial.ExpectCopies("a read of a copy-on-read variable", 1, [&] {
      trial.ExpectBits(Rule::kArithmetic, "what the read's copy functor wrote", value,
                       trial.Read(variable));
    });
  }
}

void ReadIsSnapshot(Trial& trial) {
  const Array first = trial.Bits({33});
  std::optional<AnyVariable> variable = trial.NewVariable(first);
  AnyTensor snapshot;
  trial.ExpectCopies("a read", 0, [&] { snapshot = trial.Must(variable->Read()); });
  trial.Must(variable->Assign(trial.OnDevice(trial.Bits({33}))));
  trial.ExpectBits(Rule::kSnapshots, "a snapshot after an assign", first, trial.Fetch(snapshot));
  variable.reset();
  const AnyTensor neighbour = trial.OnDevice(trial.Bits({33}));
  trial.ExpectBits(Rule::kLifetimes, "a snapshot that outlives its variable", first,
                   trial.Fetch(snapshot));
}

void ReadNeedsValue(Trial& trial) {
  trial.ExpectError("reading an uninitialized variable", trial.Uninitialized().Read().status(),
                    kFailedPrecondition, {"ReadVariableOp", "'v'"});
}

void SurvivesNoMemory(Trial& trial) {
  const Array value = trial.Bits({3});
  const AnyVariable variable = trial.NewVariable(value);
  const auto huge = AnyTensor::Allocate(&trial.device(), trial.dtype(), {int64_t{1} << 55});
  trial.ExpectError("allocating 2^55 elements", huge.status(),
                    absl::StatusCode::kResourceExhausted);
  trial.ExpectUnchanged(variable, value);
}

void SharesByName(Trial& trial) {
  const auto find = [&] {
    const Attributes attributes = {{"dtype", trial.dtype()},
                                   {"shape", Dims{2}},
                                   {"container", "conformance"},
                                   {"shared_name", std::string(NameOf(trial.dtype()))}};
    return trial.Must(AnyVariable::FromHandle(
        trial.Must(RunOp("VarHandleOp", {}, attributes, &trial.device()))[0]));
  };
  const Array value = trial.Bits({2});
  trial.Must(find().Assign(trial.OnDevice(value)));
  const Array seen = trial.Read(find());
  trial.Must(find().Destroy());
  trial.ExpectBits(Rule::kLifetimes, "the variable, through a second handle", value, seen);
}

void KnowsInitialization(Trial& trial) {
  const AnyVariable variable = trial.Uninitialized();
  trial.Expect(Rule::kTypes, !trial.Must(variable.IsInitialized()),
               "a new variable counts as initialized");
  trial.Must(variable.Assign(trial.OnDevice(trial.Bits({0}))));
  trial.Expect(Rule::kTypes, trial.Must(variable.IsInitialized()),
               "an assigned variable counts as uninitialized");
}

void KnowsShape(Trial& trial) {
  const AnyVariable variable = trial.Uninitialized();
  trial.ExpectError("the shape of an uninitialized variable", variable.GetShape().status(),
                    kFailedPrecondition, {"'v'"});
  for (const Dims& shape : {Dims{2, 3}, Dims{}, Dims{4, 0, 1}}) {
    trial.Must(variable.Assign(trial.OnDevice(trial.Bits(shape))));
    const Array expected = Array::OfIntegers(reference::Type::kInt32, {std::ssize(shape)}, shape);
    trial.ExpectBits(Rule::kTypes, "the shape", expected,
                     trial.Fetch(trial.Must(RunOp("VariableShape", {variable.handle()}))[0]));
  }
}

void Destroys(Trial& trial) {
  const Array first = trial.Bits({5});
  const AnyVariable variable = trial.NewVariable(first);
  const AnyTensor snapshot = trial.Must(variable.Read());
  trial.Must(variable.Destroy());
  trial.ExpectError("reading a destroyed variable", variable.Read().status(), kFailedPrecondition,
                    {"'v'"});
  const Array second = trial.Bits({5});
  trial.Must(variable.Assign(trial.OnDevice(second)));
  trial.ExpectBits(Rule::kLifetimes, "a snapshot of a destroyed variable", first,
                   trial.Fetch(snapshot));
  trial.ExpectBits(Rule::kLifetimes, "a destroyed variable, assigned again", second,
                   trial.Read(variable));
}

void DisablesCopyOnRead(Trial& trial) {
  const AnyVariable variable = trial.NewVariable(trial.Bits({5}));
  variable.EnableCopyOnRead();
  trial.Must(variable.DisableCopyOnRead());
  trial.ExpectCopies("a read and an assign after DisableCopyOnRead", 0,
                     [&] { trial.Must(variable.Assign(trial.Must(variable.Read()))); });
}

}  // namespace

void AddAssignCases(Suite& suite) {
  using std::bind_front;
  for (const AssignOp& op : {AssignOp{"AssignVariableOp"}, {"Assign", /*is_reference=*/true}}) {
    suite.Add(op.name, kAllDTypes, "shapes", bind_front(AssignsShapes, op, kSmallShapes));
    suite.Add(op.name, kAllDTypes, "large", bind_front(AssignCopiesOnRead, op, kLargeShapes));
    suite.Add(op.name, {DType::kHalf, DType::kBFloat16}, "every-pattern",
              bind_front(KeepsEveryPattern, op));
    suite.Add(op.name, kAllDTypes, "validate-shape", bind_front(ValidatesShape, op));
    suite.Add(op.name, kAllDTypes, "wrong-dtype", bind_front(KeepsDType, op));
    suite.Add(op.name, kAllDTypes, "copy-on-read",
              bind_front(AssignCopiesOnRead, op, kSmallShapes));
    const auto make_invocation = [](Trial& trial) {
      return Invocation{
          {trial.NewVariable(trial.Bits({9})).handle(), trial.OnHost(trial.Bits({5}))},
          {{"validate_shape", false}}};
    };
    AddInjectionCase(suite, op.name, {DType::kFloat}, make_invocation);
    if (op.is_reference) AddReferenceCase(suite, op.name, make_invocation);
  }
  suite.Add("AssignVariableOp", kAllDTypes, "callers-array", ForgetsCallersArray);
  suite.Add("AssignVariableOp", kAllDTypes, "shares-buffer", AssignShares, kTenonOnly);
  suite.Add("AssignVariableOp", {DType::kFloat}, "out-of-memory", SurvivesNoMemory);
  suite.Add("ReadVariableOp", kAllDTypes, "snapshot", ReadIsSnapshot);
  suite.Add("ReadVariableOp", kAllDTypes, "copy-on-read",
            bind_front(ReadCopiesOnRead, kSmallShapes));
  suite.Add("ReadVariableOp", kAllDTypes, "large", bind_front(ReadCopiesOnRead, kLargeShapes));
  suite.Add("ReadVariableOp", kAllDTypes, "uninitialized", ReadNeedsValue);
  suite.Add("VarHandleOp", kAllDTypes, "shared-name", SharesByName);
  suite.Add("VarIsInitializedOp", kAllDTypes, "states", KnowsInitialization);
  suite.Add("VariableShape", kAllDTypes, "shapes", KnowsShape);
  suite.Add("DestroyResourceOp", kAllDTypes, "states", Destroys);
  suite.Add("DisableCopyOnRead", kAllDTypes, "shares-again", DisablesCopyOnRead, kTenonOnly);
  AddInjectionCase(suite, "ReadVariableOp", {DType::kFloat}, [](Trial& trial) {
    return Invocation{{trial.NewVariable(trial.Bits({9})).handle()}};
  });
}

}  // namespace tenon::conformance
