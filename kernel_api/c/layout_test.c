/* Compiled as strict C99, which also holds the headers to that language. */
#define _GNU_SOURCE /* NOLINT(bugprone-reserved-identifier) */

#include <stdio.h>

#include "tenon/kernel_api/c/bind.h"

static int checks;
static int failures;

static void Expect(const char* what, size_t actual, size_t expected) {
  ++checks;
  if (actual == expected) return;
  ++failures;
  printf("%s is %zu, expected %zu\n", what, actual, expected);
}

#define TN_OFFSET(type, member, bytes) Expect(#type "." #member, offsetof(type, member), bytes);
#define TN_SIZE(macro, bytes) Expect(#macro, macro, bytes);
#define TN_VALUE(constant, value) Expect(#constant, constant, value);

int main(void) {
#include "kernel_api/c/layout.inc"

  TN_OFFSET(TN_Api, struct_size, 0)
  TN_OFFSET(TN_Api, TN_ReadVariable, 8)
  TN_OFFSET(TN_Api, TN_AssignUpdateVariable, 16)
  TN_OFFSET(TN_Api, TN_AssignVariables, 24)
  TN_OFFSET(TN_Api, TN_DeclareTraits, 32)
  TN_OFFSET(TN_Api, TN_AddNote, 40)
  TN_OFFSET(TN_Api, TN_AddCounter, 48)
  TN_OFFSET(TN_Api, TN_AddToTrace, 56)
  TN_OFFSET(TN_Api, TN_GetDenseBuffers, 64)
  TN_OFFSET(TN_Api, TN_SetFailureInjector, 72)
  TN_SIZE(TN_API_STRUCT_SIZE, 80)
  TN_OFFSET(TN_Buffer, size, 8)

  printf("%d passed, %d failed\n", checks - failures, failures);
  return failures != 0;
}
