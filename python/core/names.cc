#include "tenon/python/core/names.h"

#include "tenon/python/core/interpreter.h"
#include "tenon/python/core/value.h"

namespace tenon::python {

std::string ToName(nb::handle name) {
  if (!nb::isinstance<nb::str>(name)) Refuse("expected a name, got ", TypeNameOf(name));
  if (PyUnicode_IS_ASCII(name.ptr())) {
    return {static_cast<const char*>(PyUnicode_DATA(name.ptr())),
            static_cast<size_t>(PyUnicode_GET_LENGTH(name.ptr()))};
  }
  const auto bytes = nb::steal<nb::bytes>(
      Checked(PyUnicode_AsEncodedString(name.ptr(), "utf-8", "surrogateescape")));
  return {bytes.c_str(), bytes.size()};
}

nb::str FromName(std::string_view name) {
  return nb::steal<nb::str>(Checked(
      PyUnicode_DecodeUTF8(name.data(), static_cast<Py_ssize_t>(name.size()), "surrogateescape")));
}

std::vector<std::string> ToNames(nb::handle names) {
  if (names.is_none()) return {};
  if (nb::isinstance<nb::str>(names)) return {ToName(names)};
  std::vector<std::string> list;
  for (const nb::handle name : ItemsOf(names)) list.push_back(ToName(name));
  return list;
}

Names FromNames(const std::vector<std::string>& names) {
  Names list;
  for (const std::string& name : names) list.append(FromName(name));
  return list;
}

Entries EntriesOf(nb::handle mapping) {
  static const nb::handle kItems = Interned("items");
  if (mapping.is_none()) return {};
  Entries entries;
  if (PyDict_CheckExact(mapping.ptr())) {
    for (const auto [name, value] : nb::borrow<nb::dict>(mapping))
      entries.emplace_back(ToName(name), nb::borrow(value));
    return entries;
  }
  const nb::object items = FindAttribute(mapping, kItems);
  if (!items.is_valid()) Refuse("expected a mapping from names, got ", TypeNameOf(mapping));
  for (const nb::handle item : ItemsOf(CallPython(items, nb::tuple())))
    entries.emplace_back(ToName(item[0]), item[1]);
  return entries;
}

AnyTensor ToNamedTensor(std::string_view name, nb::handle object, DType literal_dtype) {
  return Within([&] { return absl::StrCat("'", name, "'"); },
                [&] { return Value(object, literal_dtype).Place(kHost); });
}

}  // namespace tenon::python
