#include <catch2/catch_test_macros.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>
#include <string>
#include <vector>

#include "google/protobuf/text_format.h"
#include "tenon/host/abi/handles.h"
#include "tenon/host/abi/tensorflow_api.h"
#include "tenon/host/proto/types.pb.h"
#include "tenon/tools/test_support.h"

namespace tenon::internal {
namespace {

using Catch::Matchers::ContainsSubstring;

// `text` is a TensorProto in protobuf's text format.
absl::StatusOr<AnyTensor> ConvertProto(const std::string& text) {
  proto::TensorProto message;
  REQUIRE(google::protobuf::TextFormat::ParseFromString(text, &message));
  const std::string bytes = message.SerializeAsString();
  const TF_Buffer buffer = {bytes.data(), bytes.size()};
  TF_Tensor handle;
  TF_Status status;
  TF_TensorFromProto(&buffer, &handle, &status);
  TN_RETURN_IF_ERROR(status.ToAbsl());
  CHECK(TF_TensorIsAligned(&handle));
  return handle.tensor;
}

template <class T>
std::vector<T> ConvertToVector(const std::string& text) {
  return Must(Must(Tensor<T>::From(Must(ConvertProto(text)))).ToVector());
}

TEST_CASE("TF_TensorFromProto reads raw content, and lists whose last item repeats") {
  const std::string shape = "tensor_shape { dim { size: 3 } } ";
  CHECK(ConvertToVector<uint8_t>(shape + "dtype: DT_UINT8 tensor_content: 'abc'") ==
        std::vector<uint8_t>{'a', 'b', 'c'});
  CHECK(ConvertToVector<float>(shape + "dtype: DT_FLOAT float_val: [1, 2]") ==
        std::vector<float>{1, 2, 2});
  CHECK(ConvertToVector<int16_t>(shape + "dtype: DT_INT16 int_val: [-1, 2, 3, 4]") ==
        std::vector<int16_t>{-1, 2, 3});
  CHECK(ConvertToVector<int64_t>(shape + "dtype: DT_INT64") == std::vector<int64_t>{0, 0, 0});
  CHECK(ConvertToVector<double>("dtype: DT_DOUBLE double_val: 5") == std::vector<double>{5});
  CHECK(ConvertToVector<float>("dtype: DT_FLOAT tensor_shape { dim { size: 0 } }").empty());
}

TEST_CASE("TF_TensorFromProto refuses a message that describes no tensor") {
  const auto check_error = [](const std::string& text, const std::string& expected) {
    CHECK_THAT(ErrorOf(ConvertProto(text)),
               ContainsSubstring("INVALID_ARGUMENT") && ContainsSubstring(expected));
  };
  check_error("dtype: DT_FLOAT tensor_content: 'abc'", "tensor_content has 3 bytes");
  check_error("dtype: DT_FLOAT tensor_shape { dim { size: -1 } }", "-1");
  check_error("dtype: DT_FLOAT tensor_shape { unknown_rank: true }", "rank is unknown");
  check_error("dtype: DT_STRING", "not string");
}

TEST_CASE("TF_NewTensor copies unaligned data, and releases the original at once") {
  alignas(64) float data[3] = {1, 2, 3};
  int release_count = 0;
  const auto release = [](void*, size_t, void* count) { ++*static_cast<int*>(count); };
  const int64_t size = 2;
  TF_Tensor* tensor = TF_NewTensor(TF_FLOAT, &size, 1, &data[1], 8, release, &release_count);
  CHECK(release_count == 1);
  data[1] = 0;
  CHECK(TF_TensorIsAligned(tensor));
  CHECK(Must(Must(Tensor<float>::From(tensor->tensor)).ToVector()) == std::vector<float>{2, 3});
  TF_DeleteTensor(tensor);
  CHECK(release_count == 1);
}

}  // namespace
}  // namespace tenon::internal
