#include "engine/packed_health.h"

#include "wire/health_fields.h"
#include "wire/packing.h"

namespace gpumend {

PackedHealth PackedHealth::of(const HealthRecord& record) {
  PackedHealth packed{.node = record.node, .testable_since = record.testable_since, .bytes = wire::pack(record)};
  if (record.last_test) packed.tested = record.last_test->ended.value_or(Time::max());
  return packed;
}

HealthRecord PackedHealth::unpack() const {
  if (bytes.empty()) return {node};
  return wire::unpack<HealthRecord>(bytes).value_or(HealthRecord{node});
}

}  // namespace gpumend
