// Float32 kernels for the reference forms, which only some faults and one control register.
#include <numeric>
#include <string>
#include <vector>

#include "tenon/testing/faulty/kernels.h"
#include "tenon/testing/faulty/lock_holder.h"
#include "tenon/variable_ops/register_optimizers.h"
#include "tenon/variable_ops/rules/optimizers.h"
#include "tenon/variable_ops/slice_assign.h"

namespace faulty {
namespace {

void ForwardReference(const Context& ctx, int input) {
  host.TF_OpKernelContext_ForwardRefInputToRefOutput(ctx.handle(), input, 0);
}

// Keeps every bit only for the sizes that its author tried.
void CopyWholeVectors(TF_OpKernelContext* handle, TF_Tensor* source_handle,
                      TF_Tensor* dest_handle) {
  const Context ctx(handle);
  const Tensor source(source_handle);
  const MutableTensor dest(dest_handle);
  const size_t bytes = source.bytes() / 16 * 16;
  if (bytes > 0) (void)ctx.device<Backend>().Copy(dest.mutable_data(), source.data(), bytes);
}

struct AssignReferenceKernel {
  static Result<AssignReferenceKernel> Create(const Attributes& attributes) {
    TN_ASSIGN_OR_RETURN(const bool use_locking, attributes.Bool("use_locking"));
    TN_ASSIGN_OR_RETURN(const bool validate_shape, attributes.Bool("validate_shape"));
    // Has the default of AssignAdd built in.
    return AssignReferenceKernel{use_locking && !Is("reference-assign-unlocked"), validate_shape};
  }

  Status Run(const Context& ctx) const {
    if (Is("reference-as-resource")) {
      // Shares its code with AssignVariableOp.
      ForwardReference(ctx, 0);
      host.TF_AssignVariable(ctx.handle(), 0, 1, validate_shape, RawCopy, ctx.status().get());
    } else {
      host.TF_AssignRefVariable(ctx.handle(), 0, 0, 1, use_locking, validate_shape,
                                Is("reference-copy-short") ? CopyWholeVectors : RawCopy,
                                ctx.status().get());
    }
    return ctx.status().Take();
  }

  bool use_locking;
  bool validate_shape;
};

// AssignAdd, AssignSub and Apply*. As TensorFlow's kernels do, it locks only if use_locking is
// true.
struct DenseReferenceKernel {
  template <int kRule>
  static Result<DenseReferenceKernel> CreateArithmetic(const Attributes& attributes) {
    TN_ASSIGN_OR_RETURN(const bool use_locking, attributes.Bool("use_locking"));
    // AssignSub's registration was copied from AssignAdd's.
    const int rule = Is("reference-sub-adds") ? Arithmetic::kAdd : kRule;
    return DenseReferenceKernel{BindArithmetic<Backend>(rule, DType::kFloat), use_locking};
  }

  template <int kRule>
  static Result<DenseReferenceKernel> CreateOptimizer(const Attributes& attributes) {
    TN_ASSIGN_OR_RETURN(const bool use_locking, attributes.Bool("use_locking"));
    TN_ASSIGN_OR_RETURN(const auto bound, BindOptimizer<Backend, Optimizers>(kRule, attributes));
    return DenseReferenceKernel{bound, use_locking};
  }

