#include "contenders/csr_loop.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstdint>
#include <limits>
#include <type_traits>
#include <vector>

namespace tk::bench {
namespace {

using Index = std::int64_t;

constexpr float infinity = std::numeric_limits<float>::infinity();

// A bfloat16 is held as its bits, since the compiler does not vectorise Eigen's conversions. The data has no NaN.

float widen(float value) { return value; }
float widen(std::uint16_t bits) { return std::bit_cast<float>(std::uint32_t{bits} << 16); }

template <class T>
T narrow(float value) {
  const auto bits = std::bit_cast<std::uint32_t>(value);
  if constexpr (std::is_integral_v<T>) return static_cast<T>((bits + 0x7fff + ((bits >> 16) & 1)) >> 16);
  return static_cast<T>(value);
}

/// The loops of one task, each for one group.
template <class T>
class Groups {
 public:
  explicit Groups(const Problem& problem)
      : workload_(problem.workload),
        self_(problem.self.data<T>()),
        src_(problem.src.data<T>()),
        weights_(problem.weights.data<T>()),
        arg_(problem.arg.data<Index>()),
        offsets_(problem.offsets.data<Index>()),
        sources_(problem.sources.data<Index>()),
        width_(volume(problem.self.view().shape(), 1)),
        heads_(volume(problem.weights.view().shape(), 1)),
        totals_(static_cast<std::size_t>(width_)),
        largest_(totals_),
        winners_(totals_.size()) {}

  void run(Index first, Index last) {
    for (Index group = first; group < last; ++group) {
      if (workload_.op == Op::plan_dot) {
        dot(group);
      } else if (workload_.op == Op::plan_softmax) {
        softmax(group);
      } else if (arg_ != nullptr) {
        amax_with_arg(group);
      } else if (workload_.reduction.reduce == Reduce::amax) {
        amax(group);
      } else {
        sum(group);
      }
    }
  }

 private:
  [[nodiscard]] Index source(Index j) const { return sources_ != nullptr ? sources_[j] : j; }

  /// It also asks for the start of a row that is soon to come.
  [[nodiscard]] const T* row(Index j) const {
    constexpr Index ahead = 16;
    __builtin_prefetch(src_ + source(std::min(j + ahead, workload_.indexing.count - 1)) * width_);
    return src_ + source(j) * width_;
  }

  [[nodiscard]] Index length(Index group) const { return offsets_[group + 1] - offsets_[group]; }

  void store(Index group, const std::vector<float>& values) const {
    std::transform(values.begin(), values.end(), self_ + group * width_, [](float value) { return narrow<T>(value); });
  }

  void sum(Index group) {
    float* __restrict const totals = totals_.data();
    const Index channels = width_ / heads_;
    std::fill_n(totals, width_, 0.0F);
    for (Index j = offsets_[group]; j < offsets_[group + 1]; ++j) {
      const T* const from = row(j);
      if (weights_ == nullptr) {
        for (Index k = 0; k < width_; ++k) totals[k] += widen(from[k]);
      } else if (channels == 1) {
        for (Index k = 0; k < width_; ++k) totals[k] += widen(from[k]) * widen(weights_[j * width_ + k]);
      } else {
        for (Index head = 0; head < heads_; ++head) {
          const auto weight = widen(weights_[j * heads_ + head]);
          for (Index k = head * channels; k < (head + 1) * channels; ++k) totals[k] += widen(from[k]) * weight;
        }
      }
    }
    if (workload_.reduction.reduce == Reduce::mean && length(group) > 0) {
      for (Index k = 0; k < width_; ++k) totals[k] /= static_cast<float>(length(group));
    }
    store(group, totals_);
  }

  void find_largest(Index group) {
    float* __restrict const largest = largest_.data();
    std::fill_n(largest, width_, length(group) > 0 ? -infinity : 0.0F);
    for (Index j = offsets_[group]; j < offsets_[group + 1]; ++j) {
      const T* const from = row(j);
      for (Index k = 0; k < width_; ++k) largest[k] = widen(from[k]) > largest[k] ? widen(from[k]) : largest[k];
    }
  }

