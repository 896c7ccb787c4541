/* What a host may lend to a call, in C and in C++: its threads and its memory. */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* The host's threads, in place of oneTBB's. Tasks never wait for each other. */
typedef struct tk_executor {
  void* context;
  int32_t concurrency; /* the most tasks that one `run` is given; 0 or 1 keeps the call on the calling thread */
  /* Runs task(arg, 0) ... task(arg, count - 1), in any order, on any threads, and returns when all are done. */
  void (*run)(void* context, int64_t count, void (*task)(void* arg, int64_t i), void* arg);
} tk_executor;

/* The host's memory for scratch. It is called on the calling thread only, and `allocate` may return null. */
typedef struct tk_allocator {
  void* context;
  void* (*allocate)(void* context, size_t bytes, size_t alignment);
  void (*deallocate)(void* context, void* block, size_t bytes, size_t alignment);
} tk_allocator;
