#include "support/generate.hpp"

#include <algorithm>
#include <cstring>
#include <utility>

namespace tk::test {
namespace {

Shape shuffled_axes(std::int64_t rank, Random& random) {
  Shape axes;
  for (std::int64_t axis = 0; axis < rank; ++axis) {
    axes.push_back(axis);
    std::swap(axes[axis], axes[axis - random.below(axis + 1)]);
  }
  return axes;
}

/// Row-major, or else transposed, stepped, reversed and padded. Either way it starts anywhere in a cache line.
Tensor random_layout(DType dtype, const Shape& shape, bool irregular, Random& random) {
  Shape strides = row_major_strides(shape);
  if (irregular && !random.one_in(4)) {
    std::int64_t reach = 1;
    for (const std::int64_t axis : shuffled_axes(shape.rank(), random)) {
      if (shape[axis] <= 1) {
        strides[axis] = random.pick<std::int64_t>({1, 0, -7, INT64_MAX, INT64_MIN});
        continue;
      }
      const std::int64_t step = random.pick({1, 1, 1, 1, -1, -1, 2, -3});
      strides[axis] = reach * step;
      reach = reach * std::abs(step) * shape[axis] + random.pick({0, 0, 1, 5});
    }
  }
  return allocate(dtype, shape, strides, random.one_in(2) ? random.below(64) : 0);
}

/// Near 1 in size, so that long products stay finite and the order of a sum shows in its last bits.
double ordinary_real(Random& random) { return (0.6 + 0.9 * random.unit()) * (random.one_in(2) ? -1 : 1); }

void fill_randomly(const Tensor& tensor, bool special, Random random) {
  const DType part = component_of(tensor.dtype);
  const std::int64_t rarity = random.pick({2, 10, 200});
  const bool mostly = random.one_in(2);
  const double tiny = part == DType::float16 ? 0x1p-23 : part == DType::float64 ? 0x1p-1070 : 0x1p-131;
  const auto oddities = random.pick<std::array<double, 2>>(
      {{0.0, -0.0}, {not_a_number, -0.0}, {infinity, -infinity}, {tiny, -3 * tiny}, {largest_real(part), 1}});
  const bool raw_bits = random.one_in(4);
  for_each_position(tensor.shape, [&](const Shape& position) {
    std::byte* const element = tensor.at(position);
    for (std::byte* at = element; at != element + size_of(tensor.dtype); at += size_of(part)) {
      const bool odd = random.one_in(rarity) != mostly;
      if (part == DType::boolean) {
        store_integer(part, at, odd ? 1 : 0);
      } else if (special && odd && raw_bits) {
        const std::uint64_t bits = random.bits();
        std::memcpy(at, &bits, size_of(part));
      } else if (!is_integer(part)) {
        store_real(part, at, special && odd ? random.pick(oddities) : ordinary_real(random));
      } else if (special) {
        store_integer(part, at, odd ? random.pick({lowest_integer(part), highest_integer(part)}) : random.bits() | 1);
      } else {
        store_integer(part, at, random.below(19) - 9);
      }
    }
  });
}

/// The indices of one line along `dim`, for an axis of `size`.
Shape random_line(const Recipe& recipe, std::int64_t count, std::int64_t size, Random& random) {
  Shape line = Shape::filled(count, random.below(size));
  for (std::int64_t& index : line) {
    if (recipe.pattern == Pattern::single) break;
    const double unit = random.unit();
    const double fraction = recipe.pattern == Pattern::skewed ? unit * unit * unit * unit : unit;
    index = static_cast<std::int64_t>(fraction * static_cast<double>(size));
  }
  if (recipe.pattern == Pattern::sorted || recipe.pattern == Pattern::nearly_sorted) {
    std::sort(line.begin(), line.end());
  }
  if (recipe.pattern == Pattern::nearly_sorted && count > 0) line[random.below(count)] = random.below(size);
  if (!recipe.stray_indices) return line;

  const std::int64_t rarity = random.pick({1, 5, 5, 200});
  const auto highest = static_cast<std::int64_t>(highest_integer(recipe.index_dtype));
  for (std::int64_t& index : line) {
    if (!random.one_in(rarity)) continue;
    const std::int64_t far = recipe.index_dtype == DType::int64 ? index + (std::int64_t{1} << 32) : size + 1;
    if (recipe.policy == IndexPolicy::wrap) index -= size;
    if (recipe.policy == IndexPolicy::drop) index = random.pick<std::int64_t>({-1, size, far, highest, -highest - 1});
  }
  return line;
}

/// Gives each line along `dim` indices of its own, below `size_at` the line's first position.
void fill_lines(const Recipe& recipe, const Tensor& index, std::int64_t dim, Random random,
                const std::function<std::int64_t(const Shape&)>& size_at) {
  for_each_position(index.shape.with(dim, 1), [&](Shape position) {
    for (const std::int64_t value : random_line(recipe, index.shape[dim], size_at(position), random)) {
      store_integer(index.dtype, index.at(position), value);
      ++position[dim];
    }
  });
}

Tensor random_index(const Recipe& recipe, const Shape& shape, std::int64_t dim, std::int64_t size, Random& random) {
  Shape stored = shape;
  for (std::int64_t axis = 0; axis < shape.rank(); ++axis) {
    const bool varies =
        axis == dim ? !recipe.irregular || !random.one_in(16)
                    : recipe.form == Form::elementwise || (recipe.form == Form::partly_broadcast && random.one_in(2));
    if (!varies) stored[axis] = std::min<std::int64_t>(shape[axis], 1);
  }
  const Tensor lines = random_layout(recipe.index_dtype, stored, recipe.irregular, random);
  fill_lines(recipe, lines, dim, random.fork(), [&](const Shape& /*position*/) { return size; });
  if (recipe.form != Form::copied_out && recipe.form != Form::nearly_copied_out) return lines.broadcast_to(shape);

  Tensor index = random_layout(recipe.index_dtype, shape, recipe.irregular, random);
  assign(index, lines.broadcast_to(shape));
  if (recipe.form == Form::nearly_copied_out && !index.empty()) {
    Shape position = shape;
    for (std::int64_t& coordinate : position) coordinate = random.one_in(2) ? random.below(coordinate) : coordinate - 1;
    store_integer(index.dtype, index.at(position), random.below(size));
  }
  return index;
}

/// The `indices` of scatter_nd.
Tensor random_tuples(const Recipe& recipe, Random& random) {
  Shape leading = {recipe.count};
  std::int64_t k = recipe.dim + 1;
  if (recipe.irregular) {
    if (recipe.count % 2 == 0 && random.one_in(2)) leading = {recipe.count / 2, 2};
    if (recipe.count == 1 && random.one_in(2)) leading = {};
    if (recipe.count * recipe.shape.product() < 4096 && random.one_in(8)) k = 0;
  }
  Tensor tuples = random_layout(recipe.index_dtype, leading.followed_by({k}), recipe.irregular, random);
  fill_lines(recipe, leading.empty() ? tuples.as_strided({1, k}, {0, tuples.strides[0]}) : tuples, 0, random.fork(),
             [&](const Shape& position) { return recipe.shape[position.back()]; });
  return tuples;
}

Tensor random_input(const Recipe& recipe, const Shape& shape, Random& random) {
  Shape stored = shape;
  for (std::int64_t& extent : stored) {
    if (recipe.irregular && extent > 0 && random.one_in(10)) extent = 1;
  }
  return random_tensor(recipe.dtype, stored, recipe.special_values, recipe.irregular, random).broadcast_to(shape);
}

/// Sets the index, and the sources of a plan. Returns the shape of what they move.
Shape add_index(const Recipe& recipe, Call& call, Random& random) {
  const Shape& shape = recipe.shape;
  if (takes_tuples(recipe.op)) {
    call.index = random_tuples(recipe, random);
    const Shape& tuples = call.index.shape;
    return tuples.slice(0, tuples.rank() - 1).followed_by(shape.slice(tuples.back(), shape.rank()));
  }
  Shape moved = shape.with(recipe.dim, recipe.count);
  if (takes_slices(recipe.op)) {
    call.index = random_index(recipe, {recipe.count}, 0, shape[recipe.dim], random);
    if (recipe.op != Op::plan_reduce || !recipe.with_sources) return moved;
    moved[recipe.dim] = 1 + random.below(recipe.count);
    const Recipe plain{.index_dtype = random.pick({DType::int64, DType::int32}), .irregular = recipe.irregular};
    call.sources = random_index(plain, {recipe.count}, 0, moved[recipe.dim], random);
    return moved;
  }
  for (std::int64_t& extent : moved) extent -= recipe.irregular && random.one_in(4) ? random.below(extent) : 0;
  call.index = random_index(recipe, moved, recipe.dim, shape[recipe.dim], random);
  if (gathers(recipe.op)) return moved;
  for (std::int64_t& extent : moved) extent += recipe.irregular && random.one_in(4) ? 1 : 0;
  return moved;
}

}  // namespace

Tensor random_tensor(DType dtype, const Shape& shape, bool special_values, bool irregular, Random& random) {
  Tensor result = random_layout(dtype, shape, irregular, random);
  fill_randomly(result, special_values, random.fork());
  return result;
}

Call make_call(const Recipe& recipe, Random& random) {
  Call call{.op = recipe.op,
            .dim = recipe.dim,
            .reduce = recipe.reduce,
            .include_self = recipe.include_self,
            .policy = recipe.policy,
            .rounding = recipe.rounding,
            .plan_size = recipe.shape[recipe.dim]};
  Shape written = recipe.shape;
  Shape read = takes_index(recipe.op) ? add_index(recipe, call, random) : recipe.shape;
  if (gathers(recipe.op)) std::swap(written, read);
  call.self = random_tensor(recipe.dtype, written, recipe.special_values, recipe.irregular, random);
  call.src = random_input(recipe, takes_value(recipe.op) ? Shape() : read, random);
  if (recipe.op == Op::scatter_arg_reduce) call.arg = random_layout(DType::int64, written, recipe.irregular, random);
  return call;
}

Call make_call(const Recipe& recipe) {
  Random random(1);
  return make_call(recipe, random);
}

Recipe random_recipe(Op op, std::int64_t updates, Random& random) {
  Recipe recipe{
      .op = op,
      .dtype = random.one_in(5) ? DType::float32 : random.pick(all_dtypes),
      .shape = Shape::filled(random.pick({1, 1, 1, 2, 2, 2, 2, 2, 3, 3, 4, 6}), 1),
      .pattern = random.pick({Pattern::uniform, Pattern::uniform, Pattern::skewed, Pattern::sorted,
                              Pattern::nearly_sorted, Pattern::single}),
      .form = random.pick({Form::broadcast, Form::broadcast, Form::copied_out, Form::nearly_copied_out,
                           Form::partly_broadcast, Form::elementwise}),
      .index_dtype = random.pick({DType::int64, DType::int32}),
      .reduce = random.pick(all_reductions),
      .include_self = random.one_in(2),
      .policy = random.pick({IndexPolicy::wrap, IndexPolicy::strict, IndexPolicy::drop, IndexPolicy::trusted}),
      .rounding = random.pick({MeanRounding::floor, MeanRounding::trunc}),
      .stray_indices = random.one_in(2),
      .special_values = random.one_in(3),
      .irregular = random.one_in(3),
      .with_sources = random.one_in(2)};
  while (!supports(op, recipe.dtype, recipe.reduce)) {
    recipe.dtype = random.pick(all_dtypes);
    recipe.reduce = random.pick(all_reductions);
  }

  recipe.dim = random.below(recipe.shape.rank());
  std::int64_t room = updates;
  for (const std::int64_t axis : shuffled_axes(recipe.shape.rank(), random)) {
    const std::int64_t extent = random.pick({1, 2, 3, 3, 4, 5, 7, 8, 15, 16, 17, 31, 32, 33, 64, 100, 128, 259, 1100});
    if (axis == recipe.dim || extent * 2 > room) continue;
    recipe.shape[axis] = extent;
    room /= extent;
  }
  recipe.count = random.one_in(50) ? 0 : room - random.below(room * 3 / 4 + 1);
  recipe.shape[recipe.dim] = 1 + random.below(recipe.count * random.pick({1, 10, 100, 100, 600}) / 100 + 3);
  if (random.one_in(50) && recipe.shape.rank() > 1 && recipe.dim + 1 < recipe.shape.rank()) recipe.shape.back() = 0;
  return recipe;
}

void move_into(Tensor& tensor, const Memory& memory, Random& random) {
  const std::int64_t spare = memory.size - tensor.footprint();
  if (spare < 0 || tensor.memory.block == memory.block) return;
  const std::int64_t alignment = width_of(component_of(tensor.dtype));
  const Tensor moved = tensor.placed_in(memory, random.below(spare / alignment + 1) * alignment);
  assign(moved, tensor);
  tensor = moved;
}

Call random_call(Op op, std::int64_t updates, Random& random) {
  const Recipe recipe = random_recipe(op, updates, random);
  Call call = make_call(recipe, random);
  if (random.one_in(2)) call.dim -= recipe.shape.rank();
  for (Tensor* tensor : tensors_of(call)) {
    const bool rank_matters = takes_tuples(op) && call.index.empty();
    if (tensor->shape == Shape{1} && !rank_matters && random.one_in(2)) tensor->shape = tensor->strides = Shape();
  }
  if (!random.one_in(5)) return call;

  // The index moves last, so that nothing writes over it, and never onto bools, which must stay 0 or 1.
  Tensor& output = op == Op::scatter_arg_reduce && random.one_in(2) ? call.arg : call.self;
  const bool with_index = takes_index(op) && recipe.dtype != DType::boolean && random.one_in(2);
  const std::int64_t needed =
      std::max({output.footprint(), call.src.footprint(), with_index ? call.index.footprint() : 0});
  const Memory shared = heap_memory(needed + random.pick({0, 16, 256}));
  move_into(output, shared, random);
  if (!with_index || random.one_in(2)) move_into(call.src, shared, random);
  if (with_index) move_into(call.index, shared, random);
  return call;
}

}  // namespace tk::test
