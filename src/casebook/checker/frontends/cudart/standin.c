// Stands in for libcudart and libcuda in a program's process, on x86-64 Linux.
//
// Every exported function sends its name, its raw arguments and a backtrace to the checker. Until
// the checker gives the result, it may have this thread call any function. So what a call means
// is all in Python, and wire.py is the other end. building.py writes names.h.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <execinfo.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/un.h>
#include <time.h>
#include <ucontext.h>
#include <unistd.h>
#include <unwind.h>

#define EXPORTED __attribute__((visibility("default")))
enum { WORDS = 24, FRAMES = 96, REGISTERS = 6, STACKED = 10, TRAP_FLAG = 0x100 };
enum { DIE, RETRY, STEP };  // the answers to a signal

typedef uint64_t word;
typedef word (*function)(word, word, word, word, word, word);
struct request { char name[80]; word words[WORDS], depth; void *frames[FRAMES]; };
struct reply { function call; word words[REGISTERS]; };  // with no call, words[0] is the result

// A checker in this very process sets this, and then no socket is used.
EXPORTED word (*casebook_transport)(struct request *);

static word process, parent;  // name this process, and the one that it was forked from
static word low = -1, high;   // all pages that were ever protected lie between these
static pthread_key_t closer;
static struct sigaction theirs[NSIG];
static __thread int connection;  // a descriptor plus 1; each thread has its own

static __thread int is_asking;
__thread unsigned news;          // grows whenever this thread may have learnt that work is done

static word ask(struct request *);

static word tell(const char *name, const word *words, int count) {
  struct request request = {0};
  strncpy(request.name, name, sizeof request.name - 1);
  memcpy(request.words, words, count * sizeof(word));
  request.depth = backtrace(request.frames, FRAMES);
  return ask(&request);
}

static void on_signal(int number, siginfo_t *info, void *context) {
  greg_t *registers = ((ucontext_t *)context)->uc_mcontext.gregs;
  word words[WORDS] = {number, info->si_code, (word)info->si_addr, registers[REG_ERR]};
  memcpy(words + 4, registers, (REG_RIP + 1) * sizeof(word));
  if (number == SIGTRAP && registers[REG_EFL] & TRAP_FLAG) {
    registers[REG_EFL] &= ~TRAP_FLAG;
    ask(&(struct request){"@stepped"});
    return;
  }
  word answer = tell("@signal", words, WORDS);
  if (answer == STEP) registers[REG_EFL] |= TRAP_FLAG;
  if (answer != DIE) return;
  sigaction(number, &theirs[number], NULL);
  if (info->si_code <= 0 || number == SIGTRAP) raise(number);  // any other comes again by itself
}

static void catch_signals(void) {
  static const int numbers[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGABRT, SIGTRAP};
  struct sigaction ours = {.sa_sigaction = on_signal, .sa_flags = SA_SIGINFO}, earlier;
  for (size_t at = 0; at < sizeof numbers / sizeof *numbers; ++at)
    if (!sigaction(numbers[at], &ours, &earlier) && earlier.sa_sigaction != on_signal)
      theirs[numbers[at]] = earlier;
}

// What the checker may have a thread do.

static word map(const char *path, word address, word size, word offset) {
  int file = open(path, O_RDWR | O_CLOEXEC);
  void *pages = mmap((void *)address, size, PROT_READ | PROT_WRITE,
                     MAP_SHARED | MAP_FIXED_NOREPLACE, file, offset);
  close(file);
  return (word)pages;
}

static word protect(word address, word size, word access) {
  if (!access) catch_signals();  // the program may have put in a handler of its own since
  if (address < low) low = address;
  if (address + size > high) high = address + size;
  return mprotect((void *)address, size, access);
}

static word print(const char *text, word to) { return fputs(text, to == 1 ? stdout : stderr); }

static void *call_back(void *given) {
  word *words = given;
  ask(&(struct request){"@called"});
  ((function)words[0])(words[1], words[2], words[3], 0, 0, 0);
  free(words);
  ask(&(struct request){"@finished"});
  return NULL;
}

static word start(word callback, word first, word second, word third) {
  word words[] = {callback, first, second, third};
  pthread_t thread;
  void *copy = memcpy(malloc(sizeof words), words, sizeof words);
  return pthread_create(&thread, NULL, call_back, copy) || pthread_detach(thread);
}

