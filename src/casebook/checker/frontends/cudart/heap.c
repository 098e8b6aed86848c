// Keeps the start and size of each block that the program has from malloc, so that the checker can
// see a copy run past the end of one. `new` and std::vector get their memory from malloc too.
//
// The blocks themselves are as the C library makes them. The records lie in pages of their own,
// where a program that overruns a block does not reach them.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <pthread.h>
#include <stdint.h>
#include <sys/mman.h>

#define EXPORTED __attribute__((visibility("default")))
enum { RECORDS_AT_A_TIME = 4096, FREES_KEPT = 4096, PAGE = 4096 };

typedef uint64_t word;
// A treap. The C library's own tree, tsearch, would keep its nodes among the program's blocks.
typedef struct block { word start, size; struct block *below, *above; } block;

static block *root, *spare;
static struct { word start, size; } freed[FREES_KEPT];  // the latest
static word frees;
static const pthread_mutex_t unlocked = PTHREAD_ERRORCHECK_MUTEX_INITIALIZER_NP;
pthread_mutex_t heap_lock = PTHREAD_ERRORCHECK_MUTEX_INITIALIZER_NP;
static _Atomic int is_exact;  // once a free may have been missed, no record is trusted again
static _Atomic word stray;    // the latest pointer that was given to free, and had no record

static word rank(const block *one) {
  word mixed = one->start * 0x9e3779b97f4a7c15;
  return (mixed ^ mixed >> 32) * 0x9e3779b97f4a7c15;
}

static void split(block *tree, word start, block **below, block **rest) {
  while (tree)
    if (tree->start < start) *below = tree, below = &tree->above, tree = tree->above;
    else *rest = tree, rest = &tree->below, tree = tree->below;
  *below = *rest = NULL;
}

static void join(block **link, block *below, block *above) {
  while (below && above)
    if (rank(below) > rank(above)) *link = below, link = &below->above, below = below->above;
    else *link = above, link = &above->below, above = above->below;
  *link = below ?: above;
}

static block *new_record(void) {
  if (!spare) {
    block *pages = mmap(NULL, RECORDS_AT_A_TIME * sizeof(block), PROT_READ | PROT_WRITE,
                        MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (pages == MAP_FAILED) return NULL;
    for (int at = 0; at < RECORDS_AT_A_TIME; ++at) pages[at].below = spare, spare = pages + at;
  }
  block *one = spare;
  spare = one->below;
  return one;
}

// The lock fails if this thread has it already, as in a signal's handler.
static int enter(void) {
  if (is_exact && !pthread_mutex_lock(&heap_lock)) return 1;
  return is_exact = 0;
}

static void *remember(void *start, word size) {
  if (!start || !enter()) return start;
  block *one = new_record(), **link = &root;
  if (one) {
    *one = (block){(word)start, size};
    while (*link && rank(*link) > rank(one))
      link = one->start < (*link)->start ? &(*link)->below : &(*link)->above;
    if (*link && (*link)->start == one->start) is_exact = 0;
    split(*link, one->start, &one->below, &one->above);
    *link = one;
  } else is_exact = 0;
  pthread_mutex_unlock(&heap_lock);
  return start;
}

// Returns the record, which has no start if there was none.
static block forget(void *start) {
  block was = {0}, **link = &root;
  if (!start || !enter()) return was;
  while (*link && (*link)->start != (word)start)
    link = (word)start < (*link)->start ? &(*link)->below : &(*link)->above;
  block *one = *link;
  if (one) {
    was = *one;
    freed[frees % FREES_KEPT].start = was.start, freed[frees++ % FREES_KEPT].size = was.size;
    join(link, was.below, was.above);
    one->below = spare, spare = one;
  }
  pthread_mutex_unlock(&heap_lock);
  return was;
}

// Of the last block that starts at or before an address: its start, or its size. 0 if there is none.
word heap_block(word address, word wants_size) {
  if (!enter()) return 0;
  block found = {0};
  for (block *at = root; at; at = at->start <= address ? at->above : at->below)
    if (at->start <= address) found = *at;
  pthread_mutex_unlock(&heap_lock);
  return wants_size ? found.size : found.start;
}

// Whether a block that held this address was freed lately. Another may hold it by now.
word heap_freed(word address) {
  if (!enter()) return 0;
  word found = 0;
  for (int at = 0; at < FREES_KEPT; ++at) found |= address - freed[at].start < freed[at].size;
  pthread_mutex_unlock(&heap_lock);
  return found;
}

word heap_stray(void) { return stray; }

// Each calls the function that it hides. An old dlsym asks for memory, and does without if refused.

static void *next(const char *name) {
  static _Atomic pthread_t asking;
  if (asking == pthread_self()) return NULL;
  asking = pthread_self();
  void *found = dlsym(RTLD_NEXT, name);
  asking = 0;
  return found;
}

#define HIDDEN(name)          \
  static typeof(name) *real; \
  if (!real) real = next(#name)

EXPORTED void *malloc(size_t size) {
  HIDDEN(malloc);
  return real ? remember(real(size), size) : NULL;
}

EXPORTED void *calloc(size_t count, size_t size) {
  HIDDEN(calloc);
  return real ? remember(real(count, size), count * size) : NULL;
}

EXPORTED void *aligned_alloc(size_t alignment, size_t size) {
  HIDDEN(aligned_alloc);
  return remember(real(alignment, size), size);
}

EXPORTED void *memalign(size_t alignment, size_t size) {
  HIDDEN(memalign);
  return remember(real(alignment, size), size);
}

EXPORTED void *valloc(size_t size) { return memalign(PAGE, size); }
EXPORTED void *pvalloc(size_t size) { return memalign(PAGE, (size + PAGE - 1) / PAGE * PAGE); }

EXPORTED int posix_memalign(void **start, size_t alignment, size_t size) {
  HIDDEN(posix_memalign);
  int error = real(start, alignment, size);
  if (!error) remember(*start, size);
  return error;
}

EXPORTED void *realloc(void *start, size_t size) {
  HIDDEN(realloc);
  block was = forget(start);
  void *moved = real(start, size);
  if (!moved && size) remember((void *)was.start, was.size);
  return remember(moved, size);
}

EXPORTED void free(void *start) {
  HIDDEN(free);
  if (!forget(start).start && start) stray = (word)start;
  if (real) real(start);
}

// A program that asks this may use all that it is told of.
EXPORTED size_t malloc_usable_size(void *start) {
  HIDDEN(malloc_usable_size);
  size_t size = real(start);
  remember((void *)forget(start).start, size);
  return size;
}

static void before_fork(void) { enter(); }
static void in_parent(void) { pthread_mutex_unlock(&heap_lock); }
static void in_child(void) { heap_lock = unlocked; }

static void *library_of(void *function) {
  Dl_info found = {0};
  dladdr(function, &found);
  return found.dli_fbase;
}

// Only if every free comes here: not in a library that Python has loaded, nor with an allocator
// such as jemalloc, which has other ways to free a block.
__attribute__((constructor)) static void begin(void) {
  is_exact = library_of(dlsym(RTLD_DEFAULT, "free")) == library_of(begin) &&
             library_of(next("free")) == library_of(next("gnu_get_libc_version")) &&
             !pthread_atfork(before_fork, in_parent, in_child);
}
