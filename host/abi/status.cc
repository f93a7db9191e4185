#include "tenon/kernel_api/c/status.h"

#include "absl/strings/string_view.h"
#include "tenon/host/abi/handles.h"
#include "tenon/host/internal/errors.h"

using tenon::internal::Pool;

TF_Status* TF_NewStatus() { return Pool<TF_Status>::New(); }
void TF_DeleteStatus(TF_Status* status) { Pool<TF_Status>::Delete(status); }

void TF_SetStatus(TF_Status* status, TF_Code code, const char* message) {
  status->code = code;
  status->message = code == TF_OK ? "" : absl::NullSafeStringView(message);
  status->payloads.clear();
}

TF_Code TF_GetCode(const TF_Status* status) { return status->code; }
const char* TF_Message(const TF_Status* status) { return status->message.c_str(); }

TF_Buffer* TF_NewBuffer() { return new TF_Buffer(); }

void TF_DeleteBuffer(TF_Buffer* buffer) {
  if (buffer != nullptr && buffer->data_deallocator != nullptr)
    buffer->data_deallocator(const_cast<void*>(buffer->data), buffer->length);
  delete buffer;
}
