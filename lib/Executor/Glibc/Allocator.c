//===- Allocator.c - Holding malloc's place for a program -----------------===//
///
/// \file
/// This becomes a library of its own, which is preloaded for a program that
/// replaces malloc. The loader, libc and every plugin bind to whichever malloc
/// comes first at start-up, and the program isn't there yet.
///
/// So these come first, and pass each call on once the program is in memory.
/// Until then they serve from a range of their own. The program's allocator is
/// never handed one of those early blocks, which libc and the loader do free.
///
/// A native program's libraries have their thread-local blocks from the start.
/// Here the loader allocates each on first use, which may be inside the
/// program's malloc. So those come from that range too.
///
/// Assumes that the loader and libc allocate only through these names.
/// test/program/replacements.test checks it.
///
//===----------------------------------------------------------------------===//

#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <malloc.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

extern int __register_atfork(void (*Before)(void), void (*InParent)(void),
                             void (*InChild)(void), void *Handle);

#define FOR_EACH_FUNCTION(Do)                                                  \
  Do(malloc) Do(calloc) Do(realloc) Do(free) Do(memalign) Do(aligned_alloc)    \
      Do(posix_memalign) Do(valloc) Do(pvalloc) Do(malloc_usable_size)

#define DECLARE(Name) __typeof__(Name) *Name;
static struct Functions {
  FOR_EACH_FUNCTION(DECLARE)
} Next;

static __thread __attribute__((tls_model("initial-exec"))) int IsInLoader;
/// Null while calls are to be served here.
#define NEXT(Name) (IsInLoader ? NULL : Next.Name)

/// Comes right before an early block, which lies in 2^Order bytes at Start.
struct Header {
  char *Start;
  size_t Order;
};

enum { MaxOrder = 30 };
static char *Range;
static size_t Used;
static void *FreeLists[MaxOrder];
static char Lock;

static int isEarly(void *Block) {
  return (size_t)((char *)Block - Range) < Used;
}

static char *growRange(size_t Size) {
  if (!Range)
    Range = mmap(NULL, 1 << MaxOrder, PROT_NONE,
                 MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (Range == MAP_FAILED || Used + Size > 1 << MaxOrder ||
      mprotect(Range, Used + Size, PROT_READ | PROT_WRITE) != 0)
    return NULL;
  Used += Size;
  return Range + Used - Size;
}

static void lock(void) {
  while (__atomic_test_and_set(&Lock, __ATOMIC_ACQUIRE))
    continue;
}
static void unlock(void) { __atomic_clear(&Lock, __ATOMIC_RELEASE); }

static void *allocateEarly(size_t Alignment, size_t Size) {
  if (Alignment < sizeof(struct Header))
    Alignment = sizeof(struct Header);
  char *Start = NULL;
  size_t Order = 0;
  if ((Size | Alignment) < 1 << (MaxOrder - 2)) {
    while ((size_t)1 << Order <= Size + Alignment)
      ++Order;
    lock();
    if ((Start = FreeLists[Order]))
      FreeLists[Order] = *(void **)Start;
    else
      Start = growRange((size_t)1 << Order);
    unlock();
  }
  if (!Start) {
    errno = ENOMEM;
    return NULL;
  }
  struct Header *Block = (void *)(((uintptr_t)Start + Alignment) & -Alignment);
  Block[-1] = (struct Header){Start, Order};
  return Block;
}

void *malloc(size_t Size) {
  return NEXT(malloc) ? Next.malloc(Size) : allocateEarly(1, Size);
}

void free(void *Block) {
  if (!isEarly(Block)) {
    if (Next.free)
      Next.free(Block);
  } else {
    struct Header Own = ((struct Header *)Block)[-1];
    lock();
    *(void **)Own.Start = FreeLists[Own.Order];
    FreeLists[Own.Order] = Own.Start;
    unlock();
  }
}

size_t malloc_usable_size(void *Block) {
  if (!isEarly(Block))
    return Next.malloc_usable_size ? Next.malloc_usable_size(Block) : 0;
  struct Header Own = ((struct Header *)Block)[-1];
  return Own.Start + ((size_t)1 << Own.Order) - (char *)Block;
}

void *calloc(size_t Count, size_t Size) {
  if (NEXT(calloc))
    return Next.calloc(Count, Size);
  if (__builtin_mul_overflow(Count, Size, &Size))
    Size = SIZE_MAX;
  void *Block = allocateEarly(1, Size);
  return Block ? memset(Block, 0, Size) : NULL;
}

void *realloc(void *Old, size_t Size) {
  if (Next.realloc && !isEarly(Old))
    return Next.realloc(Old, Size);
  void *New = malloc(Size);
  if (New && Old) {
    size_t Had = malloc_usable_size(Old);
    memcpy(New, Old, Had < Size ? Had : Size);
    free(Old);
  }
  return New;
}

void *memalign(size_t Alignment, size_t Size) {
  return (Next.memalign ? Next.memalign : allocateEarly)(Alignment, Size);
}

void *aligned_alloc(size_t Alignment, size_t Size) {
  return (Next.aligned_alloc ? Next.aligned_alloc : allocateEarly)(Alignment,
                                                                   Size);
}

int posix_memalign(void **Block, size_t Alignment, size_t Size) {
  if (Next.posix_memalign)
    return Next.posix_memalign(Block, Alignment, Size);
  return (*Block = allocateEarly(Alignment, Size)) ? 0 : ENOMEM;
}

void *valloc(size_t Size) {
  return Next.valloc ? Next.valloc(Size) : allocateEarly(getpagesize(), Size);
}

void *pvalloc(size_t Size) {
  return Next.pvalloc ? Next.pvalloc(Size) : valloc(Size + getpagesize());
}

void *__tls_get_addr(void *Variable) {
  static __typeof__(__tls_get_addr) *Find;
  if (!Find)
    Find = dlsym(RTLD_NEXT, "__tls_get_addr");
  ++IsInLoader;
  void *Address = Find(Variable);
  --IsInLoader;
  return Address;
}

/// Whether Name is one of these.
int __outboard_forwards(const char *Name) {
#define MATCH(Function) strcmp(Name, #Function) == 0 ||
  return FOR_EACH_FUNCTION(MATCH) 0;
}

/// From now on, calls go to what the handle Program has under each name.
void __outboard_forward_to(void *Program) {
#define FIND(Name) .Name = dlsym(Program, #Name),
  struct Functions Found = {FOR_EACH_FUNCTION(FIND)};
  Next = Found;
  __register_atfork(lock, unlock, unlock, NULL);
}
