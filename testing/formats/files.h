// Reports as files. Each holds the runs of all the plugins of one command.
#pragma once

#include <span>
#include <string>

#include "tenon/testing/report.h"

namespace tenon::conformance {

// docs/conformance.md lists the fields.
std::string FormatJson(std::span<const Report> reports);

// A test suite for each plugin. Its failures and errors are none exactly if the run is good.
std::string FormatJUnit(std::span<const Report> reports);

// One page, with no scripts and no other files.
std::string FormatHtml(std::span<const Report> reports);

}  // namespace tenon::conformance
