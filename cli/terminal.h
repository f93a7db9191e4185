// What the commands print.
#pragma once

#include <iostream>
#include <string>

#include "tenon/host/device.h"
#include "tenon/testing/formats/escape.h"
#include "tenon/testing/formats/terminal.h"

namespace tenon::cli {

using conformance::Complain;
using conformance::Printable;
using conformance::ShowProgress;

inline std::string Heading(const Device& device) {
  return Printable(device.name() + "  " + device.hardware());
}

// In ASCII, whatever bytes its strings hold.
template <class Json>
void PrintJson(const Json& json) {
  std::cout << json.dump(2, ' ', /*ensure_ascii=*/true, Json::error_handler_t::replace) << '\n';
}

}  // namespace tenon::cli
