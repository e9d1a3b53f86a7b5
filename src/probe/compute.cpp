#include <algorithm>
#include <bit>
#include <cmath>

#include "probe/tests.h"

namespace gpumend::probe {
namespace {

constexpr Fill exact_a{Pattern::whole_numbers, 1};
constexpr Fill exact_b{Pattern::whole_numbers, 2};

double element(Fill fill, std::size_t index) { return std::bit_cast<float>(word_at(fill, index)); }
double weight(std::size_t column) { return static_cast<double>(1 + (scramble(column) % 1021)); }

// What each row of the exact product gives when its columns are weighted and summed (Freivalds' check). That takes
// n * n steps where the product takes n * n * n, and any one wrong element changes it.
std::vector<double> weighted_rows(std::size_t side) {
  std::vector<double> inner(side);
  for (std::size_t j = 0; j < side; ++j) {
    const double factor = weight(j);
    for (std::size_t k = 0; k < side; ++k) inner[k] += factor * element(exact_b, (j * side) + k);
  }
  std::vector<double> rows(side);
  for (std::size_t i = 0; i < side; ++i) {
    for (std::size_t k = 0; k < side; ++k) rows[i] += element(exact_a, (i * side) + k) * inner[k];
  }
  return rows;
}

// Everything is allocated before the load starts, because the driver may refuse to allocate once another GPU has hung.
struct Matrices {
  explicit Matrices(Device& device)
      : product(device.allocate(device.matrix_side() * device.matrix_side())),
        seen(device.allocate_on_host(product.words)),
        whole_a(device.matrix(exact_a)),
        whole_b(device.matrix(exact_b)),
        a(device.matrix({Pattern::fractions, 3})),
        b(device.matrix({Pattern::fractions, 4})) {}

  Buffer product;
  Buffer seen;
  Buffer whole_a;
  Buffer whole_b;
  Buffer a;
  Buffer b;
};

void check_known_answer(Device& device, const Matrices& matrices, const std::vector<double>& rows,
                        const std::string& when) {
  const std::size_t side = rows.size();
  device.fill(matrices.product, {Pattern::ones});
  device.multiply(matrices.product, matrices.whole_a, matrices.whole_b);
  const Buffer& seen = matrices.seen;
  device.copy(seen, matrices.product);
  std::vector<double> weights(side);
  for (std::size_t j = 0; j < side; ++j) weights[j] = weight(j);
  for (std::size_t i = 0; i < side; ++i) {
    double sum = 0;
    bool whole = true;
    for (std::size_t j = 0; j < side; ++j) {
      const double value = std::bit_cast<float>(seen.data()[(i * side) + j]);
      sum += value * weights[j];
      whole = whole && value == std::trunc(value);
    }
    if (sum != rows[i] || !whole)
      throw WrongResults("row " + std::to_string(i) + " of a product with a known answer was wrong " + when);
  }
}

// Returns the checksum of the rounded product.
std::uint64_t stress(Device& device, const Effort& effort, Result& result) {
  const Method method = device.prepare_to_multiply();
  result.implementation = method.implementation;
  result.detail = method.note;
  const std::size_t side = device.matrix_side();
  const std::vector<double> rows = weighted_rows(side);
  const Matrices matrices(device);
  check_known_answer(device, matrices, rows, "before the load");
  result.load_began = true;

  std::uint64_t first = 0;
  // A GPU slows as it warms up, so only the later half is timed.
  double timed_seconds = 0;
  double timed_products = 0;
  const Stopwatch clock;
  for (std::uint64_t round = 0; round < 2 || timed_products == 0 || clock.seconds() < effort.seconds; ++round) {
    const double time = device.multiply(matrices.product, matrices.a, matrices.b);
    const std::uint64_t sum = device.checksum(matrices.product);
    if (round == 0) first = sum;
    if (sum != first)
      throw WrongResults("product " + std::to_string(round + 1) + " differs from the first, of the same matrices");
    if (clock.seconds() < effort.seconds / 2) continue;
    timed_seconds += time;
    ++timed_products;
  }
  // The built-in kernel's rate has a name of its own, so that nothing compares it with cuBLASLt's.
  result.measures[method.implementation == builtin ? "builtin_gflops" : "gflops"] =
      2 * std::pow(static_cast<double>(side), 3) * timed_products / timed_seconds / 1e9;
  check_known_answer(device, matrices, rows, "after the load");
  return first;
}

void compare_siblings(Results& results, const std::vector<std::uint64_t>& sums) {
  // Two implementations round differently.
  const auto family = [](const Result& each) { return each.part.model + "\n" + each.implementation; };
  std::map<std::string, std::map<std::uint64_t, std::size_t>> votes;
  std::map<std::string, std::size_t> voters;
  for (std::size_t i = 0; i < results.size(); ++i) {
    if (results[i].outcome != Outcome::pass) continue;
    ++votes[family(results[i])][sums[i]];
    ++voters[family(results[i])];
  }
  for (std::size_t i = 0; i < results.size(); ++i) {
    Result& result = results[i];
    const auto& tally = votes[family(result)];
    const auto majority = [&](const auto& each) { return each.second * 2 > voters[family(result)]; };
    if (result.outcome != Outcome::pass || majority(*tally.find(sums[i]))) continue;
    const bool outvoted = std::ranges::any_of(tally, majority);
    result.outcome = outvoted ? Outcome::wrong : Outcome::error;
    result.detail = outvoted ? "its product differs from that of most of its siblings"
                             : "its product differs from a sibling's, and there is no majority to say which is wrong";
  }
}

// If several GPUs are all wrong in the same row of their first product, the kernel or the compiler is at fault. That
// must not get every GPU of a fleet replaced.
void excuse_a_common_mistake(Results& results) {
  const auto is_same = [&](const Result& each) {
    return each.part.kind == "gpu" && each.outcome == Outcome::wrong && !each.load_began &&
           each.detail == results.front().detail;
  };
  if (results.size() < 2 || !std::ranges::all_of(results, is_same)) return;
  for (Result& each : results) {
    each.outcome = Outcome::unknown;
    each.detail += " on every GPU alike, which points to the software and not to the GPUs";
  }
}

}  // namespace

Results test_compute(Parts devices, const Effort& effort) {
  std::vector<std::uint64_t> sums(devices.size());
  Results results =
      on_all(devices, [&](std::size_t i, Result& result) { sums[i] = stress(*devices[i], effort, result); });
  compare_siblings(results, sums);
  excuse_a_common_mistake(results);
  return results;
}

}  // namespace gpumend::probe
