// Stands between a submission's code and the calls that only wait for the GPU. See waits.py.
// The builder links with `--wrap=NAME` for each of them, and defines WAITS as a list of `WAIT(NAME)`.

#include <dlfcn.h>

// Python loads torch's libraries for their own users only.
static void* find(const char* name) {
  void* const found = dlsym(RTLD_DEFAULT, name);
  return found ? found : dlsym(dlopen("libtorch_cuda.so", RTLD_LAZY | RTLD_NOLOAD), name);
}

extern "C" {
int kerneljudge_waits_are_free = 0;
int kerneljudge_has_waited = 0;

// Each takes at most one argument, of the size of a pointer, and returns nothing or a status where 0 is success.
#define WAIT(name)                                                        \
  int __wrap_##name(void* argument) {                                     \
    static const auto real = (int (*)(void*))find(#name);                 \
    kerneljudge_has_waited = 1;                                           \
    return kerneljudge_waits_are_free ? 0 : real(argument);               \
  }
WAITS
}
