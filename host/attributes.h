// An op's attributes.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <variant>
#include <vector>

#include "tenon/kernel_api/dtype.h"

namespace tenon {

// A list of integers also serves as a shape, and an integer as a float.
using AttributeValue =
    std::variant<bool, int64_t, double, std::string, DType, std::vector<int64_t>,
                 std::vector<double>, std::vector<std::string>, std::vector<DType>>;

using Attributes = std::map<std::string, AttributeValue, std::less<>>;

}  // namespace tenon
