#include "tenon/host/validation/buffer_watch.h"

#include <algorithm>
#include <cstring>

#include "absl/strings/str_cat.h"
#include "tenon/host/internal/observer.h"

namespace tenon::validation {
namespace {

using internal::Storage;
using internal::VariableState;

constexpr size_t kGuardBytes = internal::Observer::kGuardBytes;

DeviceRange RangeOf(const Storage& storage) {
  return {static_cast<const std::byte*>(storage.data), storage.bytes};
}

// Without linear addresses there is no leading guard, and a transfer reaches the trailing guard
// only by including the buffer. A view has no guards, since it may end before its buffer does.
std::vector<Guard> GetGuards(const Storage& storage) {
  if (storage.device == kHost || storage.is_view) return {};
  const auto [address, bytes] = RangeOf(storage);
  static constexpr char kTrailing[] = "past the end";
  if (storage.device->driver().has_linear_addresses()) {
    return {{{address - kGuardBytes, kGuardBytes}, "before the start"},
            {{address + bytes, kGuardBytes}, kTrailing}};
  }
  if (bytes > kMaxCheckedBytes) return {};
  return {{{address, bytes + kGuardBytes}, kTrailing}};
}

bool IsIntact(const Guard& guard, std::span<const std::byte> contents) {
  return std::ranges::equal(contents.last(kGuardBytes), NoiseFor(guard.range).last(kGuardBytes));
}

// Takes `count` bytes from the front.
std::span<const std::byte> Take(std::span<const std::byte>& bytes, size_t count) {
  return std::exchange(bytes, bytes.subspan(count)).first(count);
}

}  // namespace

absl::Status WriteGuards(const Storage& storage) {
  for (const Guard& guard : GetGuards(storage))
    TN_RETURN_IF_ERROR(Scramble(storage.device->driver(), guard.range));
  return absl::OkStatus();
}

void BufferWatch::Add(std::string name, const Storage& storage, AnyTensor frozen) {
  if (storage.bytes == 0) return;
  absl::StrAppend(&name, ", ", tenon::Describe(storage.dtype, storage.shape));
  buffers_.push_back({std::move(name), storage.device != kHost, GetGuards(storage),
                      RangeOf(storage),
                      storage.bytes <= kMaxCheckedBytes ? std::move(frozen) : AnyTensor()});
}

void BufferWatch::Add(const Storage& storage) { Add("a new buffer", storage, {}); }

absl::Status BufferWatch::Start(const TF_OpKernelContext& ctx) {
  for (size_t i = 0; i < ctx.inputs.size(); ++i) {
    const AnyTensor& input = *ctx.inputs[i];
    if (input.dtype() != DType::kResource) {
      Add(absl::StrCat("the input '", *ctx.kernel.inputs[i].name, "'"), *input.storage(), input);
      continue;
    }
    const VariableState& variable = VariableState::Of(input);
    if (!variable.value.has_value()) continue;
    const bool is_shared = variable.value.is_shared();
    const bool is_frozen = is_shared || ctx.kernel.lock_mode == internal::LockMode::kShared;
    Add(absl::StrCat(is_shared ? "the shared buffer of " : "", variable.Describe()),
        *variable.value.storage(), is_frozen ? variable.value : AnyTensor());
  }
  count_before_ = buffers_.size();
  TN_ASSIGN_OR_RETURN(before_, Capture(ctx.kernel.device.driver()));
  return absl::OkStatus();
}

absl::StatusOr<Bytes> BufferWatch::Capture(internal::DeviceDriver& driver) const {
  std::vector<DeviceRange> ranges;
  for (const Buffer& buffer : buffers_) {
    for (const Guard& guard : buffer.guards) ranges.push_back(guard.range);
    if (buffer.is_on_device && buffer.frozen.has_value()) ranges.push_back(buffer.range);
  }
  TN_ASSIGN_OR_RETURN(Bytes fetched, Fetch(driver, ranges));
  auto position = fetched.begin();
  for (const Buffer& buffer : buffers_) {
    const auto [address, bytes] = buffer.range;
    if (!buffer.is_on_device && buffer.frozen.has_value())
      position = fetched.insert(position, address, address + bytes);
    for (const Guard& guard : buffer.guards) position += static_cast<ptrdiff_t>(guard.range.bytes);
    if (buffer.frozen.has_value()) position += static_cast<ptrdiff_t>(bytes);
  }
  return fetched;
}

absl::StatusOr<std::string> BufferWatch::Finish(const TF_OpKernelContext& ctx) {
  TN_ASSIGN_OR_RETURN(const Bytes captured, Capture(ctx.kernel.device.driver()));
  std::span<const std::byte> after = captured;
  std::span<const std::byte> before = before_;
  for (size_t i = 0; i < buffers_.size(); ++i) {
    const Buffer& buffer = buffers_[i];
    for (const Guard& guard : buffer.guards) {
      const bool was_intact =
          i >= count_before_ || IsIntact(guard, Take(before, guard.range.bytes));
      if (IsIntact(guard, Take(after, guard.range.bytes))) continue;
      return absl::StrCat(was_intact ? "it" : "an earlier copy", " wrote ", guard.position, " of ",
                          buffer.name);
    }
    if (!buffer.frozen.has_value()) continue;
    const std::span<const std::byte> contents = Take(after, buffer.range.bytes);
    const std::span<const std::byte> original = Take(before, buffer.range.bytes);
    if (std::memcmp(contents.data(), original.data(), contents.size()) == 0) continue;
    return absl::StrCat("it wrote to ", buffer.name, ", at byte ",
                        std::ranges::mismatch(contents, original).in1 - contents.begin());
  }
  return "";
}

std::string BufferWatch::Describe(const AnyTensor& tensor) const {
  const auto found =
      std::ranges::find(buffers_, tensor.data(),
                        [](const Buffer& buffer) -> const void* { return buffer.range.address; });
  return found != buffers_.end() ? found->name : tensor.Describe();
}

}  // namespace tenon::validation
