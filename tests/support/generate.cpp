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
  const auto lowest = static_cast<std::int64_t>(lowest_integer(recipe.index_dtype));
  const auto highest = static_cast<std::int64_t>(std::min<Int128>(highest_integer(recipe.index_dtype), INT64_MAX));
  const std::int64_t reach = size <= highest ? size : highest + 1;
  Shape line = Shape::filled(count, random.below(reach));
  for (std::int64_t& index : line) {
    if (recipe.pattern == Pattern::single) break;
    const double unit = random.unit();
    const double fraction = recipe.pattern == Pattern::skewed ? unit * unit * unit * unit : unit;
    index = static_cast<std::int64_t>(fraction * static_cast<double>(reach));
  }
  if (recipe.pattern == Pattern::sorted || recipe.pattern == Pattern::nearly_sorted) {
    std::sort(line.begin(), line.end());
  }
  if (recipe.pattern == Pattern::nearly_sorted && count > 0) line[random.below(count)] = random.below(reach);
  if (!recipe.stray_indices) return line;

  const std::int64_t rarity = random.pick({1, 5, 5, 200});
  for (std::int64_t& index : line) {
    if (!random.one_in(rarity)) continue;
    const std::int64_t far = width_of(recipe.index_dtype) == 8 ? index + (std::int64_t{1} << 32) : size + 1;
    if (recipe.policy == IndexPolicy::wrap && index - size >= lowest) index -= size;
    if (recipe.policy == IndexPolicy::drop) index = random.pick<std::int64_t>({-1, size, far, highest, -highest - 1});
    if (recipe.policy > IndexPolicy::trusted)
      index =
          random.pick<std::int64_t>({-1, index - size, -size - 1, size, 3 * size + index, far, highest, -highest - 1});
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
    store_integer(index.dtype, index.at(position), std::min<Int128>(random.below(size), highest_integer(index.dtype)));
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

/// The dtype of what the call reads.
DType source_dtype(const Recipe& recipe, Random& random) {
  if (!recipe.converts || !may_convert(recipe.op) || !is_real(recipe.dtype)) return recipe.dtype;
  if (recipe.dtype == f32) return reduces(recipe.op) ? random.pick({f16, bf16}) : random.pick({f16, bf16, f64});
  return recipe.dtype == f64 || !reduces(recipe.op) ? f32 : recipe.dtype;
}

/// Half of the time one of the two that hosts use most.
DType random_index_dtype(Random& random) {
  return random.one_in(2) ? random.pick({i64, i32}) : random.pick(index_dtypes);
}

/// Sets the indices of index_put or index_get. Returns the shape of what they move.
Shape add_index_list(Recipe recipe, Call& call, Random& random) {
  Shape tuples = {recipe.count};
  if (recipe.irregular && random.one_in(2)) {
    const std::int64_t columns = random.pick({1, 2, 3, 8, 40});
    if (recipe.count >= columns) tuples = {recipe.count / columns, columns};
    if (recipe.count == 1 && random.one_in(2)) tuples = {};
  }
  const std::int64_t end = recipe.dim + recipe.depth;
  for (std::int64_t axis = recipe.dim; axis < end; ++axis) {
    Tensor& index = axis == recipe.dim ? call.index : call.more_indices.emplace_back();
    index = random_index(recipe, tuples.empty() ? Shape{1} : tuples, random.below(tuples.rank()), recipe.shape[axis],
                         random);
    if (tuples.empty()) index.shape = index.strides = {};
    if (random.one_in(3)) recipe.index_dtype = random_index_dtype(random);
  }
  return recipe.shape.slice(0, recipe.dim)
      .followed_by(tuples)
      .followed_by(recipe.shape.slice(end, recipe.shape.rank()));
}

Tensor random_offsets(Recipe recipe, Random& random) {
  const DType dtype = recipe.count <= highest_integer(recipe.index_dtype) ? recipe.index_dtype : i32;
  const std::int64_t size = recipe.shape[recipe.dim];
  recipe.index_dtype = i64;
  recipe.stray_indices = false;
  Shape lengths = Shape::filled(size + 1, 0);
  Random bulk = random.fork();
  for (const std::int64_t destination : random_line(recipe, recipe.count, size, bulk)) ++lengths[destination + 1];
  Tensor offsets = random_layout(dtype, {size + 1}, recipe.irregular, random);
  for (std::int64_t i = 0, offset = 0; i <= size; ++i) store_integer(dtype, offsets.at({i}), offset += lengths[i]);
  return offsets;
}

/// Sets the mask. Returns a shape with enough elements for all that it marks.
Shape add_mask(const Recipe& recipe, Call& call, Random& random) {
  Shape stored = recipe.shape;
  for (std::int64_t& extent : stored) {
    const bool broadcast = recipe.form == Form::partly_broadcast
                               ? random.one_in(2)
                               : recipe.form == Form::broadcast && &extent != &stored[recipe.dim];
    if (broadcast) extent = std::min<std::int64_t>(extent, 1);
  }
  const Tensor mask = random_layout(DType::boolean, stored, recipe.irregular, random);
  const double density = recipe.pattern == Pattern::uniform ? 0.5 : random.pick({0.01, 0.1, 0.5, 0.98});
  const bool has_runs = recipe.pattern == Pattern::sorted || recipe.pattern == Pattern::nearly_sorted;
  Random bulk = random.fork();
  bool mark = random.one_in(2);
  std::int64_t marks = 0;
  for_each_position(stored, [&](const Shape& position) {
    if (recipe.pattern != Pattern::single) mark = has_runs ? mark != bulk.one_in(90) : bulk.unit() < density;
    store_integer(mask.dtype, mask.at(position), mark ? 1 : 0);
    marks += mark ? 1 : 0;
  });
  call.mask = mask.broadcast_to(recipe.shape);
  if (marks != 0) marks *= recipe.shape.product() / stored.product();
  if (!recipe.irregular) return {marks};
  const std::int64_t columns = random.pick({1, 3, 70});
  return {(marks + columns - 1) / columns + random.below(2), columns};
}

/// Makes some of the sources negative, if their dtype allows.
void pad(const Tensor& sources, Random& random) {
  if (lowest_integer(sources.dtype) == 0 || random.one_in(4)) return;
  const std::int64_t rarity = random.pick({1, 3, 3, 100});
  const Int128 padding = random.pick<Int128>({-1, -1, lowest_integer(sources.dtype)});
  Random bulk = random.fork();
  for_each_position(sources.shape, [&](const Shape& position) {
    if (bulk.one_in(rarity)) store_integer(sources.dtype, sources.at(position), padding);
  });
}

/// Sets the index, and the sources of a plan. Returns the shape of what they move.
Shape add_index(const Recipe& recipe, Call& call, Random& random) {
  const Shape& shape = recipe.shape;
  if (takes_index_list(recipe.op)) return add_index_list(recipe, call, random);
  if (takes_tuples(recipe.op)) {
    call.index = random_tuples(recipe, random);
    const Shape& tuples = call.index.shape;
    return tuples.slice(0, tuples.rank() - 1).followed_by(shape.slice(tuples.back(), shape.rank()));
  }
  Shape moved = shape.with(recipe.dim, recipe.count);
  if (takes_slices(recipe.op)) {
    call.index = call.from_offsets ? random_offsets(recipe, random)
                                   : random_index(recipe, {recipe.count}, 0, shape[recipe.dim], random);
    if (!takes_plan(recipe.op) || !recipe.with_sources) return moved;
    moved[recipe.dim] = 1 + random.below(recipe.count);
    const Recipe plain{.index_dtype = random_index_dtype(random), .irregular = recipe.irregular};
    call.sources = random_index(plain, {recipe.count}, 0, moved[recipe.dim], random);
    if (recipe.stray_indices && recipe.policy == IndexPolicy::drop) pad(*call.sources, random);
    return is_softmax(recipe.op) ? shape.with(recipe.dim, recipe.count) : moved;
  }
  for (std::int64_t& extent : moved) extent -= recipe.irregular && random.one_in(4) ? random.below(extent) : 0;
  call.index = random_index(recipe, moved, recipe.dim, shape[recipe.dim], random);
  if (gathers(recipe.op)) return moved;
  for (std::int64_t& extent : moved) extent += recipe.irregular && random.one_in(4) ? 1 : 0;
  return moved;
}

/// Gives plan_aggregate the `arg` or the weights that the recipe asks for, if its reduction takes them.
void add_arg_or_weights(const Recipe& recipe, Call& call, Random& random) {
  call.with_arg = recipe.with_arg && supports(Op::scatter_arg_reduce, recipe.dtype, recipe.reduce);
  const bool adds = recipe.reduce == Reduce::sum || recipe.reduce == Reduce::mean;
  if (!recipe.with_weights || !adds || !is_real(recipe.dtype)) return;
  Shape shape = recipe.shape;
  for (std::int64_t& extent : shape) extent = random.one_in(3) ? extent : 1;
  call.weights = random_input(recipe, shape.with(recipe.dim, recipe.count), random);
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
  call.from_offsets = takes_plan(recipe.op) && recipe.from_offsets;
  Shape written = recipe.shape;
  Shape read = recipe.shape;
  if (takes_index(recipe.op)) read = add_index(recipe, call, random);
  if (takes_mask(recipe.op)) read = add_mask(recipe, call, random);
  if (gathers(recipe.op)) std::swap(written, read);
  if (recipe.op == Op::plan_aggregate) add_arg_or_weights(recipe, call, random);
  if (recipe.op == Op::plan_softmax) {
    if (recipe.with_logsumexp) call.logsumexp = random_tensor(recipe.dtype, written, false, recipe.irregular, random);
    written = read;
  }
  if (recipe.op == Op::plan_dot) {
    if (written.rank() == 1) {
      written.push_back(1);
      read.push_back(1);
    }
    call.by_destination = random_input(recipe, written, random);
    written = written.slice(0, written.rank() - 1).with(0, recipe.count);
  }
  call.self = random_tensor(recipe.dtype, written, recipe.special_values, recipe.irregular, random);
  call.convert = recipe.converts;
  Recipe source = recipe;
  source.dtype = source_dtype(recipe, random);
  call.src = random_input(source, takes_value(recipe.op) ? Shape() : read, random);
  if (has_arg(call)) call.arg = random_layout(DType::int64, written, recipe.irregular, random);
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
      .index_dtype = random_index_dtype(random),
      .reduce = random.pick(all_reductions),
      .include_self = random.one_in(2),
      .policy = random.pick({IndexPolicy::wrap, IndexPolicy::strict, IndexPolicy::drop, IndexPolicy::trusted,
                             random.pick({IndexPolicy::clamp, IndexPolicy::modulo, IndexPolicy::wrap_or_drop})}),
      .rounding = random.pick({MeanRounding::floor, MeanRounding::trunc}),
      .stray_indices = random.one_in(2),
      .special_values = random.one_in(3),
      .irregular = random.one_in(3),
      .with_sources = random.one_in(2),
      .from_offsets = random.one_in(2),
      .with_weights = !random.one_in(3),
      .with_arg = !random.one_in(3),
      .with_logsumexp = op == Op::plan_softmax && random.one_in(2)};
  if (random.one_in(20)) recipe.dtype = random.pick(float8_dtypes);
  if (op == Op::plan_aggregate && random.one_in(2)) recipe.dtype = random.pick({f32, f32, f64, f16, bf16});
  recipe.converts = random.one_in(8);
  if (recipe.converts) recipe.dtype = random.pick({f32, f32, f64, random.pick({f16, bf16})});
  while (!supports(op, recipe.dtype, recipe.reduce)) {
    recipe.dtype = random.pick(all_dtypes);
    recipe.reduce = random.pick(all_reductions);
  }

  recipe.dim = op == Op::plan_dot ? 0 : random.below(recipe.shape.rank());
  if (takes_index_list(op)) recipe.depth = 1 + random.below(recipe.shape.rank() - recipe.dim);
  std::int64_t room = updates;
  for (const std::int64_t axis : shuffled_axes(recipe.shape.rank(), random)) {
    const std::int64_t extent = random.pick({1, 2, 3, 3, 4, 5, 7, 8, 15, 16, 17, 31, 32, 33, 64, 100, 128, 259, 1100});
    if (axis == recipe.dim || extent * 2 > room) continue;
    recipe.shape[axis] = extent;
    room /= extent;
  }
  recipe.count = random.one_in(50) ? 0 : room - random.below(room * 3 / 4 + 1);
  recipe.shape[recipe.dim] = 1 + random.below(recipe.count * random.pick({1, 10, 100, 100, 600}) / 100 + 3);
  // A tuple names one position on its later axes too, so these leave room for more tuples.
  for (std::int64_t axis = recipe.dim + 1; axis < recipe.dim + recipe.depth; ++axis) recipe.count *= recipe.shape[axis];
  if (random.one_in(50) && recipe.dim + recipe.depth < recipe.shape.rank()) recipe.shape.back() = 0;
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
  if (op == Op::plan_softmax && random.one_in(4)) {
    call.src = call.self;
    return call;
  }
  if (!random.one_in(5)) return call;

  // An index or a mask moves last, so that nothing writes over it. Only a mask moves onto bools, which must stay 0
  // or 1.
  Tensor& output = has_arg(call) && random.one_in(2)    ? call.arg
                   : call.logsumexp && random.one_in(2) ? *call.logsumexp
                                                        : call.self;
  Tensor& other_input = call.weights ? *call.weights : op == Op::plan_dot ? call.by_destination : call.src;
  Tensor& input = random.one_in(2) ? call.src : other_input;
  Tensor& last_index = call.more_indices.empty() ? call.index : call.more_indices.back();
  Tensor& index = takes_mask(op) ? call.mask : last_index;
  const bool with_index = (takes_mask(op) || (takes_index(op) && recipe.dtype != DType::boolean)) && random.one_in(2);
  const std::int64_t needed = std::max({output.footprint(), input.footprint(), with_index ? index.footprint() : 0});
  const Memory shared = heap_memory(needed + random.pick({0, 16, 256}));
  move_into(output, shared, random);
  if (!with_index || random.one_in(2)) move_into(input, shared, random);
  if (with_index) move_into(index, shared, random);
  return call;
}

}  // namespace tk::test
