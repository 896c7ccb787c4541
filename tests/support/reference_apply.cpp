#include <algorithm>
#include <cmath>
#include <cstring>
#include <span>

#include "support/reference.hpp"

namespace tk::test::reference {
namespace {

/// One element on its way. It holds a copy of the value, so every input is read before the first write.
struct Update {
  std::byte* to;
  std::int64_t position;  ///< along `dim` of `src`
  std::byte* arg;
  std::array<std::byte, 16> value;
  double weight = 1;
};

/// The updates of one destination, in order.
using Group = std::span<const Update>;

Tensor converted(const Tensor& value, DType dtype) {
  if (value.dtype == dtype) return value;
  const Number number = load(value.dtype, value.data);
  return scalar(dtype, dtype == DType::boolean ? Number(number.real != 0 || number.imag != 0) : number);
}

/// The index that valid offsets stand for.
Tensor expand_offsets(const Call& call) {
  Tensor index = tensor(i64, {updates_in_plan(call)}, {0});
  for (std::int64_t e = 0, destination = 0; e < index.shape[0]; ++e) {
    while (load_integer(call.index.dtype, call.index.at({destination + 1})) <= e) ++destination;
    store_integer(i64, index.at({e}), destination);
  }
  return index;
}

std::int64_t source_of(const Call& call, std::int64_t update) {
  return call.sources ? resolve(*call.sources, {update}, INT64_MAX, IndexPolicy::strict) : update;
}

/// The element of plan_dot's `out` at `position`, summed in the documented order. Real is the accumulator's type.
template <class Real>
Real dot_product(const Call& call, const Shape& position) {
  if (is_dropped(call, position[0])) return 0;
  const std::int64_t destination = resolve(call.index, {position[0]}, call.plan_size, call.policy);
  std::array<Real, 16> sums = {};
  for (std::int64_t c = 0; c < call.src.shape.back(); ++c) {
    const auto read = [&](const Tensor& from, std::int64_t row) {
      return static_cast<Real>(load_real(from.dtype, from.at(position.with(0, row).followed_by({c}))));
    };
    sums.at(c % 16) += read(call.by_destination, destination) * read(call.src, source_of(call, position[0]));
  }
  for (std::size_t half = 8; half > 0; half /= 2) {
    for (std::size_t i = 0; i < half; ++i) sums.at(i) += sums.at(i + half);
  }
  return sums[0];
}

std::vector<Update> list_dot_products(const Call& call) {
  const DType dtype = call.self.dtype;
  std::vector<Update> updates;
  for_each_position(call.self.shape, [&](const Shape& position) {
    Update& update = updates.emplace_back(Update{call.self.at(position), 0, nullptr, {}});
    store_real(dtype, update.value.data(),
               dtype == f64 ? dot_product<double>(call, position) : dot_product<float>(call, position));
  });
  return updates;
}

using Visit = std::function<void(const Shape& to, const Shape& from)>;

void for_each_marked(const Call& call, const Visit& visit) {
  std::int64_t marks = 0;
  for_each_position(call.self.shape, [&](const Shape& position) {
    if (*call.mask.at(position) == std::byte{0}) return;
    Shape from = call.src.shape;
    for (std::int64_t axis = from.rank() - 1, rest = marks++; axis >= 0; rest /= call.src.shape[axis--]) {
      from[axis] = rest % call.src.shape[axis];
    }
    visit(position, from);
  });
}

void for_each_listed(const Call& call, const Visit& visit) {
  const std::vector<Tensor> indices = indices_of(call);
  const Shape& indexed = (gathers(call.op) ? call.src : call.self).shape;
  const std::int64_t end = call.dim + call.index.rank();
  for_each_position((gathers(call.op) ? call.self : call.src).shape, [&](const Shape& position) {
    const Shape tuple = position.slice(call.dim, end);
    Shape named = position.slice(0, call.dim);
    for (const Tensor& index : indices) {
      named.push_back(resolve(index, tuple, indexed[named.rank()], call.policy));
      if (named.back() < 0) return;
    }
    named = named.followed_by(position.slice(end, position.rank()));
    gathers(call.op) ? visit(position, named) : visit(named, position);
  });
}

/// Every write of the call, in the order of the serial loop.
std::vector<Update> list_updates(const Call& call) {
  const Tensor& self = call.self;
  const Tensor& index = call.index;
  const Tensor src = takes_value(call.op) ? converted(call.src, self.dtype) : call.src;
  const std::int64_t dim = call.dim;
  std::vector<Update> updates;
  const auto add = [&](const Shape& to, const Shape& from) {
    Update& update = updates.emplace_back(Update{self.at(to), 0, nullptr, {}});
    const std::byte* const value = takes_value(call.op) || from.empty() ? src.data : src.at(from);
    if (src.dtype == self.dtype) {
      std::memcpy(update.value.data(), value, size_of(self.dtype));
    } else {
      store_real(self.dtype, update.value.data(), load_real(src.dtype, value));
    }
    if (!has_arg(call)) return;
    update.position = from[dim];
    update.arg = call.arg.at(to);
  };

  if (takes_mask(call.op)) {
    for_each_marked(call, add);
  } else if (takes_index_list(call.op)) {
    for_each_listed(call, add);
  } else if (!takes_index(call.op)) {
    for_each_position(self.shape, [&](const Shape& position) { add(position, position); });
  } else if (takes_tuples(call.op)) {
    const std::int64_t leading = index.rank() - 1;
    const std::int64_t k = index.shape.back();
    for_each_position(index.shape.slice(0, leading), [&](const Shape& tuple) {
      Shape to;
      for (std::int64_t axis = 0; axis < k; ++axis) {
        to.push_back(resolve(index, tuple.followed_by({axis}), self.shape[axis], call.policy));
        if (to.back() < 0) return;
      }
      for_each_position(self.shape.slice(k, self.rank()),
                        [&](const Shape& rest) { add(to.followed_by(rest), tuple.followed_by(rest)); });
    });
  } else if (!index.empty()) {
    const bool slices = takes_slices(call.op);
    const std::int64_t size = (gathers(call.op) ? src : self).shape[dim];
    std::optional<Tensor> weights;
    if (call.weights) weights = call.weights->broadcast_to(self.shape.with(dim, index.shape[0]));
    Shape along = {0};
    Shape to;
    Shape from;
    for_each_position(slices ? self.shape.with(dim, index.shape[0]) : index.shape, [&](const Shape& position) {
      along[0] = position[dim];
      const std::int64_t named = resolve(index, slices ? along : position, size, call.policy);
      if (named < 0 || (takes_plan(call.op) && is_dropped(call, position[dim]))) return;
      to = from = position;
      (gathers(call.op) ? from : to)[dim] = named;
      if (call.sources) from[dim] = source_of(call, position[dim]);
      add(to, from);
      if (weights) updates.back().weight = load_real(self.dtype, weights->at(position));
    });
  }
  return updates;
}

std::int64_t contributions(const Call& call, Group group) { return std::ssize(group) + (call.include_self ? 1 : 0); }

/// amax or amin. Only a strictly better value or the first NaN takes over.
void keep_extreme(const Call& call, Group group, bool greatest) {
  const DType dtype = call.self.dtype;
  const auto beats = [&](const std::byte* challenger, const std::byte* holder) {
    if (is_integer(dtype)) {
      const Int128 lead = load_integer(dtype, challenger) - load_integer(dtype, holder);
      return greatest ? lead > 0 : lead < 0;
    }
    const double a = load_real(dtype, challenger);
    const double b = load_real(dtype, holder);
    return !std::isnan(b) && (std::isnan(a) || (greatest ? a > b : a < b));
  };
  for (const Update& update : group) {
    const bool replaces_self = &update == group.data() && !call.include_self;
    if (!replaces_self && !beats(update.value.data(), update.to)) continue;
    std::memcpy(update.to, update.value.data(), size_of(dtype));
    if (update.arg != nullptr) store_integer(DType::int64, update.arg, update.position);
  }
}

void combine_integers(const Call& call, Group group) {
  const DType dtype = call.self.dtype;
  const bool product = call.reduce == Reduce::prod;
  auto total = static_cast<UInt128>(call.include_self ? load_integer(dtype, group[0].to) : Int128{product ? 1 : 0});
  for (const Update& update : group) {
    const auto value = static_cast<UInt128>(load_integer(dtype, update.value.data()));
    total = product ? total * value : total + value;
  }
  auto result = static_cast<Int128>(total);
  if (call.reduce == Reduce::mean) {
    const Int128 count = contributions(call, group);
    result = result / count - (call.rounding == MeanRounding::floor && result % count < 0 ? 1 : 0);
  }
  store_integer(dtype, group[0].to, result);
}

/// Real is the accumulator's type. The imaginary part takes no part unless the dtype is complex.
template <class Real>
void combine_reals(const Call& call, Group group) {
  const bool complex = is_complex(call.self.dtype);
  const DType part = component_of(call.self.dtype);
  const auto read = [&](const std::byte* element) {
    return std::pair(static_cast<Real>(load_real(part, element)),
                     static_cast<Real>(complex ? load_real(part, element + size_of(part)) : 0));
  };
  const bool product = call.reduce == Reduce::prod;
  auto total = call.include_self ? read(group[0].to) : std::pair<Real, Real>(product ? Real{1} : Real{0}, Real{0});
  for (const Update& update : group) {
    const auto [a, b] = total;
    const auto [c, d] = read(update.value.data());
    if (!product) {
      total = {a + static_cast<Real>(update.weight) * c, b + d};
    } else if (complex) {
      total = {a * c - b * d, a * d + b * c};
    } else {
      total.first = a * c;
    }
  }
  const auto divisor = static_cast<Real>(call.reduce == Reduce::mean ? contributions(call, group) : 1);
  store_real(part, group[0].to, total.first / divisor);
  if (complex) store_real(part, group[0].to + size_of(part), total.second / divisor);
}

void combine(const Call& call, Group group) {
  const DType dtype = call.self.dtype;
  if (call.reduce == Reduce::amax || call.reduce == Reduce::amin || dtype == DType::boolean) {
    keep_extreme(call, group, call.reduce == Reduce::amax || call.reduce == Reduce::sum);
  } else if (is_integer(dtype)) {
    combine_integers(call, group);
  } else if (component_of(dtype) == DType::float64) {
    combine_reals<double>(call, group);
  } else {
    combine_reals<float>(call, group);
  }
}

}  // namespace

std::int64_t resolve(const Tensor& index, const Shape& position, std::int64_t size, IndexPolicy policy) {
  Int128 value = load_integer(index.dtype, index.at(position));
  if ((policy == IndexPolicy::wrap || policy == IndexPolicy::wrap_or_drop) && value < 0) value += size;
  if (policy == IndexPolicy::clamp && size > 0) value = std::clamp<Int128>(value, 0, size - 1);
  if (policy == IndexPolicy::modulo && size > 0) value = (value % size + size) % size;
  return value >= 0 && value < size ? static_cast<std::int64_t>(value) : -1;
}

std::vector<std::byte*> apply(Call call) {
  normalise(call);
  const DType dtype = call.self.dtype;
  if (call.from_offsets) call.index = expand_offsets(call);
  if (is_softmax(call.op)) return apply_softmax(call);
  std::vector<Update> updates = call.op == Op::plan_dot ? list_dot_products(call) : list_updates(call);

  if (call.op == Op::plan_aggregate) {
    call.include_self = false;
    assign(call.self, tensor(dtype, call.self.shape, {call.reduce == Reduce::prod ? 1 : 0}));
  }
  if (has_arg(call)) {
    for_each_position(call.arg.shape,
                      [&](const Shape& position) { store_integer(DType::int64, call.arg.at(position), -1); });
  }
  if (reduces(call.op)) {
    std::stable_sort(updates.begin(), updates.end(), [](const Update& a, const Update& b) { return a.to < b.to; });
    for (auto first = updates.begin(), last = first; first != updates.end(); first = last) {
      while (last != updates.end() && last->to == first->to) ++last;
      combine(call, Group(first, last));
    }
  } else {
    for (const Update& update : updates) std::memcpy(update.to, update.value.data(), size_of(dtype));
  }

  std::vector<std::byte*> nans;
  if (is_integer(dtype) || (!reduces(call.op) && call.op != Op::plan_dot && call.src.dtype == dtype)) return nans;
  const DType part = component_of(dtype);
  for (const Update& update : updates) {
    for (std::byte* at = update.to; at != update.to + size_of(dtype); at += size_of(part)) {
      if (std::isnan(load_real(part, at))) nans.push_back(at);
    }
  }
  return nans;
}

}  // namespace tk::test::reference
