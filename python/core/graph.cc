#include "tenon/session/graph.h"

#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include "absl/strings/str_join.h"
#include "tenon/python/core/attributes.h"
#include "tenon/python/core/dtypes.h"
#include "tenon/python/core/interpreter.h"
#include "tenon/python/core/names.h"
#include "tenon/python/core/readable.h"
#include "tenon/session/collections.h"

#define TN_NODE_PARAMETERS                       \
  "self, op: str, inputs: " TN_NAMES             \
  " = (), *, name: str = '', device: str = '', " \
  "value: tenon._typing.Value | None = None, **attributes: object"

namespace tenon::python {
namespace {

using namespace nb::literals;  // NOLINT(google-build-namespaces)

Node MakeNode(const std::string& op, nb::handle inputs, const nb::str& name,
              const std::string& device, nb::handle value, const nb::kwargs& attributes) {
  Node node = {.name = ToName(name), .op = op, .inputs = ToNames(inputs), .device = device};
  for (const auto& [key, object] : EntriesOf(attributes)) {
    node.attributes[key] = Within([&] { return absl::StrCat(op, ": '", key, "'"); },
                                  [&] { return ToAttribute(object, GuessType(key, object)); });
  }
  if (value.is_none()) return node;
  const DType dtype = attributes.contains("dtype") ? ToDType(attributes["dtype"]) : DType::kInvalid;
  node.value = ToNamedTensor("value", value, dtype);
  return node;
}

nb::str AddConstant(const Graph& graph, nb::handle value, nb::handle dtype, const nb::str& name) {
  const AnyTensor tensor = Value(value, ToDType(dtype)).Fetch(kHost, ToDType(dtype));
  return FromName(Unwrap(graph.AddConstant(tensor, ToName(name))));
}

void BindParts(nb::module_& module) {
  nb::class_<Node>(module, "Node", nb::is_final(), "A node of a function. See `Graph.add`.")
      .def(
          "__init__",
          [](Node* self, const std::string& op, nb::handle inputs, const nb::str& name,
             const std::string& device, nb::handle value, const nb::kwargs& attributes) {
            new (self) Node(MakeNode(op, inputs, name, device, value, attributes));
          },
          "op"_a, "inputs"_a = nb::tuple(), nb::kw_only(), "name"_a = "", "device"_a = "",
          "value"_a = nb::none(), "attributes"_a,
          nb::sig("def __init__(" TN_NODE_PARAMETERS ") -> None"))
      .def("__repr__", [](const Node& self) {
        return ToText(absl::StrCat("<tenon.Node '", self.name, "' ", self.op, "(",
                                   absl::StrJoin(self.inputs, ", "), ")>"));
      });

  using Info = VariableInfo;
  nb::class_<Info>(module, "VariableInfo", nb::is_final(), "A variable as its graph declares it.")
      .def_prop_ro(
          "name", [](const Info& self) { return FromName(self.name); }, "That of its node.")
      .def_prop_ro(
          "dtype", [](const Info& self) { return FromDType(self.dtype); },
          nb::sig("def dtype(self) -> numpy.dtype[typing.Any] | str"),
          "A name, such as 'string', for one that Tenon cannot hold.")
      .def_prop_ro(
          "shape",
          [](const Info& self) {
            return self.shape ? nb::object(ToTuple(*self.shape)) : nb::none();
          },
          nb::sig("def shape(self) -> tuple[int, ...] | None"),
          "-1 is an unknown extent, and None an unknown rank.")
      .def_ro("is_ref", &Info::is_ref, "Whether it is a VariableV2, and not a VarHandleOp.")
      .def_ro("initializer", &Info::initializer, "The node that assigns its initial value, or ''.")
      .def_ro("device", &Info::device, "As the graph records it.")
      .def("__repr__", [](const Info& self) {
        return ToText(absl::StrCat(
            "<tenon.VariableInfo '", self.name, "' ",
            self.shape ? Describe(self.dtype, *self.shape) : std::string(NameOf(self.dtype)), ">"));
      });

  nb::class_<Signature>(module, "Signature", nb::is_final(), "One way to call a SavedModel.")
      .def_ro("inputs", &Signature::inputs, "From the names of its arguments to tensors to feed.")
      .def_ro("outputs", &Signature::outputs, "From the names of its results to tensors to fetch.")
      .def("__repr__", [](const Signature& self) {
        return nb::str("<tenon.Signature {} -> {}>").format(self.inputs, self.outputs);
      });
}

void BindBuilding(nb::class_<Graph>& graph) {
  graph
      .def(
          "add",
          [](const Graph& self, const std::string& op, nb::handle inputs, const nb::str& name,
             const std::string& device, nb::handle value, const nb::kwargs& attributes) {
            return FromName(
                Unwrap(self.Add(MakeNode(op, inputs, name, device, value, attributes))));
          },
          "op"_a, "inputs"_a = nb::tuple(), nb::kw_only(), "name"_a = "", "device"_a = "",
          "value"_a = nb::none(), "attributes"_a, nb::sig("def add(" TN_NODE_PARAMETERS ") -> str"),
          "Adds a node, and returns its name. Inputs are tensors, and '^node' for control edges.\n"
          "Attributes that follow from them may be left out. `value` is that of a Const.")
      .def("constant", AddConstant, "value"_a, nb::kw_only(), "dtype"_a = nb::none(), "name"_a = "",
           nb::sig("def constant(self, value: tenon._typing.Value, *, "
                   "dtype: tenon._typing.DType | None = None, name: str = '') -> str"),
           "Adds a Const, and returns its name.")
      .def(
          "add_function",
          [](const Graph& self, const std::string& name, nb::handle arguments,
             const std::vector<Node>& nodes, nb::handle results, nb::handle effects) {
            Unwrap(self.AddFunction(
                {name, ToNames(arguments), nodes, ToNames(results), ToNames(effects)}));
          },
          "name"_a, "arguments"_a, "nodes"_a, "results"_a, "effects"_a = nb::tuple(),
          nb::sig("def add_function(self, name: str, arguments: " TN_NAMES
                  ", nodes: collections.abc.Sequence[Node], results: " TN_NAMES
                  ", effects: " TN_NAMES " = ()) -> None"),
          "Adds a function for While, If, Case and calls. `effects` run though no result needs "
          "them.");
}

// Binds a function of the graph alone that returns one name.
template <auto kFunction>
nb::str NameFrom(const Graph& graph) {
  return FromName(Unwrap(kFunction(graph)));
}

void BindCollections(nb::class_<Graph>& graph) {
  graph
      .def(
          "collection_names", [](const Graph& self) { return FromNames(self.collection_names()); },
          "The names of its collections.")
      .def(
          "collection",
          [](const Graph& self, const nb::str& name) {
            return FromNames(self.collection(ToName(name)));
          },
          "name"_a,
          "The members of a collection, such as 'variables', 'local_variables',\n"
          "'model_variables' or 'trainable_variables'.")
      .def(
          "add_to_collection",
          [](const Graph& self, const nb::str& collection, const nb::str& member) {
            Unwrap(self.AddToCollection(ToName(collection), ToName(member)));
          },
          "collection"_a, "member"_a, "Adds a variable, a node or a tensor, unless it is there.")
      .def(
          "find_variables",
          [](const Graph& self, const std::string& collection, const std::string& scope,
             const std::string& suffix, const std::string& name, nb::handle include,
             nb::handle exclude) {
            return FromNames(FindVariables(
                self, {collection, scope, suffix, name, ToNames(include), ToNames(exclude)}));
          },
          "collection"_a = std::string(kGlobalVariables), nb::kw_only(), "scope"_a = "",
          "suffix"_a = "", "name"_a = "", "include"_a = nb::tuple(), "exclude"_a = nb::tuple(),
          nb::sig("def find_variables(self, collection: str = 'variables', *, scope: str = '', "
                  "suffix: str = '', name: str = '', include: " TN_NAMES " = (), exclude: " TN_NAMES
                  " = ()) -> list[str]"),
          "The variables that meet every condition given. Scopes and `name` match whole parts of\n"
          "a name, so 'conv1' does not find 'conv10/w'. `include` and `exclude` list scopes.")
      .def(
          "find_unique_variable",
          [](const Graph& self, const nb::str& name) {
            return FromName(Unwrap(FindUniqueVariable(self, ToName(name))));
          },
          "full_name"_a, "The variable of exactly this name, in any collection.")
      .def("get_global_step", NameFrom<GetGlobalStep>, "Its name. NOT_FOUND if there is none.")
      .def("create_global_step", NameFrom<CreateGlobalStep>,
           "Adds an int64 variable that starts at 0. ALREADY_EXISTS if there is one.")
      .def("get_or_create_global_step", NameFrom<GetOrCreateGlobalStep>, "Its name.")
      .def(
          "check_global_step",
          [](const Graph& self, const nb::str& name) {
            Unwrap(CheckGlobalStep(self, ToName(name)));
          },
          "name"_a, "Raises an error unless the variable is an integer scalar.");
}

}  // namespace

void BindGraph(nb::module_& module) {
  BindParts(module);
  nb::class_<Graph> graph(
      module, "Graph", nb::is_final(),
      "A graph that TensorFlow made, or one that is built here. It only grows.");
  graph.def(nb::init<>(), "An empty graph.")
      .def_static(
          "load",
          [](const std::filesystem::path& path, nb::handle tags) {
            const std::vector<std::string> wanted = ToNames(tags);
            return CallHost(Length::kLong, [&] { return Graph::Load(path, wanted); });
          },
          "path"_a, "tags"_a = nb::tuple(),
          nb::sig("def load(path: str | os.PathLike[str], tags: " TN_NAMES " = ()) -> Graph"),
          "Reads a GraphDef, MetaGraph or SavedModel. `tags` choose among a SavedModel's graphs.")
      .def_static(
          "parse",
          [](nb::handle contents, nb::handle tags) {
            const std::string text = std::get<std::string>(ToAttribute(contents, "string"));
            const std::vector<std::string> wanted = ToNames(tags);
            return CallHost(Length::kLong, [&] { return Graph::Parse(text, wanted); });
          },
          "contents"_a, "tags"_a = nb::tuple(),
          nb::sig("def parse(contents: bytes | str, tags: " TN_NAMES " = ()) -> Graph"),
          "Like `load`, from what such a file holds.")
      .def_prop_ro("node_count", &Graph::node_count, "Those of functions are not counted.")
      .def(
          "node_names", [](const Graph& self) { return FromNames(self.node_names()); },
          "In the order of the graph, as are all lists of names.")
      .def("variables", &Graph::variables, "All of them, whatever their collections.")
      .def(
          "variable",
          [](const Graph& self, const nb::str& name) {
            return Unwrap(self.variable(ToName(name)));
          },
          "name"_a, "The one of that name, with or without ':0'.")
      .def_prop_ro(
          "signatures", [](const Graph& self) { return self.signatures(); }, "A SavedModel's.")
      .def("__repr__", [](const Graph& self) {
        return ToText(absl::StrCat("<tenon.Graph of ", self.node_count(), " nodes, with ",
                                   self.variables().size(), " variables>"));
      });
  BindBuilding(graph);
  BindCollections(graph);
}

}  // namespace tenon::python
