// The operators with several index tensors: index_put, index_put_reduce and index_get.
#include <algorithm>

#include <tk/index_get.hpp>
#include <tk/index_put.hpp>
#include <tk/infer.hpp>

#include "ops/form.hpp"
#include "ops/tupled.hpp"

using namespace tk;
using namespace ops;

namespace {

constexpr const char* index_names[max_rank] = {"indices[0]",  "indices[1]",  "indices[2]",  "indices[3]",
                                               "indices[4]",  "indices[5]",  "indices[6]",  "indices[7]",
                                               "indices[8]",  "indices[9]",  "indices[10]", "indices[11]",
                                               "indices[12]", "indices[13]", "indices[14]", "indices[15]"};

/// The index tensors of a call (Tensor) or of an inference (Argument), and how they apply to the indexed tensor.
template <class Index>
struct Indexing {
  /// Calls read(index, its number) for each of `size` tensors.
  template <class Read>
  [[nodiscard]] bool read_each(const Checks& check, const void* list, int64_t size, Read read) {
    if (!check.index_count(list, size)) return false;
    for (count = 0; count < size; ++count) {
      if (!(read(indices[count], count) && check.index_dtype(indices[count]))) return false;
    }
    return true;
  }

  /// Checks their place in `indexed`, and fills in the rest. Indices of rank 0 stand for no axis, unless `moved`, which
  /// may be null, has one for them.
  [[nodiscard]] bool apply_to(const Checks& check, const Argument& indexed, int64_t dim, const Argument* moved) {
    if (!check.dim(indexed, dim, axis)) return false;
    if (axis + count > indexed.rank()) {
      return check.fail(StatusCode::shape_mismatch, "indices has %d tensors from dim %d of %s, which has rank %d",
                        count, axis, indexed.name, indexed.shape.size());
    }
    for (int i = 0; i < count; ++i) {
      const Index& index = indices[i];
      if (i == 0 || (tuples.size() == 0 && index.shape.size() == 1)) tuples = i == 0 ? index.shape : Dims{1};
      if (!check.has_shape(index, tuples)) return false;
      // An extent that one index leaves unknown, another may know.
      for (int a = 0; a < tuples.size(); ++a) tuples[a] = std::max(tuples[a], index.extent(a));
    }
    if (tuples.size() == 0 && moved != nullptr && moved->rank() > indexed.rank() - count) tuples = {1};
    for (int a = 0; a < axis; ++a) shape.push_back(indexed.shape[a]);
    for (const int64_t extent : tuples) shape.push_back(extent);
    for (int a = axis + count; a < indexed.shape.size(); ++a) shape.push_back(indexed.shape[a]);
    return true;
  }

  Index indices[max_rank];
  int count = 0;
  int axis = 0;  ///< the first that is indexed
  Dims tuples;   ///< the shape of the indices
  Dims shape;    ///< of `values` or `out`
};

bool read_indices(Call& call, Indexing<Tensor>& by, GivenList list) {
  return by.read_each(call, list.data(), list.count,
                      [&](Tensor& index, int i) { return call.input(index, index_names[i], list_slot + i, list[i]); });
}

bool read_indices(const Checks& check, Indexing<Argument>& by, List<infer::Type> list) {
  return by.read_each(check, list.data(), static_cast<int64_t>(list.size()), [&](Argument& index, int i) {
    return check.type(index = {index_names[i], list.data()[i]});
  });
}

void launch(Call& call, const kernels::Kernel& kernel, kernels::Rule rule, const Indexing<Tensor>& by,
            const Tensor& indexed, const Tensor& moved) {
  const Options& options = call.options();
  call.launch(Tupled(
      {&kernel, call.conversion(), rule, options.index_policy, by.axis, by.count, by.tuples, /*in_columns=*/false},
      indexed, moved, by.indices[0], options.tuning));
}

void put(Call& call, const Form& form, Given self_given, int64_t dim, GivenList indices, Given values_given) {
  Tensor self;
  Indexing<Tensor> by;
  Tensor values;
  if (!(call.output(self, "self", op::target, self_given) && read_indices(call, by, indices) &&
        call.input(values, "values", op::values, values_given) && by.apply_to(call, self, dim, &values))) {
    return;
  }
  const kernels::Kernel* const kernel = form.kernel(call, self, values);
  if (kernel != nullptr && call.has_shape(values, by.shape) && (by.indices[0].empty() || call.no_overlap(self)))
    launch(call, *kernel, form.rule(call.options()), by, self, values);
}

void get(Call& call, Given out_given, Given input_given, int64_t dim, GivenList indices) {
  Tensor out;
  Tensor input;
  Indexing<Tensor> by;
  if (call.output(out, "out", op::values, out_given) && call.input(input, "input", op::target, input_given) &&
      read_indices(call, by, indices) && by.apply_to(call, input, dim, &out) && call.dtypes_agree(out, input) &&
      call.has_shape(out, by.shape) && call.no_overlap(out)) {
    launch(call, dispatch::mover(out.element_bytes, /*gathers=*/true), {}, by, input, out);
  }
}

infer::Result infer_put(const char* op, const Form& form, const infer::Type& self_type, int64_t dim,
                        List<infer::Type> indices, const infer::Type& values_type) {
  infer::Result result;
  const Checks check(op, result.status);
  const Argument self("self", self_type);
  const Argument values("values", values_type);
  Indexing<Argument> by;
  if (check.type(self) && check.type(values) && read_indices(check, by, indices) &&
      by.apply_to(check, self, dim, &values) && form.kernel(check, self, values) != nullptr &&
      check.has_shape(values, by.shape)) {
    describe_result(result, check, self.dtype, self.shape);
  }
  return result;
}

}  // namespace

