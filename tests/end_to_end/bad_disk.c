// Preloaded, this makes writes to files under CUVEE_CACHE_DIR go wrong in the way that BAD_DISK names.
#define _GNU_SOURCE
#include <errno.h>
#include <linux/fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

static int in_cache(const char* path) { return strstr(path, getenv("CUVEE_CACHE_DIR")) != NULL; }

static int is(const char* trouble) { return strcmp(getenv("BAD_DISK"), trouble) == 0; }

static int fail(int code) {
  fputs("bad disk\n", stderr);
  errno = code;
  return -1;
}

int open64(const char* path, int flags, mode_t mode) {
  if (is("read_only") && flags & O_CREAT && in_cache(path)) return fail(EROFS);
  return syscall(SYS_openat, AT_FDCWD, path, flags, mode);
}

// With `killed`, the process dies halfway through its write number KILLED_AT to the cache.
ssize_t write(int file, const void* data, size_t bytes) {
  static _Atomic int writes;
  char link[32], path[4096] = "";
  sprintf(link, "/proc/self/fd/%d", file);
  int is_hit = readlink(link, path, sizeof path - 1) > 0 && in_cache(path);
  is_hit &= is("full") || (is("killed") && ++writes == atoi(getenv("KILLED_AT")));
  ssize_t written = syscall(SYS_write, file, data, is_hit ? bytes / 2 : bytes);
  if (is_hit && is("killed")) raise(SIGKILL);
  return is_hit ? fail(ENOSPC) : written;
}
