#include "tenon/host/validation/unlocked_write_detector.h"

#include <cstring>
#include <utility>

#include "absl/strings/str_cat.h"

namespace tenon::validation {
namespace {

// The order of a kernel's calls seldom depends on the size, so larger downloads would only add
// time.
constexpr size_t kMaxRecordedBytes = 64 << 10;

}  // namespace

absl::Status UnlockedWriteDetector::RecordContents(TF_OpKernelContext& ctx,
                                                   std::span<const int> inputs) {
  const size_t count_before = inputs_.size();
  for (const int input : inputs) {
    const AnyTensor& value = ctx.Variable(input)->value;
    if (value.has_value() && value.bytes() > 0 && value.bytes() <= kMaxRecordedBytes)
      inputs_.push_back(input);
  }
  if (inputs_.size() == count_before) return absl::OkStatus();
  absl::StatusOr<Bytes> contents = FetchContents(ctx);
  if (!contents.ok()) {
    Clear();
    return contents.status();
  }
  contents_ = *std::move(contents);
  return absl::OkStatus();
}

absl::StatusOr<std::string> UnlockedWriteDetector::CompareContents(TF_OpKernelContext& ctx) const {
  if (inputs_.empty()) return "";
  TN_ASSIGN_OR_RETURN(const Bytes contents, FetchContents(ctx));
  if (contents.size() != contents_.size()) return "";  // The host has destroyed a temporary.
  size_t offset = 0;
  for (const int input : inputs_) {
    const internal::VariableState& variable = *ctx.Variable(input);
    if (std::memcmp(&contents[offset], &contents_[offset], variable.value.bytes()) != 0) {
      return absl::StrCat("it wrote to ", variable.Describe(), " (input ", input,
                          ") after TF_ReleaseVariableInputLockHolder, so in TensorFlow the write "
                          "runs without the variable's lock");
    }
    offset += variable.value.bytes();
  }
  return "";
}

absl::StatusOr<Bytes> UnlockedWriteDetector::FetchContents(TF_OpKernelContext& ctx) const {
  std::vector<DeviceRange> ranges;
  for (const int input : inputs_) {
    const AnyTensor& value = ctx.Variable(input)->value;
    if (value.has_value())
      ranges.push_back({static_cast<const std::byte*>(value.data()), value.bytes()});
  }
  return Fetch(ctx.kernel.device.driver(), ranges);
}

}  // namespace tenon::validation
