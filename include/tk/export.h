#pragma once

/* Marks the public functions. Only the shared build exports them: a static build hides every symbol, since two
   backends in one process may embed different versions of tk. */
#ifdef TK_BUILDING_SHARED
#define TK_API __attribute__((visibility("default")))
#else
#define TK_API
#endif
