#include "tenon/python/core/optimizers.h"

#include <forward_list>
#include <vector>

#include "absl/strings/str_format.h"
#include "tenon/host/optimizers.h"
#include "tenon/python/core/devices.h"
#include "tenon/python/core/literal.h"
#include "tenon/python/core/value.h"

namespace tenon::python {
namespace {

using namespace nb::literals;  // NOLINT(google-build-namespaces)

// Its values are converted in the step, when their variable's dtype is known.
struct Rows {
  std::vector<int64_t> rows;
  nb::object values;
};

void ConstructRows(Rows* self, nb::handle rows, nb::handle values) {
  const bool is_mask = (IsLiteral(rows) ? NaturalDType(rows) : Value(rows).dtype()) == DType::kBool;
  if (is_mask) Refuse("the rows are bools, not indices");
  const AnyTensor list = Value(rows, DType::kInt64).Fetch(kHost, DType::kInt64);
  if (list.shape().size() != 1) Refuse("the rows are ", list.Describe(), ", not a vector");
  const auto* first = static_cast<const int64_t*>(list.data());
  new (self) Rows{{first, first + list.size()}, nb::borrow(values)};
}

Gradient ToGradient(nb::handle object, const AnyVariable& variable) {
  const auto describe = [&] { return absl::StrCat("the gradient of ", variable.Describe()); };
  return Within(describe, [&]() -> Gradient {
    if (!nb::isinstance<Rows>(object))
      return Value(object, variable.dtype()).Place(&variable.device());
    const auto& sparse = nb::cast<const Rows&>(object);
    return SparseGradient{sparse.rows, Value(sparse.values, variable.dtype()).Place(kHost)};
  });
}

// An optimizer that Python's threads take turns to change.
class SharedOptimizer {
 public:
  explicit SharedOptimizer(Optimizer optimizer) : optimizer_(std::move(optimizer)) {}

  Optimizer& get() { return optimizer_; }
  Turn::mutex_type& mutex() { return mutex_; }

  // `change` returns a Status.
  template <class Change>
  void TakeTurn(Change change, Length length = Length::kShort) {
    CallHost(length, [&]() -> absl::Status {
      TN_ASSIGN_OR_RETURN(const Turn turn, WaitForTurn(mutex_));
      return change(optimizer_);
    });
  }

  void Step(nb::handle objects) {
    const std::vector<AnyVariable>& variables = optimizer_.variables();
    const nb::tuple items = ItemsOf(objects);
    if (items.size() != variables.size())
      Refuse("there are ", variables.size(), " variables, and ", items.size(), " gradients");
    std::forward_list<Gradient> converted;
    std::vector<GradientView> gradients;
    gradients.reserve(items.size());
    size_t bytes = 0;
    Length length = Length::kShort;
    for (const nb::handle item : items) {
      const AnyVariable& variable = variables[gradients.size()];
      const AnyTensor* tensor = AsTensor(item);
      gradients.push_back(
          tensor != nullptr ? tensor : ViewOf(converted.emplace_front(ToGradient(item, variable))));
      const auto* dense = std::get_if<const AnyTensor*>(&gradients.back());
      bytes += dense != nullptr ? (*dense)->bytes() : Waiter::kLongBytes;
      length = std::max(length, LengthOf(&variable.device(), bytes));
    }
    TakeTurn([&](Optimizer& optimizer) { return optimizer.Step(gradients); }, length);
  }

