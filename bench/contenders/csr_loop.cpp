#include "contenders/csr_loop.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <limits>
#include <vector>

#include <Eigen/Core>

namespace tk::bench {
namespace {

using Index = std::int64_t;

constexpr float infinity = std::numeric_limits<float>::infinity();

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
        largest_(totals_) {}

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
  [[nodiscard]] const T* row(Index j) const { return src_ + source(j) * width_; }
  [[nodiscard]] Index length(Index group) const { return offsets_[group + 1] - offsets_[group]; }

  void store(Index group, const std::vector<float>& values) const {
    std::transform(values.begin(), values.end(), self_ + group * width_, [](float value) { return T(value); });
  }

  void sum(Index group) {
    float* __restrict const totals = totals_.data();
    const Index channels = width_ / heads_;
    std::fill_n(totals, width_, 0.0F);
    for (Index j = offsets_[group]; j < offsets_[group + 1]; ++j) {
      const T* const from = row(j);
      if (weights_ == nullptr) {
        for (Index k = 0; k < width_; ++k) totals[k] += float(from[k]);
      } else if (channels == 1) {
        for (Index k = 0; k < width_; ++k) totals[k] += float(from[k]) * float(weights_[j * width_ + k]);
      } else {
        for (Index head = 0; head < heads_; ++head) {
          const auto weight = float(weights_[j * heads_ + head]);
          for (Index k = head * channels; k < (head + 1) * channels; ++k) totals[k] += float(from[k]) * weight;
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
      for (Index k = 0; k < width_; ++k) largest[k] = float(from[k]) > largest[k] ? float(from[k]) : largest[k];
    }
  }

  void amax(Index group) {
    find_largest(group);
    store(group, largest_);
  }

  void amax_with_arg(Index group) {
    const Index width = width_;  // which a store to `arg` could otherwise change
    float* __restrict const largest = largest_.data();
    Index* __restrict const winners = arg_ + group * width;
    std::fill_n(largest, width, length(group) > 0 ? -infinity : 0.0F);
    std::fill_n(winners, width, -1);
    for (Index j = offsets_[group]; j < offsets_[group + 1]; ++j) {
      const T* const from = row(j);
      const Index position = source(j);
      for (Index k = 0; k < width; ++k) {
        const auto value = float(from[k]);
        winners[k] = value > largest[k] ? position : winners[k];
        largest[k] = value > largest[k] ? value : largest[k];
      }
    }
    store(group, largest_);
  }

  /// In the order that `plan_dot` promises, which is a vectorised loop's.
  static float dot_product(const T* a, const T* b, Index count) {
    constexpr Index lanes = 16;
    std::array<float, lanes> sums{};
    Index k = 0;
    for (; k + lanes <= count; k += lanes) {
      for (Index lane = 0; lane < lanes; ++lane) sums[lane] += float(a[k + lane]) * float(b[k + lane]);
    }
    for (Index lane = 0; k + lane < count; ++lane) sums[lane] += float(a[k + lane]) * float(b[k + lane]);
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
        weights_[j * heads_ + head] = T(dot_product(self_ + group * width_ + first, row(j) + first, channels));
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
        totals_[k] += powers_[at + k] = std::exp(float(src_[first + at + k]) - largest_[k]);
    }
    for (Index at = 0; at < std::ssize(powers_); at += width_) {
      for (Index k = 0; k < width_; ++k) weights_[first + at + k] = T(powers_[at + k] / totals_[k]);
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
  const auto task = problem.workload.dtype == DType::bfloat16 ? run_task<Eigen::bfloat16> : run_task<float>;
  return [=, job = Job{problem, pool.concurrency}]() mutable { pool.run(pool.context, job.tasks, task, &job); };
}

}  // namespace tk::bench
