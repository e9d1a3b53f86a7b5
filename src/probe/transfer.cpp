// Moving data to a device, between devices, and among all of them.

#include <algorithm>
#include <bit>

#include "probe/tests.h"

namespace gpumend::probe {
namespace {

// As large as the device's matrix: 256 MiB on a GPU, where that reaches the link's full rate.
std::size_t words_to_move(const Device& device) { return device.matrix_side() * device.matrix_side(); }

std::span<std::uint32_t> words_of(const Buffer& buffer) { return {buffer.data(), buffer.words}; }

void move_both_ways(Device& device, double seconds, Result& result) {
  const Buffer near = device.allocate_on_host(words_to_move(device));
  const Buffer far = device.allocate(near.words);
  const Fill sent{Pattern::noise, 1};
  fill_on_host(words_of(near), sent);
  result.measures["to_device_gbytes"] = gigabytes_per_second(near.bytes(), seconds, [&] {
    const double time = device.copy(far, near);
    expect_none(device.count_wrong(far, sent), "after a copy from the host");
    return time;
  });
  const Fill fetched{Pattern::noise, 2};
  device.fill(far, fetched);
  result.measures["from_device_gbytes"] =
      gigabytes_per_second(near.bytes(), seconds, [&] { return device.copy(near, far); });
  expect_none(count_wrong_on_host(words_of(near), fetched), "after a copy to the host");
}

Result send(Device& from, Device& to, double seconds) {
  return attempt({}, [&](Result& result) {
    if (!from.connect(to)) {
      result.outcome = Outcome::not_applicable;
      return;
    }
    const Buffer source = from.allocate(words_to_move(from));
    const Buffer target = to.allocate(source.words);
    const Fill sent{Pattern::noise, 3};
    from.fill(source, sent);
    to.fill(target, {Pattern::zeros});
    result.measures["rate"] = gigabytes_per_second(source.bytes(), seconds, [&] {
      const double time = from.copy(target, source);
      expect_none(to.count_wrong(target, sent), "after a copy from " + from.part().name + " to " + to.part().name);
      return time;
    });
  });
}

// The sum of `count` devices' whole numbers, whose seeds count from 1.
std::uint64_t count_wrong_sums(const Buffer& sums, std::uint32_t count) {
  std::uint64_t wrong = 0;
  for (std::size_t i = 0; i < sums.words; ++i) {
    float expected = 0;
    for (std::uint32_t seed = 1; seed <= count; ++seed)
      expected += std::bit_cast<float>(word_at({Pattern::whole_numbers, seed}, i));
    wrong += sums.data()[i] != std::bit_cast<std::uint32_t>(expected) ? 1U : 0U;
  }
  return wrong;
}

}  // namespace

Results test_transfers(Parts devices, const Effort& effort) {
  Results results;
  results.reserve(devices.size());
  const double each = effort.seconds / 2 / static_cast<double>(devices.size());
  for (const auto& device : devices)
    results.push_back(attempt(device->part(), [&](Result& result) { move_both_ways(*device, each, result); }));
  return results;
}

Results test_peers(Parts devices, const Effort& effort) {
  const std::size_t count = devices.size();
  std::vector<std::vector<double>> rates(count);
  std::vector<Results> failures(count);
  for (std::size_t from = 0; from < count; ++from) {
    for (std::size_t to = 0; to < count; ++to) {
      if (from == to) continue;
      const Result pair = send(*devices[from], *devices[to], effort.seconds / static_cast<double>(count * count));
      for (const std::size_t end : {from, to}) {
        if (pair.outcome == Outcome::pass) rates[end].push_back(pair.measures.at("rate"));
        if (pair.outcome > Outcome::pass) failures[end].push_back(pair);
      }
    }
  }
  // A device that is in more failed pairs than any other clears its partners.
  const std::size_t most = count == 0 ? 0 : std::ranges::max(failures, {}, &Results::size).size();
  const bool one_culprit = std::ranges::count(failures, most, &Results::size) == 1;
  Results results;
  results.reserve(count);
  for (std::size_t i = 0; i < count; ++i) {
    Result result{.outcome = Outcome::not_applicable, .detail = "it has no direct path to another"};
    if (!rates[i].empty())
      result = {.measures = {{"peer_gbytes", middle(rates[i])}, {"slowest_peer_gbytes", std::ranges::min(rates[i])}}};
    if (most > 0 && failures[i].size() == most) result = std::ranges::max(failures[i], {}, &Result::outcome);
    if (result.outcome == Outcome::wrong && !one_culprit) {
      result.outcome = Outcome::error;
      result.detail += "; either end or the link may be at fault";
    }
    result.part = devices[i]->part();
    results.push_back(std::move(result));
  }
  return results;
}

Results test_all_reduce(Parts devices, const Effort& effort, const AllReduce& all_reduce) {
  return {attempt({}, [&](Result& result) {
    const auto count = static_cast<std::uint32_t>(devices.size());
    std::vector<Buffer> terms;
    std::vector<Buffer> sums;
    for (const auto& device : devices) {
      terms.push_back(device->allocate(4 * words_to_move(*devices.front())));
      sums.push_back(device->allocate(terms.back().words));
      device->fill(terms.back(), {Pattern::whole_numbers, static_cast<std::uint32_t>(terms.size())});
      device->fill(sums.back(), {Pattern::ones});
    }
    // The host checks one device's first result. All others must equal that.
    all_reduce(terms, sums);
    const Buffer seen = devices.front()->allocate_on_host(sums.front().words);
    devices.front()->copy(seen, sums.front());
    expect_none(count_wrong_sums(seen, count), "in the sum");
    const std::uint64_t right = devices.front()->checksum(sums.front());
    const double rate = gigabytes_per_second(seen.bytes(), effort.seconds, [&] {
      const double time = all_reduce(terms, sums);
      for (std::size_t i = 0; i < count; ++i) {
        if (devices[i]->checksum(sums[i]) != right)
          throw WrongResults("the sum was wrong on " + devices[i]->part().name);
      }
      return time;
    });
    // Bus bandwidth, as nccl-tests defines it. One device has no bus.
    if (count > 1) result.measures["all_reduce_gbytes"] = rate * 2 * (count - 1) / count;
    result.measures["devices"] = count;
  })};
}

}  // namespace gpumend::probe
