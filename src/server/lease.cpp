#include "server/lease.h"

namespace gpumend {
namespace {

constexpr Duration between_renewals = 1s;
constexpr Duration margin = 500ms;
// Nothing is renewed while the fleet is being loaded.
constexpr std::chrono::microseconds to_load_a_node{200};

}  // namespace

Result<std::optional<Leader>> Lease::contend(Store& store, const Leader& self) {
  if (!shared_) return std::nullopt;
  auto leader = store.leader();
  if (!leader || leader->value_or(self).holder != self.holder) return leader;
  const auto nodes = store.count_nodes();
  if (!nodes) return failure(nodes);
  const Duration first = length + std::chrono::ceil<Duration>(to_load_a_node * static_cast<std::int64_t>(*nodes));
  const Instant asked = steady_clock();
  const auto taken = store.take_lease(self, first);
  if (!taken) return failure(taken);
  if (!*taken) return Leader();
  until_ = asked + first - margin;
  renewal_ = asked;
  return std::nullopt;
}

Result<> Lease::commit(Store& store, const Leader& self) {
  const Instant asked = steady_clock();
  if (asked < next_renewal()) return store.commit();
  return store.renew_lease(self, length).and_then([&] { return store.commit(); }).map([&] {
    until_ = asked + length - margin;
    renewal_ = asked + between_renewals;
  });
}

void Lease::resign(Store& store, const Leader& self) {
  if (!shared_) return;
  until_ = Instant::min();
  std::ignore = store.renew_lease(self, Duration{}).and_then([&] { return store.commit(); });  // or else it runs out
}

}  // namespace gpumend
