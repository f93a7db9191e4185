// What a kernel's `create` callback can ask.
#include <algorithm>
#include <string_view>
#include <utility>

#include "tenon/host/abi/tensorflow_api.h"
#include "tenon/host/internal/errors.h"
#include "tenon/host/internal/kernel.h"
#include "tenon/kernel_api/c/kernels.h"

namespace {

using tenon::internal::InvalidArgument;
using tenon::proto::AttrValue;

// Null, with `status` set, unless the attribute exists and is of `kind`.
const AttrValue* Find(TF_OpKernelConstruction* ctx, const char* name, AttrValue::ValueCase kind,
                      TF_Status* status) {
  const auto found = ctx->kernel.attributes.find(name);
  if (found == ctx->kernel.attributes.end()) {
    *status = absl::NotFoundError(absl::StrCat("the op has no attribute '", name, "'"));
  } else if (kind != AttrValue::VALUE_NOT_SET && found->second.value_case() != kind) {
    *status =
        InvalidArgument("attribute '", name, "' is not of the type that the kernel asked for");
  } else {
    *status = absl::OkStatus();
    return &found->second;
  }
  return nullptr;
}

// TensorFlow's GetAttrSize and its getters of numeric lists give this code for a missing attribute.
void ReplaceNotFoundWithInvalidArgument(TF_Status* status) {
  if (status->code == TF_NOT_FOUND) status->code = TF_INVALID_ARGUMENT;
}

int CountItems(const AttrValue::ListValue& list) {
  return list.s_size() + list.i_size() + list.f_size() + list.b_size() + list.type_size() +
         list.shape_size();
}

// No items, with `status` set, unless the attribute is a list of the kind that `select` picks.
template <class Select>
const auto& FindList(TF_OpKernelConstruction* ctx, const char* name, Select select,
                     TF_Status* status) {
  const AttrValue* attribute = Find(ctx, name, AttrValue::kList, status);
  if (attribute == nullptr) return select(AttrValue::ListValue::default_instance());
  const auto& items = select(attribute->list());
  if (items.size() != CountItems(attribute->list())) {
    *status = InvalidArgument("the items of attribute '", name,
                              "' are not of the type that the kernel asked for");
  }
  return items;
}

template <class Item, class Select>
void GetList(TF_OpKernelConstruction* ctx, const char* name, Select select, Item* values,
             int capacity, TF_Status* status) {
  const auto& items = FindList(ctx, name, select, status);
  ReplaceNotFoundWithInvalidArgument(status);
  for (int i = 0; i < std::min(capacity, items.size()); ++i)
    values[i] = static_cast<Item>(items[i]);
}

}  // namespace

bool TF_OpKernelConstruction_HasAttr(TF_OpKernelConstruction* ctx, const char* name,
                                     TF_Status* /*status*/) {
  return ctx->kernel.attributes.contains(name);
}

void TF_OpKernelConstruction_GetAttrSize(TF_OpKernelConstruction* ctx, const char* name,
                                         int32_t* list_size, int32_t* total_size,
                                         TF_Status* status) {
  *list_size = *total_size = -1;
  const AttrValue* attribute = Find(ctx, name, AttrValue::VALUE_NOT_SET, status);
  ReplaceNotFoundWithInvalidArgument(status);
  if (attribute == nullptr) return;
  if (attribute->has_s()) *total_size = static_cast<int32_t>(attribute->s().size());
  if (attribute->has_shape() && !attribute->shape().unknown_rank())
    *total_size = attribute->shape().dim_size();
  if (!attribute->has_list()) return;
  const AttrValue::ListValue& list = attribute->list();
  *list_size = CountItems(list);
  if (list.s_size() + list.shape_size() > 0) *total_size = 0;
  for (const std::string& item : list.s()) *total_size += static_cast<int32_t>(item.size());
  for (const auto& shape : list.shape()) *total_size += shape.dim_size();
}

void TF_OpKernelConstruction_GetAttrType(TF_OpKernelConstruction* ctx, const char* name,
                                         TF_DataType* value, TF_Status* status) {
  if (const AttrValue* attribute = Find(ctx, name, AttrValue::kType, status))
    *value = static_cast<TF_DataType>(attribute->type());
}

void TF_OpKernelConstruction_GetAttrInt32(TF_OpKernelConstruction* ctx, const char* name,
                                          int32_t* value, TF_Status* status) {
  const AttrValue* attribute = Find(ctx, name, AttrValue::kI, status);
  if (attribute == nullptr) return;
  if (std::in_range<int32_t>(attribute->i())) {
    *value = static_cast<int32_t>(attribute->i());
  } else {
    *status = InvalidArgument("attribute '", name, "' is ", attribute->i(),
                              ", which does not fit in int32");
  }
}

void TF_OpKernelConstruction_GetAttrInt64(TF_OpKernelConstruction* ctx, const char* name,
                                          int64_t* value, TF_Status* status) {
  if (const AttrValue* attribute = Find(ctx, name, AttrValue::kI, status)) *value = attribute->i();
}

