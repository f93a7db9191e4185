#include "tenon/benchmarks/workloads.h"

#include <functional>
#include <limits>
#include <memory>
#include <random>
#include <utility>

#include "absl/strings/str_cat.h"
#include "tenon/host/op.h"
#include "tenon/host/optimizers.h"
#include "tenon/host/variable.h"

namespace tenon::benchmarks {
namespace {

using Inputs = std::vector<AnyTensor>;

constexpr int kListLength = 1000;
constexpr int64_t kListItemSize = 256;

// Makes float32 data on one device. After an error it makes empty tensors, and Time reports it.
class Setup {
 public:
  explicit Setup(Device& device, DType dtype = DType::kFloat) : device_(device), dtype_(dtype) {}

  AnyTensor Value(const Shape& shape) {
    return Take(AnyTensor::Full(&device_, dtype_, shape, 0.125));
  }
  AnyTensor Scalar(double value) { return Take(AnyTensor::Full(kHost, dtype_, {}, value)); }
  AnyTensor Rows(const Table& table, const Shape& shape) {
    return Take(Tensor<int64_t>::Create(kHost, shape, RowsFor(table)));
  }

  AnyTensor Handle(const Shape& shape) {
    const absl::StatusOr<AnyVariable> variable = AnyVariable::Create(device_, Value(shape));
    status_.Update(variable.status());
    return variable.ok() ? variable->handle() : AnyTensor();
  }

  // ResourceApplyAdam's inputs, or its list form's.
  Inputs Adam(int64_t size, int count = 1) {
    Inputs inputs;
    for (int i = 0; i < 3 * count; ++i) inputs.push_back(Handle({size}));
    for (const double scalar : {0.9, 0.999, 0.001, 0.9, 0.999, 1e-7})
      inputs.push_back(Scalar(scalar));
    for (int i = 0; i < count; ++i) inputs.push_back(Value({size}));
    return inputs;
  }

  // One step runs the op on each set of inputs.
  absl::StatusOr<Loop> Time(const char* name, std::vector<Inputs> calls,
                            const Attributes& attributes = {}) const {
    TN_RETURN_IF_ERROR(status_);
    TN_ASSIGN_OR_RETURN(const Op op, Op::ForInputs(name, calls.front(), attributes));
    return Repeat([op, calls = std::move(calls)] {
      for (const Inputs& inputs : calls) TN_RETURN_IF_ERROR(op.Run(inputs).status());
      return absl::OkStatus();
    });
  }

  // One step is step(variable, value).
  template <class Step>
  absl::StatusOr<Loop> TimeVariable(int64_t size, Step step) {
    const AnyTensor handle = Handle({size});
    const AnyTensor value = Value({size});
    TN_RETURN_IF_ERROR(status_);
    TN_ASSIGN_OR_RETURN(const AnyVariable variable, AnyVariable::FromHandle(handle));
    return Repeat([=] { return step(variable, value); });
  }

  // The first error.
  const absl::Status& status() const { return status_; }

 private:
  AnyTensor Take(const absl::StatusOr<AnyTensor>& tensor) {
    status_.Update(tensor.status());
    return tensor.value_or(AnyTensor());
  }

  Device& device_;
  const DType dtype_;
  absl::Status status_;
};

class Catalog {
 public:
  Catalog(Device& device, std::vector<Entry>& entries) : device_(device), entries_(entries) {}

  template <class Prepare>
  void Add(std::string workload, std::string size, const Prepare& prepare,
           DType dtype = DType::kFloat) {
    entries_.push_back({std::move(workload), std::move(size), device_.name(), &device_,
                        [&device = device_, prepare, dtype] {
                          Setup setup(device, dtype);
                          return prepare(setup);
                        }});
  }

  template <class Step>
  void AddSizes(const char* workload, Step step) {
    for (const int64_t size : kSizes)
      Add(workload, SizeName(size), [=](Setup& setup) { return setup.TimeVariable(size, step); });
  }

