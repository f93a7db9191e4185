#include "tenon/session/variable_scope.h"

#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>

#include "tenon/python/core/attributes.h"
#include "tenon/python/core/devices.h"
#include "tenon/python/core/dtypes.h"
#include "tenon/python/core/names.h"
#include "tenon/python/core/value.h"

#define TN_OPTIONS "**options: typing.Unpack[tenon._typing.VariableOptions]"
#define TN_VARIABLE_PARAMETERS \
  "self, name: str, shape: collections.abc.Iterable[int] | None = None, " TN_OPTIONS

namespace tenon::python {
namespace {

using namespace nb::literals;  // NOLINT(google-build-namespaces)

VariableKind ToKind(nb::handle object) {
  const std::string kind = ToName(object);
  if (kind == "global") return VariableKind::kGlobal;
  if (kind == "local") return VariableKind::kLocal;
  if (kind == "model") return VariableKind::kModel;
  Refuse("the kind is '", kind, "', not 'global', 'local' or 'model'");
}

Initializer ToInitializer(nb::handle object, DType dtype) {
  if (nb::isinstance<Initializer>(object)) return nb::cast<const Initializer&>(object);
  return Initializer::Value(ToNamedTensor("initializer", object, dtype));
}

DeviceChooser ToChooser(nb::handle object) {
  return nb::isinstance<DeviceChooser>(object) ? nb::cast<const DeviceChooser&>(object)
                                               : DeviceChooser::Fixed(*ToDevice(object));
}

VariableOptions ToOptions(const nb::kwargs& keywords) {
  VariableOptions options;
  const DType dtype = keywords.contains("dtype") ? ToDType(keywords["dtype"]) : DType::kInvalid;
  for (const auto& [key, object] : EntriesOf(keywords)) {
    if (object.is_none()) continue;
    if (key == "dtype") {
      options.dtype = dtype;
    } else if (key == "initializer") {
      options.initializer = ToInitializer(object, dtype);
    } else if (key == "kind") {
      options.kind = ToKind(object);
    } else if (key == "trainable") {
      options.trainable = std::get<bool>(ToAttribute(object, "bool"));
    } else if (key == "collections") {
      options.collections = ToNames(object);
    } else if (key == "device") {
      options.device = ToChooser(object);
    } else {
      throw nb::type_error(absl::StrCat("a variable has no option '", key, "'").c_str());
    }
  }
  return options;
}

template <auto kMethod>
nb::str MakeVariable(const VariableScope& scope, const nb::str& name, nb::handle shape,
                     const nb::kwargs& options) {
  std::optional<Shape> extents;
  if (!shape.is_none()) {
    const auto list = std::get<std::vector<int64_t>>(ToAttribute(shape, "list(int)"));
    extents.emplace(list.begin(), list.end());
  }
  return FromName(Unwrap((scope.*kMethod)(ToName(name), extents, ToOptions(options))));
}

template <auto kCreate>
DeviceChooser ChooserAmong(nb::handle objects) {
  std::vector<Device*> devices;
  for (const nb::handle object : ItemsOf(objects)) {
    if (object.is_none()) Refuse("expected a device, got None");
    devices.push_back(ToDevice(object));
  }
  return Unwrap(kCreate(std::move(devices)));
}

void BindChooser(nb::module_& module) {
#define TN_AMONG "(devices: collections.abc.Iterable[Device | str], /) -> DeviceChooser"
  nb::class_<DeviceChooser>(module, "DeviceChooser", nb::is_final(),
                            "Spreads a graph's variables over devices.")
      .def_static("fixed", ToChooser,
                  nb::sig("def fixed(device: Device | str, /) -> DeviceChooser"),
                  "Always the one device.")
      .def_static("round_robin", ChooserAmong<DeviceChooser::RoundRobin>,
                  nb::sig("def round_robin" TN_AMONG), "Each device in turn.")
      .def_static("least_loaded", ChooserAmong<DeviceChooser::LeastLoaded>,
                  nb::sig("def least_loaded" TN_AMONG),
                  "The device to which it has given the fewest bytes; of equals, the first.")
      .def(
          "choose",
          [](const DeviceChooser& self, uint64_t bytes) { return FromDevice(&self.Choose(bytes)); },
          "nbytes"_a, nb::sig("def choose(self, nbytes: int) -> Device"),
          "The device for one more variable of this size.")
      .def("__repr__", [](const DeviceChooser& self) {
        return ToText(absl::StrCat("<tenon.DeviceChooser ", self.Describe(), ">"));
      });
}

void BindInitializer(nb::module_& module) {
  const auto seed = "seed"_a = nb::none();
  nb::class_<Initializer>(module, "Initializer", nb::is_final(),
                          "A recipe for a variable's initial value. With a seed, a random one\n"
                          "gives the same values in each new session.")
      .def_static("zeros", Initializer::Zeros, "Every element is 0.")
      .def_static("ones", Initializer::Ones, "Every element is 1.")
      .def_static("constant", Initializer::Constant, "value"_a, "Every element is `value`.")
      .def_static("from_tensor", Initializer::FromTensor, "name"_a,
                  "The graph's tensor of that name, which may be computed from other variables.")
      .def_static("random_uniform", Initializer::RandomUniform, "low"_a, "high"_a, seed,
                  "From `low` up to `high`.")
      .def_static("random_normal", Initializer::RandomNormal, "mean"_a, "deviation"_a, seed,
                  "The normal distribution.")
      .def_static("truncated_normal", Initializer::TruncatedNormal, "mean"_a, "deviation"_a, seed,
                  "Redraws what lies more than two deviations from the mean.")
      .def_static("glorot_uniform", Initializer::GlorotUniform, seed, "Scaled by both fans.")
      .def_static("glorot_normal", Initializer::GlorotNormal, seed, "Scaled by both fans.")
      .def_static("he_uniform", Initializer::HeUniform, seed, "Scaled by the fan in.")
      .def_static("he_normal", Initializer::HeNormal, seed, "Scaled by the fan in.")
      .def("__repr__", [](const Initializer& self) {
        return ToText(absl::StrCat("<tenon.Initializer ", self.Describe(), ">"));
      });
}

}  // namespace

void BindVariableScope(nb::module_& module) {
  BindChooser(module);
  BindInitializer(module);
  nb::class_<VariableScope>(
      module, "VariableScope", nb::is_final(),
      "Gets or creates a graph's variables by name, and returns their full names.\n\n"
      "The options are `dtype`, `initializer` (an Initializer or a value), `kind` ('global',\n"
      "'local' or 'model'), `trainable`, `collections` and `device` (one, or a DeviceChooser).\n"
      "What a variable leaves out comes from the nearest scope that sets it.")
      .def(
          "__init__",
          [](VariableScope* self, const Graph& graph, const nb::kwargs& options) {
            new (self) VariableScope(graph, ToOptions(options));
          },
          "graph"_a, "options"_a,
          nb::sig("def __init__(self, graph: Graph, " TN_OPTIONS ") -> None"))
      .def(
          "nested",
          [](const VariableScope& self, const nb::str& name, const nb::kwargs& options) {
            return self.Nested(ToName(name), ToOptions(options));
          },
          "name"_a, "options"_a,
          nb::sig("def nested(self, name: str, " TN_OPTIONS ") -> VariableScope"),
          "A scope inside this one.")
      .def_prop_ro(
          "name", [](const VariableScope& self) { return FromName(self.name()); },
          "As in 'tower/conv1'. The outermost scope's is empty.")
      .def(
          "get",
          [](const VariableScope& self, const nb::str& name) {
            return FromName(Unwrap(self.Get(ToName(name))));
          },
          "name"_a, "NOT_FOUND if there is none.")
      .def("create", MakeVariable<&VariableScope::Create>, "name"_a, "shape"_a = nb::none(),
           "options"_a, nb::sig("def create(" TN_VARIABLE_PARAMETERS ") -> str"),
           "ALREADY_EXISTS if there is one. An initial value or tensor gives the shape.")
      .def("get_or_create", MakeVariable<&VariableScope::GetOrCreate>, "name"_a,
           "shape"_a = nb::none(), "options"_a,
           nb::sig("def get_or_create(" TN_VARIABLE_PARAMETERS ") -> str"),
           "One that exists must have the shape and the dtype, where they are given.")
      .def("__repr__", [](const VariableScope& self) {
        return ToText(absl::StrCat("<tenon.VariableScope '", self.name(), "'>"));
      });
}

}  // namespace tenon::python
