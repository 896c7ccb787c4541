#include "support/generate.hpp"
#include "support/reference.hpp"

namespace tk::test {
namespace {

/// Replaces `tensor` with one of zeros and ones, which are plausible as values and as indices.
void remake(Tensor& tensor, DType dtype, const Shape& shape) { tensor = test::tensor(dtype, shape, {0, 1, 0}); }

DType random_dtype(Random& random) { return random.one_in(8) ? random.pick(float8_dtypes) : random.pick(all_dtypes); }

void spoil_shape(Tensor& tensor, Random& random) {
  Shape shape = tensor.shape;
  const std::int64_t axis = random.below(shape.rank());
  if (shape.empty() || random.one_in(6)) {
    shape.insert(shape.begin() + axis, random.pick<std::size_t>({1, 1, 12, 16}), 1);
    shape[axis] = random.pick({1, 2, 0});
  } else if (random.one_in(5)) {
    shape.erase(shape.begin() + axis);
  } else {
    shape[axis] = random.pick<std::int64_t>({shape[axis] + 1, random.below(shape[axis]), 1, 0});
  }
  remake(tensor, tensor.dtype, shape);
}

/// Shortens a stride, so that the tensor stays in its memory but may overlap itself.
void spoil_stride(Tensor& tensor, Random& random) {
  if (tensor.rank() == 0) return;
  std::int64_t& stride = tensor.strides[random.below(tensor.rank())];
  stride = random.pick<std::int64_t>({0, stride / 2, stride - (stride > 0 ? 1 : 0)});
}

/// Leaves a view that cannot be read.
void spoil_view(Tensor& tensor, Random& random) {
  const std::int64_t axis = random.below(tensor.rank());
  const std::int64_t kind = random.below(tensor.rank() == 0 || tensor.empty() ? 3 : 6);
  if (kind == 0) tensor.data = nullptr;
  if (kind == 1 && size_of(tensor.dtype) > 1) ++tensor.data;
  if (kind == 2) tensor.dtype = static_cast<DType>(random.pick({23, -1, 1000}));
  if (kind == 3) tensor.shape[axis] = random.pick<std::int64_t>({-1, INT64_MIN + 1, INT64_MIN});
  if (kind == 4 && tensor.shape[axis] > 1) tensor.strides[axis] = random.pick<std::int64_t>({INT64_MAX, INT64_MIN});
  if (kind == 5) {
    tensor.shape = tensor.shape.with(axis, INT64_MAX).followed_by({2});
    tensor.strides = tensor.strides.with(axis, 0).followed_by({0});
  }
}

void spoil_index(const Tensor& index, const Shape& indexed, Random& random) {
  if (index.empty()) return;
  Shape position = index.shape;
  for (std::int64_t& coordinate : position) coordinate = random.one_in(2) ? random.below(coordinate) : coordinate - 1;
  const Int128 size = indexed.empty() ? 1 : random.pick(indexed);
  store_integer(index.dtype, index.at(position),
                random.pick<Int128>({size, -size - 1, -size, -1, Int128{1} << 32, lowest_integer(index.dtype),
                                     highest_integer(index.dtype)}));
}

void spoil_number(Call& call, Random& random) {
  const std::int64_t kind = random.below(6);
  if (kind == 5) call.convert = !call.convert;
  if (kind == 0) call.dim = random.pick<std::int64_t>({random.below(15) - 7, INT64_C(1) << 32, INT64_MIN, INT64_MAX});
  if (kind == 1) call.reduce = static_cast<Reduce>(random.below(7) - 1);
  if (kind == 2) call.policy = static_cast<IndexPolicy>(random.below(9) - 1);
  if (kind == 3) call.rounding = static_cast<MeanRounding>(random.below(4) - 1);
  if (kind == 4) call.plan_size = random.pick<std::int64_t>({call.plan_size + 1, 0, -1, INT64_MIN, INT64_MAX});
}

}  // namespace

void spoil(Call& call, Random& random) {
  Tensor& victim = *random.pick(tensors_of(call));
  const std::int64_t kind = random.below(8);
  if (kind <= 1) {
    spoil_shape(victim, random);
  } else if (kind == 2) {
    remake(victim, random_dtype(random), victim.shape);
  } else if (kind == 3) {
    spoil_stride(victim, random);
  } else if (kind == 4) {
    spoil_view(victim, random);
  } else if (kind == 5) {
    spoil_number(call, random);
  } else if (kind == 6 && takes_value(call.op)) {
    call.src = random_tensor(random_dtype(random), {}, random.one_in(2), false, random);
  } else if (kind == 6 && has_arg(call) && call.self.dtype != DType::boolean) {
    move_into(call.arg, call.self.memory, random);
  } else if (kind == 6 && call.logsumexp) {
    move_into(*call.logsumexp, call.self.memory, random);
  } else if (kind == 6 && call.sources) {
    spoil_index(*call.sources, call.src.shape, random);
  } else if (takes_mask(call.op)) {
    call.mask = tensor(DType::boolean, call.mask.shape, {1});
  } else if (takes_index(call.op)) {
    spoil_index(random.pick(indices_of(call)), (gathers(call.op) ? call.src : call.self).shape, random);
  }
  // Unchecked indices of a call that is wrong in any way may be a false promise.
  if (call.policy == IndexPolicy::trusted && reference::check(call) != StatusCode::ok)
    call.policy = IndexPolicy::strict;
}

}  // namespace tk::test
