// Random programs over several variables, snapshots and threads, against a model.
#include <algorithm>
#include <functional>
#include <future>
#include <optional>
#include <random>
#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "tenon/reference/sparse.h"
#include "tenon/testing/cases/cases.h"
#include "tenon/testing/cases/data.h"

namespace tenon::conformance {
namespace {

using reference::Combine;

constexpr int kVariables = 3;
constexpr int kSnapshots = 3;
constexpr int kSteps = 120;
constexpr int64_t kRows = 5;  // Of every value, so that a gather makes one too.

// A variable or a snapshot, beside the value that the model gives it, if any.
template <class OnDevice>
struct Modelled {
  std::string name;
  OnDevice actual;
  std::optional<Array> expected;
};

struct State {
  explicit State(const Trial& trial) {
    for (int i = 0; i < kVariables; ++i) {
      const std::string name = absl::StrCat("v", i);
      variables.push_back({name, trial.Uninitialized(name)});
    }
    for (int i = 0; i < kSnapshots; ++i) snapshots.push_back({absl::StrCat("s", i)});
  }

  void Check(const Trial& trial) const {
    for (const auto& [name, actual, expected] : snapshots) {
      if (expected) trial.ExpectValues(Rule::kSnapshots, name, *expected, trial.Fetch(actual));
    }
    for (const auto& [name, actual, expected] : variables) {
      if (expected) trial.ExpectValues(Rule::kArithmetic, name, *expected, trial.Read(actual));
    }
  }

  std::vector<Modelled<AnyVariable>> variables;
  std::vector<Modelled<AnyTensor>> snapshots;
  std::vector<std::string> log;  // The steps that did something.
};

// What one step works with.
struct Turn {
  // Logs the step, with its variable and then `detail` for its arguments.
  void Note(std::string_view detail = "") const {
    Log(absl::StrCat(variable.name, detail.empty() ? "" : ", ", detail));
  }

  void Log(std::string_view arguments) const {
    state.log.push_back(absl::StrCat(action, "(", arguments, ")", where));
  }

  // The variable's value, or null if it has none or the device lacks `op`.
  Array* ValueFor(const char* op) const {
    const bool can_run = CheckSupported(op, trial.device(), trial.dtype()).ok();
    return can_run && variable.expected ? &*variable.expected : nullptr;
  }

