// Devices whose addresses are handles. The plugins abort on an offset from one.
#include <catch2/matchers/catch_matchers_string.hpp>
#include <cstring>
#include <span>

#include "tenon/host/internal/tensor_copy.h"
#include "tenon/host/stress/memory_test_support.h"

namespace tenon {
namespace {

using Catch::Matchers::ContainsSubstring;

// Past the 4 MiB of a transfer's piece, and the 16 MiB of a piece between devices.
constexpr int64_t kCount = 17 * kFloatsPerMiB + 1;
constexpr size_t kPieceBytes = 1 << 20;

std::span<const std::byte> GetBytes(const AnyTensor& host_tensor) {
  return {static_cast<const std::byte*>(host_tensor.data()), host_tensor.bytes()};
}

TEST_CASE("large tensors are transferred, filled and updated through handles") {
  Device& device = TestDevice("HANDLES");
  const AnyTensor value = MakeSequence(kCount, 0);
  const AnyVariable variable = Must(AnyVariable::Create(device, value));
  Must(variable.AssignAdd(Must(AnyTensor::Full(&device, DType::kFloat, {kCount}, 2))));
  CHECK(HasValue(variable, MakeSequence(kCount, 2)));

  AnyTensor copy = value;
  for (Device* target : {&device, &GetSecondDevice("HANDLES"), &TestDevice("CPU"), &device})
    copy = Must(copy.To(target));
  CHECK(AreEqual(copy, value));
}

TEST_CASE("a builder takes pieces in any order, and again") {
  const AnyTensor expected = MakeSequence(kCount, 0);
  const std::span<const std::byte> bytes = GetBytes(expected);
  TensorBuilder builder =
      Must(TensorBuilder::Create(&TestDevice("HANDLES"), DType::kFloat, {kCount}));
  const std::vector<std::byte> zeros(bytes.size() - kPieceBytes);
  Must(builder.Write(kPieceBytes, zeros));
  Must(builder.Write(0, bytes.first(kPieceBytes)));
  Must(builder.Write(kPieceBytes, bytes.subspan(kPieceBytes)));
  const AnyTensor built = std::move(builder).Finish();
  CHECK(AreEqual(built, expected));
}

TEST_CASE("pieces are read at any offset, and a PieceReader downloads each byte once") {
  Device& device = TestDevice("PEER_HANDLES");
  const AnyTensor expected = MakeSequence(kCount, 0);
  const AnyTensor tensor = Must(expected.To(&device));
  float last = 0;
  Must(tensor.CopyPieceTo(tensor.bytes() - 4, std::as_writable_bytes(std::span(&last, 1))));
  CHECK(last == kCount - 1);

  const uint64_t downloaded_bytes = device.stats().counters.at("downloaded_bytes");
  internal::PieceReader read_piece(tensor);
  std::vector<std::byte> actual(tensor.bytes());
  for (size_t offset = 0; offset < actual.size(); offset += kPieceBytes)
    Must(read_piece(offset, {&actual[offset], std::min(kPieceBytes, actual.size() - offset)}));
  CHECK(std::memcmp(actual.data(), expected.data(), actual.size()) == 0);
  CHECK(device.stats().counters.at("downloaded_bytes") - downloaded_bytes == tensor.bytes());
}

TEST_CASE("a copy between devices is direct if the plugin allows it, and spreads no loss") {
  Device& first = TestDevice("PEER_HANDLES");
  Device& second = GetSecondDevice("PEER_HANDLES");
  const AnyTensor value = MakeSequence(kCount, 0);
  const AnyTensor on_first = Must(value.To(&first));
  const DeviceStats before = first.stats();
  const AnyTensor on_second = Must(on_first.To(&second));
  CHECK(first.stats().counters.at("peer_copies") == before.counters.at("peer_copies") + 1);
  CHECK(first.stats().counters.at("downloaded_bytes") == before.counters.at("downloaded_bytes"));
  CHECK(AreEqual(on_second, value));
  CHECK(AreEqual(Must(on_first.To(&GetSecondDevice("HANDLES"))), value));

  {
    const ScopedFault fault("queued-upload-fails");
    Must(MakeSequence(1, 0).To(&second));
  }
  CHECK_THAT(ErrorOf(on_first.To(&second)), ContainsSubstring("PEER:1 is lost"));
  CHECK_THAT(ErrorOf(on_second.To(&first)), ContainsSubstring("PEER:1 is lost"));
  CHECK(AreEqual(on_first, value));
}

}  // namespace
}  // namespace tenon
