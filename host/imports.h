// What a plugin's libraries need from outside themselves.
#pragma once

#include <string>
#include <vector>

namespace tenon {

// Covers one dlopen call: a file and the DT_NEEDED dependencies that the call adds to the process.
// Weak imports are omitted. Symbol names are mangled and sorted.
struct Imports {
  struct MissingLibrary {
    std::string name;
    std::string needed_by;  // A file name.
  };

  std::string file;
  // The needed libraries that belong to TensorFlow's process. The host substitutes stubs for them.
  std::vector<std::string> tensorflow_libraries;
  // The subset that is not on the search path, so that TensorFlow must have loaded it by that name.
  std::vector<std::string> unlocated_tensorflow_libraries;
  // The symbols that only TensorFlow can define.
  std::vector<std::string> tensorflow_symbols;
  // The symbols of TensorFlow or Python that the host lacks. A use of one is a fatal error.
  std::vector<std::string> unavailable_symbols;
  // Entries in these two prevent the load.
  std::vector<MissingLibrary> missing_libraries;
  std::vector<std::string> missing_symbols;  // Empty if a library is missing, as it may have them.
};

}  // namespace tenon