  Trial trial;
  State& state;
  Modelled<AnyVariable>& variable;
  Modelled<AnyTensor>& snapshot;
  std::string_view action;
  std::string_view where;
};

// The actions. Each does nothing where it cannot apply, so any part of a program is a program.

void Assign(Turn& turn) {
  constexpr int64_t kWidths[] = {1, 3, 3, 67};
  const Array value = turn.trial.Values({kRows, kWidths[turn.trial.NextSeed() % 4]});
  turn.Note(value.Describe());
  turn.variable.expected = value;
  turn.trial.Must(turn.variable.actual.Assign(turn.trial.OnDevice(value)));
}

void AssignSnapshot(Turn& turn) {
  if (!turn.snapshot.expected) return;
  turn.Note(turn.snapshot.name);
  turn.variable.expected = turn.snapshot.expected;
  turn.trial.Must(turn.variable.actual.Assign(turn.snapshot.actual));
}

template <Combine kCombine>
void Update(Turn& turn) {
  constexpr bool kAdds = kCombine == Combine::kAdd;
  Array* value = turn.ValueFor(kAdds ? "AssignAddVariableOp" : "AssignSubVariableOp");
  if (value == nullptr) return;
  turn.Note();
  const Array operand = turn.trial.Values(value->shape());
  *value = reference::Apply(kCombine, *value, operand);
  const AnyVariable& variable = turn.variable.actual;
  const AnyTensor tensor = turn.trial.OnDevice(operand);
  turn.trial.Must(kAdds ? variable.AssignAdd(tensor) : variable.AssignSub(tensor));
}

void AddSnapshot(Turn& turn) {
  Array* value = turn.ValueFor("AssignAddVariableOp");
  const std::optional<Array>& operand = turn.snapshot.expected;
  if (value == nullptr || !operand || operand->shape() != value->shape()) return;
  turn.Note(turn.snapshot.name);
  *value = reference::Apply(Combine::kAdd, *value, *operand);
  turn.trial.Must(turn.variable.actual.AssignAdd(turn.snapshot.actual));
}

void Read(Turn& turn) {
  if (!turn.variable.expected) return;
  turn.Note(turn.snapshot.name);
  turn.snapshot.expected = turn.variable.expected;
  turn.snapshot.actual = turn.trial.Must(turn.variable.actual.Read());
}

void Gather(Turn& turn) {
  const Array* value = turn.ValueFor("ResourceGather");
  if (value == nullptr) return;
  turn.Note(turn.snapshot.name);
  const std::vector<int64_t> rows = reference::RandomIndices(kRows, kRows, turn.trial.NextSeed());
  turn.snapshot.expected = reference::Gather(*value, {kRows}, rows);
  turn.snapshot.actual = turn.trial.Must(RunOp(
      "ResourceGather", {turn.variable.actual.handle(), Indices(turn.trial, {kRows}, rows)}))[0];
}

template <Combine kCombine>
void Scatter(Turn& turn) {
  const char* op = kCombine == Combine::kAdd ? "ResourceScatterAdd" : "ResourceScatterUpdate";
  Array* value = turn.ValueFor(op);
  if (value == nullptr) return;
  const std::vector<int64_t> rows = RandomRows(turn.trial, 3, kRows);
  turn.Note(reference::ListText(rows));
  const Array updates = turn.trial.Values({3, value->shape()[1]});
  reference::Scatter(kCombine, *value, rows, updates);
  turn.trial.Must(RunOp(op, {turn.variable.actual.handle(), Indices(turn.trial, {3}, rows),
                             turn.trial.OnDevice(updates)}));
}

void DropSnapshot(Turn& turn) {
  if (!turn.snapshot.expected) return;
  turn.Log(turn.snapshot.name);
  turn.snapshot = {turn.snapshot.name};
}

void CopyOnRead(Turn& turn) {
  if (!turn.variable.expected) return;
  turn.Note();
  turn.variable.actual.EnableCopyOnRead();
}

void ShareAgain(Turn& turn) {
  if (!turn.variable.expected) return;
  turn.Note();
  turn.trial.Must(turn.variable.actual.DisableCopyOnRead());
}

void Destroy(Turn& turn) {
  if (!turn.variable.expected) return;
  turn.Note();
  turn.variable.expected.reset();
  turn.trial.Must(turn.variable.actual.Destroy());
}

void Check(Turn& turn) {
  turn.Log("");
  turn.state.Check(turn.trial);
}

struct Action {
  std::string_view name;
  void (*run)(Turn& turn);
};

// Some are listed twice, to come up more often.
constexpr Action kActions[] = {
    {"assign", Assign},
    {"assign", Assign},
    {"add", Update<Combine::kAdd>},
    {"add", Update<Combine::kAdd>},
    {"subtract", Update<Combine::kSub>},
    {"subtract", Update<Combine::kSub>},
    {"read", Read},
    {"read", Read},
    {"assign-snapshot", AssignSnapshot},
    {"add-snapshot", AddSnapshot},
    {"drop", DropSnapshot},
    {"gather", Gather},
    {"scatter-add", Scatter<Combine::kAdd>},
    {"scatter-update", Scatter<Combine::kUpdate>},
    {"copy-on-read", CopyOnRead},
    {"share-again", ShareAgain},
    {"destroy", Destroy},
    {"check", Check},
};

struct Step {
  Action action;
  size_t variable;
  size_t snapshot;
  bool on_another_thread;
  uint64_t seed;
};

using Program = std::vector<Step>;

Program RandomProgram(uint64_t seed) {
  std::mt19937_64 random(seed);
  Program program(kSteps);
  for (Step& step : program) {
    step = {kActions[random() % std::size(kActions)], random() % kVariables, random() % kSnapshots,
            random() % 8 == 0, random()};
  }
  return program;
}

void Take(const Step& step, const Trial& trial, State& state) {
  Turn turn = {.trial = Trial(trial.device(), trial.dtype(), trial.profile(), step.seed),
               .state = state,
               .variable = state.variables[step.variable],
               .snapshot = state.snapshots[step.snapshot],
               .action = step.action.name,
               .where = step.on_another_thread ? " on another thread" : ""};
  const auto launch = step.on_another_thread ? std::launch::async : std::launch::deferred;
  std::async(launch, step.action.run, std::ref(turn)).get();
}

// The failure's message starts with the steps that led to it.
std::optional<Failure> Try(const Trial& trial, const Program& program) {
  State state(trial);
  try {
    for (const Step& step : program) Take(step, trial, state);
    state.Check(trial);
    return std::nullopt;
  } catch (const Failure& failure) {
    return Failure{failure.rule,
                   absl::StrCat("after ", absl::StrJoin(state.log, "; "), ": ", failure.message)};
  }
}

// Removes ever smaller runs of steps, for as long as the program still fails.
Failure Shrink(const Trial& trial, Program program, Failure failure) {
  for (auto length = std::ssize(program) / 2; length > 0; length /= 2) {
    for (auto end = std::ssize(program); end > 0; end -= length) {
      Program shorter = program;
      shorter.erase(shorter.begin() + std::max<ptrdiff_t>(end - length, 0), shorter.begin() + end);
      if (std::optional<Failure> still = Try(trial, shorter)) {
        program = std::move(shorter);
        failure = *std::move(still);
      }
    }
  }
  return failure;
}

void OneAtATime(Trial& trial) {
  for (int round = 0; round < 4; ++round) {
    const Program program = RandomProgram(trial.NextSeed());
    if (std::optional<Failure> failure = Try(trial, program))
      throw Shrink(trial, program, *std::move(failure));
  }
}

// The programs share nothing but the device.
void Concurrently(Trial& trial) {
  std::vector<Program> programs(4);
  std::vector<std::future<std::optional<Failure>>> threads;
  for (Program& program : programs) {
    program = RandomProgram(trial.NextSeed());
    threads.push_back(std::async(std::launch::async, Try, std::cref(trial), std::cref(program)));
  }
  for (const auto& thread : threads) thread.wait();
  for (size_t i = 0; i < programs.size(); ++i) {
    const std::optional<Failure> failure = threads[i].get();
    if (!failure.has_value()) continue;
    if (std::optional<Failure> alone = Try(trial, programs[i]))
      throw Shrink(trial, programs[i], *std::move(alone));
    throw Failure{Rule::kAtomicity,
                  "a program that is right alone went wrong beside others, " + failure->message};
  }
}

}  // namespace

void AddProgramCases(Suite& suite) {
  const DTypeSet dtypes = {DType::kHalf, DType::kFloat, DType::kInt8, DType::kInt64};
  suite.Add("AssignVariableOp", dtypes, "random-programs", OneAtATime);
  suite.Add("AssignVariableOp", dtypes, "concurrent-programs", Concurrently);
}

}  // namespace tenon::conformance