 private:
  Device& device_;
  std::vector<Entry>& entries_;
};

void AddAssignments(Catalog& catalog) {
  const auto add = [](const AnyVariable& variable, const AnyTensor& value) {
    return variable.AssignAdd(value);
  };
  catalog.AddSizes("assign", [](const AnyVariable& variable, const AnyTensor& value) {
    return variable.Assign(value);
  });
  catalog.AddSizes("read", [](const AnyVariable& variable, const AnyTensor&) {
    return variable.Read().status();
  });
  catalog.AddSizes("read-copy", [](const AnyVariable& variable, const AnyTensor&) -> absl::Status {
    variable.EnableCopyOnRead();
    TN_ASSIGN_OR_RETURN(const AnyTensor copy, variable.Read());
    // The read then timed a download.
    if (copy.device() == kHost) return absl::ResourceExhaustedError("no device memory for a copy");
    return absl::OkStatus();
  });
  catalog.AddSizes("add", add);
  catalog.AddSizes("add-snapshot", [](const AnyVariable& variable, const AnyTensor& value) {
    TN_ASSIGN_OR_RETURN(const AnyTensor snapshot, variable.Read());
    return variable.AssignAdd(value);
  });
  for (const DType dtype : {DType::kHalf, DType::kBFloat16, DType::kDouble}) {
    catalog.Add(
        absl::StrCat("add-", NameOf(dtype)), "1M",
        [=](Setup& setup) { return setup.TimeVariable(1 << 20, add); }, dtype);
  }
}

void AddOptimizers(Catalog& catalog) {
  for (const int64_t size : kAdamSizes) {
    catalog.Add("adam", SizeName(size),
                [=](Setup& setup) { return setup.Time("ResourceApplyAdam", {setup.Adam(size)}); });
  }
  for (const int64_t size : {16, 1 << 20}) {
    catalog.Add("momentum", SizeName(size), [=](Setup& s) {
      return s.Time("ResourceApplyMomentum", {{s.Handle({size}), s.Handle({size}), s.Scalar(0.01),
                                               s.Value({size}), s.Scalar(0.9)}});
    });
    catalog.Add("ftrl", SizeName(size), [=](Setup& s) {
      return s.Time("ResourceApplyFtrl",
                    {{s.Handle({size}), s.Handle({size}), s.Handle({size}), s.Value({size}),
                      s.Scalar(0.01), s.Scalar(0.1), s.Scalar(0.1), s.Scalar(-0.5)}});
    });
  }
}

void AddLists(Catalog& catalog) {
  const std::string size = absl::StrCat(kListLength, "x", kListItemSize);
  catalog.Add("add-each", size, [](Setup& setup) {
    std::vector<Inputs> calls(kListLength);
    for (Inputs& inputs : calls)
      inputs = {setup.Handle({kListItemSize}), setup.Value({kListItemSize})};
    return setup.Time("AssignAddVariableOp", calls);
  });
  catalog.Add("add-list", size, [](Setup& setup) {
    Inputs inputs;
    for (int i = 0; i < 2 * kListLength; ++i)
      inputs.push_back(i < kListLength ? setup.Handle({kListItemSize})
                                       : setup.Value({kListItemSize}));
    return setup.Time("AssignAddVariableOpList", {inputs});
  });
  catalog.Add("adam-each", size, [](Setup& setup) {
    std::vector<Inputs> calls(kListLength);
    for (Inputs& inputs : calls) inputs = setup.Adam(kListItemSize);
    return setup.Time("ResourceApplyAdam", calls);
  });
  catalog.Add("adam-list", size, [](Setup& setup) {
    return setup.Time("ResourceApplyAdamList", {setup.Adam(kListItemSize, kListLength)});
  });
  catalog.Add("adam-class", size, [](Setup& setup) -> absl::StatusOr<Loop> {
    std::vector<AnyVariable> variables;
    Inputs gradients;
    for (int i = 0; i < kListLength; ++i) {
      const AnyTensor handle = setup.Handle({kListItemSize});
      gradients.push_back(setup.Value({kListItemSize}));
      TN_RETURN_IF_ERROR(setup.status());
      TN_ASSIGN_OR_RETURN(const AnyVariable variable, AnyVariable::FromHandle(handle));
      variables.push_back(variable);
    }
    TN_ASSIGN_OR_RETURN(Adam adam, Adam::Create(variables));
    return Repeat([adam = std::make_shared<Adam>(std::move(adam)), gradients] {
      return adam->Step(gradients);
    });
  });
}

void AddSparse(Catalog& catalog) {
  for (const Table& table : kTables) {
    const Shape whole = {table.rows, table.width};
    const Shape part = {table.touched, table.width};
    const Shape list = {table.touched};
    const Shape positions = {table.touched, 1};
    catalog.Add("gather", SizeName(table), [=](Setup& s) {
      return s.Time("ResourceGather", {{s.Handle(whole), s.Rows(table, list)}});
    });
    catalog.Add("gather-nd", SizeName(table), [=](Setup& s) {
      return s.Time("ResourceGatherNd", {{s.Handle(whole), s.Rows(table, positions)}});
    });
    catalog.Add("scatter-add", SizeName(table), [=](Setup& s) {
      return s.Time("ResourceScatterAdd", {{s.Handle(whole), s.Rows(table, list), s.Value(part)}});
    });
    catalog.Add("scatter-nd-add", SizeName(table), [=](Setup& s) {
      return s.Time("ResourceScatterNdAdd",
                    {{s.Handle(whole), s.Rows(table, positions), s.Value(part)}});
    });
    catalog.Add("sparse-adagrad", SizeName(table), [=](Setup& s) {
      return s.Time(
          "ResourceSparseApplyAdagrad",
          {{s.Handle(whole), s.Handle(whole), s.Scalar(0.01), s.Value(part), s.Rows(table, list)}});
    });
  }
}

}  // namespace

std::string SizeName(int64_t count) {
  if (count % (1 << 20) == 0) return absl::StrCat(count >> 20, "M");
  return count % (1 << 10) == 0 ? absl::StrCat(count >> 10, "K") : absl::StrCat(count);
}

std::string SizeName(const Table& table) {
  return absl::StrCat(SizeName(table.touched), "x", table.width);
}

std::vector<int64_t> RowsFor(const Table& table) {
  std::mt19937_64 random(table.rows);
  std::vector<int64_t> rows(table.touched);
  for (int64_t& row : rows) row = static_cast<int64_t>(random() % table.rows);
  return rows;
}

void AddWorkloads(Device& device, std::vector<Entry>& entries) {
  Catalog catalog(device, entries);
  for (const auto add : {AddAssignments, AddOptimizers, AddLists, AddSparse}) add(catalog);
  catalog.Add("count-up-to", "1", [&device](Setup& setup) -> absl::StatusOr<Loop> {
    TN_ASSIGN_OR_RETURN(const AnyTensor zero, Tensor<int64_t>::Create(kHost, {}, {0}));
    TN_ASSIGN_OR_RETURN(const AnyVariable counter, AnyVariable::Create(device, zero));
    return setup.Time("ResourceCountUpTo", {{counter.handle()}},
                      {{"limit", std::numeric_limits<int64_t>::max()}});
  });
}

}  // namespace tenon::benchmarks
