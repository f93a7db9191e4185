// The ops and C symbols of each known TensorFlow version, from tensorflow_names.txt.
#pragma once

#include <set>
#include <string>
#include <string_view>

#include "tenon/host/inspection.h"

namespace tenon::cli {

struct TensorFlowNames {
  std::set<std::string> ops;
  std::set<std::string> framework_symbols;  // Of libtensorflow_framework.so.2.
  std::set<std::string> cc_symbols;         // Of libtensorflow_cc.so.2.
};

// As in "2.19".
std::string_view GetVersionName(TensorFlowVersion version);

TensorFlowNames GetTensorFlowNames(TensorFlowVersion version);

}  // namespace tenon::cli
