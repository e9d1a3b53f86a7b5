#include "controller/lease.h"

namespace gpumend {
namespace {

constexpr Duration between_renewals = 1s;
constexpr Duration margin = 500ms;
// Nothing is renewed while the fleet is being loaded.
constexpr std::chrono::microseconds to_load_a_node{200};

Result<Duration> first_lease(Store& store) {
  return store.count_nodes().map([](std::size_t nodes) {
    return Lease::length + std::chrono::ceil<Duration>(to_load_a_node * static_cast<std::int64_t>(nodes));
  });
}

}  // namespace

Result<std::optional<Leader>> Lease::other_leader(Store& store, const Leader& self) {
  if (!shared_) return std::nullopt;
  const auto lease = store.lease();
  if (!lease) return failure(lease);
  const Instant now = steady_clock();
  if (!read_at_ || lease->stamp != stamp_) {
    const auto longest = lease->left > length ? first_lease(store) : length;
    if (!longest) return failure(longest);
    const bool just_renewed = read_at_ && now - *read_at_ < length;
    ends_ = now + std::clamp(lease->left, just_renewed ? length : Duration{}, *longest);
  }
  stamp_ = lease->stamp;
  read_at_ = now;
  if (stamp_ == 0 || now >= ends_ || lease->leader.holder == self.holder) return std::nullopt;
  return lease->leader;
}

Result<bool> Lease::take(Store& store, const Leader& self) {
  if (!shared_) return true;
  const auto first = first_lease(store);
  if (!first) return failure(first);
  const Instant asked = steady_clock();
  auto taken = store.take_lease(self, *first, stamp_);
  if (!taken || !*taken) return taken;
  until_ = asked + *first - margin;
  renewal_ = asked;
  return true;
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