// The bytes from an address on this thread's stack to its frame's return address, or else -1.
struct search { word address, below, room; };

static _Unwind_Reason_Code visit(struct _Unwind_Context *frame, void *given) {
  struct search *search = given;
  word above = _Unwind_GetCFA(frame);
  if (above <= search->address) return search->below = above, _URC_NO_REASON;
  if (search->below && search->address <= above - 8) search->room = above - 8 - search->address;
  return _URC_END_OF_STACK;
}

static word stack_room(word address) {
  struct search search = {address, 0, -1};
  _Unwind_Backtrace(visit, &search);
  return search.room;
}

word heap_block(word, word), heap_stray(void), heap_freed(word);  // in heap.c

// In the order of HELPERS in wire.py.
EXPORTED void *casebook_helpers[] = {map, protect, print, start, catch_signals,
                                     mmap, munmap, malloc, free, fflush,
                                     stack_room, heap_block, heap_stray, heap_freed};

// The connection.

static void disconnect(void *unused) {
  if (connection) close(connection - 1);
  connection = 0;
}

static void name_process(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  process = (word)getpid() << 40 ^ (now.tv_sec * 1000000000 + now.tv_nsec);
}

static void after_fork(void) {
  disconnect(NULL);
  if (process) parent = process;
  process = 0;
}

static void prepare(void) {
  pthread_key_create(&closer, disconnect);
  pthread_atfork(NULL, NULL, after_fork);
  catch_signals();
}

static void lost(void) {
  fputs("casebook: this process cannot reach the checker\n", stderr);
  _exit(70);
}

// It hands over /proc/self/mem, which the checker may not be allowed to open for itself.
static void connect_thread(void) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  static pthread_mutex_t naming = PTHREAD_MUTEX_INITIALIZER;
  pthread_once(&once, prepare);
  if (!process) {
    pthread_mutex_lock(&naming);
    if (!process) name_process();
    pthread_mutex_unlock(&naming);
  }
  struct sockaddr_un address = {AF_UNIX};
  strncpy(address.sun_path, getenv("CASEBOOK_SOCKET") ?: "", sizeof address.sun_path - 1);
  int link = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0);
  while (connect(link, (struct sockaddr *)&address, sizeof address))
    if (errno != EINTR) lost();
  int memory = open("/proc/self/mem", O_RDWR | O_CLOEXEC);
  word hello[] = {getpid(), process, parent, (word)casebook_helpers};
  struct { struct cmsghdr head; int file; } passed = {
      {CMSG_LEN(sizeof(int)), SOL_SOCKET, SCM_RIGHTS}, memory};
  struct msghdr message = {.msg_iov = &(struct iovec){hello, sizeof hello}, .msg_iovlen = 1,
                           .msg_control = &passed, .msg_controllen = sizeof passed};
  if (sendmsg(link, &message, MSG_NOSIGNAL) < 0) lost();
  close(memory);
  connection = link + 1;
  pthread_setspecific(closer, &closer);
}

// By system call, since `send` and `recv` are among those that are replaced below.
static void transfer(long call, void *message, size_t size) {
  long done;
  do done = syscall(call, connection - 1, message, size, MSG_NOSIGNAL, 0, 0);
  while (done < 0 && errno == EINTR);
  if (done <= 0) lost();
}

static word ask(struct request *request) {
  if (casebook_transport) return casebook_transport(request);
  int saved = errno;
  ++is_asking, ++news;
  if (!connection) connect_thread();
  transfer(SYS_sendto, request, sizeof *request);
  for (struct reply reply;;) {
    transfer(SYS_recvfrom, &reply, sizeof reply);
    word *w = reply.words;
    if (!reply.call) return --is_asking, errno = saved, w[0];
    word result = reply.call(w[0], w[1], w[2], w[3], w[4], w[5]);
    transfer(SYS_sendto, &result, sizeof result);
  }
}

// For threads.c. Not in a process that has no use for CUDA, nor in the middle of another message.
int may_notify(void) { return process && !is_asking; }

word notify(const char *name, word first, word second) {
  struct request request = {.words = {first, second}};
  strcpy(request.name, name);
  int cancels;  // connecting has cancellation points, and a lock must have none
  pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancels);
  word answer = ask(&request);
  pthread_setcancelstate(cancels, NULL);
  return --news, answer;
}

