/* A fast persistent-mode program whose edges follow from its input's bytes.
   It ignores its arguments, so changing one makes a new build at no cost. */
#include <stddef.h>
#include <unistd.h>

static volatile unsigned sink;

#define CASE1(n) case n: sink += n; break;
#define CASE4(n) CASE1(4 * (n)) CASE1(4 * (n) + 1) CASE1(4 * (n) + 2) CASE1(4 * (n) + 3)
#define CASE16(n) CASE4(4 * (n)) CASE4(4 * (n) + 1) CASE4(4 * (n) + 2) CASE4(4 * (n) + 3)
#define CASE64(n) CASE16(4 * (n)) CASE16(4 * (n) + 1) CASE16(4 * (n) + 2) CASE16(4 * (n) + 3)
#define CASE256(n) CASE64(4 * (n)) CASE64(4 * (n) + 1) CASE64(4 * (n) + 2) CASE64(4 * (n) + 3)

int LLVMFuzzerTestOneInput(const unsigned char *input, size_t size) {
  for (size_t i = 0; i + 2 < size; i++) {
    /* A product is mostly small, which makes the high cases rare. */
    switch (input[i] * input[i + 1] * input[i + 2] >> 14) {
      CASE256(0) CASE256(1) CASE256(2) CASE256(3)
    }
  }
  return 0;
}

#ifdef __AFL_COMPILER
__AFL_FUZZ_INIT();

int main(void) {
  __AFL_INIT();
  const unsigned char *input = __AFL_FUZZ_TESTCASE_BUF;
  while (__AFL_LOOP(10000)) LLVMFuzzerTestOneInput(input, __AFL_FUZZ_TESTCASE_LEN);
  return 0;
}
#endif
