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

void check_known_answer(Device& device, const Buffer& product, const std::vector<double>& rows,
                        const std::string& when) {
  const std::size_t side = rows.size();
  device.fill(product, {Pattern::ones});
  device.multiply(product, device.matrix(exact_a), device.matrix(exact_b));
  const Buffer seen = device.allocate_on_host(product.words);
  device.copy(seen, product);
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
  const std::size_t side = device.matrix_side();
  const std::vector<double> rows = weighted_rows(side);
  const Buffer product = device.allocate(side * side);
  check_known_answer(device, product, rows, "before the load");

  const Buffer a = device.matrix({Pattern::fractions, 3});
  const Buffer b = device.matrix({Pattern::fractions, 4});
  std::uint64_t first = 0;
  double spent = 0;
  // A GPU slows as it warms up, so only the later half is timed.
  double timed_seconds = 0;
  double timed_products = 0;
  for (std::uint64_t round = 0; round < 2 || spent < effort.seconds; ++round) {
    const double time = device.multiply(product, a, b);
    const std::uint64_t sum = device.checksum(product);
    if (round == 0) first = sum;
    if (sum != first)
      throw WrongResults("product " + std::to_string(round + 1) + " differs from the first, of the same matrices");
    spent += time;
    timed_seconds += spent > effort.seconds / 2 ? time : 0;
    timed_products += spent > effort.seconds / 2 ? 1 : 0;
  }
  result.measures["gflops"] = 2 * std::pow(static_cast<double>(side), 3) * timed_products / timed_seconds / 1e9;
  check_known_answer(device, product, rows, "after the load");
  return first;
}

void compare_siblings(Results& results, const std::vector<std::uint64_t>& sums) {
  std::map<std::string, std::map<std::uint64_t, std::size_t>> votes;
  std::map<std::string, std::size_t> voters;
  for (std::size_t i = 0; i < results.size(); ++i) {
    if (results[i].outcome != Outcome::pass) continue;
    ++votes[results[i].part.model][sums[i]];
    ++voters[results[i].part.model];
  }
  for (std::size_t i = 0; i < results.size(); ++i) {
    Result& result = results[i];
    const auto& tally = votes[result.part.model];
    const auto majority = [&](const auto& each) { return each.second * 2 > voters[result.part.model]; };
    if (result.outcome != Outcome::pass || majority(*tally.find(sums[i]))) continue;
    const bool outvoted = std::ranges::any_of(tally, majority);
    result.outcome = outvoted ? Outcome::wrong : Outcome::error;
    result.detail = outvoted ? "its product differs from that of most of its siblings"
                             : "its product differs from a sibling's, and there is no majority to say which is wrong";
  }
}

}  // namespace

Results test_compute(Parts devices, const Effort& effort) {
  std::vector<std::uint64_t> sums(devices.size());
  Results results =
      on_all(devices, [&](std::size_t i, Result& result) { sums[i] = stress(*devices[i], effort, result); });
  compare_siblings(results, sums);
  return results;
}

}  // namespace gpumend::probe
