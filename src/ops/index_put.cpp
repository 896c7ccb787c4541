// The operators with several index tensors: index_put, index_put_reduce and index_get.
#include <algorithm>

#include <tk/index_get.hpp>
#include <tk/index_put.hpp>
#include <tk/infer.hpp>

#include "ops/inline_vector.hpp"
#include "ops/tuple_call.hpp"

namespace tk {

using namespace ops;

namespace {

constexpr const char* index_names[max_rank] = {"indices[0]",  "indices[1]",  "indices[2]",  "indices[3]",
                                               "indices[4]",  "indices[5]",  "indices[6]",  "indices[7]",
                                               "indices[8]",  "indices[9]",  "indices[10]", "indices[11]",
                                               "indices[12]", "indices[13]", "indices[14]", "indices[15]"};

/// The index tensors of a call (Tensor) or of an inference (Argument), and how they apply to the indexed tensor.
template <class Index>
struct Indexing {
  /// Checks each of `list` and its place in `indexed`, and fills in the members. Indices of rank 0 stand for no axis,
  /// unless `moved`, which may be null, has one for them.
  template <class Given>
  [[nodiscard]] bool read(const Checks& check, const Argument& indexed, int64_t dim, List<Given> list,
                          const Argument* moved) {
    const auto count = static_cast<int64_t>(list.size());
    if (!(check.index_count(list.data(), count) && check.dim(indexed, dim, axis))) return false;
    if (axis + count > indexed.rank()) {
      return check.fail(StatusCode::shape_mismatch,
                        "indices has %" PRId64 " tensors from dim %d of %s, which has rank %d", count, axis,
                        indexed.name, indexed.shape.size());
    }
    for (int i = 0; i < count; ++i) {
      Index& index = indices.emplace_back(index_names[i], list.data()[i]);
      if (i == 0 || (tuples.size() == 0 && index.shape.size() == 1)) tuples = i == 0 ? index.shape : Dims{1};
      if (!(is_valid(check, index) && check.index_dtype(index) && check.has_shape(index, tuples))) return false;
      // An extent that one index leaves unknown, another may know.
      for (int a = 0; a < tuples.size(); ++a) tuples[a] = std::max(tuples[a], index.extent(a));
    }
    if (tuples.size() == 0 && moved != nullptr && moved->rank() > indexed.rank() - count) tuples = {1};
    for (int a = 0; a < axis; ++a) shape.push_back(indexed.shape[a]);
    for (const int64_t extent : tuples) shape.push_back(extent);
    for (int a = axis + indices.size(); a < indexed.shape.size(); ++a) shape.push_back(indexed.shape[a]);
    return true;
  }

  static bool is_valid(const Checks& check, Tensor& index) { return check.tensor(index); }
  static bool is_valid(const Checks& check, const Argument& index) { return check.type(index); }

  InlineVector<Index, max_rank> indices;
  int axis = 0;  ///< the first that is indexed
  Dims tuples;   ///< the shape of the indices
  Dims shape;    ///< of `values` or `out`
};

template <class Source>
bool check_values(const Checks& check, const Form<Source>& form, const Argument& self, const Dims& shape) {
  Value unused;
  return form.suits(check, self, unused) && check.has_shape(*form.src, shape);
}

Status put(const Form<Tensor>& form, const TensorView& self_view, int64_t dim, List<ConstTensorView> indices,
           const Options& options, bool include_self = false) {
  Status status;
  const Checks check(form.op, status);
  Tensor self("self", self_view);
  Indexing<Tensor> by;
  if (check.options(options) && check.tensor(self) && check.tensor(*form.src) &&
      by.read(check, self, dim, indices, form.src) && check_values(check, form, self, by.shape) &&
      !by.indices[0].empty() && check.no_overlap(self)) {
    TupleCall call(check, options, self, by.axis, by.tuples);
    for (const Tensor& index : by.indices) call.add_coordinate(index);
    call.put(form, include_self);
  }
  return status;
}

infer::Result infer_put(const Form<const Argument>& form, const infer::Type& self_type, int64_t dim,
                        List<infer::Type> indices) {
  infer::Result result;
  const Checks check(form.op, result.status);
  const Argument self("self", self_type);
  Indexing<Argument> by;
  if (check.type(self) && check.type(*form.src) && by.read(check, self, dim, indices, form.src) &&
      check_values(check, form, self, by.shape)) {
    describe_result(result, check, self.dtype, self.shape);
  }
  return result;
}

}  // namespace

Status index_put(const TensorView& self, int64_t dim, List<ConstTensorView> indices, const ConstTensorView& values_view,
                 const Options& options) noexcept {
  Tensor values("values", values_view);
  return put({.op = "index_put", .src = &values}, self, dim, indices, options);
}

Status index_put_reduce(const TensorView& self, int64_t dim, List<ConstTensorView> indices,
                        const ConstTensorView& values_view, Reduce reduce, bool include_self,
                        const Options& options) noexcept {
  Tensor values("values", values_view);
  return put({.op = "index_put_reduce", .src = &values, .reduce = reduce}, self, dim, indices, options, include_self);
}

Status index_get(const TensorView& out_view, const ConstTensorView& input_view, int64_t dim,
                 List<ConstTensorView> indices, const Options& options) noexcept {
  Status status;
  const Checks check("index_get", status);
  Tensor out("out", out_view);
  Tensor input("input", input_view);
  Indexing<Tensor> by;
  if (check.options(options) && check.tensor(out) && check.tensor(input) && by.read(check, input, dim, indices, &out) &&
      check.same_dtype(out, input) && check.has_shape(out, by.shape) && !by.indices[0].empty() &&
      check.no_overlap(out)) {
    TupleCall call(check, options, input, by.axis, by.tuples);
    for (const Tensor& index : by.indices) call.add_coordinate(index);
    call.get(out);
  }
  return status;
}

infer::Result infer::index_put(const Type& self, int64_t dim, List<Type> indices, const Type& values_type) noexcept {
  const Argument values("values", values_type);
  return infer_put({.op = "index_put", .src = &values}, self, dim, indices);
}

infer::Result infer::index_put_reduce(const Type& self, int64_t dim, List<Type> indices, const Type& values_type,
                                      Reduce reduce) noexcept {
  const Argument values("values", values_type);
  return infer_put({.op = "index_put_reduce", .src = &values, .reduce = reduce}, self, dim, indices);
}

infer::Result infer::index_get(const Type& input_type, int64_t dim, List<Type> indices) noexcept {
  Result result;
  const Checks check("index_get", result.status);
  const Argument input("input", input_type);
  Indexing<Argument> by;
  if (check.type(input) && by.read(check, input, dim, indices, nullptr))
    describe_result(result, check, input.dtype, by.shape);
  return result;
}

}  // namespace tk
