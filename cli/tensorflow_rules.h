// Whether TensorFlow, under Python, would load a plugin. Each reason follows from its rules,
// without running it.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "tenon/host/imports.h"
#include "tenon/host/inspection.h"
#include "tenon/host/tensorflow_simulation.h"

namespace tenon::cli {

// The plugin loads if both lists are empty.
struct CompatibilityReport {
  std::vector<std::string> problems;  // Each one prevents the load.
  std::vector<std::string> unknowns;  // Only TensorFlow itself can decide these.
};

// Each of these adds the reasons that its facts give to `report`.
void CheckEntryPoints(std::span<const std::string> entry_points, CompatibilityReport& report);
void CheckImports(const Imports& imports, TensorFlowVersion version, CompatibilityReport& report);
// For a library that the plugin opens itself. The plugin may survive a failure to load it.
void CheckDlopenImports(const Imports& imports, TensorFlowVersion version,
                        CompatibilityReport& report);
void CheckPlatform(const PlatformFacts& facts, CompatibilityReport& report);
void CheckKernels(const KernelProbeResult& facts, TensorFlowVersion version,
                  CompatibilityReport& report);
void CheckDevices(const DeviceProbeResult& facts, TensorFlowVersion version,
                  CompatibilityReport& report);
void CheckOverruns(std::span<const std::string_view> struct_names, CompatibilityReport& report);

// Adds a failure of the plugin's code in the simulation. It is no evidence about TensorFlow if
// `message`, or the plugin's `output`, says that the plugin used something that Tenon's host lacks.
void AddFailure(std::string_view message, CompatibilityReport& report,
                std::string_view output = "");

// Whether TensorFlow would continue after SE_InitPlugin, for which the host reported `outcome`.
bool IsAcceptedByTensorFlow(const absl::Status& outcome);

}  // namespace tenon::cli
