// A sum over all devices.

#include <algorithm>
#include <bit>

#include "probe/tests.h"

namespace gpumend::probe {
namespace {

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

void reduce_and_check(Parts devices, const Effort& effort, const AllReduce& all_reduce, Result& result) {
  const auto count = static_cast<std::uint32_t>(devices.size());
  const std::size_t side = std::ranges::min(devices, {}, &Device::matrix_side)->matrix_side();
  std::vector<Buffer> terms;
  std::vector<Buffer> sums;
  for (const auto& device : devices) {
    terms.push_back(device->allocate(4 * side * side));
    sums.push_back(device->allocate(terms.back().words));
    device->fill(terms.back(), {Pattern::whole_numbers, static_cast<std::uint32_t>(terms.size())});
    device->fill(sums.back(), {Pattern::ones});
  }
  // The host checks one device's first result. All others must equal that.
  const Buffer seen = devices.front()->allocate_on_host(sums.front().words);
  all_reduce(terms, sums);
  devices.front()->copy(seen, sums.front());
  expect_none(count_wrong_sums(seen, count), "in the sum");
  const std::uint64_t right = devices.front()->checksum(sums.front());
  const auto check_all = [&] {
    for (std::size_t i = 0; i < count; ++i) {
      if (devices[i]->checksum(sums[i]) != right) throw WrongResults("the sum was wrong on " + devices[i]->part().name);
    }
  };
  check_all();
  const double rate = gigabytes_per_second(seen.bytes(), effort.seconds, [&] {
    const double time = all_reduce(terms, sums);
    check_all();
    return time;
  });
  // Bus bandwidth, as nccl-tests defines it. One device has no bus.
  if (count > 1) result.measures["all_reduce_gbytes"] = rate * 2 * (count - 1) / count;
  result.measures["devices"] = count;
}

// Runs `work` for all indexes in parallel. When all have ended, it rethrows the first failure.
void in_parallel(std::size_t count, const std::function<void(std::size_t)>& work) {
  std::vector<std::future<void>> running;
  running.reserve(count);
  for (std::size_t i = 0; i < count; ++i) running.push_back(std::async(std::launch::async, work, i));
  for (auto& each : running) each.get();
}

// Each device fetches one share of every other's terms and sums it. Then each fetches the other shares of the sum.
double reduce_by_copies(Parts devices, const std::vector<Buffer>& terms, const std::vector<Buffer>& sums) {
  const std::size_t count = devices.size();
  const std::size_t words = terms.front().words;
  const auto start_of = [&](std::size_t index) { return index * words / count; };
  const auto share = [&](const Buffer& whole, std::size_t index) {
    return whole.slice(start_of(index), start_of(index + 1) - start_of(index));
  };
  const Stopwatch clock;
  in_parallel(count, [&](std::size_t i) {
    const Buffer own = share(sums[i], i);
    // The rest of its sums is free until the second phase. No share is larger than the last.
    const Buffer fetched = sums[i].slice(i + 1 == count ? 0 : words - own.words, own.words);
    devices[i]->copy(own, share(terms[i], i));
    for (std::size_t step = 1; step < count; ++step) {
      devices[i]->copy(fetched, share(terms[(i + step) % count], i));
      devices[i]->add(own, fetched);
    }
  });
  in_parallel(count, [&](std::size_t i) {
    for (std::size_t step = 1; step < count; ++step) {
      const std::size_t owner = (i + step) % count;
      devices[i]->copy(share(sums[i], owner), share(sums[owner], owner));
    }
  });
  return clock.seconds();
}

}  // namespace

AllReduce builtin_all_reduce(Parts devices) {
  return [devices, connected = false](const std::vector<Buffer>& terms, const std::vector<Buffer>& sums) mutable {
    for (std::size_t i = 0; !connected && i < devices.size(); ++i) {
      // With no direct path, the copies go through the host.
      for (const auto& peer : devices) std::ignore = peer != devices[i] && devices[i]->connect(*peer);
    }
    connected = true;
    return reduce_by_copies(devices, terms, sums);
  };
}

Results test_all_reduce(Parts devices, const Effort& effort, const AllReduce& all_reduce) {
  const Result whole = attempt({}, [&](Result& result) {
    try {
      reduce_and_check(devices, effort, all_reduce, result);
    } catch (const Hang& hang) {
      if (hang.device != nullptr) result.part = hang.device->part();
      throw;
    }
  });
  if (whole.outcome == Outcome::pass || whole.outcome == Outcome::wrong || whole.part.kind != "host") return {whole};
  // One device that stops makes all the others wait. If all still answer, the fault is the node's.
  Results culprits = check_alive(devices, "an all-reduce");
  std::erase_if(culprits, [](const Result& each) { return each.outcome < Outcome::error; });
  // If none of several devices answers, the driver is stuck, and no single device can be blamed.
  const bool driver_stuck = whole.outcome == Outcome::hung && devices.size() > 1 && culprits.size() == devices.size();
  return culprits.empty() || driver_stuck ? Results{whole} : culprits;
}

}  // namespace gpumend::probe