 private:
  Turn::mutex_type mutex_;
  Optimizer optimizer_;
};

nb::list ToList(const std::vector<AnyVariable>& variables) {
  nb::list list;
  for (const AnyVariable& variable : variables) list.append(nb::cast(AnyVariable(variable)));
  return list;
}

void BindBase(nb::module_& module) {
  nb::class_<SharedOptimizer>(module, "Optimizer",
                              "Trains floating variables, on any devices. It owns their slots.")
      .def("step", &SharedOptimizer::Step, "gradients"_a,
           nb::sig("def step(self, gradients: collections.abc.Iterable["
                   "tenon._typing.Value | SparseGradient]) -> None"),
           "Takes a gradient for each variable. No snapshot sees half a step, and a step that\n"
           "fails has changed nothing.")
      .def_prop_rw(
          "learning_rate", [](SharedOptimizer& self) { return self.get().learning_rate(); },
          [](SharedOptimizer& self, double rate) {
            self.TakeTurn([&](Optimizer& optimizer) { return optimizer.set_learning_rate(rate); });
          },
          "It may be changed between steps.")
      .def_prop_rw(
          "step_count", [](SharedOptimizer& self) { return self.get().step_count(); },
          [](SharedOptimizer& self, int64_t count) {
            self.TakeTurn([&](Optimizer& optimizer) { return optimizer.set_step_count(count); });
          },
          "How many steps it has taken.")
      .def_prop_ro(
          "variables", [](SharedOptimizer& self) { return ToList(self.get().variables()); },
          nb::sig("def variables(self) -> list[Variable]"), "Those that it trains.")
      .def_prop_ro(
          "slots",
          [](SharedOptimizer& self) {
            nb::dict slots;
            for (const auto& [name, list] : self.get().slots()) slots[ToText(name)] = ToList(list);
            return slots;
          },
          nb::sig("def slots(self) -> dict[str, list[Variable]]"),
          "Each slot's variables, in the order of those that it trains.")
      .def("__repr__", [](nb::pointer_and_handle<SharedOptimizer> self) {
        return ToText(absl::StrFormat(
            "<tenon.optimizers.%s of %d variables, learning_rate=%g, step_count=%d>",
            nb::str(self.h.type().attr("__name__")).c_str(), self.p->get().variables().size(),
            self.p->get().learning_rate(), self.p->get().step_count()));
      });
}

template <class Options>
struct Bound : SharedOptimizer {
  using SharedOptimizer::SharedOptimizer;
};

template <class Options, class T>
struct Option {
  const char* name;
  T Options::* member;
};

using Variables = nb::typed<nb::iterable, AnyVariable>;

// The keywords and their defaults are the members of `Options`, which all start with the rate.
template <class Options, class... T>
void Bind(nb::module_& module, const char* name, const char* doc, Option<Options, T>... options) {
  const Options defaults;
  nb::class_<Bound<Options>, SharedOptimizer>(module, name, doc)
      .def(
          "__init__",
          [=](Bound<Options>* self, const Variables& variables, double rate, T... values) {
            Options chosen = {.learning_rate = rate};
            ((chosen.*options.member = values), ...);
            const std::vector<AnyVariable> list = ToVariables(variables);
            new (self) Bound<Options>(CallHost(
                Length::kLong, [&] { return OptimizerWith<Options>::Create(list, chosen); }));
          },
          "variables"_a, "learning_rate"_a = defaults.learning_rate, nb::kw_only(),
          (nb::arg(options.name) = defaults.*options.member)...);
}

}  // namespace

Optimizer* AsOptimizer(nb::handle object) {
  return nb::isinstance<SharedOptimizer>(object) ? &nb::cast<SharedOptimizer&>(object).get()
                                                 : nullptr;
}

Turn::mutex_type* AsTurnMutex(nb::handle object) {
  return AsOptimizer(object) != nullptr ? &nb::cast<SharedOptimizer&>(object).mutex() : nullptr;
}

absl::StatusOr<Turn> WaitForTurn(Turn::mutex_type& mutex) {
  Turn turn(mutex, std::try_to_lock);
  while (!turn.owns_lock()) {
    HostCall::Current().OnLongWork();
    if (!turn.try_lock_for(Waiter::kInterval)) TN_RETURN_IF_ERROR(CheckSignals());
  }
  return turn;
}

// NOLINTNEXTLINE(bugprone-macro-parentheses)
#define TN_OPTION(Options, member) \
  Option { #member, &Options::member }

void BindOptimizers(nb::module_& module) {
  nb::class_<Rows>(
      module, "SparseGradient", nb::is_final(),
      "A gradient that is zero but in some rows. A row listed again adds to the first.")
      .def("__init__", ConstructRows, "rows"_a, "values"_a,
           nb::sig("def __init__(self, rows: tenon._typing.Value, "
                   "values: tenon._typing.Value) -> None"),
           "`values` has one row for each of `rows`.")
      .def("__repr__", [](const Rows& self) {
        return ToText(
            absl::StrCat("<tenon.optimizers.SparseGradient of ", self.rows.size(), " rows>"));
      });
  BindBase(module);

  Bind(module, "Sgd", "Gradient descent, with or without momentum.",
       TN_OPTION(SgdOptions, momentum), TN_OPTION(SgdOptions, nesterov));
  Bind(module, "Adam", "Adam. As in TensorFlow, a sparse gradient still moves every row.",
       TN_OPTION(AdamOptions, beta1), TN_OPTION(AdamOptions, beta2),
       TN_OPTION(AdamOptions, epsilon));
  Bind(module, "AdamW", "Adam with decoupled weight decay.", TN_OPTION(AdamWOptions, weight_decay),
       TN_OPTION(AdamWOptions, beta1), TN_OPTION(AdamWOptions, beta2),
       TN_OPTION(AdamWOptions, epsilon));
  Bind(module, "Adagrad", "Adagrad, with `epsilon` added to the divisor.",
       TN_OPTION(AdagradOptions, initial_accumulator), TN_OPTION(AdagradOptions, epsilon));
  Bind(module, "RMSProp", "RMSProp, plain or centered.", TN_OPTION(RMSPropOptions, rho),
       TN_OPTION(RMSPropOptions, momentum), TN_OPTION(RMSPropOptions, epsilon),
       TN_OPTION(RMSPropOptions, centered));
  Bind(module, "Ftrl", "FTRL-Proximal, with L2 shrinkage.",
       TN_OPTION(FtrlOptions, learning_rate_power), TN_OPTION(FtrlOptions, initial_accumulator),
       TN_OPTION(FtrlOptions, l1), TN_OPTION(FtrlOptions, l2),
       TN_OPTION(FtrlOptions, l2_shrinkage));
}

}  // namespace tenon::python
