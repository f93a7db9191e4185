// Eight threads share variables, and name them in opposite orders.
#include <algorithm>
#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>
#include <cmath>
#include <functional>
#include <future>
#include <latch>
#include <numeric>
#include <random>
#include <set>

#include "absl/strings/match.h"
#include "absl/strings/str_format.h"
#include "tenon/host/borrow.h"
#include "tenon/host/internal/errors.h"
#include "tenon/host/internal/registry.h"
#include "tenon/host/op.h"
#include "tenon/host/optimizers.h"
#include "tenon/tools/test_support.h"

namespace tenon {
namespace {

using Variables = std::vector<AnyVariable>;

constexpr int kThreads = 8;
constexpr int64_t kRows = 16;
const Shape kShape = {kRows, 64};

// Runs body(thread, random) on all threads at once.
template <class Body>
void OnThreads(const Body& body) {
  std::latch start(kThreads);
  std::vector<std::future<absl::Status>> outcomes(kThreads);
  for (int thread = 0; thread < kThreads; ++thread) {
    outcomes[thread] = std::async(std::launch::async, [&, thread]() -> absl::Status {
      std::mt19937 random(thread);
      start.arrive_and_wait();
      return body(thread, random);
    });
  }
  for (auto& outcome : outcomes) Must(outcome.get());
}

AnyTensor Full(Device* device, double value, const Shape& shape = kShape) {
  return Must(AnyTensor::Full(device, DType::kFloat, shape, value));
}

Variables Ones(Device& device, size_t count) {
  Variables variables;
  while (variables.size() < count)
    variables.push_back(Must(AnyVariable::Create(device, Full(&device, 1))));
  return variables;
}

// Every op here treats all elements alike, so one stands for a tensor that is not torn.
absl::StatusOr<uint32_t> CommonBits(const AnyTensor& tensor) {
  std::vector<uint32_t> bits(tensor.size());
  TN_RETURN_IF_ERROR(tensor.CopyTo(std::as_writable_bytes(std::span(bits))));
  // Which NaN an op gives may vary with the element's place in a vector.
  std::ranges::replace_if(
      bits, [](uint32_t x) { return std::isnan(std::bit_cast<float>(x)); }, ~0U);
  const auto step = std::ranges::adjacent_find(bits, std::not_equal_to());
  if (step == bits.end()) return bits.front();
  return absl::DataLossError(absl::StrFormat("a tensor on %s is torn after element %d: %x, then %x",
                                             tensor.device()->name(), step - bits.begin(), step[0],
                                             step[1]));
}

using State = std::vector<uint32_t>;

absl::StatusOr<State> StateOf(const Variables& variables) {
  TN_ASSIGN_OR_RETURN(const auto values, Snapshot(Variables(variables.rbegin(), variables.rend())));
  State state;
  for (const AnyTensor& value : values) {
    TN_ASSIGN_OR_RETURN(state.emplace_back(), CommonBits(value));
  }
  return state;
}

// One op on every row of its float32 variables. A list form takes two items.
class WholeOp {
 public:
  WholeOp(const proto::OpDef& op, Device& device) : name(op.name()) {
    for (const auto& argument : op.input_arg()) {
      const bool is_variable = argument.type() == proto::DT_RESOURCE;
      const int items = argument.number_attr().empty() ? 1 : 2;
      is_list_ |= items > 1;
      variable_count += is_variable ? items : 0;
      inputs_.insert(inputs_.end(), items, is_variable ? AnyTensor() : Input(argument, device));
    }
  }

  absl::StatusOr<Outputs> Run(const Variables& variables, bool swap_items = false) const {
    std::vector<AnyTensor> inputs = inputs_;
    size_t next = 0;
    for (AnyTensor& input : inputs) {
      if (!input.has_value()) input = variables[next++ ^ (is_list_ && swap_items ? 1 : 0)].handle();
    }
    return RunOp(name, inputs);
  }

  std::string name;
  size_t variable_count = 0;

