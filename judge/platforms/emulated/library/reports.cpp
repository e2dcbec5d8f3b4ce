// Findings go to the log, one a line, where findings.py reads them.
#include <dlfcn.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <ucontext.h>
#include <unistd.h>

#include "state.h"

namespace kerneljudge::emulated {
namespace {

constexpr int FAULT_STATUS = 70, MOST_FRAMES = 12, MOST_DOUBTS = 16;

// The library's file, then the lines that the instruction came from, the innermost first. Headers are left out.
void print_place(const char* field, uintptr_t code) {
  Dl_info library;
  if (!code || !dladdr((void*)code, &library)) return;
  char text[4096];
  // A return address lies just after its call.
  snprintf(text, sizeof text, "addr2line -i -e '%s' %zx", library.dli_fname, code - 1 - uintptr_t(library.dli_fbase));
  fprintf(stderr, "\t%s=%s", field, basename(library.dli_fname));
  FILE* lines = popen(text, "r");
  if (!lines) return;
  for (int frames = 0; frames < MOST_FRAMES && fgets(text, sizeof text, lines);)
    if (*text != '/') fprintf(stderr, "|%.*s", int(strcspn(text, "\n")), text), ++frames;
  pclose(lines);
}

void print(const char* kind, uintptr_t code, uintptr_t other_code, const char* details, va_list values) {
  fflush(stdout);
  fprintf(stderr, "\n[emulator]\tkind=%s\t", kind);
  vfprintf(stderr, details, values);
  if (schedule.in_kernel)
    fprintf(stderr, "\tthread=(%u, %u, %u)\tblock=(%u, %u, %u)", thread_index.x, thread_index.y, thread_index.z,
            block_index.x, block_index.y, block_index.z);
  print_place("place", code);
  print_place("other", other_code);
  fputc('\n', stderr);
}

void on_crash(int number, siginfo_t*, void* context) {
  [[maybe_unused]] const mcontext_t& registers = static_cast<ucontext_t*>(context)->uc_mcontext;
#ifdef __x86_64__
  const uintptr_t code = registers.gregs[REG_RIP] + 1;
#else
  const uintptr_t code = 0;
#endif
  if (schedule.in_kernel) fault(number == SIGFPE ? "division" : "crash", code, 0, "");
  // The instruction runs again, and ends the process as usual.
  signal(number, SIG_DFL);
}

}  // namespace

void fault(const char* kind, uintptr_t code, uintptr_t other_code, const char* details, ...) {
  va_list values;
  va_start(values, details);
  print(kind, code, other_code, details, values);
  _exit(FAULT_STATUS);
}

void doubt(const char* kind, uintptr_t code, uintptr_t other_code, const char* details, ...) {
  static const char* reported[MOST_DOUBTS];
  const char** slot = reported;
  for (; *slot; ++slot)
    if (!strcmp(*slot, kind)) return;
  *slot = kind;
  va_list values;
  va_start(values, details);
  print(kind, code, other_code, details, values);
  va_end(values);
}

void catch_crashes() {
  static char stack[256 << 10];
  const stack_t own = {stack, 0, sizeof stack};
  sigaltstack(&own, nullptr);
  struct sigaction action = {};
  action.sa_sigaction = on_crash;
  action.sa_flags = SA_SIGINFO | SA_ONSTACK;
  const int numbers[] = {SIGSEGV, SIGBUS, SIGFPE};
  for (const int number : numbers) sigaction(number, &action, nullptr);
}

void lack(const char* feature) { fault("lack", CALLER, 0, "feature=%s", feature); }

void trap(const char* assertion, ...) { fault("assertion", CALLER, 0, "assertion=%.200s", assertion); }

// g++'s checks for undefined behaviour call these two. A card has its own result for each, and the processor another.
extern "C" void __ubsan_handle_shift_out_of_bounds(void*, void*, void*) {
  if (schedule.in_kernel) doubt("shift", CALLER, 0, "");
}

extern "C" void __ubsan_handle_float_cast_overflow(void*, void*) {
  if (schedule.in_kernel) doubt("cast", CALLER, 0, "");
}

}  // namespace kerneljudge::emulated
