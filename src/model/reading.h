#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>

#include "model/component.h"

namespace gpumend {

// What a tool can say about a part. A flag is 0 or 1.
enum class Measure : std::uint8_t {
  // ---- Flags that come and go, so that one sample with them set is enough
  hardware_slowdown,
  hardware_thermal_slowdown,
  software_thermal_slowdown,
  power_brake,
  power_cap,
  throttled,  // AMD gives no reason

  // ---- Flags that nothing clears
  remap_failed,
  unrepairable,
  sram_threshold_exceeded,

  // ---- Any part
  listed,      // the tool was listing every GPU that it could see
  lost,        // it does not answer
  unreadable,  // a sensor gave an error
  pcie_width,
  pcie_width_max,
  pcie_generation,
  pcie_generation_max,
  pcie_replays,
  pcie_fatal_seen,

  // ---- The host
  gpus_attached,

  // ---- A GPU
  fan_unreadable,
  temperature,  // degrees Celsius
  memory_temperature,
  utilization,  // per cent
  performance_state,
  clock,        // MHz
  power_limit,  // W
  mig,
  recovery_action,  // as Xid 154 numbers them
  reset_required,
  fabric_not_ready,
  corrected_errors,
  uncorrected_errors,  // since the driver was loaded
  uncorrected_errors_sram,
  uncorrected_errors_sram_parity,
  uncorrected_errors_lifetime,
  uncorrected_errors_lifetime_sram,
  amd_uncorrected_errors,
  amd_deferred_errors,
  amd_link_errors,
  remap_pending,
  repair_pending,
  banks_without_spares,
  pages_retired_single,
  pages_retired_double,
  nvlinks_up,
  nvlinks_down,
  nvlink_rate,  // GB/s, of the slowest that is up
  nvlink_errors,
  nvlink_recoveries,
  burn_rate,         // Gflop/s
  multiply_rate,     // Gflop/s, in the probe with cuBLASLt
  builtin_rate,      // Gflop/s, in the probe with its own kernel
  memory_bandwidth,  // GB/s
  copy_to_gpu,       // GB/s
  copy_from_gpu,     // GB/s
  copy_to_peers,     // GB/s

  // ---- A network port
  port_state,      // as the InfiniBand specification numbers them: 1 is down, 4 is active
  physical_state,  // 2 is polling, 3 disabled, 5 up
  port_rate,       // Gb/s
  lid,
  infiniband,
  links_downed,
  integrity_errors,
  buffer_overruns,
  symbol_errors,
  link_recoveries,
  receive_errors,
  rdma_bandwidth,  // Gb/s

  // ---- A disk
  self_test_failed,
  critical_warning,
  spare,  // per cent
  spare_threshold,
  life_used,  // per cent
  media_errors,
  sectors_reallocated,
  sectors_pending,
};

constexpr bool intermittent(Measure measure) { return measure <= Measure::throttled; }

// A value, and the line that gave it.
struct Fact {
  double value = 0;
  double first = 0;  // the earliest of several samples
  std::string file;
  std::uint64_t line = 0;
  std::string text;
};

// All that tools have said about one part.
struct Reading {
  std::string host;
  Component part;
  std::string model;  // parts of one model in one node are siblings
  std::map<Measure, Fact> facts;
  std::string firmware;  // its version, if the tool gives one

  [[nodiscard]] std::optional<double> value(Measure measure) const;
  // Known, and above 0.
  [[nodiscard]] bool shows(Measure measure) const { return value(measure) > 0; }

  // Takes a later sample.
  void update(Measure measure, Fact fact);
  void update(const Reading& later);
};

// Whether two tools mean the same part, by the best identity that both give.
[[nodiscard]] bool may_be_same(const Component& a, const Component& b);

// Fills in what `part` lacks.
void complete(Component& part, const Component& from);

// Values of `port_state` and `physical_state`.
inline constexpr double port_down = 1;
inline constexpr double port_active = 4;
inline constexpr double physically_disabled = 3;
inline constexpr double physically_up = 5;

[[nodiscard]] inline bool is_active_port(const Reading& port) { return port.value(Measure::port_state) == port_active; }

}  // namespace gpumend
