#include "engine/state/packed_health.h"

#include "codec/health_fields.h"
#include "codec/packing.h"

namespace gpumend {

PackedHealth PackedHealth::of(const HealthRecord& record) {
  PackedHealth packed{.node = record.node, .testable_since = record.testable_since, .bytes = codec::pack(record)};
  if (record.last_test) packed.tested = record.last_test->ended.value_or(Time::max());
  return packed;
}

std::optional<HealthRecord> PackedHealth::read() const {
  if (bytes.empty()) return HealthRecord{node};
  auto record = codec::unpack<HealthRecord>(bytes);
  return record ? std::optional(std::move(*record)) : std::nullopt;
}

HealthRecord PackedHealth::unpack() const { return read().value_or(HealthRecord{node}); }

}  // namespace gpumend
