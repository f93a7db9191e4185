// Keeps a plugin's text from being anything but text.
#pragma once

#include <string>
#include <string_view>

namespace tenon::conformance {

// Writes as \xNN each byte that is not valid UTF-8, or that is part of a character which could
// drive a terminal, forge or reorder a line, or spoil an XML file.
std::string Printable(std::string_view text);

// As Printable, but keeps the breaks between lines, and starts each line with `indent`.
std::string PrintableLines(std::string_view text, std::string_view indent = "");

// As PrintableLines, for the content of an element or a quoted attribute, in XML or HTML.
std::string Markup(std::string_view text);

// Quotes a word for a POSIX shell, if it needs it.
std::string ShellWord(std::string_view word);

}  // namespace tenon::conformance