void TF_OpKernelConstruction_GetAttrFloat(TF_OpKernelConstruction* ctx, const char* name,
                                          float* value, TF_Status* status) {
  if (const AttrValue* attribute = Find(ctx, name, AttrValue::kF, status)) *value = attribute->f();
}

void TF_OpKernelConstruction_GetAttrBool(TF_OpKernelConstruction* ctx, const char* name,
                                         TF_Bool* value, TF_Status* status) {
  if (const AttrValue* attribute = Find(ctx, name, AttrValue::kB, status)) *value = attribute->b();
}

void TF_OpKernelConstruction_GetAttrString(TF_OpKernelConstruction* ctx, const char* name,
                                           char* value, size_t capacity, TF_Status* status) {
  if (const AttrValue* attribute = Find(ctx, name, AttrValue::kS, status))
    attribute->s().copy(value, capacity);
}

void TF_OpKernelConstruction_GetAttrTypeList(TF_OpKernelConstruction* ctx, const char* name,
                                             TF_DataType* values, int capacity, TF_Status* status) {
  GetList(
      ctx, name, [](const auto& list) -> auto& { return list.type(); }, values, capacity, status);
}

void TF_OpKernelConstruction_GetAttrInt64List(TF_OpKernelConstruction* ctx, const char* name,
                                              int64_t* values, int capacity, TF_Status* status) {
  GetList(ctx, name, [](const auto& list) -> auto& { return list.i(); }, values, capacity, status);
}

void TF_OpKernelConstruction_GetAttrFloatList(TF_OpKernelConstruction* ctx, const char* name,
                                              float* values, int capacity, TF_Status* status) {
  GetList(ctx, name, [](const auto& list) -> auto& { return list.f(); }, values, capacity, status);
}

void TF_OpKernelConstruction_GetAttrBoolList(TF_OpKernelConstruction* ctx, const char* name,
                                             TF_Bool* values, int capacity, TF_Status* status) {
  GetList(ctx, name, [](const auto& list) -> auto& { return list.b(); }, values, capacity, status);
}

void TF_OpKernelConstruction_GetAttrInt32List(TF_OpKernelConstruction* ctx, const char* name,
                                              int32_t* values, int capacity, TF_Status* status) {
  const auto select = [](const auto& list) -> auto& { return list.i(); };
  for (const int64_t item : FindList(ctx, name, select, status)) {
    if (std::in_range<int32_t>(item)) continue;
    *status = InvalidArgument("attribute '", name, "' has ", item, ", which does not fit in int32");
    return;
  }
  GetList(ctx, name, select, values, capacity, status);
}

void TF_OpKernelConstruction_GetAttrStringList(TF_OpKernelConstruction* ctx, const char* name,
                                               char** values, size_t* lengths, int capacity,
                                               void* storage, size_t storage_size,
                                               TF_Status* status) {
  const auto& items =
      FindList(ctx, name, [](const auto& list) -> auto& { return list.s(); }, status);
  size_t used = 0;
  for (int i = 0; i < std::min(capacity, items.size()); ++i) {
    if (items[i].size() > storage_size - used) {
      *status = InvalidArgument("attribute '", name, "' does not fit in ", storage_size, " bytes");
      return;
    }
    values[i] = static_cast<char*>(storage) + used;
    lengths[i] = items[i].copy(values[i], items[i].size());
    used += lengths[i];
  }
}

void TF_OpKernelConstruction_GetAttrTensorShape(TF_OpKernelConstruction* ctx, const char* name,
                                                int64_t* dims, size_t rank, TF_Status* status) {
  const AttrValue* attribute = Find(ctx, name, AttrValue::kShape, status);
  if (attribute == nullptr) return;
  const auto& shape = attribute->shape();
  if (shape.unknown_rank() || std::cmp_not_equal(shape.dim_size(), rank)) {
    *status = InvalidArgument("attribute '", name, "' is not a shape of rank ", rank);
    return;
  }
  for (const auto& dim : shape.dim()) *dims++ = dim.size();
}

TF_StringView TF_OpKernelConstruction_GetName(TF_OpKernelConstruction* ctx) {
  return {ctx->kernel.node_name.data(), ctx->kernel.node_name.size()};
}

TF_Buffer* TF_OpKernelConstruction_GetNodeDef(TF_OpKernelConstruction* ctx, TF_Status* status) {
  tenon::proto::NodeDef node;
  node.set_name(ctx->kernel.node_name);
  node.set_op(ctx->kernel.op.name());
  node.set_device(ctx->kernel.full_device_name);
  node.mutable_attr()->insert(ctx->kernel.attributes.begin(), ctx->kernel.attributes.end());
  const std::string bytes = node.SerializeAsString();
  *status = absl::OkStatus();
  return TF_NewBufferFromString(bytes.data(), bytes.size());
}

void TF_OpKernelConstruction_Failure(TF_OpKernelConstruction* ctx, TF_Status* status) {
  ctx->status.Update(status->ToAbsl());
}
