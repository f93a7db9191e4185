#include "tenon/bundle/bundle.h"
#include "tenon/cli/commands.h"
#include "tenon/testing/cases/cases.h"
#include "tenon/testing/formats/escape.h"
#include "tenon/testing/runner/main.h"

namespace tenon::cli {

conformance::Program ConformProgram(std::string_view program) {
  return {.command = conformance::ShellWord(program) + " conform",
          .find_plugin = bundle::PluginFile,
          .plugin_help = kPluginHelp};
}

ExitStatus Conform(int argc, char** argv) {
  return conformance::Main(conformance::StandardSuite(), argc - 1, argv + 1,
                           ConformProgram(argv[0]));
}

}  // namespace tenon::cli
