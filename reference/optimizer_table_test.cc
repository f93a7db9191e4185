// The only test here that links the host, whose op definitions are the authority.
#include <catch2/catch_test_macros.hpp>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "tenon/host/op_definition.h"
#include "tenon/reference/optimizers.h"

namespace tenon::reference {
namespace {

TEST_CASE("the table has exactly the optimizer ops that the host defines") {
  std::set<std::string> expected;
  for (const std::string& op : OpNames()) {
    if (op.starts_with("ResourceApply") || op.starts_with("ResourceSparseApply"))
      expected.insert(op);
  }
  std::set<std::string> actual;
  for (const Optimizer& optimizer : Optimizers()) {
    actual.insert({optimizer.dense_op, optimizer.dense_op + "List"});
    if (!optimizer.sparse_op.empty()) actual.insert(optimizer.sparse_op);
  }
  CHECK(actual == expected);
}

void CheckSignature(const std::string& op, const std::vector<Input>& inputs,
                    const std::vector<Flag>& flags) {
  CAPTURE(op);
  const absl::StatusOr<OpDefinition> definition = FindOpDefinition(op);
  REQUIRE(definition.ok());
  REQUIRE(inputs.size() == definition->inputs.size());
  for (size_t i = 0; i < inputs.size(); ++i) {
    const OpDefinition::Argument& argument = definition->inputs[i];
    CHECK(inputs[i].name == argument.name);
    CHECK((inputs[i].role == Role::kVariable) == (argument.dtype == DType::kResource));
    CHECK((inputs[i].role == Role::kInt64Scalar) == (argument.dtype == DType::kInt64));
  }

  std::map<std::string, bool> expected_flags;
  for (const OpDefinition::Attribute& attribute : definition->attributes) {
    if (attribute.type == "bool" && attribute.name != "use_locking" && attribute.default_value)
      expected_flags[attribute.name] = std::get<bool>(*attribute.default_value);
  }
  std::map<std::string, bool> actual_flags;
  for (const Flag& flag : flags) actual_flags[flag.name] = flag.default_value;
  CHECK(actual_flags == expected_flags);
}

TEST_CASE("each entry has the inputs, flags and defaults of the host's definition") {
  for (const Optimizer& optimizer : Optimizers()) {
    CheckSignature(optimizer.dense_op, optimizer.dense_inputs, optimizer.flags);
    if (!optimizer.sparse_op.empty())
      CheckSignature(optimizer.sparse_op, optimizer.sparse_inputs, optimizer.flags);
  }
}

}  // namespace
}  // namespace tenon::reference
