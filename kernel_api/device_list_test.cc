#include "tenon/kernel_api/device_list.h"

#include <cstdlib>
#include <stdexcept>
#include <string>
#include <vector>

#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>

namespace tenon::plugin::internal {
namespace {

using Catch::Matchers::ContainsSubstring;
using Ordinals = std::vector<int>;

class NumberedDevice : public Device {
 public:
  explicit NumberedDevice(int ordinal) : ordinal_(ordinal) {}

  Description Describe() const override { return {std::to_string(ordinal_)}; }
  MemoryUsage Memory() const override { return {}; }
  void* Allocate(size_t /*bytes*/) override { return nullptr; }
  void Free(void* /*address*/) override {}
  Status Upload(void* /*dest*/, const void* /*source*/, size_t /*bytes*/) override { return {}; }
  Status Download(void* /*dest*/, const void* /*source*/, size_t /*bytes*/) override { return {}; }
  Status Copy(void* /*dest*/, const void* /*source*/, size_t /*bytes*/) override { return {}; }

 private:
  int ordinal_;
};

// Devices 1 and 2 of its four fail to open.
struct FourDevicePlatform : Platform {
  Result<int> Discover() override { return 4; }

  Result<std::unique_ptr<Device>> Open(int ordinal) override {
    opened_ordinals.push_back(ordinal);
    if (ordinal == 1) return Error(TF_UNAVAILABLE, "in use");
    if (ordinal == 2) throw std::runtime_error("driver error");
    devices.push_back(std::make_unique<NumberedDevice>(ordinal));
    return {std::unique_ptr<Device>(devices.back().get())};  // The list never deletes it.
  }

  Ordinals opened_ordinals;
  std::vector<std::unique_ptr<Device>> devices;
};

TEST_CASE("A list of visible devices keeps its order, however it is spaced") {
  const char* value = GENERATE("2,0", " 2 , 0 ", "2 0", "2,0,", "2,0\r");
  CHECK(*ParseVisibleDevices("LIST", value, 3) == Ordinals{2, 0});
}

TEST_CASE("A bad list of visible devices is refused with its item") {
  const std::string item = GENERATE("3", "-1", "1x", "GPU:0", "0;1", "99999999999");
  CHECK_THAT(ParseVisibleDevices("LIST", "2," + item, 3).status().message(),
             ContainsSubstring("LIST lists '" + item + "'") && ContainsSubstring("0 to 2"));
  CHECK_THAT(ParseVisibleDevices("LIST", "1,1", 3).status().message(),
             ContainsSubstring("device 1 twice"));
}

TEST_CASE("The environment selects and renumbers devices, and hidden ones stay closed") {
  FourDevicePlatform platform;
  setenv("TENON_SELECTED_VISIBLE_DEVICES", "3,0", 1);
  Result<DeviceList> list = DeviceList::Discover(platform, "SELECTED");
  REQUIRE(list.ok());
  CHECK(list->RemoveUnavailableDevices().empty());
  REQUIRE(list->size() == 2);
  CHECK((*list->Open(0))->Describe().hardware == "3");
  CHECK_FALSE(list->Open(2).ok());
  CHECK(platform.opened_ordinals == Ordinals{3, 0});

  setenv("TENON_SELECTED_VISIBLE_DEVICES", "", 1);
  CHECK_THAT(DeviceList::Discover(platform, "SELECTED").status().message(),
             ContainsSubstring("TENON_SELECTED_VISIBLE_DEVICES hides every device"));
}

TEST_CASE("A device that fails to open is removed with a message") {
  FourDevicePlatform platform;
  Result<DeviceList> list = DeviceList::Discover(platform, "ALL");
  REQUIRE(list.ok());
  CHECK(platform.opened_ordinals.empty());

  const std::vector<std::string> messages = list->RemoveUnavailableDevices();
  REQUIRE(messages.size() == 2);
  CHECK_THAT(messages[0], ContainsSubstring("device 1") && ContainsSubstring("in use"));
  CHECK_THAT(messages[1], ContainsSubstring("device 2") && ContainsSubstring("driver error"));
  REQUIRE(list->size() == 2);
  CHECK((*list->Open(1))->Describe().hardware == "3");
  CHECK(platform.opened_ordinals == Ordinals{0, 1, 2, 3});
}

}  // namespace
}  // namespace tenon::plugin::internal
