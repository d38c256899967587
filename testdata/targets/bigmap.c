/* Has a map of ENTRIES entries, and hits the last if its input starts with "z".
 * Link it with AFL's runtime, without instrumenting it. */
#include <stdint.h>
#include <unistd.h>

void __sanitizer_cov_trace_pc_guard_init(uint32_t *start, uint32_t *stop);
void __sanitizer_cov_trace_pc_guard(uint32_t *guard);

/* Edge ids start at 1 in AFL++ 4.04. */
static uint32_t guards[ENTRIES - 1];

/* Instrumented code registers its edges at this priority. */
__attribute__((constructor(2))) static void register_edges(void) {
  __sanitizer_cov_trace_pc_guard_init(guards, guards + ENTRIES - 1);
}

int main(void) {
  char c = 0;
  if (read(0, &c, 1) == 1 && c == 'z') __sanitizer_cov_trace_pc_guard(&guards[ENTRIES - 2]);
  return 0;
}
