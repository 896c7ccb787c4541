#pragma once

#include <cstddef>
#include <cstdint>

#include <tk/version.h>

namespace tk {
inline namespace TK_KERNELS_ABI {

/// Later releases may add codes.
enum class StatusCode : std::int32_t {
  ok,
  invalid_argument,
  shape_mismatch,
  dtype_mismatch,
  unsupported,
  index_out_of_range,
  value_out_of_range,
  overlap,
  out_of_memory,
};

/// How a call ended. It holds its text inline, so reporting an error never allocates.
class [[nodiscard]] Status {
 public:
  Status() noexcept { message_[0] = '\0'; }
  /// A longer message than fits is cut short.
  Status(StatusCode code, const char* message) noexcept { assign(code, message); }
  Status(const Status& other) noexcept { assign(other.code_, other.message_); }
  Status& operator=(const Status& other) noexcept {
    if (this != &other) assign(other.code_, other.message_);
    return *this;
  }
  ~Status() = default;

  [[nodiscard]] bool ok() const noexcept { return code_ == StatusCode::ok; }
  [[nodiscard]] StatusCode code() const noexcept { return code_; }
  /// Empty on success. Otherwise it names the operator, the argument and the numbers; the wording may change.
  [[nodiscard]] const char* message() const noexcept { return message_; }

 private:
  // Copies the text alone and not the whole buffer, so that success costs two stores.
  void assign(StatusCode code, const char* message) noexcept {
    code_ = code;
    std::size_t length = 0;
    for (; length + 1 < sizeof(message_) && message[length] != '\0'; ++length) message_[length] = message[length];
    message_[length] = '\0';
  }

  StatusCode code_ = StatusCode::ok;
  char message_[316];
};

}  // namespace TK_KERNELS_ABI
}  // namespace tk