Status tk::index_put(const TensorView& self, int64_t dim, List<ConstTensorView> indices, const ConstTensorView& values,
                     const Options& options) noexcept {
  return invoke("index_put", options, [&](Call& call) { put(call, Form::moving(), self, dim, indices, values); });
}

tk_status tk_index_put(const DLTensor* self, int64_t dim, const DLTensor* indices, int32_t count,
                       const DLTensor* values, const tk_options* options) {
  return invoke("index_put", options, [&](Call& call) {
    put(call, Form::moving(), self, dim, {indices, count}, values);
  });
}

Status tk::index_put_reduce(const TensorView& self, int64_t dim, List<ConstTensorView> indices,
                            const ConstTensorView& values, Reduce reduce, bool include_self,
                            const Options& options) noexcept {
  return invoke("index_put_reduce", options,
                [&](Call& call) { put(call, Form::reducing(reduce, include_self), self, dim, indices, values); });
}

tk_status tk_index_put_reduce(const DLTensor* self, int64_t dim, const DLTensor* indices, int32_t count,
                              const DLTensor* values, int32_t reduce, bool include_self, const tk_options* options) {
  return invoke("index_put_reduce", options, [&](Call& call) {
    put(call, Form::reducing(Reduce{reduce}, include_self), self, dim, {indices, count}, values);
  });
}

Status tk::index_get(const TensorView& out, const ConstTensorView& input, int64_t dim, List<ConstTensorView> indices,
                     const Options& options) noexcept {
  return invoke("index_get", options, [&](Call& call) { get(call, out, input, dim, indices); });
}

tk_status tk_index_get(const DLTensor* out, const DLTensor* input, int64_t dim, const DLTensor* indices, int32_t count,
                       const tk_options* options) {
  return invoke("index_get", options, [&](Call& call) { get(call, out, input, dim, {indices, count}); });
}

infer::Result infer::index_put(const Type& self, int64_t dim, List<Type> indices, const Type& values) noexcept {
  return infer_put("index_put", Form::moving(), self, dim, indices, values);
}

infer::Result infer::index_put_reduce(const Type& self, int64_t dim, List<Type> indices, const Type& values,
                                      Reduce reduce) noexcept {
  return infer_put("index_put_reduce", Form::reducing(reduce), self, dim, indices, values);
}

infer::Result infer::index_get(const Type& input_type, int64_t dim, List<Type> indices) noexcept {
  Result result;
  const Checks check("index_get", result.status);
  const Argument input("input", input_type);
  Indexing<Argument> by;
  if (check.type(input) && read_indices(check, by, indices) && by.apply_to(check, input, dim, nullptr))
    describe_result(result, check, input.dtype, by.shape);
  return result;
}
