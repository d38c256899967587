/* Appends each input, as a line, to the file argv[1]. It reads the file argv[2]
   or standard input, or with -DSHARED takes inputs from shared memory. */
#include <fcntl.h>
#include <sys/uio.h>
#include <unistd.h>

static void echo(const char *path, void *input, size_t size) {
  struct iovec line[] = {{input, size}, {"\n", 1}};
  int fd = open(path, O_WRONLY | O_CREAT | O_APPEND, 0600);
  writev(fd, line, 2);
  close(fd);
}

#ifdef SHARED
int __afl_sharedmem_fuzzing = 1;
extern unsigned char *__afl_fuzz_ptr;
extern unsigned *__afl_fuzz_len;
int __afl_persistent_loop(unsigned);
const char *persistent = "##SIG_AFL_PERSISTENT##";

int main(int argc, char **argv) {
  while (__afl_persistent_loop(3)) echo(argv[1], __afl_fuzz_ptr, *__afl_fuzz_len);
}
#else
int main(int argc, char **argv) {
  char input[100];
  echo(argv[1], input, read(argc > 2 ? open(argv[2], O_RDONLY) : 0, input, sizeof input));
}
#endif
