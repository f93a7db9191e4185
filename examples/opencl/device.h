// An OpenCL device's memory and queue.
#pragma once

#include <algorithm>
#include <mutex>
#include <span>

#include "opencl.h"
#include "tenon/kernel_api/address_space.h"
#include "tenon/kernel_api/device.h"
#include "tenon/kernel_api/exit_hook.h"
#include "tenon/kernel_api/timeline.h"

namespace opencl {

using Place = tenon::plugin::AddressSpace<cl_mem>::Place;

class Device : public tenon::plugin::Device {
 public:
  // The queue runs its commands in order.
  Device(cl_device_id id, Context context, CommandQueue queue);

  Description Describe() const override;
  MemoryUsage Memory() const override;

  void* Allocate(size_t bytes) override;
  void Free(void* address) override;

  Status Upload(void* dest, const void* source, size_t bytes) override;
  Status Download(void* dest, const void* source, size_t bytes) override;
  Status Copy(void* dest, const void* source, size_t bytes) override;

  Ticket Mark() override;
  Result<bool> Poll(Ticket ticket) override { return timeline_.Poll(ticket); }
  Status Wait(Ticket ticket) override { return timeline_.Wait(ticket); }
  Status InjectFailure() override { return Queued("run injected work", CL_OUT_OF_RESOURCES); }

 protected:
  Result<Place> Locate(const void* address, size_t bytes) const {
    return addresses_.Find(address, bytes);
  }

  // A buffer that holds a copy of `rows`.
  Result<Buffer> Stage(std::span<const int64_t> rows) const;

  // Queues at least `items` work items. A Place makes two arguments, and a span one.
  template <class... Arguments>
  Status Launch(const Kernel& kernel, size_t items, const Arguments&... arguments) {
    const std::scoped_lock lock(arguments_mutex_);
    cl_uint index = 0;
    cl_int code = CL_SUCCESS;
    ((code = std::min(code, Set(kernel.get(), index, arguments))), ...);
    TN_RETURN_IF_ERROR(Queued("set a kernel's arguments", code));
    const size_t global = (items + group_size_ - 1) / group_size_ * group_size_;
    return Queued("launch a kernel",
                  clEnqueueNDRangeKernel(queue_.get(), kernel.get(), 1, nullptr, &global,
                                         &group_size_, 0, nullptr, nullptr));
  }

  cl_context context() const { return context_.get(); }

 private:
  static cl_int Set(cl_kernel kernel, cl_uint& index, std::span<const std::byte> bytes) {
    return clSetKernelArg(kernel, index++, bytes.size(), bytes.data());
  }
  template <class Value>
  static cl_int Set(cl_kernel kernel, cl_uint& index, const Value& value) {
    return Set(kernel, index, std::span<const std::byte>(std::as_bytes(std::span(&value, 1))));
  }
  static cl_int Set(cl_kernel kernel, cl_uint& index, const Place& place) {
    const cl_int code = Set(kernel, index, place.handle);
    return std::min(code, Set(kernel, index, cl_ulong{place.offset}));
  }

  // Starts a command that was just queued, or loses the device if it was not.
  Status Queued(const char* action, cl_int code);

  cl_device_id id_;
  Context context_;
  CommandQueue queue_;
  size_t group_size_;  // Always the same, since some drivers compile anew for each.
  std::mutex arguments_mutex_;
  tenon::plugin::AddressSpace<cl_mem> addresses_;
  tenon::plugin::Timeline timeline_;
  tenon::plugin::ExitHook exit_hook_;
};

}  // namespace opencl
