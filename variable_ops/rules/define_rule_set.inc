// Defines the struct TN_RULE_SET from the files TN_FORMULAS and TN_TABLE, and undefines all three.
// Include rule.h first.
#include "tenon/variable_ops/rules/arguments.inc"

struct TN_RULE_SET {
  // Each rule's place in the table.
  enum Index {
#define TN_RULE(name, slots, scalars, spec) k##name,
#include TN_TABLE
#undef TN_RULE
    kCount
  };

  static constexpr ::tenon::plugin::Rule kRules[] = {
#define TN_UNWRAP(...) __VA_ARGS__
#define TN_RULE(name, slots, scalars, spec) {#name, slots, scalars, {TN_UNWRAP spec}},
#include TN_TABLE
#undef TN_RULE
#undef TN_UNWRAP
  };

  // `Math` names the types T and S, and defines the functions that formulas may call.
  template <class Math>
  struct Formulas : Math {
    using T = typename Math::T;
    using S = typename Math::S;
    using Ref = T&;
    using Math::Abs, Math::Exp, Math::Greater, Math::Pow, Math::Product, Math::Quotient,
        Math::Select, Math::Sign, Math::Splat, Math::Sqrt;

#include TN_FORMULAS

    template <int kRule>
    void Apply(T* slot, const T& operand, [[maybe_unused]] const S* scalar) {
#define TN_RULE(name, slots, scalars, spec) \
  if constexpr (kRule == k##name) TN_CALL_RULE(name, slots, scalars);
#include TN_TABLE
#undef TN_RULE
    }
  };
};

#undef TN_RULE_SET
#undef TN_FORMULAS
#undef TN_TABLE
