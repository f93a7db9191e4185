#include "tenon/testing/cases/sweep.h"

#include "absl/strings/str_cat.h"
#include "tenon/host/validation/validation.h"

namespace tenon::conformance {
namespace {

using validation::Injection;

// A shared buffer gives an op the most to do, and an unshared one the most to lose.
enum class Buffers { kShared, kUnshared };

// One call, on fresh variables.
class Attempt {
 public:
  // Takes a copy of the trial, so that every attempt draws the same data.
  Attempt(const std::string& op, const std::function<Invocation(Trial&)>& make, Trial trial,
          Buffers buffers)
      : op_(op), trial_(trial), invocation_(make(trial_)) {
    for (const AnyTensor& input : invocation_.inputs) {
      if (input.dtype() != DType::kResource) continue;
      const AnyVariable& variable =
          variables_.emplace_back(trial_.Must(AnyVariable::FromHandle(input)));
      starts_.push_back(trial_.Fetch(snapshots_.emplace_back(trial_.Must(variable.Read()))));
      variable.EnableCopyOnRead();
      if (buffers == Buffers::kUnshared) snapshots_.back() = trial_.Must(variable.Read());
    }
  }

  absl::StatusOr<Outputs> Run() const {
    return RunOp(op_, invocation_.inputs, invocation_.attributes);
  }

  // The outputs of a run that must succeed, then the variables.
  std::vector<Array> Results() const {
    std::vector<Array> results;
    for (const AnyTensor& output : trial_.Must(Run())) {
      if (output.dtype() != DType::kResource) results.push_back(trial_.Fetch(output));
    }
    for (const AnyVariable& variable : variables_) results.push_back(trial_.Read(variable));
    return results;
  }

  void ExpectUnchanged(const std::string& after) const {
    for (size_t i = 0; i < variables_.size(); ++i) {
      trial_.ExpectBits(Rule::kFailureChangesNothing,
                        absl::StrCat("variable '", variables_[i].name(), "' after ", after),
                        starts_[i], trial_.Read(variables_[i]));
      trial_.ExpectBits(Rule::kSnapshots, absl::StrCat("a snapshot after ", after), starts_[i],
                        trial_.Fetch(snapshots_[i]));
    }
  }

 private:
  const std::string& op_;
  Trial trial_;
  const Invocation invocation_;
  std::vector<AnyVariable> variables_;
  std::vector<AnyTensor> snapshots_;
  std::vector<Array> starts_;
};

void SweepSteps(const std::string& op, const std::function<Invocation(Trial&)>& make, Trial& trial,
                Buffers buffers) {
  const std::vector<Array> expected = Attempt(op, make, trial, buffers).Results();
  for (const auto& [kind, noun] : {std::pair(Injection::Kind::kAllocation, "allocation"),
                                   std::pair(Injection::Kind::kCopy, "copy")}) {
    for (int skip = 0;; ++skip) {
      const Attempt attempt(op, make, trial, buffers);
      const std::string failure = absl::StrCat("a failure of ", noun, " number ", skip + 1);
      {
        const Injection injection(kind, skip);
        const absl::Status status = attempt.Run().status();
        if (!injection.has_fired()) break;
        trial.Expect(Rule::kFailureChangesNothing, !status.ok(),
                     "the op reported success after " + failure);
      }
      attempt.ExpectUnchanged(failure);
      const std::vector<Array> retried = attempt.Results();
      for (size_t i = 0; i < expected.size(); ++i)
        trial.ExpectValues(Rule::kFailureChangesNothing, "a retry after " + failure, expected[i],
                           retried[i]);
    }
  }
}

void Sweep(const std::string& op, const std::function<Invocation(Trial&)>& make, Trial& trial) {
  for (const Buffers buffers : {Buffers::kShared, Buffers::kUnshared})
    SweepSteps(op, make, trial, buffers);
}

}  // namespace

void AddInjectionCase(Suite& suite, const std::string& op, DTypeSet dtypes,
                      const std::function<Invocation(Trial&)>& make) {
  suite.Add(op, dtypes, "injected-failures", std::bind_front(Sweep, op, make),
            {.profile = Profile::kTenon, .watch = Watch::kFully});
}

}  // namespace tenon::conformance
