#include "tenon/python/core/readable.h"

#include <nanobind/stl/complex.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/variant.h>

#include "absl/strings/match.h"
#include "tenon/host/device.h"
#include "tenon/python/core/interpreter.h"
#include "tenon/python/core/number.h"

namespace tenon::python {
namespace {

using namespace nb::literals;  // NOLINT(google-build-namespaces)

constexpr size_t kMostBytesShown = 1 << 20;
constexpr char kAlwaysCopied[] = "a Tenon value never changes, so it is shared only as a copy";

AnyTensor ValueOf(nb::handle self) {
  if (AsTensor(self) == nullptr && AsVariable(self) == nullptr)
    Refuse("expected a tensor or a variable, got ", TypeNameOf(self));
  return Value(self).tensor();
}

nb::object Numpy(nb::handle self) { return ToNumpy(ValueOf(self)); }

nb::object AsArray(nb::handle self, nb::handle dtype, std::optional<bool> copy) {
  if (copy == false) throw nb::value_error(kAlwaysCopied);
  if (dtype.is_none()) return Numpy(self);
  return CallPython(Import("numpy").attr("asarray"), nb::make_tuple(Numpy(self), dtype));
}

nb::capsule Dlpack(nb::handle self, nb::handle stream,
                   std::optional<std::pair<int, int>> max_version, nb::handle dl_device,
                   std::optional<bool> copy) {
  if (copy == false) throw nb::buffer_error(kAlwaysCopied);
  if (!stream.is_none() || (!dl_device.is_none() && dl_device.not_equal(DlpackHostDevice())))
    throw nb::buffer_error("Tenon exports to host memory only");
  const bool is_versioned = max_version.has_value() && max_version->first >= 1;
  return ExportDlpack(ValueOf(self), is_versioned ? DlpackForm::kVersioned : DlpackForm::kLegacy);
}

nb::object Item(nb::handle self) {
  const AnyTensor value = ValueOf(self);
  if (value.size() != 1 || value.dtype() == DType::kResource)
    Refuse(value.Describe(), " is not one number");
  const AnyTensor host = Value(value).Fetch(kHost);
  return nb::cast(LoadNumber(host.dtype(), static_cast<const std::byte*>(host.data())));
}

std::string FormatElements(const AnyTensor& tensor) {
  if (tensor.device() != kHost && tensor.bytes() > kMostBytesShown) return "";
  try {
    nb::dict options;
    options["separator"] = ", ";
    const nb::str text(
        CallPython(Import("numpy").attr("array2string"), nb::make_tuple(ToNumpy(tensor)), options));
    return absl::StrCat(absl::StrContains(text.c_str(), '\n') ? ":\n" : ": ", text.c_str());
  } catch (const Failure& failure) {
    return absl::StrCat(": ", failure.status.message());
  }
}

}  // namespace

std::string Summarize(const AnyTensor& tensor) {
  return absl::StrCat(tensor.Describe(), " on ",
                      tensor.device() == kHost ? "the host" : tensor.device()->name(),
                      FormatElements(tensor));
}

void BindReadable(nb::handle python_class) {
  const auto def = [&](const char* name, auto function, const auto&... extras) {
    nb::cpp_function_def(function, nb::scope(python_class), nb::name(name), nb::is_method(),
                         extras...);
  };
  def("numpy", Numpy, nb::sig("def numpy(self) -> numpy.typing.NDArray[typing.Any]"),
      "Waits for the value, and returns a copy of it.");
  def("__array__", AsArray, "dtype"_a = nb::none(), "copy"_a = nb::none(),
      nb::sig("def __array__(self, dtype: numpy.typing.DTypeLike | None = None, "
              "copy: bool | None = None) -> numpy.typing.NDArray[typing.Any]"));
  def("__dlpack__", Dlpack, nb::kw_only(), "stream"_a = nb::none(), "max_version"_a = nb::none(),
      "dl_device"_a = nb::none(), "copy"_a = nb::none(),
      "Exports a copy of the value, in host memory.");
  def(
      "__dlpack_device__", [](nb::handle) { return DlpackHostDevice(); },
      nb::sig("def __dlpack_device__(self) -> tuple[int, int]"));
  def("item", Item, nb::sig("def item(self) -> typing.Any"),
      "Its one element, as a Python number.");
  def(
      "tolist", [](nb::handle self) { return Numpy(self).attr("tolist")(); },
      nb::sig("def tolist(self) -> typing.Any"),
      "Its elements, as nested lists of Python numbers.");
  def("__bool__", [](nb::handle self) { return nb::bool_(Item(self)); });
  def("__int__", [](nb::handle self) { return nb::int_(Item(self)); });
  def("__float__", [](nb::handle self) { return nb::float_(Item(self)); });
  def(
      "__complex__",
      [](nb::handle self) { return nb::handle(&PyComplex_Type.ob_base.ob_base)(Item(self)); },
      nb::sig("def __complex__(self) -> complex"));
}

}  // namespace tenon::python
