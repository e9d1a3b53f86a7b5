// The harness on threads, with faults that no real transport can be made to have.

#include "probe/sweep.h"

#include <barrier>
#include <thread>

#include "drivers/fabric/sweep_output.h"
#include "support/evidence.h"

namespace gpumend::probe {
namespace {

// Lets each member see what all have put in.
template <class T>
class Table {
 public:
  explicit Table(std::size_t members) : slots_(members), barrier_(static_cast<std::ptrdiff_t>(members)) {}
  std::vector<T> share(std::size_t member, T own) {
    slots_[member] = std::move(own);
    barrier_.arrive_and_wait();
    std::vector<T> all = slots_;
    barrier_.arrive_and_wait();
    return all;
  }

 private:
  std::vector<T> slots_;
  std::barrier<> barrier_;
};

struct Thread : Ranks {
  std::size_t number = 0;
  Table<std::vector<double>>* numbers = nullptr;
  Table<std::string>* texts = nullptr;

  [[nodiscard]] std::size_t rank() const override { return number; }
  void maximize(std::span<double> values) override {
    for (const auto& each : numbers->share(number, {values.begin(), values.end()})) {
      for (std::size_t i = 0; i < values.size(); ++i) values[i] = std::max(values[i], each[i]);
    }
  }
  std::vector<std::string> gather(const std::string& own) override { return texts->share(number, own); }
};

struct Wire : Transport {
  std::size_t member = 0;
  Table<const Buffer*>* table = nullptr;
  std::function<void(Collective, const Buffer&)> spoil;

