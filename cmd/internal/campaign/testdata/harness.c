// A harness with many shallow branches, so that any fuzzer finds inputs at
// once and goes on finding more for thousands of runs.
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>

static volatile int sink;

#define ONE(i, n) if (data[i] == (n) * 3) sink += (n);
#define FOUR(i, n) ONE(i, n) ONE(i, n + 1) ONE(i, n + 2) ONE(i, n + 3)
#define SIXTEEN(i, n) FOUR(i, n) FOUR(i, n + 4) FOUR(i, n + 8) FOUR(i, n + 12)
#define BYTE(i) SIXTEEN(i, 0) SIXTEEN(i, 16) SIXTEEN(i, 32) SIXTEEN(i, 48)

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  if (size < 5) return 0;
  if (data[4] >= 0xc0 && !getenv("HARNESS_NO_CRASH")) abort();
  BYTE(0) BYTE(1) BYTE(2) BYTE(3)
  return 0;
}
