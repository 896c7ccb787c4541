// Runs code of the host's on a short-lived thread that may open no file. Other threads are not affected.
#pragma once

#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#include <array>
#include <cerrno>
#include <cstddef>
#include <future>
#include <system_error>

namespace tk_onnxruntime {

/// For the rest of the calling thread's life. False if the system has no such filters, as under some emulators.
inline bool forbid_opening_files() {
  std::array<sock_filter, 4> steps{{BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, nr)),
                                    BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_openat, 0, 1),
                                    BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EACCES),
                                    BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)}};
  const sock_fprog filter{steps.size(), steps.data()};
  return prctl(PR_SET_NO_NEW_PRIVS, 1L, 0L, 0L, 0L) == 0 && prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter) == 0;
}

inline bool can_run_without_files() { return std::async(std::launch::async, forbid_opening_files).get(); }

/// Returns what `body` returns, or throws what it throws.
template <class Body>
auto without_files(Body body) {
  const auto confined = [&] {
    if (!forbid_opening_files()) throw std::system_error(errno, std::generic_category(), "seccomp");
    return body();
  };
  return std::async(std::launch::async, confined).get();
}

}  // namespace tk_onnxruntime
