// A plugin's one error channel: functions return Status or Result, and the layer tells the host.
#pragma once

#include <cstdio>
#include <exception>
#include <memory>
#include <new>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>

#include "tenon/kernel_api/dtype.h"
#include "tenon/kernel_api/host.h"
#include "tenon/kernel_api/status_macros.h"

namespace tenon::plugin {

class [[nodiscard]] Status {
 public:
  Status() = default;
  Status(TF_Code code, std::string message)
      : code_(code), message_(std::make_shared<const std::string>(std::move(message))) {}
  // Needs no memory.
  explicit Status(TF_Code code) : code_(code) {}

  bool ok() const { return code_ == TF_OK; }
  TF_Code code() const { return code_; }
  const char* message() const { return message_ ? message_->c_str() : ""; }

  void CopyTo(TF_Status* status) const {
    if (!ok()) host.TF_SetStatus(status, code_, message());
  }

 private:
  TF_Code code_ = TF_OK;
  std::shared_ptr<const std::string> message_;
};

// A value, or the error that took its place.
template <class T>
class [[nodiscard]] Result {
 public:
  Result(T value) : value_(std::move(value)) {}
  Result(Status error) : status_(std::move(error)) {}

  bool ok() const { return value_.has_value(); }
  const Status& status() const { return status_; }

  // NOLINTBEGIN(bugprone-unchecked-optional-access): callers check ok().
  T& operator*() & { return *value_; }
  T&& operator*() && { return *std::move(value_); }
  T* operator->() { return &*value_; }
  // NOLINTEND(bugprone-unchecked-optional-access)

 private:
  Status status_;
  std::optional<T> value_;
};

// Joins text, numbers and dtypes.
template <class... Pieces>
std::string Text(const Pieces&... pieces) {
  std::string text;
  const auto append = [&text]<class Piece>(const Piece& piece) {
    if constexpr (std::is_same_v<Piece, DType>) {
      text += NameOf(piece);
    } else if constexpr (std::is_floating_point_v<Piece>) {
      char digits[32];
      std::snprintf(digits, sizeof digits, "%g", static_cast<double>(piece));
      text += digits;
    } else if constexpr (std::is_integral_v<Piece>) {
      text += std::to_string(piece);
    } else {
      text += piece;
    }
  };
  (append(pieces), ...);
  return text;
}

template <class... Pieces>
[[gnu::cold]] Status Error(TF_Code code, const Pieces&... pieces) {
  return Status(code, Text(pieces...));
}

template <class... Pieces>
Status InvalidArgument(const Pieces&... pieces) {
  return Error(TF_INVALID_ARGUMENT, pieces...);
}

// Runs `body`, turning what it throws into an error. Every call from the host goes through this.
template <class Body>
Status CatchAll(Body&& body) noexcept {
  try {
    try {
      return body();
    } catch (const std::bad_alloc&) {
      return Error(TF_RESOURCE_EXHAUSTED, "out of host memory");
    } catch (const std::exception& exception) {
      return Error(TF_INTERNAL, exception.what());
    } catch (...) {
      return Error(TF_INTERNAL, "the plugin threw an unknown exception");
    }
  } catch (...) {  // Not even the message fits.
    return Status(TF_RESOURCE_EXHAUSTED);
  }
}

// Owns a TF_Status, to pass to the host's functions.
class HostStatus {
 public:
  HostStatus() : status_(host.TF_NewStatus()) {}
  explicit HostStatus(const Status& status) : HostStatus() { status.CopyTo(status_); }
  HostStatus(const HostStatus&) = delete;
  HostStatus& operator=(const HostStatus&) = delete;
  ~HostStatus() { host.TF_DeleteStatus(status_); }

  TF_Status* get() const { return status_; }

  // Returns the last call's outcome, and is OK again.
  Status Take() const {
    const TF_Code code = host.TF_GetCode(status_);
    return code == TF_OK ? Status() : TakeError(code);
  }

 private:
  [[gnu::cold]] Status TakeError(TF_Code code) const {
    Status error(code, host.TF_Message(status_));
    host.TF_SetStatus(status_, TF_OK, "");
    return error;
  }

  TF_Status* status_;
};

}  // namespace tenon::plugin
