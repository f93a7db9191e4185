// A bundle's index as a whole, for tests that compare or change its rows.
#pragma once

#include "absl/status/statusor.h"
#include "tenon/session/checkpoint/internal/table.h"

namespace tenon::checkpoint {

inline absl::StatusOr<Table> RowsOf(std::string_view contents) {
  Table table;
  absl::Status status =
      DecodeTable("the index", contents, [&](std::string_view key, std::string_view value) {
        table.emplace(key, value);
        return absl::OkStatus();
      });
  if (!status.ok()) return status;
  return table;
}

}  // namespace tenon::checkpoint