  void amax(Index group) {
    find_largest(group);
    store(group, largest_);
  }

  void amax_with_arg(Index group) {
    float* __restrict const largest = largest_.data();
    std::int32_t* __restrict const winners = winners_.data();
    std::fill_n(largest, width_, length(group) > 0 ? -infinity : 0.0F);
    std::fill_n(winners, width_, -1);
    for (Index j = offsets_[group]; j < offsets_[group + 1]; ++j) {
      const T* const from = row(j);
      const auto position = static_cast<std::int32_t>(source(j));
      for (Index k = 0; k < width_; ++k) {
        const float value = widen(from[k]);
        const std::int32_t wins = -static_cast<std::int32_t>(value > largest[k]);  // a branch would stay scalar
        winners[k] = (position & wins) | (winners[k] & ~wins);
        largest[k] = std::max(largest[k], value);
      }
    }
    store(group, largest_);
    std::copy_n(winners, width_, arg_ + group * width_);
  }

  /// In the order that `plan_dot` promises, which is a vectorised loop's.
  static float dot_product(const T* a, const T* b, Index count) {
    constexpr Index lanes = 16;
    std::array<float, lanes> sums{};
    Index k = 0;
    for (; k + lanes <= count; k += lanes) {
      for (Index lane = 0; lane < lanes; ++lane) sums[lane] += widen(a[k + lane]) * widen(b[k + lane]);
    }
    for (Index lane = 0; k + lane < count; ++lane) sums[lane] += widen(a[k + lane]) * widen(b[k + lane]);
    for (Index half = lanes / 2; half > 0; half /= 2) {
      for (Index lane = 0; lane < half; ++lane) sums[lane] += sums[lane + half];
    }
    return sums[0];
  }

  void dot(Index group) const {
    const Index channels = width_ / heads_;
    for (Index j = offsets_[group]; j < offsets_[group + 1]; ++j) {
      for (Index head = 0; head < heads_; ++head) {
        const Index first = head * channels;
        weights_[j * heads_ + head] = narrow<T>(dot_product(self_ + group * width_ + first, row(j) + first, channels));
      }
    }
  }

  void softmax(Index group) {
    find_largest(group);
    std::fill(totals_.begin(), totals_.end(), 0.0F);
    powers_.resize(static_cast<std::size_t>(length(group) * width_));
    const Index first = offsets_[group] * width_;
    for (Index at = 0; at < std::ssize(powers_); at += width_) {
      for (Index k = 0; k < width_; ++k)
        totals_[k] += powers_[at + k] = std::exp(widen(src_[first + at + k]) - largest_[k]);
    }
    for (Index at = 0; at < std::ssize(powers_); at += width_) {
      for (Index k = 0; k < width_; ++k) weights_[first + at + k] = narrow<T>(powers_[at + k] / totals_[k]);
    }
  }

  const Workload& workload_;
  T* self_;
  const T* src_;
  T* weights_;
  Index* arg_;
  const Index* offsets_;
  const Index* sources_;
  Index width_;
  Index heads_;  ///< the weights of one update
  std::vector<float> totals_;
  std::vector<float> largest_;
  std::vector<std::int32_t> winners_;
  std::vector<float> powers_;
};

struct Job {
  const Problem& problem;
  Index tasks;

  [[nodiscard]] Index first_group(Index task) const {
    const Index* const offsets = problem.offsets.data<Index>();
    const Index groups = problem.offsets.size() - 1;
    return task == tasks ? groups
                         : std::lower_bound(offsets, offsets + groups, offsets[groups] * task / tasks) - offsets;
  }
};

template <class T>
void run_task(void* erased, Index task) {
  const Job& job = *static_cast<const Job*>(erased);
  Groups<T>(job.problem).run(job.first_group(task), job.first_group(task + 1));
}

}  // namespace

std::function<void()> csr_loop(const Problem& problem, const Executor& pool) {
  const auto task = problem.workload.dtype == DType::bfloat16 ? run_task<std::uint16_t> : run_task<float>;
  return [=, job = Job{problem, pool.concurrency}]() mutable { pool.run(pool.context, job.tasks, task, &job); };
}

}  // namespace tk::bench
