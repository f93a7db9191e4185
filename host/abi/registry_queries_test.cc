#include <catch2/catch_test_macros.hpp>
#include <string>

#include "tenon/host/abi/tensorflow_api.h"
#include "tenon/host/internal/errors.h"
#include "tenon/host/internal/registry.h"
#include "tenon/tools/test_support.h"

namespace tenon::internal {
namespace {

template <class Message>
Message ParseAndDelete(TF_Buffer* buffer) {
  Message message;
  REQUIRE(message.ParseFromArray(buffer->data, static_cast<int>(buffer->length)));
  TF_DeleteBuffer(buffer);
  return message;
}

TF_KernelBuilder* CreateBuilder(const char* op) {
  return TF_NewKernelBuilder(op, "QUERIED", nullptr, [](auto, auto) {}, nullptr);
}

TEST_CASE("TF_OpIsStateful knows the host's ops and those being registered") {
  Platform platform;
  Registration registration("the test", platform);
  Must(registration.AddOp({.name = "PureOp"}));
  Must(registration.AddOp({.name = "RandomOp", .is_stateful = true}));
  Must(registration.AddOp({.name = "HandleOp", .inputs = {"handle: resource"}}));
  TF_Status status;
  for (const char* op : {"ReadVariableOp", "RandomOp", "HandleOp"})
    CHECK(TF_OpIsStateful(op, &status) == 1);
  CHECK(TF_OpIsStateful("AbsentOp", &status) == 0);
  CHECK(status.code == TF_NOT_FOUND);
  CHECK(TF_OpIsStateful("PureOp", &status) == 0);
  CHECK(status.code == TF_OK);
  CHECK(ParseAndDelete<proto::OpList>(TF_GetAllOpList()).op().rbegin()->name() == "HandleOp");
}

TEST_CASE("TF_GetRegisteredKernelsForOp describes an op's kernels, before and after the commit") {
  TF_Status status;
  const auto list_kernels = [&status](const char* op) {
    return ParseAndDelete<proto::KernelList>(TF_GetRegisteredKernelsForOp(op, &status));
  };
  Platform platform = {.type = "QUERIED"};
  proto::KernelList pending;
  {
    Registration registration("the test", platform);
    TF_KernelBuilder* builder = CreateBuilder("QueriedOp");
    TF_KernelBuilder_TypeConstraint(builder, "T", TF_HALF, &status);
    TF_KernelBuilder_HostMemory(builder, "axis");
    TF_KernelBuilder_Priority(builder, 3);
    TF_RegisterKernelBuilder("", builder, &status);
    TF_RegisterKernelBuilder("", CreateBuilder("OtherOp"), &status);
    pending = list_kernels("QueriedOp");
    Must(registration.Commit());
  }
  REQUIRE(pending.kernel_size() == 1);
  const proto::KernelDef& kernel = pending.kernel(0);
  CHECK(kernel.device_type() == "QUERIED");
  CHECK(kernel.constraint(0).name() == "T");
  CHECK(kernel.constraint(0).allowed_values().list().type(0) == proto::DT_HALF);
  CHECK(kernel.host_memory_arg(0) == "axis");
  CHECK(kernel.priority() == 3);
  CHECK(list_kernels("QueriedOp").SerializeAsString() == pending.SerializeAsString());
  CHECK(list_kernels("AbsentOp").kernel_size() == 0);
  CHECK(status.code == TF_OK);
  CHECK(ParseAndDelete<proto::KernelList>(TF_GetAllRegisteredKernels(&status)).kernel_size() >= 2);
}

TEST_CASE("a serialized KernelDef registers one kernel for each allowed dtype") {
  proto::KernelDef definition;
  definition.set_op("SerializedOp");
  definition.set_device_type("QUERIED");
  auto& constraint = *definition.add_constraint();
  constraint.set_name("T");
  for (const auto dtype : {proto::DT_FLOAT, proto::DT_INT64})
    constraint.mutable_allowed_values()->mutable_list()->add_type(dtype);

  Platform platform;
  const Registration registration("the test", platform);
  TF_Status status;
  TF_RegisterKernelBuilderWithKernelDef(definition.SerializeAsString().c_str(), "",
                                        CreateBuilder("IgnoredOp"), &status);
  REQUIRE(registration.kernels().size() == 2);
  CHECK(registration.kernels()[1].op == "SerializedOp");
  CHECK(registration.kernels()[1].constraints.at(0).second == DType::kInt64);
  TF_RegisterKernelBuilderWithKernelDef("\xff", "", CreateBuilder("IgnoredOp"), &status);
  CHECK(status.code == TF_INVALID_ARGUMENT);
}

}  // namespace
}  // namespace tenon::internal
