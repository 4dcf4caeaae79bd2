// Preloaded into the command, so that a signal arrives in the middle of a write, however short that is.
//   INTERRUPT_FOLDER  Whose files count.
//   INTERRUPT_SIGNAL  The signal's number.
//   NO_NAMELESS_FILES If set, O_TMPFILE is refused, as it is on NFS.
//   FAILING_SYNC      If set, fsync fails, as it does on a disk that is going.

#define _GNU_SOURCE
#undef _FORTIFY_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

static int is_watched(int descriptor) {
  char link[64];
  char path[4096] = {0};
  const char* folder = getenv("INTERRUPT_FOLDER");
  snprintf(link, sizeof link, "/proc/self/fd/%d", descriptor);
  return folder != NULL && readlink(link, path, sizeof path - 1) > 0 && strncmp(path, folder, strlen(folder)) == 0;
}

ssize_t write(int descriptor, const void* bytes, size_t size) {
  static int has_interrupted = 0;
  const char* number = getenv("INTERRUPT_SIGNAL");
  if (has_interrupted || number == NULL || !is_watched(descriptor)) return syscall(SYS_write, descriptor, bytes, size);
  has_interrupted = 1;
  const ssize_t written = syscall(SYS_write, descriptor, bytes, (size + 1) / 2);
  const int signal = (int)strtol(number, NULL, 10);
  // A terminal signals the command too when its encoder is the one that writes.
  if (strcmp(program_invocation_short_name, "ffmpeg") == 0) kill(getppid(), signal);
  raise(signal);
  return written;
}

int fsync(int descriptor) {
  if (getenv("FAILING_SYNC") == NULL) return (int)syscall(SYS_fsync, descriptor);
  errno = EIO;
  return -1;
}

int open(const char* path, int flags, ...) {
  const int is_nameless = (flags & O_TMPFILE) == O_TMPFILE;
  if (is_nameless && getenv("NO_NAMELESS_FILES") != NULL) {
    errno = EOPNOTSUPP;
    return -1;
  }
  va_list rest;
  va_start(rest, flags);
  const unsigned mode = is_nameless || (flags & O_CREAT) != 0 ? va_arg(rest, unsigned) : 0;
  va_end(rest);
  return (int)syscall(SYS_openat, AT_FDCWD, path, flags, mode);
}
