#include "tenon/kernel_api/c/extension.h"

#include "absl/strings/string_view.h"
#include "tenon/host/abi/variables.h"
#include "tenon/host/internal/registry.h"
#include "tenon/host/internal/trace.h"

namespace tenon::internal {
namespace {

// Does nothing unless this thread is loading a plugin.
template <class Edit>
void EditPlatform(Edit edit) {
  if (const Registration* registration = Registration::Current()) edit(registration->platform());
}

constexpr TN_Api kApi = {
    .struct_size = TN_API_STRUCT_SIZE,
    .TN_ReadVariable =
        [](TF_OpKernelContext* ctx, int variable, int output, TN_CopyFunctor copy,
           TF_Status* status) { Report(ctx, ReadVariable(*ctx, variable, output, copy), status); },
    .TN_AssignUpdateVariable =
        [](TF_OpKernelContext* ctx, int variable, int value, TN_UpdateFunctor update,
           void* user_data, TF_Status* status) {
          Report(ctx, UpdateVariable(*ctx, variable, value, update, user_data), status);
        },
    .TN_AssignVariables =
        [](TF_OpKernelContext* ctx, int first_variable, int first_value, int count,
           bool validate_shape, TN_CopyFunctor copy, TF_Status* status) {
          Report(ctx,
                 AssignVariables(*ctx, first_variable, first_value, count, validate_shape, copy),
                 status);
        },
    .TN_DeclareTraits =
        [](uint64_t traits) {
          EditPlatform([&](Platform& platform) { platform.traits |= traits; });
        },
    .TN_AddNote =
        [](const char* text) {
          EditPlatform([&](Platform& platform) {
            platform.notes.emplace_back(absl::NullSafeStringView(text));
          });
        },
    .TN_AddCounter =
        [](const char* name, uint64_t (*read)(const SP_Device*)) {
          if (name == nullptr || read == nullptr) return;
          EditPlatform([&](Platform& platform) { platform.counters.push_back({name, read}); });
        },
    .TN_GetDenseBuffers =
        [](TF_OpKernelContext* ctx, int variables, int first_operand, int operands,
           TN_CopyFunctor copy, TN_Buffer* buffers, TF_Status* status) {
          Report(ctx, GetDenseBuffers(*ctx, variables, first_operand, operands, copy, buffers),
                 status);
        },
    .TN_SetFailureInjector =
        [](void (*inject)(const SP_Device*, TF_Status*)) {
          EditPlatform([&](Platform& platform) { platform.inject_failure = inject; });
        },
};

void AddPluginSpan(const char* track, const char* name, int64_t begin, int64_t end) {
  using Time = TraceEvent::Clock::time_point;
  AddToTrace({.category = "plugin",
              .name = std::string(absl::NullSafeStringView(name)),
              .track = absl::NullSafeStringView(track),
              .begin = Time(std::chrono::nanoseconds(begin)),
              .end = Time(std::chrono::nanoseconds(end))});
}

constexpr TN_Api kTracingApi = [] {
  TN_Api api = kApi;
  api.TN_AddToTrace = AddPluginSpan;
  return api;
}();

}  // namespace
}  // namespace tenon::internal

const TN_Api* TN_GetApi() {
  const auto* registration = tenon::internal::Registration::Current();
  if (registration != nullptr && registration->simulates_tensorflow()) return nullptr;
  tenon::internal::EditPlatform([](auto& platform) { platform.fetched_extension = true; });
  return tenon::internal::is_tracing ? &tenon::internal::kTracingApi : &tenon::internal::kApi;
}
