#include <catch2/catch_template_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>
#include <random>
#include <thread>

#include "tenon/host/borrow.h"
#include "tenon/host/optimizers.h"
#include "tenon/session/checkpoint/tests/support.h"

namespace tenon {
namespace {

using Skipped = std::vector<std::string>;

// The rows of `whole` along the axis, cut at random places, on alternate devices.
Partitioned Cut(const Tensor<float>& whole, int axis, std::mt19937& random) {
  const Floats values = FloatsOf(whole);
  const Shape& shape = whole.shape();
  const int64_t stride =
      std::accumulate(shape.begin() + axis + 1, shape.end(), int64_t{1}, std::multiplies());
  Partitioned partitioned = {{}, axis};
  for (int64_t start = 0; start < shape[axis];) {
    Shape extents = shape;
    extents[axis] = std::uniform_int_distribution<int64_t>(0, shape[axis] - start)(random);
    Floats part;
    for (int64_t i = 0; i < whole.size(); ++i) {
      const int64_t row = i / stride % shape[axis];
      if (row >= start && row < start + extents[axis]) part.push_back(values[i]);
    }
    partitioned.parts.push_back(VariableOf(Must(Tensor<float>::Create(kHost, extents, part)),
                                           partitioned.parts.size() % 2 == 0 ? "CPU" : "VULKAN"));
    start += extents[axis];
  }
  return partitioned;
}

TEST_CASE("Names are renamed by the longest match, at whole scopes") {
  const ScratchFolder folder;
  Must(SaveCheckpoint(
      folder / "m",
      {{"old/w", Counting({1}, 1)}, {"bias", Counting({1}, 2)}, {"network/w", Counting({1}, 3)}}));
  const std::vector v = {VariableOf(Counting({1})), VariableOf(Counting({1})),
                         VariableOf(Counting({1}))};
  Must(AssignFromCheckpoint(folder / "m", {{"net/w", v[0]}, {"net/b", v[1]}, {"network/w", v[2]}},
                            {.rename = {{"net/", "old/"}, {"net/b", "bias"}}}));
  CHECK(ValuesOf(v[0]) == Floats{1});
  CHECK(ValuesOf(v[1]) == Floats{2});
  CHECK(ValuesOf(v[2]) == Floats{3});
}

TEST_CASE("A rename that matches nothing is refused, and the empty scope matches all") {
  const ScratchFolder folder;
  Must(
      SaveCheckpoint(folder / "m", {{"net/w", Counting({1}, 1)}, {"ema/net/w", Counting({1}, 2)}}));
  const Variable<float> w = VariableOf(Counting({1}));
  const auto assign = [&](const std::string& from, const std::string& to) {
    return AssignFromCheckpoint(folder / "m", {{"net/w", w}}, {.rename = {{from, to}}});
  };
  CHECK_THAT(ErrorOf(assign("net", "ema/net")), ContainsSubstring("the key 'net', which is no"));
  CHECK_THAT(ErrorOf(assign("ema/net/", "net/")), ContainsSubstring("the key 'ema/net/'"));
  CHECK(ValuesOf(w) == Floats{0});
  Must(assign("", "ema/"));
  CHECK(ValuesOf(w) == Floats{2});
}

TEST_CASE("A slot is renamed once, with its variable or by a key of its own") {
  const ScratchFolder folder;
  Must(SaveCheckpoint(folder / "m", {{"adam/m/b", Counting({1}, 1)}, {"x", Counting({1}, 2)}}));
  const Variable<float> a = VariableOf(Counting({1}));
  const Variable<float> b = VariableOf(Counting({1}));
  Adam adam = Must(Adam::Create({a, b}));
  Must(AssignFromCheckpoint(folder / "m", {{"a", a}, {"b", b}, {"adam", &adam}},
                            {.rename = {{"a", "b"}, {"adam/m/b", "x"}}, .ignore_missing = true}));
  CHECK(FloatsOf(Must(adam.slots().at("m")[0].Read())) == Floats{1});
  CHECK(FloatsOf(Must(adam.slots().at("m")[1].Read())) == Floats{2});
}

TEST_CASE("An assign changes all of its variables, or none") {
  const ScratchFolder folder;
  const Path path = folder / "m";
  Must(SaveCheckpoint(path, {{"a", Counting({2}, 1)}, {"b", Counting({2, 2}, 5)}}));
  const Variable<float> a = VariableOf(Counting({2}, 9), "VULKAN");
  const Variable<float> flat = VariableOf(Counting({4}));
  const auto error = [&](const CheckpointItem& second, const AssignOptions& options = {}) {
    std::string text = ErrorOf(AssignFromCheckpoint(path, {{"a", a}, second}, options));
    CHECK(ValuesOf(a) == Floats{9, 10});
    return text;
  };
  CHECK_THAT(error({"c", flat}), StartsWith("NOT_FOUND") && EndsWith("has no tensor 'c'"));
  CHECK_THAT(error({"b", flat}),
             EndsWith("tensor 'b' is float32[2,2], variable 'v' is float32[4]"));
  CHECK_THAT(error({"a", flat}, {.reshape = true}), EndsWith("is float32[4]"));
  CHECK_THAT(error({"b", Must(AnyVariable::Uninitialized(a.device(), DType::kInt32))}),
             EndsWith("is int32[2,2]"));
  CHECK_THAT(error({"a", a}), EndsWith("is named twice"));
  CHECK_THAT(error({"b", Counting({2, 2})}), ContainsSubstring("a variable only"));

  SECTION("if the last byte is corrupt") {
    std::string data = Contents(folder / "m.data-00000-of-00001");
    data.back() ^= 1;
    Overwrite(folder / "m.data-00000-of-00001", data);
    CHECK_THAT(error({"b", flat}, {.reshape = true}),
               EndsWith("00001: tensor 'b' is corrupt: its checksum does not match"));
  }
  SECTION("with the options that let it") {
    const auto unset = Must(Variable<float>::Uninitialized(a.device()));
    CHECK(Must(AssignFromCheckpoint(path, {{"c", a}, {"b", flat}, {"a", unset}},
                                    {.ignore_missing = true, .reshape = true})) == Skipped{"c"});
    CHECK(Must(flat.GetShape()) == Shape{4});
    CHECK(ValuesOf(flat) == Floats{5, 6, 7, 8});
    CHECK(ValuesOf(unset) == Floats{1, 2});
  }
}

TEST_CASE("Slices along any axis restore into parts along any other") {
  const ScratchFolder folder;
  const Path path = folder / GENERATE("m", "m.safetensors");
  const Shape shape = GENERATE(Shape{5, 4, 3}, Shape{7, 130, 701});
  const int from = GENERATE(0, 1, 2);
  std::mt19937 random(from);
  const Tensor<float> whole = Counting(shape);
  Must(SaveCheckpoint(path, {{"w", Cut(whole, from, random)}}));
  CHECK((Stored(path, "w") == FloatsOf(whole)));

  for (const int to : {0, 1, 2}) {
    std::mt19937 same = random;
    const Partitioned expected = Cut(whole, to, same);
    const Partitioned actual = Cut(Counting(shape, -1e6), to, random);
    Must(AssignFromCheckpoint(path, {{"w", actual}}));
    for (size_t i = 0; i < actual.parts.size(); ++i)
      CHECK((BytesOf(Must(actual.parts[i].Read())) == BytesOf(Must(expected.parts[i].Read()))));
  }
}

TEMPLATE_TEST_CASE("A resumed run equals an unbroken one", "", Sgd, Adam, AdamW, Adagrad, RMSProp,
                   Ftrl) {
  const ScratchFolder folder;
  const Path path = folder / GENERATE("m", "m.safetensors");
  const char* plugin = GENERATE("CPU", "VULKAN");
  const auto train = [](Optimizer& optimizer, int first_step) {
    for (int step = first_step; step < first_step + 3; ++step) {
      const auto start = static_cast<float>(step);
      std::vector<AnyTensor> gradients;
      for (const AnyVariable& variable : optimizer.variables())
        gradients.push_back(Counting(Must(variable.GetShape()), start - 2.5F));
      Must(optimizer.Step(gradients));
    }
  };
  const Variable<float> w = VariableOf(Counting({3, 2}), plugin);
  const Variable<float> b = VariableOf(Counting({2}), plugin);
  TestType unbroken = Must(TestType::Create({w, b}));
  Must(unbroken.set_learning_rate(0.3));
  train(unbroken, 0);
  Must(SaveCheckpoint(path, {{"old", &unbroken}, {"w", w}, {"b", b}}));
  train(unbroken, 3);

  const Variable<float> new_w = VariableOf(Counting({3, 2}, 7), plugin);
  const Variable<float> new_b = VariableOf(Counting({2}, 7), plugin);
  TestType resumed = Must(TestType::Create({new_b, new_w}));
  Must(AssignFromCheckpoint(path, {{"new", &resumed}, {"kernel", new_w}, {"b", new_b}},
                            {.rename = {{"new", "old"}, {"kernel", "w"}}}));
  train(resumed, 3);
  CHECK(resumed.step_count() == 6);
  CHECK(BytesOf(Must(new_w.Read())) == BytesOf(Must(w.Read())));
  CHECK(BytesOf(Must(new_b.Read())) == BytesOf(Must(b.Read())));
}

TEST_CASE("The slots of unnamed variables go by their place in the optimizer") {
  const ScratchFolder folder;
  const AnyVariable a = Must(AnyVariable::Create(TestDevice("CPU"), Counting({1})));
  const AnyVariable b = Must(AnyVariable::Create(TestDevice("CPU"), Counting({1})));
  Sgd saved = Must(Sgd::Create({a, b}, {.momentum = 0.5}));
  Must(saved.Step({Counting({1}, 1), Counting({1}, 2)}));
  Must(SaveCheckpoint(folder / "m", {{"sgd", &saved}}));

  Sgd restored = Must(Sgd::Create({b, a}, {.momentum = 0.5}));
  Must(AssignFromCheckpoint(folder / "m", {{"sgd", &restored}}));
  const auto first_slot = [](const Sgd& sgd) {
    return FloatsOf(Must(sgd.slots().begin()->second.front().Read()));
  };
  CHECK(first_slot(restored) == first_slot(saved));
}

TEST_CASE("The slots of a variable go by its given name, even one like an unnamed variable's") {
  const ScratchFolder folder;
  const AnyVariable a = Must(AnyVariable::Create(TestDevice("CPU"), Counting({1}), "Variable_3"));
  Adam adam = Must(Adam::Create({a}));
  Must(SaveCheckpoint(folder / "m", {{"adam", &adam}}));
  CHECK(Stored(folder / "m", "adam/m/Variable_3") == Floats{0});
}

TEST_CASE("An optimizer's count changes with its variables, and not before") {
  const ScratchFolder folder;
  const Variable<float> w = VariableOf(Counting({1}));
  Sgd sgd = Must(Sgd::Create({w}));
  const std::vector<CheckpointItem> items = {{"w", w}, {"sgd", &sgd}};
  Must(SaveCheckpoint(folder / "m", items));
  Must(sgd.Step({Counting({1}, 1)}));

  absl::Status restored;
  std::jthread restorer;
  {
    const ReadBorrow held = Must(ReadBorrow::Of(w));
    restorer = std::jthread([&] { restored = AssignFromCheckpoint(folder / "m", items).status(); });
    std::this_thread::sleep_for(std::chrono::milliseconds(100));
    CHECK(sgd.step_count() == 1);
  }
  restorer.join();
  Must(restored);
  CHECK(sgd.step_count() == 0);
}

TEST_CASE("An optimizer that refuses its stored rate is left as it was") {
  const ScratchFolder folder;
  Must(SaveCheckpoint(folder / "m",
                      {{"w", Counting({1}, 1)},
                       {"sgd/step_count", Must(Tensor<int64_t>::Create(kHost, {}, {5}))},
                       {"sgd/learning_rate", Must(Tensor<double>::Create(kHost, {}, {-1}))}}));
  const Variable<float> w = VariableOf(Counting({1}));
  Sgd sgd = Must(Sgd::Create({w}));
  CHECK_THAT(ErrorOf(AssignFromCheckpoint(folder / "m", {{"w", w}, {"sgd", &sgd}})),
             ContainsSubstring("learning_rate is -1"));
  CHECK(sgd.step_count() == 0);
  CHECK(ValuesOf(w) == Floats{0});
}

}  // namespace
}  // namespace tenon
