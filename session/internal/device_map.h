// From the device names that a graph records to Tenon's devices.
#pragma once

#include <map>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "tenon/host/device.h"
#include "tenon/session/internal/graph_data.h"

namespace tenon::session {

class DeviceMap {
 public:
  // Refuses a key that matches none of the graph's nodes. The caller holds the graph's lock.
  static absl::StatusOr<DeviceMap> Create(const std::map<std::string, Device*>& map,
                                          const GraphData& graph);

  // By the matching key that has most parts. Null if there is none.
  Device* Find(std::string_view recorded) const;

 private:
  // As in {"job:ps", "type:gpu", "index:1"}.
  using Parts = std::set<std::string>;

  struct Entry {
    bool Matches(const Parts& recorded) const;

    Parts key;
    Device* device;
  };

  static Parts Parse(std::string_view name);

  std::vector<Entry> entries_;  // The most specific first.
};

}  // namespace tenon::session
