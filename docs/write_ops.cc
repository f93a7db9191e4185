// Prints ops.md from the host's op definitions.
#include <iostream>
#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "tenon/host/internal/builtin_ops.h"

namespace {

using tenon::internal::OpSpec;

constexpr char kIntroduction[] = R"(# Ops

<!-- Generated. To update: ./dev bazel run //docs:write_ops > docs/ops.md -->

Names, arguments, attributes and formulas are those of TensorFlow 2.19. Where its docs and its CPU
kernel differ, Tenon follows the kernel, and the op's entry says so. The `List` forms and AdamW exist
only in Tenon's host. `use_locking` and `validate_indices` have no effect: every op is atomic, and
every index is checked. The formulas are in [optimizers.inc](../variable_ops/rules/optimizers.inc).

| Ops | Dtypes in the bundled plugins |
|---|---|
| assign, read, gather, `Scatter*Update`, slice assignment | all |
| add, subtract, multiply, divide | all but bool |
| `Scatter*Min`, `Scatter*Max` | floating and integer |
| optimizers | float16, bfloat16, float32, float64 |
| [reference forms](#reference-forms) | none; a session runs the resource form instead |
)";

void PrintList(const char* label, const std::vector<std::string>& specs) {
  if (!specs.empty()) std::cout << "- " << label << ": `" << absl::StrJoin(specs, "`, `") << "`\n";
}

void PrintFamily(const char* title, const std::vector<OpSpec>& ops) {
  std::cout << "\n## " << title << '\n';
  for (const OpSpec& op : ops) {
    std::cout << "\n### " << op.name << "\n\n"
              << op.summary << (op.description.empty() ? "" : " ") << op.description << "\n\n";
    PrintList("Inputs", op.inputs);
    PrintList("Outputs", op.outputs);
    PrintList("Attributes", op.attributes);
  }
}

}  // namespace

int main() {
  std::cout << kIntroduction;
  PrintFamily("Variables", tenon::internal::VariableOps());
  PrintFamily("Gather, scatter and slice assignment", tenon::internal::SparseOps());
  PrintFamily("Optimizers", tenon::internal::OptimizerOps());
  PrintFamily("Reference forms", tenon::internal::ReferenceOps());
}
