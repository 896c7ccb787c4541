// An inference backend that never touches the heap. It lays out its tensors and asks each node for its scratch before
// any data exists, and then runs the graph out of one static buffer.
#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <memory>

#include <tk/tk.hpp>

namespace {

constexpr std::int64_t words = 1000;
constexpr std::int64_t tokens = 4000;
constexpr std::int64_t sentences = 400;
constexpr std::int64_t features = 32;

alignas(64) std::byte buffer[1 << 20];

/// Hands out a part of the buffer in order. Nothing is given back but by starting again.
struct Arena {
  void* next;
  std::size_t left;

  static void* allocate(void* context, std::size_t bytes, std::size_t alignment) {
    auto& arena = *static_cast<Arena*>(context);
    void* const block = std::align(alignment, bytes, arena.next, arena.left);
    if (block == nullptr) return nullptr;
    arena.next = static_cast<std::byte*>(block) + bytes;
    arena.left -= bytes;
    return block;
  }

  static void deallocate(void* /*context*/, void* /*block*/, std::size_t /*bytes*/, std::size_t /*alignment*/) {}
};

/// Null until the tensors are placed, which is all that a query needs.
struct Tensors {
  tk::Float16* table = nullptr;
  std::int32_t* word_of_token = nullptr;
  std::int32_t* sentence_of_token = nullptr;
  tk::Float16* embedded = nullptr;
  tk::Float16* pooled = nullptr;
};

struct Node {
  const char* name;
  tk::Status (*run)(const Tensors& tensors, const tk::Options& options);
};

/// The mean of each sentence's word embeddings.
constexpr Node graph[] = {
    {"embed",
     [](const Tensors& t, const tk::Options& options) {
       return tk::index_select({t.embedded, {tokens, features}}, {t.table, {words, features}}, 0,
                               {t.word_of_token, {tokens}}, options);
     }},
    {"clear",
     [](const Tensors& t, const tk::Options& options) {
       return tk::fill({t.pooled, {sentences, features}}, 0, options);
     }},
    {"pool",
     [](const Tensors& t, const tk::Options& options) {
       return tk::index_reduce({t.pooled, {sentences, features}}, 0, {t.sentence_of_token, {tokens}},
                               {t.embedded, {tokens, features}}, tk::Reduce::mean, /*include_self=*/false, options);
     }},
};

bool succeeded(const tk::Status& status) {
  if (!status.ok()) std::printf("%s\n", status.message());
  return status.ok();
}

template <class T>
bool place(T*& tensor, std::int64_t elements, Arena& arena) {
  tensor = static_cast<T*>(Arena::allocate(&arena, static_cast<std::size_t>(elements) * sizeof(T), 64));
  return tensor != nullptr;
}

/// Word w is a row of w % 3, and token i is word i % 1000 in sentence i % 400.
bool load_inputs(const Tensors& t, const tk::Options& options) {
  for (std::int32_t i = 0; i < tokens; ++i) {
    t.word_of_token[i] = i % std::int32_t{words};
    t.sentence_of_token[i] = i % std::int32_t{sentences};
  }
  for (std::int64_t word = 0; word < words; ++word) {
    if (!succeeded(tk::fill({t.table + word * features, {features}}, word % 3, options))) return false;
  }
  return true;
}

}  // namespace

int main() {
  // oneTBB allocates for itself. A backend with a pool of its own would pass that as the executor.
  const tk::Options one_thread{.max_threads = 1};

  // Plan. The nodes run one after the other, so they share the scratch of the hungriest.
  Tensors tensors;
  std::size_t scratch_bytes = 0;
  for (const Node& node : graph) {
    std::size_t bytes = 0;
    tk::Options query = one_thread;
    query.scratch_query = &bytes;
    if (!succeeded(node.run(tensors, query))) return EXIT_FAILURE;
    std::printf("%-5s may take %6zu bytes of scratch\n", node.name, bytes);
    scratch_bytes = std::max(scratch_bytes, bytes);
  }
  Arena memory{buffer, sizeof(buffer)};
  std::byte* scratch = nullptr;
  if (!(place(tensors.table, words * features, memory) && place(tensors.word_of_token, tokens, memory) &&
        place(tensors.sentence_of_token, tokens, memory) && place(tensors.embedded, tokens * features, memory) &&
        place(tensors.pooled, sentences * features, memory) &&
        place(scratch, static_cast<std::int64_t>(scratch_bytes), memory))) {
    std::printf("the graph does not fit\n");
    return EXIT_FAILURE;
  }
  std::printf("the graph takes %zu of %zu bytes\n", sizeof(buffer) - memory.left, sizeof(buffer));

  // Run. Whatever the indices hold, no node can ask for more.
  if (!load_inputs(tensors, one_thread)) return EXIT_FAILURE;
  for (const Node& node : graph) {
    Arena arena{scratch, scratch_bytes};
    const tk::Allocator allocator{&arena, Arena::allocate, Arena::deallocate};
    tk::Options options = one_thread;
    options.allocator = &allocator;
    if (!succeeded(node.run(tensors, options))) return EXIT_FAILURE;
  }

  // The first sentence has the words 0, 400, 800, 200 and 600 twice each, whose rows are 0, 1, 2, 2 and 0.
  constexpr std::uint16_t one_in_float16 = 0x3c00;
  return tensors.pooled[0].bits == one_in_float16 ? EXIT_SUCCESS : EXIT_FAILURE;
}
