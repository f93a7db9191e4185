/* Forwards the entry points to the library $TENON_TEST_INNER, and imports nothing from TensorFlow.
 * With $TENON_TEST_EAGER it opens that library in a static initializer. */
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>

static void* OpenInnerLibrary(void) {
  void* library = dlopen(getenv("TENON_TEST_INNER"), RTLD_NOW | RTLD_LOCAL);
  if (library != NULL) return library;
  fprintf(stderr, "%s\n", dlerror());
  abort();
}

__attribute__((constructor)) static void OnLoad(void) {
  if (getenv("TENON_TEST_EAGER") != NULL) OpenInnerLibrary();
}

void SE_InitPlugin(void* params, void* status) {
  ((void (*)(void*, void*))dlsym(OpenInnerLibrary(), "SE_InitPlugin"))(params, status);
}

void TF_InitKernel(void) { ((void (*)(void))dlsym(OpenInnerLibrary(), "TF_InitKernel"))(); }
