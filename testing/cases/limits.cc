// Sizes past the usual limits of devices, and long runs.
#include <algorithm>
#include <cstring>
#include <functional>
#include <vector>

#include "absl/strings/str_cat.h"
#include "tenon/reference/sparse.h"
#include "tenon/testing/cases/cases.h"
#include "tenon/testing/cases/data.h"

namespace tenon::conformance {
namespace {

using reference::Combine;

// Huge tensors repeat one tile, whose length is prime so that no wrapped offset lands in step.
constexpr int64_t kTile = 65'537;

AnyVariable TiledVariable(const Trial& trial, const Array& tile, const Dims& shape) {
  // Ends a case that does not fit before it fills gigabytes of host memory.
  trial.Must(AnyTensor::Allocate(&trial.device(), trial.dtype(), {shape.begin(), shape.end()}));
  Array whole(trial.type(), shape);
  for (std::span<std::byte> rest = whole.bytes(); !rest.empty();
       rest = rest.subspan(std::min(rest.size(), tile.bytes().size()))) {
    std::memcpy(rest.data(), tile.bytes().data(), std::min(rest.size(), tile.bytes().size()));
  }
  return trial.NewVariable(whole);
}

void ExpectTiled(const Trial& trial, std::string_view what, const Array& tile,
                 const AnyTensor& tensor) {
  const Array whole = trial.Fetch(tensor);
  for (size_t at = 0; at < whole.bytes().size(); at += tile.bytes().size()) {
    Array part = tile;
    std::memcpy(part.bytes().data(), &whole.bytes()[at],
                std::min(tile.bytes().size(), whole.bytes().size() - at));
    if (std::memcmp(part.bytes().data(), tile.bytes().data(), tile.bytes().size()) == 0) continue;
    trial.ExpectBits(
        Rule::kArithmetic,
        absl::StrCat(what, " of ", whole.Describe(), ", from element ", at / SizeOf(trial.dtype())),
        tile, part);
  }
}

void AddsAtSize(int64_t size, Trial& trial) {
  const Array tile = trial.Values({kTile});
  const AnyVariable variable = TiledVariable(trial, tile, {size});
  trial.Must(RunOp("AssignAddVariableOp", {variable.handle(), trial.Must(variable.Read())}));
  ExpectTiled(trial, "the sum", reference::Apply(Combine::kAdd, tile, tile),
              trial.Must(variable.Read()));
}

void DescendsAtSize(int64_t size, Trial& trial) {
  const Array tile = trial.Values({kTile});
  const AnyVariable variable = TiledVariable(trial, tile, {size});
  trial.Must(
      RunOp("ResourceApplyGradientDescent",
            {variable.handle(), trial.OnHost(trial.Of({}, {-1})), trial.Must(variable.Read())}));
  ExpectTiled(trial, "the variable", reference::Apply(Combine::kAdd, tile, tile),
              trial.Must(variable.Read()));
}

void CopiesAtSize(int64_t size, Trial& trial) {
  const Array tile = trial.Bits({kTile});
  const AnyVariable variable = TiledVariable(trial, tile, {size});
  variable.EnableCopyOnRead();
  ExpectTiled(trial, "the copy", tile, trial.Must(variable.Read()));
}

void IndexesAtSize(int64_t size, Trial& trial) {
  Array tile = trial.Values({kTile});
  const AnyVariable variable = TiledVariable(trial, tile, {size});
  const std::vector<int64_t> rows = {size - 1, size / 2 + 1, 2};
  const Array updates = trial.Values({3});
  trial.Must(RunOp("ResourceScatterAdd",
                   {variable.handle(), Indices(trial, {3}, rows), trial.OnDevice(updates)}));
  const Outputs gathered =
      trial.Must(RunOp("ResourceGather", {variable.handle(), Indices(trial, {3}, rows)}));
  const Array before =
      reference::Gather(tile, {3}, Dims{rows[0] % kTile, rows[1] % kTile, rows[2]});
  trial.ExpectValues(Rule::kArithmetic, absl::StrCat("rows ", reference::ListText(rows)),
                     reference::Apply(Combine::kAdd, before, updates), trial.Fetch(gathered[0]));
}

// Each index fits in int32, and the offset of its row does not.
void IndexesRowsAtSize(const char* scatter, const char* gather, const Dims& index_shape,
                       int64_t size, Trial& trial) {
  const int64_t last = size / kTile + 1;
  const Array tile = trial.Values({1, kTile});
  const AnyVariable variable = TiledVariable(trial, tile, {last + 1, kTile});
  const Array update = trial.Values({1, kTile});
  const auto row = [&](int64_t index) {
    return Indices(trial, index_shape, {&index, 1}, DType::kInt32);
  };
  trial.Must(RunOp(scatter, {variable.handle(), row(last), trial.OnDevice(update)}));
  for (const int64_t index : {last, last - 1, int64_t{1}}) {
    trial.ExpectValues(Rule::kArithmetic, absl::StrCat("row ", index),
                       index == last ? reference::Apply(Combine::kAdd, tile, update) : tile,
                       trial.Fetch(trial.Must(RunOp(gather, {variable.handle(), row(index)}))[0]));
  }
}

void GathersToSize(int64_t size, Trial& trial) {
  const Array tile = trial.Bits({1, kTile});
  const AnyVariable variable = trial.NewVariable(tile);
  const std::vector<int64_t> rows(size / kTile + 2);
  const AnyTensor indices = Indices(trial, {std::ssize(rows)}, rows, DType::kInt32);
  ExpectTiled(trial, "the result", tile,
              trial.Must(RunOp("ResourceGather", {variable.handle(), indices}))[0]);
}

// Shapes vary and some calls fail. The check for leaks that ends every case does the rest.
void ManyRounds(Trial& trial) {
  const AnyVariable variable = trial.Uninitialized();
  const AnyTensor misfit = trial.OnDevice(trial.Values({2, 2}));
  for (int round = 0; round < 10'000; ++round) {
    const Array value = trial.Values({round * 37 % 501});
    const AnyTensor tensor = trial.OnDevice(value);
    trial.Must(variable.Assign(tensor));
    if (round % 7 == 0)
      trial.ExpectError("an update of another shape", variable.AssignAdd(misfit), kInvalidArgument);
    trial.Must(variable.AssignAdd(tensor));
    if (round % 1000 != 999) continue;
    trial.device().ReleaseCachedMemory();
    trial.ExpectValues(Rule::kArithmetic, absl::StrCat("the variable in round ", round),
                       reference::Apply(Combine::kAdd, value, value), trial.Read(variable));
  }
}

}  // namespace

void AddLimitCases(Suite& suite) {
  using std::bind_front;
  constexpr Scope kHeavy = {.watch = Watch::kHandlesOnly};
  constexpr Scope kLarge = {.is_large = true, .watch = Watch::kHandlesOnly};
  // Past a 128 MiB binding, and past 65,535 workgroups of up to 512 elements.
  constexpr int64_t kPastBinding = (1 << 25) + 1;
  constexpr int64_t kPast32Bits = (int64_t{1} << 32) + 5;
  suite.Add("AssignAddVariableOp", {DType::kFloat}, "past-128-mib",
            bind_front(AddsAtSize, kPastBinding), kHeavy);
  suite.Add("ReadVariableOp", {DType::kFloat}, "past-128-mib",
            bind_front(CopiesAtSize, kPastBinding), kHeavy);
  suite.Add("ResourceScatterAdd", {DType::kFloat}, "past-128-mib",
            bind_front(IndexesAtSize, kPastBinding), kHeavy);
  // A device may have only float32. Its byte offsets pass 32 bits, and int8's indices do too.
  for (const DType dtype : {DType::kFloat, DType::kInt8}) {
    const int64_t size = kPast32Bits / static_cast<int64_t>(SizeOf(dtype));
    const char* topic = dtype == DType::kInt8 ? "past-32-bits" : "past-4-gib";
    suite.Add("AssignAddVariableOp", {dtype}, topic, bind_front(AddsAtSize, size), kLarge);
    suite.Add("ReadVariableOp", {dtype}, topic, bind_front(CopiesAtSize, size), kLarge);
    suite.Add("ResourceScatterAdd", {dtype}, topic, bind_front(IndexesAtSize, size), kLarge);
    suite.Add("ResourceScatterAdd", {dtype}, "rows-past-4-gib",
              bind_front(IndexesRowsAtSize, "ResourceScatterAdd", "ResourceGather", Dims{1}, size),
              kLarge);
    suite.Add(
        "ResourceScatterNdAdd", {dtype}, "rows-past-4-gib",
        bind_front(IndexesRowsAtSize, "ResourceScatterNdAdd", "ResourceGatherNd", Dims{1, 1}, size),
        kLarge);
    suite.Add("ResourceGather", {dtype}, topic, bind_front(GathersToSize, size), kLarge);
  }
  suite.Add("ResourceApplyGradientDescent", {DType::kFloat}, "past-4-gib",
            bind_front(DescendsAtSize, kPast32Bits / 4), kLarge);
  suite.Add("ResourceApplyGradientDescent", {DType::kBFloat16}, "past-31-bits",
            bind_front(DescendsAtSize, kPast32Bits / 2), kLarge);
  suite.Add("AssignAddVariableOp", {DType::kFloat}, "many-rounds", ManyRounds, kHeavy);
}

}  // namespace tenon::conformance
