#include "probe/sweep.h"

#include <algorithm>
#include <numeric>
#include <sstream>
#include <utility>

#include "probe/tests.h"

namespace gpumend::probe {
namespace {

constexpr std::size_t warm_ups = 2;
constexpr std::size_t most_turns = 100;
// With fewer turns, the p95 would simply be the worst time.
constexpr std::size_t usual_turns = 20;
constexpr std::size_t fewest_turns = 5;
constexpr std::size_t rail_bytes = 256U << 20U;
constexpr std::size_t word_bytes = sizeof(std::uint32_t);

// One collective of one size, as one rank sees it.
class Exchange {
 public:
  Exchange(Device& device, Collective collective, std::size_t rank, std::size_t ranks, std::size_t bytes)
      : device_(&device),
        collective_(collective),
        rank_(static_cast<std::uint32_t>(rank)),
        ranks_(static_cast<std::uint32_t>(ranks)),
        words_(bytes / word_bytes / shares()) {}

  [[nodiscard]] std::size_t bytes() const { return words_ * shares() * word_bytes; }

  [[nodiscard]] double bus_factor() const {
    return (collective_ == Collective::all_reduce ? 2.0 : 1.0) * (ranks_ - 1) / ranks_;
  }

  void prepare(const Buffer& sent) {
    for (std::uint32_t to = 0; to < (collective_ == Collective::all_to_all ? ranks_ : 1); ++to) {
      device_->fill(sent.slice(to * words_, words_),
                    collective_ == Collective::all_reduce ? Fill{Pattern::multiples, rank_ + 1} : piece(rank_, to));
    }
  }

  void clear(const Buffer& received) { device_->fill(received.slice(0, words_ * shares()), {Pattern::zeros}); }

  double run(Transport& transport, const Buffer& sent, const Buffer& received) {
    const double time = timed([&] { transport.run(collective_, sent, received, words_); });
    std::uint64_t wrong = 0;
    for (std::uint32_t from = 0; from < shares(); ++from) {
      const Fill sum{Pattern::multiples, ranks_ * (ranks_ + 1) / 2};
      wrong += device_->count_wrong(received.slice(from * words_, words_),
                                    collective_ == Collective::all_reduce ? sum : piece(from, rank_));
    }
    expect_none(wrong, std::string("in an ") + collective_names.at(static_cast<std::size_t>(collective_)) + " of " +
                           std::to_string(bytes()) + " bytes");
    return time;
  }

 private:
  [[nodiscard]] std::size_t shares() const { return collective_ == Collective::all_reduce ? 1 : ranks_; }

  [[nodiscard]] Fill piece(std::uint32_t from, std::uint32_t to) const {
    return {Pattern::noise, collective_ == Collective::all_gather ? from : (from * ranks_) + to};
  }

  Device* device_;
  Collective collective_;
  std::uint32_t rank_;
  std::uint32_t ranks_;
  std::size_t words_;
};

class Harness {
 public:
  Harness(const RankSetup& seat, SweepReport& report) : seat_(&seat), report_(&report) {}

  bool allocate(std::size_t bytes) {
    const std::vector<std::string>& hosts = seat_->hosts;
    const auto neighbours = static_cast<std::size_t>(std::ranges::count(hosts, hosts.at(seat_->ranks->rank())));
    const Result made = attempt({}, [&](Result&) {
      // MPI takes a third buffer of its own, and a host's ranks share its memory.
      const bool on_gpu = seat_->device->part().kind == "gpu";
      if (bytes * (on_gpu ? 2 : 3 * neighbours) > seat_->device->free_bytes())
        throw DeviceError("there is not enough memory; lower --max-size", false);
      sent_ = seat_->device->allocate(bytes / word_bytes);
      received_ = seat_->device->allocate(bytes / word_bytes);
    });
    return agree(*seat_->ranks, made, *report_);
  }

  // Rails are measured first, since a dead rail would make every other collective fail.
  bool measure_rails(std::size_t bytes) {
    const std::vector<std::string>& hosts = seat_->hosts;
    const std::size_t rank = seat_->ranks->rank();
    const auto rails = static_cast<std::size_t>(std::ranges::count(hosts, hosts.front()));
    const std::size_t own = place_of(rank, hosts);
    std::size_t position = 0;
    for (std::size_t each = 0; each < rank; ++each) position += place_of(each, hosts) == own ? 1U : 0U;
    Exchange exchange(*seat_->device, Collective::all_reduce, position, hosts.size() / rails,
                      std::min(bytes, rail_bytes));
    for (const std::vector<double>& times : measure(exchange, *seat_->rail, own, rails))
      report_->rails.push_back({.bus_gbytes = times.empty() ? 0 : row_of(exchange, times).bus_gbytes});

    std::string names;
    for (const Adapter& each : seat_->adapters) names += each.name + "\n" + each.interface + "\n" + each.guid + "\n";
    const std::vector<std::string> all = seat_->ranks->gather(names);
    for (std::size_t each = 0; each < all.size(); ++each) {
      std::istringstream lines(all[each]);
      for (Adapter adapter{hosts[each]}; std::getline(lines, adapter.name) && std::getline(lines, adapter.interface) &&
                                         std::getline(lines, adapter.guid);)
        report_->rails[place_of(each, hosts)].adapters.push_back(adapter);
    }
    return agree(*seat_->ranks, own_, *report_);
  }

