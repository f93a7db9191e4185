// What needs no kernel: the version, clocks, logging, payloads and buffers.
#include <cstdarg>
#include <cstdio>
#include <cstdlib>
#include <cstring>

#include "absl/strings/numbers.h"
#include "absl/strings/string_view.h"
#include "absl/time/clock.h"
#include "tenon/host/abi/tensorflow_api.h"
#include "tenon/host/internal/errors.h"
#include "tenon/host/internal/log.h"

namespace {

int Setting(const char* name) {
  int value = 0;
  return absl::SimpleAtoi(absl::NullSafeStringView(std::getenv(name)), &value) ? value : 0;
}

void Log(TF_LogLevel level, const char* format, va_list arguments) {
  static constexpr const char* kLevels[] = {"note", "warning", "error", "fatal error"};
  if (static_cast<unsigned>(level) > TF_FATAL || format == nullptr) return;
  if (level != TF_FATAL && level < Setting("TF_CPP_MIN_LOG_LEVEL")) return;
  char* text = nullptr;
  if (vasprintf(&text, format, arguments) < 0) return;
  tenon::internal::Log(absl::StrCat("plugin ", kLevels[level], ": ", text));
  std::free(text);
}

}  // namespace

namespace tensorflow {
const char* const DEVICE_DEFAULT = "DEFAULT";
const char* const DEVICE_CPU = "CPU";
const char* const DEVICE_GPU = "GPU";
const char* const DEVICE_TPU = "TPU";
const char* const DEVICE_TPU_SYSTEM = "TPU_SYSTEM";
}  // namespace tensorflow

const char* TF_Version() { return "2.19.1"; }

uint64_t TF_NowNanos() { return absl::GetCurrentTimeNanos(); }
uint64_t TF_NowMicros() { return TF_NowNanos() / 1'000; }
uint64_t TF_NowSeconds() { return TF_NowNanos() / 1'000'000'000; }

void TF_Log(TF_LogLevel level, const char* format, ...) {
  va_list arguments;
  va_start(arguments, format);
  Log(level, format, arguments);
  va_end(arguments);
  if (level == TF_FATAL) std::abort();
}

void TF_VLog(int level, const char* format, ...) {
  if (level > Setting("TF_CPP_MAX_VLOG_LEVEL")) return;
  va_list arguments;
  va_start(arguments, format);
  Log(TF_INFO, format, arguments);
  va_end(arguments);
}

void TF_DVLog(int /*level*/, const char* /*format*/, ...) {}

void TF_SetPayload(TF_Status* status, const char* key, const char* value) {
  if (status->code == TF_OK) return;
  status->payloads.remove_if([key](const auto& payload) { return payload.first == key; });
  status->payloads.emplace_front(key, value);
}

void TF_ForEachPayload(const TF_Status* status, TSL_PayloadVisitor visit, void* argument) {
  for (const auto& [key, value] : status->payloads) visit(key.c_str(), value.c_str(), argument);
}

void TF_SetStatusFromIOError(TF_Status* status, int error_number, const char* context) {
  *status = absl::ErrnoToStatus(error_number, absl::NullSafeStringView(context));
}

TF_Buffer* TF_NewBufferFromString(const void* data, size_t length) {
  auto* copy = new char[length];
  if (length > 0) std::memcpy(copy, data, length);
  TF_Buffer* buffer = TF_NewBuffer();
  *buffer = {copy, length, [](void* bytes, size_t) { delete[] static_cast<char*>(bytes); }};
  return buffer;
}

TF_Buffer TF_GetBuffer(TF_Buffer* buffer) { return *buffer; }

// TensorFlow exports its status functions under a second prefix.
extern "C" {
TF_Status* TSL_NewStatus() { return TF_NewStatus(); }
void TSL_DeleteStatus(TF_Status* status) { TF_DeleteStatus(status); }
TF_Code TSL_GetCode(const TF_Status* status) { return TF_GetCode(status); }
const char* TSL_Message(const TF_Status* status) { return TF_Message(status); }
void TSL_SetStatus(TF_Status* status, TF_Code code, const char* message) {
  TF_SetStatus(status, code, message);
}
[[gnu::alias("TF_SetPayload")]] decltype(TF_SetPayload) TSL_SetPayload;
[[gnu::alias("TF_ForEachPayload")]] decltype(TF_ForEachPayload) TSL_ForEachPayload;
[[gnu::alias(
    "TF_SetStatusFromIOError")]] decltype(TF_SetStatusFromIOError) TSL_SetStatusFromIOError;
}
