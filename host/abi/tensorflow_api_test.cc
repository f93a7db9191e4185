#include "tenon/host/abi/tensorflow_api.h"

#include <catch2/catch_test_macros.hpp>
#include <cerrno>
#include <functional>
#include <set>
#include <thread>

#include "tenon/host/abi/handles.h"
#include "tenon/host/internal/bind_attributes.h"
#include "tenon/host/internal/registry.h"
#include "tenon/host/internal/step_id.h"
#include "tenon/host/op.h"
#include "tenon/kernel_api/c/variables.h"
#include "tenon/tools/test_support.h"

namespace tenon::internal {
namespace {

// What the kernels of the ops Probe and AsyncProbe do.
std::function<void(TF_OpKernelConstruction*)> on_create;
std::function<void(TF_OpKernelContext*)> on_compute;

void* Create(TF_OpKernelConstruction* ctx) {
  if (on_create) std::exchange(on_create, nullptr)(ctx);
  return nullptr;
}

void Compute(void* /*state*/, TF_OpKernelContext* ctx) { on_compute(ctx); }

void ComputeLater(void* /*state*/, TF_OpKernelContext* ctx, TF_AsyncOpKernelDoneCallback* done) {
  std::thread([=] {
    std::this_thread::sleep_for(std::chrono::milliseconds(20));
    on_compute(ctx);
    TF_RunAsyncOpKernelDoneCallback(done);
  }).detach();
}

Device& RegisterProbes() {
  Device& device = TestDevice("PLAIN_C");
  Platform platform = {.type = device.type()};
  Registration registration("the test", platform);
  TF_Status status;
  for (const char* op : {"Probe", "AsyncProbe"}) {
    TF_OpDefinitionBuilder* builder = TF_NewOpDefinitionBuilder(op);
    for (const char* spec :
         {"N: int >= 0", "sizes: list(int) = [3, 4]", "big: list(int) = [4294967296]",
          "flags: list(bool) = [false, true]", "words: list(string) = ['ab', 'cde']",
          "extent: shape = { dim { size: 5 } dim { size: 6 } }", "none: list(string) = []",
          "extents: list(shape) = [{ dim { size: 1 } }, { dim { size: 2 } dim { size: 3 } }]",
          "Ts: list(type) = [DT_FLOAT]"})
      TF_OpDefinitionBuilderAddAttr(builder, spec);
    for (const char* spec : {"x: float", "more: N * float", "last: float"})
      TF_OpDefinitionBuilderAddInput(builder, spec);
    TF_OpDefinitionBuilderAddOutput(builder, "y: float");
    TF_RegisterOpDefinition(builder, &status);
  }
  TF_KernelBuilder* plain = TF_NewKernelBuilder("Probe", "PLAIN_C", Create, Compute, nullptr);
  TF_KernelBuilder_HostMemory(plain, "last");
  TF_KernelBuilder_TypeConstraint(plain, "Ts", TF_FLOAT, &status);
  TF_KernelBuilder* labelled =
      TF_NewKernelBuilder("Probe", "PLAIN_C", nullptr, [](auto, auto) {}, nullptr);
  TF_KernelBuilder_Label(labelled, "special");
  TF_KernelBuilder_Priority(labelled, 1);
  for (TF_KernelBuilder* kernel :
       {plain, labelled,
        TF_NewAsyncKernelBuilder("AsyncProbe", "PLAIN_C", nullptr, ComputeLater, nullptr)})
    TF_RegisterKernelBuilder("", kernel, &status);
  TF_KernelBuilder* subtract =
      TF_NewKernelBuilder("AssignSubVariableOp", "PLAIN_C", Create, Compute, nullptr);
  TF_KernelBuilder_TypeConstraint(subtract, "dtype", TF_INT16, &status);
  TF_KernelBuilder_Priority(subtract, 1);
  TF_RegisterKernelBuilderWithKernelDef(nullptr, "", subtract, &status);
  Must(registration.Commit());
  return device;
}

Device& ProbeDevice() {
  static Device& device = RegisterProbes();
  return device;
}

Tensor<float> Pair() { return Must(Tensor<float>::Create(&ProbeDevice(), {2}, {1, 2})); }

std::string_view Text(TF_StringView view) { return {view.data, view.len}; }

// Sets the output to the first input, as a column.
void Reshape(TF_OpKernelContext* ctx) {
  TF_Status status;
  const int64_t none = 0;
  const int64_t column[] = {2, 1};
  TF_Tensor* x = nullptr;
  TF_GetInputByName(ctx, "x", &x, &status);
  TF_Tensor* y = TF_AllocateTensor(TF_FLOAT, &none, 1, 0);
  TF_TensorBitcastFrom(x, TF_FLOAT, y, column, 2, &status);
  TF_SetOutput(ctx, 0, y, &status);
  TF_DeleteTensor(x);
  TF_DeleteTensor(y);
}

TEST_CASE("an update changes neither side of a bitcast") {
  on_compute = Reshape;
  const Tensor<float> x = Pair();
  const auto variable = Must(Variable<float>::Uninitialized(ProbeDevice()));
  const AnyVariable& untyped = variable;
  Must(untyped.Assign(Must(RunOp("Probe", {x, x}))[0]));
  CHECK(Must(variable.Read()).data() == x.data());
  Must(variable.AssignAdd(Must(Tensor<float>::Create(kHost, {2, 1}, {10, 10}))));
  CHECK(ValuesOf(variable) == std::vector{11.0F, 12.0F});
  CHECK(Must(x.ToVector()) == std::vector{1.0F, 2.0F});

  Must(variable.Assign(Pair()));
  const AnyTensor column = Must(RunOp("Probe", {Must(variable.Read()), x}))[0];
  Must(variable.AssignAdd(x));
  CHECK(Must(Must(Tensor<float>::From(column)).ToVector()) == std::vector{1.0F, 2.0F});
}

TEST_CASE("an asynchronous kernel is waited for") {
  on_compute = Reshape;
  CHECK(Must(RunOp("AsyncProbe", {Pair(), Pair()}))[0].Describe() == "float32[2,1]");
}

TEST_CASE("a kernel learns about its arguments") {
  on_compute = [](TF_OpKernelContext* ctx) {
    TF_Status status;
    TF_InputRange_Args range = {.status = &status};
    TF_InputRange(ctx, "more", &range);
    CHECK(std::pair(range.start, range.stop) == std::pair(1, 3));
    TF_Tensor* tensor = nullptr;
    TF_GetInputByName(ctx, "more", &tensor, &status);
    CHECK(status.message == "the input 'more' is a list of 2");
    TF_GetInputByName(ctx, "z", &tensor, &status);
    CHECK(status.message == "the op has no input 'z'");
    CHECK(TF_IsHostMemoryInput(ctx, 3, &status));
    CHECK_FALSE(TF_IsHostMemoryInput(ctx, 0, &status));
    CHECK_FALSE(TF_IsRefInput(ctx, 4, &status));
    CHECK(status.code == TF_OUT_OF_RANGE);
    CHECK(Text(TF_GetOpKernelName(ctx)) == "Probe");
    CHECK(Text(TF_GetDeviceName(ctx)) == "/job:localhost/replica:0/task:0/device:PLAIN_C:0");
    CHECK(TF_GetMutableOutput(ctx, 0, &status) == nullptr);
    TF_GetInput(ctx, 0, &tensor, &status);
    TF_SetOutput(ctx, 1, tensor, &status);
    CHECK(status.code == TF_OUT_OF_RANGE);
    TF_DeleteTensor(tensor);

    const int candidate = 0;
    const int64_t size = 2;
    int forwarded = 0;
    TF_DeleteTensor(
        TF_ForwardInputOrAllocateOutput(ctx, &candidate, 1, 0, &size, 1, &forwarded, &status));
    CHECK(forwarded == -1);
  };
  const Tensor<float> x = Pair();
  CHECK(Must(RunOp("Probe", {x, x, x, x}))[0].data() != x.data());
}

TEST_CASE("a kernel reads lists, shapes and its node") {
  on_create = [](TF_OpKernelConstruction* ctx) {
    TF_Status status;
    int32_t sizes[2] = {};
    TF_OpKernelConstruction_GetAttrInt32List(ctx, "sizes", sizes, 2, &status);
    CHECK(sizes[1] == 4);
    TF_OpKernelConstruction_GetAttrInt32List(ctx, "big", sizes, 2, &status);
    CHECK(status.code == TF_INVALID_ARGUMENT);
    TF_Bool flags[2] = {};
    TF_OpKernelConstruction_GetAttrBoolList(ctx, "flags", flags, 2, &status);
    CHECK(flags[1] == 1);
    char* words[2];
    size_t lengths[2];
    char storage[5];
    TF_OpKernelConstruction_GetAttrStringList(ctx, "words", words, lengths, 2, storage, 5, &status);
    CHECK(std::string_view(words[1], lengths[1]) == "cde");
    TF_OpKernelConstruction_GetAttrStringList(ctx, "words", words, lengths, 2, storage, 4, &status);
    CHECK(status.code == TF_INVALID_ARGUMENT);
    int64_t dims[2] = {};
    TF_OpKernelConstruction_GetAttrTensorShape(ctx, "extent", dims, 1, &status);
    CHECK(status.code == TF_INVALID_ARGUMENT);
    TF_OpKernelConstruction_GetAttrTensorShape(ctx, "extent", dims, 2, &status);
    CHECK(dims[1] == 6);
    TF_OpKernelConstruction_GetAttrSize(ctx, "extents", &sizes[0], &sizes[1], &status);
    CHECK(std::pair(sizes[0], sizes[1]) == std::pair(2, 3));
    TF_OpKernelConstruction_GetAttrSize(ctx, "none", &sizes[0], &sizes[1], &status);
    CHECK(std::pair(sizes[0], sizes[1]) == std::pair(0, -1));
    TF_OpKernelConstruction_GetAttrSize(ctx, "absent", &sizes[0], &sizes[1], &status);
    CHECK(status.code == TF_INVALID_ARGUMENT);
    TF_OpKernelConstruction_GetAttrInt32List(ctx, "absent", sizes, 2, &status);
    CHECK(status.code == TF_INVALID_ARGUMENT);
    TF_OpKernelConstruction_GetAttrInt32(ctx, "absent", sizes, &status);
    CHECK(status.code == TF_NOT_FOUND);
    TF_OpKernelConstruction_GetAttrStringList(ctx, "absent", words, lengths, 2, storage, 5,
                                              &status);
    CHECK(status.code == TF_NOT_FOUND);

    TF_Buffer* buffer = TF_OpKernelConstruction_GetNodeDef(ctx, &status);
    proto::NodeDef node;
    REQUIRE(node.ParseFromArray(buffer->data, static_cast<int>(buffer->length)));
    CHECK(node.attr().at("N").i() == 7);
    TF_DeleteBuffer(buffer);
  };
  Must(Op::Create("Probe", ProbeDevice(), {{"N", int64_t{7}}}));
  CHECK_FALSE(on_create);
}

TEST_CASE("a kernel has its node's name, and each step has an ID") {
  std::vector<int64_t> step_ids;
  on_create = [](TF_OpKernelConstruction* ctx) {
    CHECK(Text(TF_OpKernelConstruction_GetName(ctx)) == "layer/probe");
  };
  on_compute = [&step_ids](TF_OpKernelContext* ctx) {
    CHECK(Text(TF_GetOpKernelName(ctx)) == "layer/probe");
    step_ids.push_back(TF_StepId(ctx));
    CHECK(TF_GetStepId(ctx) == step_ids.back());
    Reshape(ctx);
  };
  const auto run = [](const char* op) {
    Must(RunOp(op, {Pair(), Pair()}, {{kNodeNameAttribute, std::string("layer/probe")}}));
  };
  run("Probe");
  run("Probe");
  const ScopedStep step;
  run("Probe");
  run("AsyncProbe");
  CHECK_FALSE(on_create);
  CHECK(std::set(step_ids.begin(), step_ids.end()).size() == 3);
  CHECK(step_ids.at(2) == step_ids.at(3));
}

TEST_CASE("allocation follows TensorFlow in the arguments that it checks") {
  on_compute = [](TF_OpKernelContext* ctx) {
    TF_Status status;
    TF_AllocatorAttributes attributes = {};
    CHECK(TF_AllocateTemp(ctx, TF_FLOAT, nullptr, 0, &attributes, &status) == nullptr);
    CHECK(status.code == TF_INVALID_ARGUMENT);
    TF_DeleteTensor(TF_AllocateOutput(ctx, 0, TF_INT8, nullptr, 0, 0, &status));
  };
  CHECK(Must(RunOp("Probe", {Pair(), Pair()}))[0].dtype() == DType::kFloat);
}

TEST_CASE("a constraint on a list of dtypes holds for every item") {
  const auto create = [](const std::vector<DType>& dtypes) {
    return Op::Create("Probe", ProbeDevice(), {{"N", int64_t{0}}, {"Ts", dtypes}}).status();
  };
  Must(create({DType::kFloat, DType::kFloat}));
  CHECK(IsMissingKernel(create({DType::kFloat, DType::kHalf})));
}

TEST_CASE("a variable's kernel that could not be made is tried again") {
  Device& device = ProbeDevice();
  on_create = [](TF_OpKernelConstruction* ctx) {
    TF_Status status = {TF_RESOURCE_EXHAUSTED, "no room yet"};
    TF_OpKernelConstruction_Failure(ctx, &status);
  };
  const auto variable = Must(Variable<int16_t>::Uninitialized(device));
  CHECK_FALSE(on_create);
  on_compute = [](TF_OpKernelContext*) {};
  Must(variable.AssignSub(Must(Tensor<int16_t>::Create(kHost, {}, {1}))));
}

TEST_CASE("dtypes that the host has no tensors of still have their sizes") {
  CHECK(TF_DataTypeSize(TF_QINT32) == 4);
  CHECK(TF_DataTypeSize(TF_QUINT16) == 2);
  CHECK(TF_DataTypeSize(TF_FLOAT8_E4M3FN) == 1);
  CHECK(TF_DataTypeSize(TF_STRING) == 0);
}

TEST_CASE("a plugin for TensorFlow may use only the names of ops that TensorFlow lacks") {
  const auto define = [](const char* name) {
    Platform platform;
    return Registration("the test", platform).AddOp({.name = name});
  };
  for (const char* name : {"ResourceApplyAdamW", "ResourceApplyAdamList", "AssignVariableOpList"})
    Must(define(name));
  CHECK(absl::IsAlreadyExists(define("ResourceApplyAdam")));
}

TEST_CASE("a plugin's own memory is released once, after its last view") {
  alignas(64) float data[4] = {};
  int releases = 0;
  const auto release = [](void*, size_t, void* count) { ++*static_cast<int*>(count); };
  const int64_t four = 4;
  const int64_t sixteen = 16;
  CHECK(TF_NewTensor(TF_FLOAT, &four, 1, data, 15, release, &releases) == nullptr);
  CHECK(std::exchange(releases, 0) == 1);

  TF_Tensor* floats = TF_NewTensor(TF_FLOAT, &four, 1, data, 16, release, &releases);
  TF_Tensor* bytes = TF_AllocateTensor(TF_FLOAT, &sixteen, 1, 64);
  CHECK(TF_TensorIsAligned(bytes));
  CHECK(TF_TensorMaybeMove(bytes) == bytes);
  TF_Status status;
  TF_TensorBitcastFrom(floats, TF_UINT8, bytes, &four, 1, &status);
  CHECK(status.message == "TF_TensorBitcastFrom: cannot take float32[4] for uint8[4]");
  TF_TensorBitcastFrom(floats, TF_UINT8, bytes, &sixteen, 1, &status);
  TF_DeleteTensor(floats);
  const int64_t square[] = {4, 4};
  TF_SetShape(bytes, square, 2);
  CHECK(bytes->tensor.Describe() == "uint8[4,4]");
  CHECK(TF_TensorData(bytes) == data);
  CHECK(TF_TensorMaybeMove(bytes) == nullptr);
  CHECK(releases == 0);
  TF_DeleteTensor(bytes);
  CHECK(releases == 1);
}

TEST_CASE("payloads last until the status is set again") {
  TF_Status status;
  const auto payloads = [&status] {
    std::string text;
    TF_ForEachPayload(
        &status,
        [](const char* key, const char* value, void* out) {
          absl::StrAppend(static_cast<std::string*>(out), key, "=", value);
        },
        &text);
    return text;
  };
  TF_SetStatusFromIOError(&status, ENOENT, "firmware.bin");
  CHECK(status.code == TF_NOT_FOUND);
  TF_SetPayload(&status, "key", "old");
  TF_SetPayload(&status, "key", "new");
  CHECK(payloads() == "key=new");
  TF_SetStatus(&status, TF_INTERNAL, "");
  CHECK(payloads().empty());
}

}  // namespace
}  // namespace tenon::internal
