#include "tenon/host/validation/lock_checker.h"

#include <algorithm>
#include <iterator>
#include <utility>

#include "absl/algorithm/container.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"

namespace tenon::validation {
namespace {

constexpr char kLockFunction[] = "TF_MaybeLockVariableInputMutexesInOrder";
constexpr char kGetFunction[] = "TF_GetInputTensorFromVariable";

}  // namespace

LockChecker::LockChecker(LockedOp op) : op_(std::move(op)) {}

std::string LockChecker::CheckCall(const LockEvent& event) {
  switch (event.kind) {
    case LockEvent::kLock:
      return CheckLock(event);
    case LockEvent::kGet:
      return CheckGet(event);
    case LockEvent::kRelease:
      return CheckRelease();
    case LockEvent::kAssign:
      return CheckSelfLockingCall("TF_AssignVariable", event);
    case LockEvent::kUpdate:
      return CheckSelfLockingCall("TF_AssignUpdateVariable", event);
    case LockEvent::kAssignReference:
      return CheckSelfLockingCall("TF_AssignRefVariable", event);
    case LockEvent::kExtensionWrite:
      break;
  }
  return "";
}

std::string LockChecker::CheckReturn() const {
  if (holders_.empty()) return "";
  const std::vector<int>& locked = holders_.back().locked_inputs;
  return absl::StrCat(
      "it did not release its lock holder, so in TensorFlow ",
      locked.empty() ? "the holder leaks" : DescribeInput(locked.front()) + " stays locked");
}

std::vector<int> LockChecker::GetGuardedInputs() const {
  return holders_.empty() ? std::vector<int>() : holders_.back().guarded_inputs;
}

std::string LockChecker::CheckLock(const LockEvent& event) {
  Holder holder = {.requested_inputs = {event.inputs.begin(), event.inputs.end()},
                   .exclusive = event.exclusive,
                   .sparse = event.sparse};
  // TensorFlow skips an input that is not a variable. With do_lock=false it takes shared locks if
  // the list has a resource variable, and otherwise none.
  const auto resource = std::ranges::find_if(event.inputs, [&](int input) {
    return IsVariable(input) && !op_.inputs[input].is_reference;
  });
  const bool has_resource = resource != event.inputs.end();
  for (const int input : event.inputs) {
    if (IsVariable(input) && (event.exclusive || has_resource))
      holder.locked_inputs.push_back(input);
  }

  const auto out_of_range = std::ranges::find_if(
      event.inputs, [&](int input) { return static_cast<size_t>(input) >= op_.inputs.size(); });
  const auto locked_already = std::ranges::find_if(
      holder.locked_inputs, [&](int input) { return FindHolder(input) != nullptr; });
  const auto outer = std::ranges::find_if(
      holders_, [](const Holder& held) { return !held.locked_inputs.empty(); });
  std::string violation;
  if (out_of_range != event.inputs.end()) {
    violation = absl::StrCat("it passed input index ", *out_of_range, " to ", kLockFunction,
                             ", and the op has ", op_.inputs.size(),
                             " inputs: TensorFlow does not check the index of a lock");
  } else if (locked_already != holder.locked_inputs.end()) {
    violation = absl::StrCat("it called ", kLockFunction, " for ", DescribeInput(*locked_already),
                             ", which it had locked already: that deadlocks in TensorFlow");
  } else if (outer != holders_.end() && !holder.locked_inputs.empty()) {
    violation = absl::StrCat(
        "it locked ", DescribeInput(holder.locked_inputs.front()), " while it held the lock of ",
        DescribeInput(outer->locked_inputs.front()),
        ", which can deadlock in TensorFlow: pass every input to one call of ", kLockFunction);
  } else if (event.sparse && has_resource && !event.has_copy_functor) {
    violation = absl::StrCat("it locked ", DescribeInput(*resource),
                             " with sparse=true and a null copy functor, which TensorFlow calls if "
                             "the variable's buffer is shared");
  }
  holders_.push_back(std::move(holder));
  return violation;
}

std::string LockChecker::CheckGet(const LockEvent& event) {
  const int input = event.inputs.front();
  if (!IsVariable(input)) return "";  // The call itself fails.
  const bool is_reference = op_.inputs[input].is_reference;
  const char* exclusive_reason = FindReasonForExclusiveLock(input, event.sparse);
  Holder* holder = FindHolder(input);
  const auto describe_call = [&](const auto&... problem) {
    return absl::StrCat("it called ", kGetFunction, " for ", DescribeInput(input), problem...);
  };

  if (is_reference && holder != nullptr && holder->exclusive && !event.lock_held) {
    return describe_call(
        " with lock_held=false while it held the variable's lock, which deadlocks in TensorFlow");
  }
  if (is_reference && exclusive_reason == nullptr) return "";
  if (holder == nullptr) {
    return describe_call(" without the variable's lock",
                         is_reference
                             ? ", though use_locking is true: "
                             : ", which that function never takes, whatever lock_held is: ",
                         ExplainMissingLock(input));
  }
  if (!is_reference && event.sparse && !holder->sparse) {
    return describe_call(
        " with sparse=true under a lock with sparse=false, which deadlocks in TensorFlow");
  }
  if (exclusive_reason != nullptr && !holder->exclusive) {
    return describe_call(" under a shared lock (do_lock=false), and needs an exclusive lock: ",
                         exclusive_reason);
  }
  // TensorFlow's own kernel for this op releases the lock before it writes.
  const bool may_write_unlocked = op_.name == "ResourceStridedSliceAssign" && !op_.must_be_atomic;
  if (!may_write_unlocked && !absl::c_linear_search(holder->guarded_inputs, input))
    holder->guarded_inputs.push_back(input);
  return "";
}

std::string LockChecker::CheckRelease() {
  if (holders_.empty()) {
    return absl::StrCat("it released a lock holder twice",
                        released_inputs_.empty()
                            ? ""
                            : ", after it had locked " + DescribeInput(released_inputs_.back()));
  }
  absl::c_copy(holders_.back().locked_inputs, std::back_inserter(released_inputs_));
  holders_.pop_back();
  return "";
}

std::string LockChecker::CheckSelfLockingCall(std::string_view function, const LockEvent& event) {
  const int input = event.inputs.front();
  if (!IsVariable(input)) return "";  // The call itself fails.
  const auto describe_call = [&](const char* problem) {
    return absl::StrCat("it called ", function, " for ", DescribeInput(input), problem);
  };
  const bool takes_reference = event.kind == LockEvent::kAssignReference;
  if (op_.inputs[input].is_reference && !takes_reference)
    return describe_call(", a reference: TensorFlow can lock only a resource there, and aborts");
  if (FindHolder(input) != nullptr) {
    return describe_call(
        ", which it had locked already: the function locks it again, and deadlocks in TensorFlow");
  }
  if (takes_reference && op_.is_known_to_write && op_.use_locking == true && !event.exclusive) {
    return describe_call(
        " with use_locking=false, though the op's use_locking is true: TensorFlow then copies "
        "without the variable's lock");
  }
  return "";
}

// With use_locking=false, TensorFlow leaves the result of concurrent ops undefined, and its own
// kernels pass that value on as do_lock. Its scatters write under a shared lock too.
const char* LockChecker::FindReasonForExclusiveLock(int input, bool sparse) const {
  if (op_.is_known_to_write && op_.use_locking == true) return "use_locking is true";
  if (op_.inputs[input].is_reference) return nullptr;
  if (op_.is_known_to_write && (op_.name.starts_with("Assign") || op_.name == "ResourceCountUpTo"))
    return "TensorFlow's own kernel for the op is atomic";
  if (!sparse && op_.use_locking != false) {
    return "with sparse=false, TensorFlow replaces a shared buffer during the call, so two "
           "concurrent calls corrupt memory";
  }
  if (op_.is_known_to_write && op_.must_be_atomic)
    return "every op of a plugin that uses the TN_ table is atomic (rule 4)";
  return nullptr;
}

std::string LockChecker::ExplainMissingLock(int input) const {
  if (holders_.empty()) {
    return absl::c_linear_search(released_inputs_, input)
               ? "it had released the lock holder already"
               : absl::StrCat("it has no holder from ", kLockFunction);
  }
  const std::vector<int>& requested = holders_.back().requested_inputs;
  if (absl::c_linear_search(requested, input))
    return absl::StrCat(kLockFunction, " locks no reference with do_lock=false");
  return absl::StrCat("it passed the inputs [", absl::StrJoin(requested, ", "), "] to ",
                      kLockFunction);
}

bool LockChecker::IsVariable(int input) const {
  return static_cast<size_t>(input) < op_.inputs.size() && op_.inputs[input].variable != nullptr;
}

LockChecker::Holder* LockChecker::FindHolder(int input) {
  const auto is_same_variable = [&](int other) {
    return op_.inputs[other].variable == op_.inputs[input].variable;
  };
  for (Holder& holder : holders_) {
    if (std::ranges::any_of(holder.locked_inputs, is_same_variable)) return &holder;
  }
  return nullptr;
}

std::string LockChecker::DescribeInput(int input) const {
  return absl::StrCat("variable '", op_.inputs[input].variable_name, "' (input ", input, ")");
}

}  // namespace tenon::validation