  void run(Collective collective, const Buffer& sent, const Buffer& received, std::size_t words) override {
    const auto all = table->share(member, &sent);
    for (std::size_t from = 0; from < all.size(); ++from) {
      for (std::size_t i = 0; i < words; ++i) {
        const std::uint32_t word = all[from]->data()[i + (collective == Collective::all_to_all ? member * words : 0)];
        received.data()[i + (collective == Collective::all_reduce ? 0 : from * words)] += word;
      }
    }
    table->share(member, nullptr);
    if (spoil) spoil(collective, received);
  }
};

// Two hosts with two rails each. `spoil` is for the last rank, on its rail or among all.
SweepResult swept(const std::function<void(Collective, const Buffer&)>& spoil = {}, bool on_rail = false) {
  const std::vector<std::string> hosts{"n1", "n1", "n2", "n2"};
  Table<std::vector<double>> numbers(4);
  Table<std::string> texts(4);
  Table<const Buffer*> all(4);
  std::array<Table<const Buffer*>, 2> rails{Table<const Buffer*>(2), Table<const Buffer*>(2)};
  std::vector<SweepReport> reports(4);
  std::vector<std::jthread> threads;
  threads.reserve(4);
  for (std::size_t rank = 0; rank < 4; ++rank) {
    threads.emplace_back([&, rank] {
      Thread ranks;
      ranks.number = rank, ranks.numbers = &numbers, ranks.texts = &texts;
      Wire whole;
      whole.member = rank, whole.table = &all;
      Wire rail;
      rail.member = rank / 2, rail.table = &rails.at(rank % 2);
      if (rank == 3) (on_rail ? rail : whole).spoil = spoil;
      const Devices cpus = host_devices();
      const Adapter adapter{.name = "mlx5_" + std::to_string(rank % 2), .guid = std::to_string(rank + 1)};
      reports[rank] = run_sweep({&ranks, cpus.front().get(), &whole, &rail, hosts, {adapter}}, {.max_bytes = 32});
    });
  }
  threads.clear();
  EXPECT_EQ(as_json(reports.front()), as_json(reports.back()));
  return read_sweep({.exit_code = 0, .output = "a library's banner\n" + as_json(reports.front()) + "and its farewell"},
                    4);
}

TEST(Sweep, MeasuresEachCollectiveAndSizeAsNcclTestsDoes) {
  const SweepResult result = swept();
  std::vector<std::string> rows;
  for (const Payload& each : result.payloads) {
    rows.push_back(fmt::format("{} {} {:.2f}", each.collective, each.bytes, each.bus_gbytes / each.algorithm_gbytes));
    EXPECT_TRUE(each.p50_us > 0 && each.p95_us >= each.p50_us);
  }
  EXPECT_THAT(rows, ElementsAre("all-reduce 8 1.50", "all-reduce 16 1.50", "all-reduce 32 1.50", "all-gather 16 0.75",
                                "all-gather 32 0.75", "all-to-all 16 0.75", "all-to-all 32 0.75"));
  EXPECT_EQ(result.rails.at(1).ports.at(1).host + result.rails.at(1).ports.at(1).adapter, "n2mlx5_1");
}

TEST(Sweep, CatchesOneFlippedBitInAnyTurnOfAnyCollective) {
  for (const Collective collective : {Collective::all_reduce, Collective::all_gather, Collective::all_to_all}) {
    int turn = 0;
    const SweepResult result = swept([&](Collective each, const Buffer& received) {
      if (each == collective && ++turn == 6) received.data()[1] ^= 4U;
    });
    EXPECT_EQ(result.outcome, SweepOutcome::wrong_results);
    EXPECT_THAT(result.detail, HasSubstr(fmt::format("rank 3 on n2: 1 word was wrong in an {}",
                                                     collective_names.at(static_cast<std::size_t>(collective)))));
  }
}

TEST(Sweep, ARailThatBreaksLeavesTheOthersMeasured) {
  const SweepResult result =
      swept([](Collective, const Buffer&) { throw DeviceError("retries exceeded", true); }, true);
  EXPECT_EQ(result.outcome, SweepOutcome::error);
  EXPECT_TRUE(result.rails.at(0).bus_gbytes > 0 && result.rails.at(1).bus_gbytes == 0);
}

TEST(Sweep, WhatIsInDoubtIsNoResult) {
  const std::string report = as_json({.outcome = Outcome::error, .hosts = {"n1", "n2"}});
  EXPECT_EQ(read_sweep({.exit_code = 2, .output = report}, 2).outcome, SweepOutcome::error);
  for (const Completion& job : {Completion{.output = report},
                                {.exit_code = 2, .output = report, .errors = "*** STEP 7.0 ON n1 CANCELLED AT"},
                                {.exit_code = 0, .output = report.substr(0, 60)},
                                {.exit_code = 1, .errors = "Unable to allocate resources"}})
    EXPECT_EQ(read_sweep(job, 2).outcome, SweepOutcome::no_result);
  EXPECT_THAT(read_sweep({.exit_code = 2, .output = report}, 16).detail, HasSubstr("2 ranks and not 16"));
  EXPECT_THAT(read_sweep({.exit_code = 1, .errors = "unrecognized option\nTry --help\n"}, 2).detail,
              HasSubstr("unrecognized"));
  std::string one_line = report;
  std::erase(one_line, '\n');
  EXPECT_EQ(read_sweep({.exit_code = 2, .output = one_line + "}"}, 2).outcome, SweepOutcome::error);
}

TEST(Sweep, NcclTestsCanTakeItsPlace) {
  const SweepResult result = read_sweep({.exit_code = 0, .output = sample("nccl-tests-multinode-collapse.txt")}, 2);
  ASSERT_EQ(result.outcome, SweepOutcome::measured) << result.detail;
  EXPECT_EQ(result.payloads.back().collective, gpumend::Collective::all_reduce);
  EXPECT_GT(result.payloads.back().p50_us, 1000);
}

TEST(Sweep, AGpusRailIsTheAdapterBehindItsOwnPcieSwitch) {
  const TempFolder sys;
  const auto add = [&](const std::string& link, const std::string& device) {
    std::filesystem::create_directories(sys / "devices" / device);
    std::filesystem::create_directories((sys / link).parent_path());
    std::filesystem::create_directory_symlink(sys / "devices" / device, sys / link);
  };
  add("bus/pci/devices/0000:1b:00.0", "pci0/root/switch/a/gpu");
  add("bus/pci/devices/0000:2b:00.0", "pci0/flat");
  add("class/infiniband/mlx5_0/device", "pci0/root/other/nic");
  add("class/infiniband/mlx5_1/device", "pci0/root/switch/b/nic");
  std::filesystem::create_directories(sys / "class/infiniband/mlx5_1/ports/1/gids");
  sys.write("class/infiniband/mlx5_1/ports/1/gids/0", "fe80:0000:0000:0000:e09d:7303:007a:4bd8\n");
  const auto near = adapters_near("0000:1B:00.0", sys.path);
  ASSERT_EQ(near.size(), 1U);
  EXPECT_EQ(near[0].name + " " + near[0].guid, "mlx5_1 e09d:7303:007a:4bd8");
  EXPECT_THAT(adapters_near("0000:2b:00.0", sys.path), IsEmpty());
}

}  // namespace
}  // namespace gpumend::probe
