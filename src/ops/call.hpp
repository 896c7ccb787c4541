// From the arguments of an operator, in C++ or in C, to a program that is run or kept.
//
//   Status tk::copy(const TensorView& dst, const ConstTensorView& src, const Options& options) noexcept {
//     return invoke("copy", options, [&](Call& call) {
//       Tensor to, from;
//       if (call.output(to, "dst", op::target, dst) && call.input(from, "src", op::values, src) && ...)
//         call.launch([](Run& run) { ... });
//     });
//   }
#pragma once

#include <new>
#include <type_traits>

#include <tk/c_api.h>
#include <tk/options.hpp>
#include <tk/scalar.hpp>
#include <tk/tensor_view.hpp>

#include "ops/run.hpp"

namespace tk::ops {

enum class Language { cpp, c };

/// A tensor as the host passed it: in C a DLTensor, and in C++ a view or, for a `value`, a Scalar.
struct Given {
  Given(const ConstTensorView& view) : object(&view) {}
  Given(const DLTensor* tensor) : object(tensor) {}
  Given(const Scalar& scalar) : object(&scalar) {}

  /// For an optional tensor that is left out.
  static Given none() { return static_cast<const DLTensor*>(nullptr); }
  [[nodiscard]] bool is_none() const { return object == nullptr; }

  const void* object;
};

/// Several of them.
struct GivenList {
  GivenList(List<ConstTensorView> list) : views(list.data()), count(static_cast<int64_t>(list.size())) {}
  GivenList(const DLTensor* array, int64_t size) : tensors(array), count(size) {}

  [[nodiscard]] const void* data() const { return views != nullptr ? static_cast<const void*>(views) : tensors; }
  Given operator[](int i) const { return views != nullptr ? Given(views[i]) : Given(tensors + i); }

  const ConstTensorView* views = nullptr;
  const DLTensor* tensors = nullptr;
  int64_t count;
};

/// The way from an input to another dtype. It fails with null if there is none, or none that is exact and it `reduces`.
const kernels::Conversion* find_conversion(const Checks& check, const Argument& input, DType dtype, bool reduces);

/// An operator reads its tensors in the order of its arguments, checks them against each other, and launches a program.
/// No address is looked at before that, so a prepared call has done all the rest.
class Call : public Checks {
 public:
  Call(const char* op, Language language, const Options& options, Status& status)
      : Checks(op, status), language_(language), options_(options), signature_(op) {}

  [[nodiscard]] const Options& options() const { return options_; }

  /// Each fills in `tensor`, which must live until the launch, and fails if that tensor is invalid in itself.
  [[nodiscard]] bool output(Tensor& tensor, const char* name, int slot, Given given) {
    ++signature_.outputs;
    return read(tensor, name, slot, Role::output, given);
  }
  [[nodiscard]] bool input(Tensor& tensor, const char* name, int slot, Given given) {
    return read(tensor, name, slot, Role::input, given);
  }
  /// One element, which a run converts to the dtype of the first output. Its slot is op::values.
  [[nodiscard]] bool value(Tensor& tensor, Given given);

  /// Whether an input and an output, in either order, have one dtype, or two that the options let the call convert.
  [[nodiscard]] bool dtypes_agree(const Tensor& tensor, const Tensor& model, bool reduces = false) {
    if (tensor.dtype == model.dtype || !options_.convert) return same_dtype(tensor, model);
    const bool is_read = tensor.role == Role::input;
    conversion_ = find_conversion(*this, is_read ? tensor : model, (is_read ? model : tensor).dtype, reduces);
    return conversion_ != nullptr;
  }
  /// What that found, or null.
  [[nodiscard]] const kernels::Conversion* conversion() const { return conversion_; }

  /// Runs the program, or keeps a copy of it if the call is to be prepared.
  template <class Program>
  void launch(const Program& program) {
    static_assert(std::is_trivially_destructible_v<Program> && alignof(Program) <= alignof(std::max_align_t));
    static constexpr ProgramType type{
        [](const void* erased, Run& run) { (*static_cast<const Program*>(erased))(run); },
        [](const void* erased, void* to) { new (to) Program(*static_cast<const Program*>(erased)); }, sizeof(Program)};
    if (options_.prepare != nullptr) return keep(type, &program);
    Run run(signature_, options_, status());
    if (run.bind(addresses_)) program(run);
  }

 private:
  [[nodiscard]] bool read(Tensor& tensor, const char* name, int slot, Role role, Given given) {
    tensor.name = name;
    tensor.slot = slot;
    tensor.role = role;
    void*& address = addresses_[signature_.count];
    signature_.tensors[signature_.count++] = &tensor;
    if (language_ == Language::c) return read(tensor, static_cast<const DLTensor*>(given.object), address);
    if (role != Role::value) return read(tensor, *static_cast<const ConstTensorView*>(given.object), address);
    return read(tensor, *static_cast<const Scalar*>(given.object), address);
  }
  [[nodiscard]] bool read(Tensor& tensor, const DLTensor* given, void*& address) const;
  [[nodiscard]] bool read(Tensor& tensor, const ConstTensorView& given, void*& address) const;
  [[nodiscard]] bool read(Tensor& tensor, const Scalar& given, void*& address) const;

  void keep(const ProgramType& type, const void* program) const;

  Language language_;
  const Options& options_;
  const kernels::Conversion* conversion_ = nullptr;
  Signature signature_;
  void* addresses_[most_tensors];
};

/// The options that a run takes. For a scratch query, it starts the answer at 0.
[[nodiscard]] bool check_run_options(const Checks& check, const Options& options);
/// All of them.
[[nodiscard]] bool check_options(const Checks& check, const Options& options);

/// The C++ form of an operator: checks the options, and calls body(call).
template <class Body>
Status invoke(const char* op, const Options& options, Body body) {
  Status status;
  Call call(op, Language::cpp, options, status);
  if (check_options(call, options)) body(call);
  return status;
}

tk_status invoke(const char* op, const tk_options* given, void (*body)(void* context, Call& call), void* context);

/// The C form, which also keeps the message for `tk_last_error`.
template <class Body>
tk_status invoke(const char* op, const tk_options* options, Body body) {
  return invoke(
      op, options, [](void* erased, Call& call) { (*static_cast<Body*>(erased))(call); }, &body);
}

}  // namespace tk::ops
