#include "contenders/strided_loop.hpp"

#include <cstdint>
#include <stdexcept>
#include <type_traits>
#include <vector>

#ifdef __F16C__
#include <immintrin.h>
#endif

#include "element_type.hpp"

namespace tk::bench {
namespace {

using Index = std::int64_t;

/// One axis of the updates, with what a step adds to each offset. The index stands for the mask too.
struct Step {
  Index extent, self, index, src;
};

/// Calls body(offset in self, in the index, in src) for each update.
template <class Body>
void for_each_update(const Step* axis, const Step* last, Step at, const Body& body) {
  const Step step = *axis;
  for (Index i = 0; i < step.extent; ++i, at.self += step.self, at.index += step.index, at.src += step.src)
    axis == last ? body(at.self, at.index, at.src) : for_each_update(axis + 1, last, at, body);
}

std::vector<Step> steps_of(const Problem& problem) {
  const Indexing& indexing = problem.workload.indexing;
  const TensorView& self = problem.self.view();
  const bool pairs = indexing.form == Form::pair;
  const Array& index = problem.mask.size() > 0 ? problem.mask : pairs ? problem.index : problem.broadcast;
  std::vector<Step> steps;
  for (int axis = 0; axis + int{pairs} < self.rank(); ++axis) {
    const bool is_indexed = indexing.count > 0 && axis == indexing.dim;
    const auto stride = [&](const Array& array) { return array.size() > 0 ? array.view().strides()[axis] : 0; };
    steps.push_back({is_indexed ? indexing.count : self.shape()[axis + int{pairs}],
                     is_indexed ? 0 : self.strides()[axis + int{pairs}], pairs && !is_indexed ? 0 : stride(index),
                     stride(problem.src)});
  }
  return steps;
}

/// Calls update(offset in self, offset in src) for each update.
template <class Update>
std::function<void()> each_update(const Problem& problem, const Update& update) {
  const auto walk = [steps = steps_of(problem)](const auto& body) {
    return std::function<void()>([=] { for_each_update(steps.data(), &steps.back(), {}, body); });
  };
  const Indexing& indexing = problem.workload.indexing;
  const Dims shape = problem.self.view().shape();
  const Dims strides = problem.self.view().strides();
  const Index* const keys = problem.index.data<Index>();
  const auto offset_of = [](Index key, Index size, Index stride) {
    if (key < 0 || key >= size) throw std::out_of_range("index");
    return key * stride;
  };
  if (indexing.count == 0) return walk([=](Index self, Index, Index src) { update(self, src); });
  if (indexing.form == Form::pair) {
    return walk([=, second = problem.index.view().strides()[1]](Index self, Index index, Index src) {
      update(
          self + offset_of(keys[index], shape[0], strides[0]) + offset_of(keys[index + second], shape[1], strides[1]),
          src);
    });
  }
  return walk([=, size = shape[indexing.dim], stride = strides[indexing.dim]](Index self, Index index, Index src) {
    update(self + offset_of(keys[index], size, stride), src);
  });
}

template <class T>
std::function<void()> masked_loop(const Problem& problem) {
  return [&problem, steps = steps_of(problem)] {
    T* const self = problem.self.data<T>();
    const T* next = problem.src.data<T>();
    const bool* const mask = problem.mask.data<bool>();
    for_each_update(steps.data(), &steps.back(), {}, [&](Index to, Index mark, Index) {
      if (mask[mark]) self[to] = next != nullptr ? *next++ : static_cast<T>(fill_value);
    });
  };
}

template <class To, class From>
void convert_row(To* to, const From* from, Index width) {
  Index k = 0;
#ifdef __F16C__
  if constexpr (std::is_same_v<To, Eigen::half>) {
    for (; k + 8 <= width; k += 8)
      _mm_storeu_si128(reinterpret_cast<__m128i*>(to + k), _mm256_cvtps_ph(_mm256_loadu_ps(from + k), 0));
  }
#endif
  for (; k < width; ++k) to[k] = static_cast<To>(from[k]);
}

template <class Half>
std::function<void()> converting_loop(const Problem& problem) {
  const Dims& shape = problem.self.view().shape();
  return [self = problem.self.data<Half>(), src = problem.src.data<float>(), keys = problem.index.data<Index>(),
          count = problem.index.size(), size = shape[0], width = shape[1], reads = gathers(problem.workload.op)] {
    for (Index j = 0; j < count; ++j) {
      if (keys[j] < 0 || keys[j] >= size) throw std::out_of_range("index");
      reads ? convert_row(src + j * width, self + keys[j] * width, width)
            : convert_row(self + keys[j] * width, src + j * width, width);
    }
  };
}

}  // namespace

std::function<void()> strided_loop(const Problem& problem) {
  const Op op = problem.workload.op;
  return with_element_type(problem.workload.dtype, [&]<class T>(T) {
    T* const self = problem.self.data<T>();
    T* const src = problem.src.data<T>();
    if (problem.mask.size() > 0) return masked_loop<T>(problem);
    return each_update(problem, [=, value = static_cast<T>(fill_value), fills = takes_value(op), reads = gathers(op),
                                 adds = reduces(op)](Index at, Index from) {
      if (reads) {
        src[from] = self[at];
      } else {
        self[at] = fills ? value : adds ? static_cast<T>(self[at] + src[from]) : src[from];
      }
    });
  });
}

std::function<void()> converting_loop(const Problem& problem) {
  return problem.workload.dtype == DType::float16 ? converting_loop<Eigen::half>(problem)
                                                  : converting_loop<Eigen::bfloat16>(problem);
}

}  // namespace tk::bench