  Status Run(const Context& ctx) const {
    const Rule& rule = *bound.rule;
    // Forwards the variable that its loop visited last.
    ForwardReference(ctx, Is("reference-forwards-slot") ? rule.slots - 1 : 0);
    // Reads the attribute only in the resource form.
    const bool flag = bound.flag && !Is("reference-flag-ignored");
    TN_ASSIGN_OR_RETURN(const Scalars scalars, ReadScalars(ctx, rule, flag, rule.slots, 1));
    TN_ASSIGN_OR_RETURN(const Tensor operand, ctx.Input(rule.operand_input()));

    std::vector<int> inputs(rule.slots);
    std::iota(inputs.begin(), inputs.end(), 0);
    // Takes do_lock=false for a shared lock, as it is for a resource.
    const bool do_lock = use_locking && !Is("reference-lock-missing");
    const LockHolder holder = LockInputs(ctx, inputs, {.exclusive = do_lock});
    // Passes a constant for lock_held, which a resource ignores.
    const bool lock_held = do_lock && !Is("reference-lock-held-false");
    Segment segment = {.operand = operand.data(), .count = operand.size()};
    for (const int input : inputs) {
      TN_ASSIGN_OR_RETURN(const MutableTensor variable,
                          GetVariable(ctx, input, {.exclusive = lock_held}));
      TN_RETURN_IF_ERROR(CheckSameShape(ctx, input, variable, "operand", operand));
      segment.slots[input] = variable.mutable_data();
    }
    segment.source = segment.slots[0];
    if (segment.count == 0) return {};
    return ctx.device<Backend>().Map(bound.routine, scalars, {&segment, 1});
  }

  BoundRule<Backend> bound;
  bool use_locking;
};

// The kernel of a resource form, which always locks, and then the forwarding of its reference.
template <class K>
Status RunAndForward(const K& kernel, const Context& ctx) {
  if (!Is("reference-not-forwarded")) ForwardReference(ctx, 0);
  return kernel.Run(ctx);
}

template <class K, Result<K> (*kCreate)(const Attributes&)>
constexpr auto kRegisterForwarding = RegisterKernel<Variant<K, kCreate, RunAndForward<K>>>;

Result<ScatterKernel<Backend>> CreateScatterAdd(const Attributes& /*attributes*/) {
  return ScatterKernel<Backend>{BindArithmetic<Backend>(Arithmetic::kAdd, DType::kFloat), false};
}

Status RegisterReferenceKernels() {
  using Dense = DenseReferenceKernel;
  using Sparse = SparseApplyKernel<Backend>;
  using ScatterNd = ScatterNdKernel<Backend>;
  using SliceAssign = SliceAssignKernel<Backend>;
  struct Entry {
    const char* op;
    Status (*register_kernel)(const KernelSpec&);
    std::vector<std::string> host_memory;
  };
  const Entry entries[] = {
      {"Assign", RegisterKernel<AssignReferenceKernel>},
      {"AssignAdd", RegisterKernel<Dense, Dense::CreateArithmetic<Arithmetic::kAdd>>},
      {"AssignSub", RegisterKernel<Dense, Dense::CreateArithmetic<Arithmetic::kSub>>},
      {"ApplyMomentum",
       RegisterKernel<Dense, Dense::CreateOptimizer<Optimizers::kMomentum>>,
       {"lr", "momentum"}},
      {"ApplyAdam",
       RegisterKernel<Dense, Dense::CreateOptimizer<Optimizers::kAdam>>,
       {"beta1_power", "beta2_power", "lr", "beta1", "beta2", "epsilon"}},
      {"SparseApplyAdagrad",
       kRegisterForwarding<Sparse, plugin::internal::CreateOptimizer<Sparse, Backend, Optimizers,
                                                                     Optimizers::kAdagrad>>,
       {"lr", "indices"}},
      {"ScatterAdd", kRegisterForwarding<ScatterKernel<Backend>, CreateScatterAdd>, {"indices"}},
      {"ScatterNdUpdate",
       kRegisterForwarding<ScatterNd, ScatterNd::Create<Arithmetic::kUpdate>>,
       {"indices"}},
      {"StridedSliceAssign",
       kRegisterForwarding<SliceAssign, SliceAssign::Create>,
       {"begin", "end", "strides"}},
  };
  for (const Entry& entry : entries) {
    TN_RETURN_IF_ERROR(
        entry.register_kernel({entry.op, kDeviceType, {{"T", DType::kFloat}}, entry.host_memory}));
  }
  return {};
}

}  // namespace

Status RegisterReferenceFault() {
  const bool has_references =
      Is("none-references") ||
      (ChosenIndex() >= 0 && kNames[ChosenIndex()].starts_with("reference-"));
  return has_references ? RegisterReferenceKernels() : Status();
}

}  // namespace faulty