 private:
  AnyTensor Input(const proto::OpDef::ArgDef& argument, Device& device) const {
    const std::string& role = argument.name();
    if (role == "value" || role == "updates" || role == "grad" || role == "delta")
      return Full(&device, 0.5);
    if (role == "global_step") return Must(Tensor<int64_t>::Create(kHost, {}, {3}));
    // A slice of every row, in reverse.
    if (role == "begin" || role == "strides")
      return Must(Tensor<int64_t>::Create(kHost, {1}, {-1}));
    if (role == "end") return Must(Tensor<int64_t>::Create(kHost, {1}, {-kRows - 1}));
    if (role != "indices") return Full(kHost, role == "lr_power" ? -0.5 : 1.0 / 64, {});
    std::vector<int64_t> rows(kRows);
    std::iota(rows.begin(), rows.end(), 0);
    const Shape shape = absl::StrContains(name, "Nd") ? Shape{kRows, 1} : Shape{kRows};
    return Must(Tensor<int64_t>::Create(kHost, shape, rows));
  }

  std::vector<AnyTensor> inputs_;  // Without a value where a variable goes.
  bool is_list_ = false;
};

// But for ResourceCountUpTo, which takes integers and has a case of its own.
std::vector<WholeOp> EveryOpOnVariables(Device& device) {
  std::vector<WholeOp> ops;
  for (const proto::OpDef* op : internal::AllOps()) {
    if (!op->input_arg().empty() && op->input_arg(0).type() == proto::DT_RESOURCE &&
        op->name() != "ResourceCountUpTo")
      ops.emplace_back(*op, device);
  }
  REQUIRE(ops.size() > 70);
  return ops;
}

// Repeating one op gives the same states whichever thread comes when, so one thread can list them.
TEST_CASE("no op loses an update, and no snapshot shows half of one") {
  constexpr int kRounds = 3;
  Device& device = TestDevice(GENERATE("CPU", "VULKAN"));
  for (const WholeOp& op : EveryOpOnVariables(device)) {
    if (op.name == "DestroyResourceOp") continue;
    CAPTURE(device.name(), op.name);
    const Variables alone = Ones(device, op.variable_count);
    std::set<State> states;
    for (int i = 0; i < kThreads * kRounds; ++i) {
      Must(op.Run(alone));
      states.insert(Must(StateOf(alone)));
    }

    const Variables shared = Ones(device, op.variable_count);
    OnThreads([&](int thread, std::mt19937& /*random*/) {
      for (int round = 0; round < kRounds; ++round) {
        TN_RETURN_IF_ERROR(op.Run(shared, thread % 2 == 1).status());
        TN_ASSIGN_OR_RETURN(const State state, StateOf(shared));
        if (!states.contains(state)) return absl::DataLossError("a snapshot shows half an op");
      }
      return absl::OkStatus();
    });
    CHECK(Must(StateOf(shared)) == Must(StateOf(alone)));
  }
}

absl::Status RunAndInspect(const WholeOp& op, const Variables& variables) {
  TN_ASSIGN_OR_RETURN(const Outputs outputs, op.Run(variables));
  if (!outputs.empty() && outputs[0].dtype() == DType::kFloat)
    return internal::Within(op.name, CommonBits(outputs[0]).status());
  return internal::Within(op.name, StateOf({variables[0], variables[1]}).status());
}

TEST_CASE("all ops mix over the same variables, while those are destroyed and assigned") {
  Device& device = TestDevice(GENERATE("CPU", "VULKAN"));
  const size_t in_use = device.stats().in_use;
  {
    const std::vector<WholeOp> ops = EveryOpOnVariables(device);
    const Variables pool = Ones(device, 8);
    const AnyTensor ones = Full(&device, 1);
    std::atomic<int> revivals = 0;
    OnThreads([&](int /*thread*/, std::mt19937& random) {
      Variables variables = pool;
      for (size_t step = 0; step < 5 * ops.size(); ++step) {
        std::ranges::shuffle(variables, random);
        if (step % 16 == 0) TN_RETURN_IF_ERROR(variables[2].Destroy());
        const absl::Status status = RunAndInspect(ops[random() % ops.size()], variables);
        if (!absl::EndsWith(status.message(), "is uninitialized")) {
          TN_RETURN_IF_ERROR(status);
          continue;
        }
        ++revivals;
        for (const AnyVariable& variable : variables) TN_RETURN_IF_ERROR(variable.Assign(ones));
      }
      return absl::OkStatus();
    });
    CHECK(revivals > 0);
  }
  CHECK(device.stats().in_use == in_use);
}

TEST_CASE("optimizers that span devices in opposite orders take whole steps") {
  constexpr int kSteps = 100;
  const Variables pair = {Ones(TestDevice("CPU"), 1)[0], Ones(TestDevice("VULKAN"), 1)[0]};
  const AnyTensor gradient = Full(kHost, -1);
  OnThreads([&](int thread, std::mt19937& /*random*/) {
    TN_ASSIGN_OR_RETURN(
        Sgd sgd, Sgd::Create({pair[thread % 2], pair[1 - thread % 2]}, {.learning_rate = 1}));
    for (int step = 0; step < kSteps; ++step) {
      TN_RETURN_IF_ERROR(sgd.Step({gradient, gradient}));
      TN_ASSIGN_OR_RETURN(const State state, StateOf(pair));
      if (state[0] != state[1]) return absl::DataLossError("a snapshot shows half a step");
    }
    return absl::OkStatus();
  });
  CHECK(Must(StateOf(pair)) == State(2, std::bit_cast<uint32_t>(1.0F + kThreads * kSteps)));
}

TEST_CASE("threads that find one counter by name never get the same count") {
  constexpr int kTurns = 100;
  Device& device = TestDevice(GENERATE("CPU", "VULKAN"));
  const auto find = [&] {
    return RunOp("VarHandleOp", {},
                 {{"shared_name", std::string("counter")},
                  {"dtype", DType::kInt32},
                  {"shape", std::vector<int64_t>()}},
                 &device);
  };
  Must(RunOp("AssignVariableOp", {Must(find())[0], Must(Tensor<int32_t>::Create(kHost, {}, {0}))}));
  std::vector<int32_t> counts(size_t{kThreads} * kTurns);
  OnThreads([&](int thread, std::mt19937& /*random*/) {
    for (int turn = 0; turn < kTurns; ++turn) {
      TN_ASSIGN_OR_RETURN(const Outputs handle, find());
      TN_ASSIGN_OR_RETURN(const Outputs count,
                          RunOp("ResourceCountUpTo", handle, {{"limit", std::ssize(counts)}}));
      TN_RETURN_IF_ERROR(
          count[0].CopyTo(std::as_writable_bytes(std::span(&counts[thread * kTurns + turn], 1))));
    }
    return absl::OkStatus();
  });
  CHECK(std::set(counts.begin(), counts.end()).size() == counts.size());
}

// The borrow holds the lock that a gather in progress would.
TEST_CASE("gathers overlap") {
  Device& device = TestDevice(GENERATE("CPU", "VULKAN"));
  const AnyVariable table = Ones(device, 1)[0];
  const AnyTensor row = Must(Tensor<int64_t>::Create(kHost, {1}, {3}));
  for (const char* op : {"ResourceGather", "ResourceGatherNd"}) {
    std::future<absl::StatusOr<Outputs>> gather;
    {
      const ReadBorrow borrow = Must(ReadBorrow::Of(table));
      gather = std::async(std::launch::async, [&] { return RunOp(op, {table.handle(), row}); });
      CHECK(gather.wait_for(std::chrono::seconds(20)) == std::future_status::ready);
    }
    CHECK(Must(CommonBits(Must(gather.get())[0])) == std::bit_cast<uint32_t>(1.0F));
  }
}

}  // namespace
}  // namespace tenon
