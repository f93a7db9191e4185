// A graph with a session, and short ways to build and read it.
#pragma once

#include <catch2/matchers/catch_matchers_string.hpp>
#include <string>
#include <vector>

#include "tenon/session/session.h"
#include "tenon/session/variable_scope.h"
#include "tenon/tools/test_support.h"

namespace tenon {

using Catch::Matchers::ContainsSubstring;
using Floats = std::vector<float>;
using Names = std::vector<std::string>;

template <class T>
AnyTensor Scalar(T value) {
  return Must(Tensor<T>::Create(kHost, {}, {value}));
}

inline AnyTensor Vector(const Floats& values) {
  return Must(Tensor<float>::Create(kHost, {std::ssize(values)}, values));
}

template <class T = float>
std::vector<T> ElementsOf(const AnyTensor& tensor) {
  return Must(Must(Tensor<T>::From(tensor)).ToVector());
}

struct Rig {
  explicit Rig(const char* plugin = "CPU")
      : session(Must(Session::Create(graph, TestDevice(plugin)))) {}

  std::string Add(const Node& node) const { return Must(graph.Add(node)); }
  std::string Op(const std::string& op, const Names& inputs,
                 const Attributes& attributes = {}) const {
    return Add({"", op, inputs, attributes});
  }
  std::string Constant(const AnyTensor& value) const { return Must(graph.AddConstant(value)); }
  std::string Number(float value) const { return Constant(Scalar(value)); }

  // Of float32, with the tensor `initial` as its initial value.
  std::string Variable(const std::string& name, const std::string& initial) const {
    Add({name, "VarHandleOp", {}, {{"dtype", DType::kFloat}}});
    Add({name + "/Assign", "AssignVariableOp", {name, initial}});
    return name;
  }
  std::string RefVariable(const std::string& name, const std::string& initial) const {
    Add({name, "VariableV2", {}, {{"dtype", DType::kFloat}}});
    Add({name + "/Assign", "Assign", {name, initial}});
    return name;
  }

  Floats Fetch(const std::string& name, const NamedTensors& feeds = {}) const {
    return ElementsOf(Must(session.Run({name}, feeds))[0]);
  }
  std::string Error(const std::string& fetch, const NamedTensors& feeds = {}) const {
    return ErrorOf(session.Run({fetch}, feeds));
  }

  // Counts from `start` until `limit` in a frame, and returns the Exit.
  std::string CountUp(const std::string& frame, const std::string& start,
                      const std::string& limit) const {
    const auto enter = [&](const std::string& input, bool is_constant) {
      return Op("Enter", {input}, {{"frame_name", frame}, {"is_constant", is_constant}});
    };
    const std::string count =
        Add({frame + "/count", "Merge", {enter(start, false), frame + "/next"}});
    const std::string goes_on = Op("LoopCond", {Op("Less", {count, enter(limit, true)})});
    const std::string fork = Op("Switch", {count, goes_on});
    Add({frame + "/next", "NextIteration", {Op("AddV2", {fork + ":1", enter(Number(1), true)})}});
    return Op("Exit", {fork});
  }

  const Graph graph;
  const Session session;
};

}  // namespace tenon
