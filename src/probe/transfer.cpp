// Moving data to a device, and between devices.

#include <algorithm>
#include <array>
#include <optional>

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

void copy_to_peer(Device& from, Device& to, double seconds, Result& result) {
  // Each device is opened by a call of its own, so that a failure to open one is not blamed on the other.
  const Buffer source = from.allocate(std::min(words_to_move(from), words_to_move(to)));
  const Buffer target = to.allocate(source.words);
  if (!from.connect(to)) {
    result.outcome = Outcome::not_applicable;
    return;
  }
  const Fill sent{Pattern::noise, 3};
  from.fill(source, sent);
  to.fill(target, {Pattern::zeros});
  result.measures["rate"] = gigabytes_per_second(source.bytes(), seconds, [&] {
    const double time = from.copy(target, source);
    expect_none(to.count_wrong(target, sent), "after a copy from " + from.part().name + " to " + to.part().name);
    return time;
  });
}

// What the pairs have shown of one device.
struct PeerRecord {
  std::vector<double> rates;
  Results failures;
  std::optional<Result> ending;  // why it takes no further part
};

// A copy that hangs stops the sender, whichever end is at fault. So both are asked whether they still answer.
void blame_for_hang(const Hang& hang, Parts ends, std::array<PeerRecord*, 2> records) {
  const std::string copy = "a copy from " + ends[0]->part().name + " to " + ends[1]->part().name;
  Results verdicts = hang.device == nullptr ? check_alive(ends, copy) : Results(2);
  const bool both_answer = verdicts[0].outcome < Outcome::error && verdicts[1].outcome < Outcome::error;
  for (std::size_t end = 0; end < 2; ++end) {
    if (hang.device == ends[end].get()) {
      records.at(end)->ending = {.outcome = Outcome::hung, .detail = hang.what()};
    } else if (hang.device == nullptr && both_answer) {
      records.at(end)->ending = {.outcome = Outcome::hung,
                                 .detail = copy + " hung; either end or the link may be at fault"};
    } else if (verdicts[end].outcome >= Outcome::error) {
      records.at(end)->ending = verdicts[end];
    } else if (!ends[end]->usable()) {
      records.at(end)->ending = {.outcome = Outcome::unknown, .detail = "it is stuck in " + copy + ", but answers"};
    }
  }
}

void test_pair(Parts ends, std::array<PeerRecord*, 2> records, double seconds) {
  const Result pair = attempt({}, [&](Result& result) {
    try {
      copy_to_peer(*ends[0], *ends[1], seconds, result);
    } catch (const Hang& hang) {
      blame_for_hang(hang, ends, records);
      result.outcome = Outcome::not_applicable;
    }
  });
  for (PeerRecord* record : records) {
    if (pair.outcome == Outcome::pass) record->rates.push_back(pair.measures.at("rate"));
    if (pair.outcome > Outcome::pass) record->failures.push_back(pair);
  }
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
  std::vector<PeerRecord> records(count);
  for (std::size_t from = 0; from < count; ++from) {
    for (std::size_t to = 0; to < count; ++to) {
      if (from == to || records[from].ending || records[to].ending) continue;
      test_pair(std::array{devices[from], devices[to]}, {&records[from], &records[to]},
                effort.seconds / static_cast<double>(count * (count - 1)));
    }
  }
  // A device that is in more failed pairs than any other clears its partners.
  const auto failed_pairs = [](const PeerRecord& each) { return each.failures.size(); };
  const std::size_t most = count == 0 ? 0 : failed_pairs(std::ranges::max(records, {}, failed_pairs));
  const bool one_culprit = std::ranges::count(records, most, failed_pairs) == 1;
  Results results;
  results.reserve(count);
  for (std::size_t i = 0; i < count; ++i) {
    const auto& [rates, failures, ending] = records[i];
    Result result{.outcome = Outcome::not_applicable, .detail = "it has no direct path to another"};
    if (!rates.empty())
      result = {.measures = {{"peer_gbytes", middle(rates)}, {"slowest_peer_gbytes", std::ranges::min(rates)}}};
    if (most > 0 && failures.size() == most) result = std::ranges::max(failures, {}, &Result::outcome);
    if (result.outcome == Outcome::wrong && !one_culprit) {
      result.outcome = Outcome::error;
      result.detail += "; either end or the link may be at fault";
    }
    if (ending && ending->outcome > result.outcome) result = *ending;
    result.part = devices[i]->part();
    results.push_back(std::move(result));
  }
  return results;
}

}  // namespace gpumend::probe
