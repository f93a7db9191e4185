// TF_TString. Plugins also reach into one with inline code, so its layout and its use of malloc are
// part of the ABI.
#include <cstdlib>
#include <cstring>

#include "tenon/host/abi/tensorflow_api.h"
#include "tenon/host/internal/log.h"

// Each form starts with its size times four, plus its TF_TString_Type.
struct TF_TString {
  union {
    struct {
      uint8_t header;
      char text[23];
    } small;
    struct {
      size_t header;
      size_t capacity;
      char* text;
    } large;
    struct {
      uint32_t header;
      uint32_t distance;  // From the start of this struct to the text.
    } offset;
    struct {
      size_t header;
      const char* text;
    } view;
  };
};
static_assert(sizeof(TF_TString) == 24);

namespace {

constexpr size_t kSmallCapacity = 22;

size_t Header(size_t size, TF_TString_Type type) { return size * 4 + type; }

}  // namespace

void TF_StringInit(TF_TString* string) { std::memset(string, 0, sizeof *string); }

void TF_StringDealloc(TF_TString* string) {
  if (TF_StringGetType(string) == TF_TSTR_LARGE) std::free(string->large.text);
  TF_StringInit(string);
}

// The old text goes last, since `data` may point into it.
void TF_StringCopy(TF_TString* string, const char* data, size_t size) {
  TF_TString copy = {};
  char* text = copy.small.text;
  if (size <= kSmallCapacity) {
    copy.small.header = Header(size, TF_TSTR_SMALL);
  } else {
    text = static_cast<char*>(std::malloc(size + 1));
    if (text == nullptr) return tenon::internal::Log("TF_StringCopy: the host has no room");
    copy.large = {Header(size, TF_TSTR_LARGE), size, text};
  }
  if (size > 0) std::memcpy(text, data, size);
  text[size] = '\0';
  TF_StringDealloc(string);
  *string = copy;
}

void TF_StringAssignView(TF_TString* string, const char* data, size_t size) {
  TF_StringDealloc(string);
  string->view = {Header(size, TF_TSTR_VIEW), data};
}

TF_TString_Type TF_StringGetType(const TF_TString* string) {
  return static_cast<TF_TString_Type>(string->small.header % 4);
}

const char* TF_StringGetDataPointer(const TF_TString* string) {
  switch (TF_StringGetType(string)) {
    case TF_TSTR_SMALL:
      return string->small.text;
    case TF_TSTR_LARGE:
      return string->large.text;
    case TF_TSTR_OFFSET:
      return reinterpret_cast<const char*>(string) + string->offset.distance;
    default:
      return string->view.text;
  }
}

size_t TF_StringGetSize(const TF_TString* string) {
  switch (TF_StringGetType(string)) {
    case TF_TSTR_SMALL:
      return string->small.header / 4;
    case TF_TSTR_LARGE:
      return string->large.header / 4;
    case TF_TSTR_OFFSET:
      return string->offset.header / 4;
    default:
      return string->view.header / 4;
  }
}

size_t TF_StringGetCapacity(const TF_TString* string) {
  const TF_TString_Type type = TF_StringGetType(string);
  if (type == TF_TSTR_SMALL) return kSmallCapacity;
  return type == TF_TSTR_LARGE ? string->large.capacity : 0;
}
