#include "tenon/session/internal/device_map.h"

#include <algorithm>
#include <functional>
#include <ranges>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"

namespace tenon::session {
namespace {

constexpr size_t kMaxDevicesNamed = 8;

std::set<std::string_view> RecordedDevices(const GraphData& graph) {
  std::set<std::string_view> names;
  for (const Node& node : graph.main.nodes()) names.insert(node.device);
  for (const auto& [name, function] : graph.functions) {
    for (const Node& node : function.body.nodes()) names.insert(node.device);
  }
  return names;
}

absl::Status NoMatch(std::string_view key, const std::set<std::string_view>& recorded) {
  std::string list;
  for (const std::string_view name : recorded | std::views::take(kMaxDevicesNamed))
    absl::StrAppend(&list, list.empty() ? "" : ", ", "'", name, "'");
  if (recorded.size() > kMaxDevicesNamed) list += " and more";
  return InvalidArgument("device_map has the key '", key, "', which matches no node's device; ",
                         list.empty() ? "the graph is empty" : "the graph records ", list);
}

}  // namespace

absl::StatusOr<DeviceMap> DeviceMap::Create(const std::map<std::string, Device*>& map,
                                            const GraphData& graph) {
  DeviceMap made;
  if (map.empty()) return made;
  const std::set<std::string_view> names = RecordedDevices(graph);
  std::vector<Parts> recorded(names.size());
  std::ranges::transform(names, recorded.begin(), Parse);
  for (const auto& [key, device] : map) {
    if (device == nullptr) return InvalidArgument("'", key, "' is mapped to no device");
    const Entry& entry = made.entries_.emplace_back(Entry{Parse(key), device});
    if (std::ranges::none_of(recorded, [&](const Parts& parts) { return entry.Matches(parts); }))
      return NoMatch(key, names);
  }
  std::ranges::stable_sort(made.entries_, std::greater(),
                           [](const Entry& entry) { return entry.key.size(); });
  return made;
}

Device* DeviceMap::Find(std::string_view recorded) const {
  if (entries_.empty()) return nullptr;
  const Parts parts = Parse(recorded);
  for (const Entry& entry : entries_) {
    if (entry.Matches(parts)) return entry.device;
  }
  return nullptr;
}

bool DeviceMap::Entry::Matches(const Parts& recorded) const {
  return key.empty() ? recorded.empty() : std::ranges::includes(recorded, key);
}

DeviceMap::Parts DeviceMap::Parse(std::string_view name) {
  Parts parts;
  for (const std::string_view given : absl::StrSplit(name, '/', absl::SkipWhitespace())) {
    const std::string part = absl::AsciiStrToLower(absl::StripAsciiWhitespace(given));
    const std::pair<std::string_view, std::string_view> pair =
        absl::StrSplit(absl::StripPrefix(part, "device:"), absl::MaxSplits(':', 1));
    const auto [key, value] = pair;
    const bool is_device = key != "job" && key != "replica" && key != "task";
    if (is_device && key != "*") parts.insert(absl::StrCat("type:", key));
    if (!value.empty() && value != "*")
      parts.insert(absl::StrCat(is_device ? "index" : key, ":", value));
  }
  return parts;
}

}  // namespace tenon::session