  bool measure_all(Collective collective, std::size_t bytes) {
    Exchange exchange(*seat_->device, collective, seat_->ranks->rank(), seat_->hosts.size(), bytes);
    if (exchange.bytes() == 0) return true;
    const std::vector<double> times = measure(exchange, *seat_->all, 0, 1).front();
    if (times.empty()) return agree(*seat_->ranks, own_, *report_);
    report_->rows.push_back(row_of(exchange, times));
    report_->rows.back().collective = collective;
    return true;
  }

 private:
  // Several groups may run side by side. Returns the time of each turn of each on its slowest rank, or no times
  // for a group that failed.
  std::vector<std::vector<double>> measure(Exchange& exchange, Transport& transport, std::size_t own,
                                           std::size_t groups) {
    std::vector<std::vector<double>> times(groups);
    std::vector<double> failed(groups);
    const auto step = [&](const std::function<void()>& work) {
      std::vector<double> shared(groups);
      if (failed[own] == 0) own_ = attempt({}, [&](Result&) { work(); });
      failed[own] = std::max(failed[own], own_.outcome == Outcome::pass ? 0.0 : 1.0);
      shared[own] = std::exchange(last_time_, 0);
      shared.insert(shared.end(), failed.begin(), failed.end());
      seat_->ranks->maximize(shared);
      failed.assign(shared.begin() + static_cast<std::ptrdiff_t>(groups), shared.end());
      shared.resize(groups);
      return shared;
    };
    step([&] { exchange.prepare(sent_); });
    double spent = 0;
    for (std::size_t turn = 0; turn < warm_ups + most_turns && std::ranges::count(failed, 0) > 0; ++turn) {
      if ((turn >= warm_ups + usual_turns && spent > 0.1) || (turn >= warm_ups + fewest_turns && spent > 2)) break;
      step([&] { exchange.clear(received_); });  // which also starts all at once
      const std::vector<double> took = step([&] { last_time_ = exchange.run(transport, sent_, received_); });
      if (turn < warm_ups) continue;
      for (std::size_t group = 0; group < groups; ++group) times[group].push_back(took[group]);
      spent += std::ranges::max(took);
    }
    for (std::size_t group = 0; group < groups; ++group) {
      if (failed[group] > 0) times[group].clear();
    }
    return times;
  }

  static SweepReport::Row row_of(const Exchange& exchange, std::vector<double> times) {
    std::ranges::sort(times);
    const auto microseconds_at = [&](std::size_t percent) {
      return 1e6 * times[(((times.size() * percent) + 99) / 100) - 1];
    };
    const double mean = std::reduce(times.begin(), times.end()) / static_cast<double>(times.size());
    const double rate = static_cast<double>(exchange.bytes()) / std::max(mean, 1e-9) / 1e9;
    return {Collective::all_reduce,      exchange.bytes(), microseconds_at(50), microseconds_at(95), rate,
            rate * exchange.bus_factor()};
  }

  const RankSetup* seat_;
  SweepReport* report_;
  Buffer sent_;
  Buffer received_;
  Result own_;
  double last_time_ = 0;
};

}  // namespace

std::size_t place_of(std::size_t rank, const std::vector<std::string>& hosts) {
  return static_cast<std::size_t>(std::ranges::count(std::span(hosts).first(rank), hosts.at(rank)));
}

bool agree(Ranks& ranks, const Result& own, SweepReport& report) {
  const std::vector<std::string> all = ranks.gather(static_cast<char>(own.outcome) + own.detail);
  const auto worst = std::ranges::max_element(all, {}, [](const std::string& each) { return each.front(); });
  report.outcome = static_cast<Outcome>(worst->front());
  if (report.outcome == Outcome::pass) return true;
  const auto rank = static_cast<std::size_t>(worst - all.begin());
  report.detail = "rank " + std::to_string(rank) + " on " + report.hosts.at(rank) + ": " + worst->substr(1);
  return false;
}

SweepReport run_sweep(const RankSetup& seat, const SweepOptions& options) {
  SweepReport report{.model = seat.device->part().model, .hosts = seat.hosts};
  Harness harness(seat, report);
  if (!harness.allocate(options.max_bytes) || (seat.rail != nullptr && !harness.measure_rails(options.max_bytes)))
    return report;
  for (const Collective collective : {Collective::all_reduce, Collective::all_gather, Collective::all_to_all}) {
    for (std::size_t bytes = options.min_bytes; bytes <= options.max_bytes; bytes *= 2) {
      if (!harness.measure_all(collective, bytes)) return report;
    }
  }
  return report;
}

}  // namespace gpumend::probe
