/* Feeds harness.c from the file named by its argument or by TARGET_INPUT, or
 * else from stdin.
 *
 *   -DDEFERRED      starts the forkserver late
 *   -DDICTIONARY    and has it offer a dictionary, as afl-clang-lto's builds do
 *   -DPERSISTENT=N  without an argument, runs N inputs in each process
 *   -DSHARED        and takes them from shared memory
 *
 * It calls AFL's runtime without afl-cc's macros, so that plain clang can link
 * it with the runtime of another version. */
#include <fcntl.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

void __afl_manual_init(void);
int __afl_persistent_loop(unsigned int);
extern const char *__afl_dictionary;
extern unsigned int __afl_dictionary_len;
#ifdef SHARED
int __afl_sharedmem_fuzzing = 1;
extern unsigned char *__afl_fuzz_ptr;
extern unsigned int *__afl_fuzz_len;
#endif

const char *volatile signature;
static uint8_t input[4 << 20];

static void run(int fd) {
  ssize_t size = read(fd, input, sizeof input);
  if (size >= 0) LLVMFuzzerTestOneInput(input, size);
}

int main(int argc, char **argv) {
#ifdef DICTIONARY
  __afl_dictionary = "\6branch";
  __afl_dictionary_len = 7;
#endif
#ifdef DEFERRED
  if (getenv("TARGET_STALL")) pause();
  signature = "##SIG_AFL_DEFER_FORKSRV##";
  __afl_manual_init();
#endif
  const char *path = argc > 1 ? argv[1] : getenv("TARGET_INPUT");
  if (path) {
    const char *extension = getenv("TARGET_EXTENSION");
    if (extension && !strstr(path, extension)) return 1;
    run(open(path, O_RDONLY));
    if (getenv("TARGET_CONSUME")) unlink(path);
    return 0;
  }
#ifdef PERSISTENT
  signature = "##SIG_AFL_PERSISTENT##";
  while (__afl_persistent_loop(PERSISTENT))
#endif
  {
#ifdef SHARED
    LLVMFuzzerTestOneInput(__afl_fuzz_ptr, *__afl_fuzz_len);
#else
    if (!getenv("TARGET_DEAF")) run(0);
#endif
  }
  return 0;
}
