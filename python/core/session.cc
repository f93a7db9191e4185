#include "tenon/session/session.h"

#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/optional.h>

#include "tenon/python/core/devices.h"
#include "tenon/python/core/literal.h"
#include "tenon/python/core/names.h"
#include "tenon/python/core/value.h"

#define TN_VALUES "collections.abc.Mapping[str, tenon._typing.Value]"
#define TN_FEEDS "feeds: " TN_VALUES " | None = None"

namespace tenon::python {
namespace {

namespace fs = std::filesystem;
using namespace nb::literals;  // NOLINT(google-build-namespaces)

// A literal takes the dtype that the graph declares.
NamedTensors ToTensors(const Session& session, nb::handle mapping) {
  NamedTensors tensors;
  for (const auto& [name, object] : EntriesOf(mapping)) {
    DType declared = DType::kInvalid;
    if (IsLiteral(object)) declared = session.graph().DTypeOf(name).value_or(declared);
    tensors[name] = ToNamedTensor(name, object, declared);
  }
  return tensors;
}

void Construct(Session* self, nb::handle source, nb::handle device, nb::handle device_map,
               const std::optional<DeviceChooser>& chooser, nb::handle tags) {
  Device& target = ToDeviceOrDefault(device);
  SessionOptions options = {.chooser = chooser, .tags = ToNames(tags), .interrupt = CheckSignals};
  for (const auto& [name, mapped] : EntriesOf(device_map))
    options.device_map[name] = ToDevice(mapped, &target);

  const Graph* graph = nb::isinstance<Graph>(source) ? &nb::cast<const Graph&>(source) : nullptr;
  fs::path path;
  if (graph == nullptr && !nb::try_cast(source, path))
    Refuse("expected a path or a graph, got ", TypeNameOf(source));
  new (self) Session(CallHost(Length::kLong, [&] {
    return graph != nullptr ? Session::Create(*graph, target, options)
                            : Session::Open(path, target, options);
  }));
}

nb::object Run(const Session& session, nb::handle fetches, nb::handle feeds, nb::handle targets) {
  const std::vector<std::string> fetch_names = ToNames(fetches);
  const std::vector<std::string> target_names = ToNames(targets);
  const NamedTensors fed = ToTensors(session, feeds);
  Outputs outputs = CallHost(
      Length::kLong, [&] { return session.Run(fetch_names, fed, target_names, CheckSignals); });
  nb::list values;
  for (AnyTensor& output : outputs)
    values.append(output.has_value() ? nb::cast(std::move(output)) : nb::none());
  return nb::isinstance<nb::str>(fetches) ? nb::object(values[0]) : nb::object(values);
}

void Initialize(const Session& session, nb::handle feeds) {
  const NamedTensors fed = ToTensors(session, feeds);
  CallHost(Length::kLong, [&] { return session.InitializeVariables(fed, CheckSignals); });
}

void Reset(const Session& session, nb::handle names, nb::handle feeds) {
  const std::vector<std::string> list = ToNames(names);
  const NamedTensors fed = ToTensors(session, feeds);
  CallHost(Length::kLong, [&] { return session.ResetVariables(list, fed, CheckSignals); });
}

void Assign(const Session& session, nb::handle values) {
  const NamedTensors tensors = ToTensors(session, values);
  CallHost(Length::kLong, [&] { return session.Assign(tensors); });
}

AnyVariable GetVariable(const Session& session, const nb::str& name) {
  const std::string key = ToName(name);
  return CallHost(Length::kLong, [&] { return session.GetVariable(key); });
}

nb::dict CheckpointItems(const Session& session, nb::handle names) {
  const auto list = names.is_none() ? std::nullopt : std::optional(ToNames(names));
  nb::dict items;
  for (auto& [name, value] :
       CallHost(Length::kLong, [&] { return session.CheckpointItems(list); })) {
    if (auto* parts = std::get_if<Partitioned>(&value)) {
      items[FromName(name)] = std::move(*parts);
    } else {
      items[FromName(name)] = AnyVariable(std::get<AnyVariable>(value));
    }
  }
  return items;
}

}  // namespace

void BindSession(nb::module_& module) {
  nb::class_<Session>(module, "Session", nb::is_final(),
                      "Keeps a graph's variables on devices, and runs what is asked of the graph.")
      .def("__init__", Construct, "source"_a, "device"_a = nb::none(), nb::kw_only(),
           "device_map"_a = nb::none(), "chooser"_a = nb::none(), "tags"_a = nb::tuple(),
           nb::sig("def __init__(self, source: str | os.PathLike[str] | Graph, "
                   "device: Device | str | None = None, *, "
                   "device_map: collections.abc.Mapping[str, Device | str] | None = None, "
                   "chooser: DeviceChooser | None = None, tags: " TN_NAMES " = ()) -> None"),
           "Takes a graph, or what `Graph.load` reads. A SavedModel's variables are restored.\n\n"
           "A variable goes where `device_map` leads from the device that the graph records, or\n"
           "else where `chooser` says, or else to `device`, which is by default EIGEN:0.")
      .def_prop_ro(
          "graph", [](const Session& self) { return self.graph(); }, "It may go on growing.")
      .def("run", Run, "fetches"_a = nb::tuple(), "feeds"_a = nb::none(), "targets"_a = nb::tuple(),
           nb::sig("def run(self, fetches: " TN_NAMES " = (), " TN_FEEDS ", targets: " TN_NAMES
                   " = ()) -> typing.Any"),
           "Runs what the fetches and the target nodes need. Returns a list of tensors, or one\n"
           "for a single name. A variable gives its value, and a node without outputs None.")
      .def("variable", GetVariable, "name"_a,
           "The variable itself, for optimizers and `tenon.raw_ops`.")
      .def("initialize_variables", Initialize, "feeds"_a = nb::none(),
           nb::sig("def initialize_variables(self, " TN_FEEDS ") -> None"),
           "Initializes the global and local variables that have no value yet: all, or none.")
      .def("reset_variables", Reset, "names"_a, "feeds"_a = nb::none(),
           nb::sig("def reset_variables(self, names: " TN_NAMES ", " TN_FEEDS ") -> None"),
           "Gives these variables their initial values, even if they have values.")
      .def(
          "uninitialized_variables",
          [](const Session& self) {
            return FromNames(
                CallHost(Length::kLong, [&] { return self.UninitializedVariables(); }));
          },
          "The global and local variables that have no value.")
      .def("assign", Assign, "values"_a, nb::sig("def assign(self, values: " TN_VALUES ") -> None"),
           "Assigns to the variables of these names: all at one moment, or none.")
      .def(
          "restore",
          [](const Session& self, const fs::path& path) {
            CallHost(Length::kLong, [&] { return self.Restore(path, CheckSignals); });
          },
          "path"_a, nb::sig("def restore(self, path: str | os.PathLike[str]) -> None"),
          "Reads from a checkpoint what the graph's saver would, or else every global variable.")
      .def("checkpoint_items", CheckpointItems, "names"_a = nb::none(),
           nb::sig("def checkpoint_items(self, names: " TN_NAMES
                   " | None = None) -> dict[str, Variable | Partitioned]"),
           "These variables, or all global ones, as `save_checkpoint` and\n"
           "`assign_from_checkpoint` take them, under the names that the graph's saver uses.")
      .def("__repr__", [](const Session& self) {
        return ToText(absl::StrCat("<tenon.Session of ", self.graph().node_count(), " nodes, with ",
                                   self.graph().variables().size(), " variables>"));
      });
}

}  // namespace tenon::python
