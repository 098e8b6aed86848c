// Carries the stand-in's messages to a checker in the same process. in_process.py is the other end.
#include <errno.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdint.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <unistd.h>

#define EXPORTED __attribute__((visibility("default")))
enum { PATIENCE = 20, UNKNOWN_ERROR = 999 };

typedef uint64_t word;
struct answer { word result, has_begun, is_retry; };

EXPORTED void (*casebook_python)(void *request, struct answer *);  // null once Python has ended
EXPORTED _Atomic word casebook_begun;
static _Atomic word asked;
static _Atomic pid_t watched;

// An extension that keeps Python's lock while it waits for its own threads would hang for ever.
static void *watch(void *unused) {
  for (word seconds = 0, seen = 0; seconds < PATIENCE; sleep(1)) {
    seconds = casebook_python && asked > casebook_begun && casebook_begun == seen ? seconds + 1 : 0;
    seen = casebook_begun;
  }
  fputs("casebook: not checked: a library's thread has called CUDA while another thread keeps "
        "Python's global lock, which the checker needs. Release that lock around the work, as "
        "pybind11's gil_scoped_release does\n", stderr);
  _exit(2);
}

EXPORTED word casebook_relay(void *request) {
  int saved = errno;
  pthread_t thread;
  pid_t process = getpid();
  if (syscall(SYS_gettid) != process && atomic_exchange(&watched, process) != process)
    if (!pthread_create(&thread, NULL, watch, NULL)) pthread_detach(thread);
  struct answer answer = {0};
  // Ctrl-C can end the callback before its first line has run.
  for (; casebook_python && !answer.has_begun && answer.is_retry < 2; ++answer.is_retry) {
    answer.result = UNKNOWN_ERROR;
    ++asked;
    casebook_python(request, &answer);
    if (!answer.has_begun) --asked;
  }
  errno = saved;
  return answer.result;
}