// A launch. The program's own line makes the push, so that is where the backtrace is taken.

struct dim3 { unsigned x, y, z; };
static __thread struct configuration {
  struct dim3 grid, block;
  word shared, stream, depth;
  void *frames[FRAMES];
} pushed[8], *popped;
static __thread unsigned pushes;

EXPORTED unsigned __cudaPushCallConfiguration(struct dim3 grid, struct dim3 block, word shared,
                                              word stream) {
  struct configuration *top = &pushed[pushes++ % 8];
  top->grid = grid, top->block = block, top->shared = shared, top->stream = stream;
  top->depth = backtrace(top->frames, FRAMES);
  return 0;
}

EXPORTED int __cudaPopCallConfiguration(struct dim3 *grid, struct dim3 *block, word *shared,
                                        word *stream) {
  if (!pushes) return tell("__cudaPopCallConfiguration", stream, 0);
  popped = &pushed[--pushes % 8];
  *grid = popped->grid, *block = popped->block, *shared = popped->shared, *stream = popped->stream;
  return 0;
}

// Every other function.

__attribute__((used)) static word forward(const char *name, word *registers, word *stack) {
  struct request request = {0};
  strncpy(request.name, name, sizeof request.name - 1);
  memcpy(request.words, registers, REGISTERS * sizeof(word));
  memcpy(request.words + REGISTERS, stack, STACKED * sizeof(word));
  if (popped) memcpy(request.frames, popped->frames, sizeof request.frames);
  request.depth = popped ? popped->depth : backtrace(request.frames, FRAMES);
  popped = NULL;
  return ask(&request);
}

asm(".pushsection .text\n"
    "gather: .cfi_startproc\n"
    "  sub $56, %rsp; .cfi_def_cfa_offset 64\n"
    "  mov %rdi, (%rsp); mov %rsi, 8(%rsp); mov %rdx, 16(%rsp)\n"
    "  mov %rcx, 24(%rsp); mov %r8, 32(%rsp); mov %r9, 40(%rsp)\n"
    "  mov %r11, %rdi; mov %rsp, %rsi; lea 64(%rsp), %rdx\n"
    "  call forward\n"
    "  add $56, %rsp; .cfi_def_cfa_offset 8\n"
    "  ret; .cfi_endproc\n"
    ".popsection");

#define FORWARDED(name)                                                             \
  asm(".pushsection .text; .globl " #name "; .type " #name ", @function\n" #name ":" \
      "lea 1f(%rip), %r11; jmp gather; 1: .asciz \"" #name "\"; .popsection");
#include "names.h"

// The system gives an error for a protected page, and no signal. So these ask first.

static void touch(const void *start, word size, word writes) {
  if ((word)start < high && (word)start + size > low)
    tell("@touch", (word[]){(word)start, size, writes}, 3);
}

#define ASKING(name, touches)                                                              \
  EXPORTED word asking_##name(word, word, word, word, word, word) __asm__(#name);          \
  word asking_##name(word a, word b, word c, word d, word e, word f) {                     \
    static function real;                                                                  \
    if (!real) real = (function)dlsym(RTLD_NEXT, #name);                                   \
    touches;                                                                               \
    return real(a, b, c, d, e, f);                                                         \
  }
#define PLAIN(name, writes) ASKING(name, touch((void *)b, c, writes))
#define STDIO(name, writes) ASKING(name, touch((void *)a, b * c, writes))
#define VECTOR(name, writes)                               \
  ASKING(name, for (int at = 0; high && at < (int)c; ++at) \
                   touch(((struct iovec *)b)[at].iov_base, ((struct iovec *)b)[at].iov_len, writes))
PLAIN(read, 1) PLAIN(pread, 1) PLAIN(pread64, 1) PLAIN(recv, 1) PLAIN(__read_chk, 1)
PLAIN(write, 0) PLAIN(pwrite, 0) PLAIN(pwrite64, 0) PLAIN(send, 0)
PLAIN(recvfrom, 1) PLAIN(sendto, 0) STDIO(fread_unlocked, 1) STDIO(fwrite_unlocked, 0)
VECTOR(preadv, 1) VECTOR(pwritev, 0)
ASKING(__fread_chk, touch((void *)a, c * d, 1))
STDIO(fread, 1) STDIO(fwrite, 0) VECTOR(readv, 1) VECTOR(writev, 0)
