#include "tenon/testing/formats/escape.h"

#include <catch2/catch_test_macros.hpp>

namespace tenon::conformance {
namespace {

TEST_CASE("Printable keeps text in any script") {
  CHECK(Printable("a ~ é 日本 😀") == "a ~ é 日本 😀");
}

TEST_CASE("Printable escapes controls and broken UTF-8") {
  CHECK(Printable({"\0\n\x1b\x7f", 4}) == R"(\x00\x0a\x1b\x7f)");
  CHECK(Printable("\xc2\x9b") == R"(\xc2\x9b)");          // A terminal's other escape.
  CHECK(Printable("\xef\xbf\xbf") == R"(\xef\xbf\xbf)");  // Not allowed in XML.
  CHECK(Printable("\xed\xa0\x80") == R"(\xed\xa0\x80)");  // A surrogate.
  CHECK(Printable("\xc0\xaf") == R"(\xc0\xaf)");          // Overlong.
  CHECK(Printable("\xe6xy\xe6\x97") == R"(\xe6xy\xe6\x97)");
}

TEST_CASE("Every line is indented") { CHECK(PrintableLines("a\r\nb\n", "| ") == "| a\\x0d\n| b"); }

TEST_CASE("ShellWord quotes only what needs it") {
  CHECK(ShellWord("./lib-1/a_b.so") == "./lib-1/a_b.so");
  CHECK(ShellWord("it's *") == R"('it'\''s *')");
  CHECK(ShellWord("") == "''");
}

}  // namespace
}  // namespace tenon::conformance
