/* A libFuzzer-style harness that does what its input's first word says.
 * Link it with main.c, or build it with -fsanitize=fuzzer. */
#include <dlfcn.h>
#include <fcntl.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

static volatile int sink;
static char *volatile block;

/* Ten functions that each have edges of their own. */
#define BRANCH(n) \
  __attribute__((noinline)) static void branch##n(void) { sink += n + 1; }
BRANCH(0) BRANCH(1) BRANCH(2) BRANCH(3) BRANCH(4)
BRANCH(5) BRANCH(6) BRANCH(7) BRANCH(8) BRANCH(9)
static void (*const branches[])(void) = {branch0, branch1, branch2, branch3, branch4,
                                         branch5, branch6, branch7, branch8, branch9};

__attribute__((noinline)) static void start_up(void) { sink += 100; }
__attribute__((noinline)) static void build_table(void) { sink += 200; }
__attribute__((noinline)) static void flicker(void) { sink += 300; }

/* Appends a byte to the file that the variable names, and returns how many it
 * held before. That is state which outlives a process. */
static long tally(const char *variable) {
  int fd = open(getenv(variable), O_WRONLY | O_APPEND | O_CREAT, 0600);
  if (fd < 0 || write(fd, "x", 1) != 1) abort();
  long before = lseek(fd, 0, SEEK_CUR) - 1;
  close(fd);
  return before;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  static int started, have_table, poisoned;
  char word[16] = {0};
  int n = 0;
  char head[32] = {0};
  memcpy(head, data, size < sizeof head - 1 ? size : sizeof head - 1);
  sscanf(head, "%15s %d", word, &n);
#define IS(name) (strcmp(word, name) == 0)

  if (!started) {
    started = 1;
    start_up();
  }
  if (getenv("TARGET_RUNS")) tally("TARGET_RUNS");
  if (getenv("TARGET_PICKY") && IS("mcmdb")) abort();

  if (IS("branch")) {
    branches[n % 10]();
  } else if (IS("loop")) {
    for (int i = 0; i < n; i++) branches[0]();
  } else if (IS("last")) {
    branches[data[size - 1] % 10]();
  } else if (IS("lazy")) {
    if (!have_table) {
      have_table = 1;
      build_table();
    }
    branches[n % 10]();
  } else if (IS("flicker")) {
    if (tally("TARGET_STATE") % 2 == 0) flicker();
  } else if (IS("slow-once")) {
    usleep(tally("TARGET_STATE") == 0 ? n * 1000 : 0);
  } else if (IS("sleep")) {
    usleep(n * 1000);
  } else if (IS("poison")) {
    poisoned = 1;
  } else if (IS("victim")) {
    if (poisoned) abort();
  } else if (IS("crash")) {
    abort();
  } else if (IS("hang")) {
    for (;;) sleep(1);
  } else if (IS("exit")) {
    exit(n);
  } else if (IS("kill-group")) {
    kill(0, SIGKILL);
  } else if (IS("overflow")) {
    block = malloc(8);
    block[8] = 1;
  } else if (IS("allocate")) { /* n MiB, held long enough to be noticed */
    size_t bytes = (size_t)n << 20;
    block = malloc(bytes);
    for (size_t i = 0; i < bytes; i += 4096) block[i] = 1;
    usleep(100 * 1000);
    free(block);
  } else if (IS("print")) { /* n MiB on each stream */
    static char line[1 << 16];
    for (int i = 0; i < n * 16; i++) sink += write(1, line, sizeof line) + write(2, line, sizeof line);
  } else if (IS("litter")) {
    char path[4096];
    snprintf(path, sizeof path, "%s/litter-XXXXXX", getenv("TMPDIR"));
    if (close(mkstemp(path)) != 0) abort();
  } else if (IS("options")) {
    if (!strstr(getenv("ASAN_OPTIONS"), "redzone=64")) abort();
  } else if (IS("plugin")) {
    void *plugin = dlopen(getenv("TARGET_PLUGIN"), RTLD_NOW);
    if (!plugin) exit(1);
    sink += ((int (*)(int))dlsym(plugin, "plugin"))(n);
  }
  return 0;
}
