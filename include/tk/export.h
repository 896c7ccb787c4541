#pragma once

/* Marks the public functions. Only the shared build exports them: a static build hides every symbol, since two
   backends in one process may embed different versions of tk. Users of the DLL define nothing: tk exports no data,
   and the import library resolves a call without dllimport. */
#if !defined(TK_BUILDING_SHARED)
#define TK_API
#elif defined(_WIN32)
#define TK_API __declspec(dllexport)
#else
#define TK_API __attribute__((visibility("default")))
#endif
