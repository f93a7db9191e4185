#include <algorithm>
#include <csignal>
#include <iostream>
#include <nlohmann/json.hpp>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "tenon/cli/commands.h"
#include "tenon/cli/terminal.h"
#include "tenon/session/checkpoint/save.h"

namespace tenon::cli {
namespace {

using Json = nlohmann::ordered_json;

volatile std::sig_atomic_t caught_signal = 0;

std::string FormatBytes(uint64_t bytes) {
  if (bytes < 1024) return absl::StrCat(bytes, " B");
  auto amount = static_cast<double>(bytes) / 1024;
  const char* unit = "KMGTPE";
  for (; amount >= 1024; ++unit) amount /= 1024;
  return absl::StrFormat("%.1f %ciB", amount, *unit);
}

std::string FormatType(const CheckpointEntry& entry) {
  return Printable(absl::StrCat(entry.dtype_name, "[", absl::StrJoin(entry.shape, ","), "]"));
}

Json ToJson(const Checkpoint& checkpoint) {
  Json json = {{"path", checkpoint.path().native()}, {"tensors", Json::array()}};
  for (const CheckpointEntry& entry : checkpoint.entries()) {
    json["tensors"].push_back({{"name", entry.name},
                               {"dtype", entry.dtype_name},
                               {"shape", std::vector(entry.shape.begin(), entry.shape.end())},
                               {"bytes", entry.bytes}});
  }
  return json;
}

void PrintText(const Checkpoint& checkpoint) {
  constexpr int kWidestType = 40;
  int width = 0;
  uint64_t total = 0;
  for (const CheckpointEntry& entry : checkpoint.entries()) {
    width = std::clamp(static_cast<int>(FormatType(entry).size()), width, kWidestType);
    total += entry.bytes;
  }
  for (const CheckpointEntry& entry : checkpoint.entries()) {
    std::cout << absl::StreamFormat("%-*s %10s  %s\n", width, FormatType(entry),
                                    FormatBytes(entry.bytes), Printable(entry.name));
  }
  const size_t count = checkpoint.entries().size();
  std::cout << count << (count == 1 ? " tensor, " : " tensors, ") << FormatBytes(total) << ", in "
            << Printable(checkpoint.path().native()) << '\n';
}

// Lets the conversion delete its temporary files before the signal takes effect.
void DeferSignals() {
  for (const int number : {SIGINT, SIGTERM, SIGHUP}) {
    if (std::signal(number, [](int caught) { caught_signal = caught; }) == SIG_IGN)
      std::signal(number, SIG_IGN);
  }
  std::signal(SIGXFSZ, SIG_IGN);  // The write then fails, with the cause.
}

}  // namespace

ExitStatus ListCheckpoint(const CheckpointOptions& options) {
  const absl::StatusOr<Checkpoint> checkpoint = Checkpoint::Open(options.path);
  if (!checkpoint.ok()) return Refuse(checkpoint.status().message());
  options.as_json ? PrintJson(ToJson(*checkpoint)) : PrintText(*checkpoint);
  return kGood;
}

ExitStatus ConvertCheckpoint(const CheckpointOptions& options) {
  const absl::StatusOr<Checkpoint> checkpoint = Checkpoint::Open(options.path);
  if (!checkpoint.ok()) return Refuse(checkpoint.status().message());

  uint64_t shown_percent = 0;
  const auto show = [&](uint64_t done, uint64_t total) {
    const uint64_t percent = done < total ? 100 * done / total : 100;
    if (std::exchange(shown_percent, percent) != percent)
      ShowProgress(absl::StrCat(percent, "% of ", FormatBytes(total)));
    return caught_signal == 0 ? absl::OkStatus() : absl::CancelledError();
  };
  DeferSignals();
  const auto left_out = tenon::ConvertCheckpoint(
      *checkpoint, options.destination,
      {.shards = options.shards, .skip_unsupported = options.skip_unsupported, .progress = show});
  ShowProgress("");
  if (caught_signal != 0) {
    std::signal(caught_signal, SIG_DFL);
    std::raise(caught_signal);
  }
  if (absl::IsUnimplemented(left_out.status()))
    return Refuse(absl::StrCat(left_out.status().message(), "; --skip-unsupported leaves it out"));
  if (!left_out.ok()) return Refuse(left_out.status().message());
  for (const std::string& name : *left_out) std::cout << "Left out " << Printable(name) << '\n';
  return kGood;
}

}  // namespace tenon::cli
