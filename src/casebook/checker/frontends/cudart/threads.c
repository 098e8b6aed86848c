// Tells the checker where the program's threads synchronize. host_threads.py is the other end.
//
// A lock costs a message only if it may carry news of the GPU, and never in a program of one thread.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#define EXPORTED __attribute__((visibility("default")))
enum { SLOTS = 251 };  // locks that share one are taken for the same lock

typedef uint64_t word;
typedef int (*function)(word, word, word, word);

word notify(const char *, word, word);  // these are in standin.c
int may_notify(void);
extern __thread unsigned news;
extern pthread_mutex_t heap_lock;

static _Atomic int has_threads;
static _Atomic unsigned versions[SLOTS];
static __thread unsigned told[SLOTS], heard[SLOTS];

static int is_followed(word lock) {
  return has_threads && lock != (word)&heap_lock && may_notify();
}

static void release(word lock) {
  word slot = lock % SLOTS;
  if (!is_followed(lock) || told[slot] == news) return;
  told[slot] = news;
  if (notify("@release", slot, 0)) ++versions[slot];
}

static void acquire(word lock) {
  word slot = lock % SLOTS;
  if (!is_followed(lock) || heard[slot] == versions[slot]) return;
  heard[slot] = versions[slot];
  news += notify("@acquire", slot, 0);
}

// Conditions have an older version too, which dlsym may prefer.
static function hidden(const char *name) {
  int has_two = !strcmp(name, "pthread_cond_wait") || !strcmp(name, "pthread_cond_timedwait");
  return has_two ? dlvsym(RTLD_NEXT, name, "GLIBC_2.3.2") : dlsym(RTLD_NEXT, name);
}

#define AROUND(name, before, after)                                   \
  EXPORTED int around_##name(word, word, word, word) __asm__(#name); \
  int around_##name(word a, word b, word c, word d) {                \
    static function real;                                            \
    if (!real) real = hidden(#name);                                 \
    before;                                                          \
    int error = real(a, b, c, d);                                    \
    after;                                                           \
    return error;                                                    \
  }
#define TAKES(name) AROUND(name, , if (!error) acquire(a))
#define GIVES(name) AROUND(name, release(a), )
#define WAITS(name) AROUND(name, release(b), acquire(b))
TAKES(pthread_mutex_lock) TAKES(pthread_mutex_trylock) GIVES(pthread_mutex_unlock)
TAKES(pthread_rwlock_rdlock) TAKES(pthread_rwlock_wrlock) GIVES(pthread_rwlock_unlock)
TAKES(sem_wait) TAKES(sem_trywait) TAKES(sem_timedwait) GIVES(sem_post)
WAITS(pthread_cond_wait) WAITS(pthread_cond_timedwait) WAITS(pthread_cond_clockwait)
AROUND(pthread_barrier_wait, release(a), acquire(a))
// Once a thread is joined, a new one may have its name. So the checker looks it up first.
AROUND(pthread_join, if (is_followed(a)) notify("@joining", a, 0),
       if (!error && is_followed(a)) news += notify("@joined", 0, 0))

// A worker may block every signal, but a protected page must still be able to raise its own.
#define SPARING(name)                                                   \
  EXPORTED int name(int how, const sigset_t *given, sigset_t *before) { \
    static typeof(name) *real;                                          \
    if (!real) real = dlsym(RTLD_NEXT, #name);                          \
    if (!given || how == SIG_UNBLOCK || !may_notify())                  \
      return real(how, given, before);                                  \
    sigset_t rest = *given;                                             \
    sigdelset(&rest, SIGSEGV), sigdelset(&rest, SIGTRAP);               \
    return real(how, &rest, before);                                    \
  }
SPARING(pthread_sigmask) SPARING(sigprocmask)

struct start { void *(*body)(void *), *argument; word ticket; };

static void *begin(void *given) {
  struct start start = *(struct start *)given;
  free(given);
  notify("@begin", start.ticket, 0);
  ++news;
  return start.body(start.argument);
}

// OpenMP and TBB synchronize their threads by atomics, which cannot be seen.
static int is_in_a_team(void *body) {
  Dl_info found;
  if (!dladdr(body, &found)) return 0;
  const char *name = basename(found.dli_fname), *teams[] = {"libgomp", "libomp", "libiomp", "libtbb"};
  for (size_t at = 0; at < sizeof teams / sizeof *teams; ++at)
    if (!strncmp(name, teams[at], strlen(teams[at]))) return 1;
  return 0;
}

EXPORTED int pthread_create(pthread_t *thread, const pthread_attr_t *attributes,
                            void *(*body)(void *), void *argument) {
  static typeof(pthread_create) *real;
  if (!real) real = dlsym(RTLD_NEXT, "pthread_create");
  word ticket = may_notify() ? notify("@create", is_in_a_team(body), 0) : 0;
  if (!ticket) return real(thread, attributes, body, argument);
  has_threads = 1;
  struct start *start = malloc(sizeof *start);
  if (start) *start = (struct start){body, argument, ticket};
  int error = start ? real(thread, attributes, begin, start) : EAGAIN;
  if (error) free(start);
  notify("@created", ticket, error ? 0 : *thread ?: 1);  // it may have detached itself by now
  return error;
}
