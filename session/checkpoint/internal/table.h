// The LevelDB table that is a bundle's index, in memory.
#pragma once

#include <functional>
#include <map>
#include <string>
#include <string_view>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"

namespace tenon::checkpoint {

using Table = std::map<std::string, std::string, std::less<>>;

using VisitRow = absl::FunctionRef<absl::Status(std::string_view key, std::string_view value)>;

// Visits the rows in order of key. Safe on any bytes, and takes time in proportion to them. Its own
// errors name `file`, and those of `visit` are passed on as they are.
absl::Status DecodeTable(std::string_view file, std::string_view contents, VisitRow visit);

std::string EncodeTable(const Table& table);

}  // namespace tenon::checkpoint
