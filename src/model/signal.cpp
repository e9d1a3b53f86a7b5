#include "model/signal.h"

#include <algorithm>

namespace gpumend {

std::optional<std::chrono::microseconds> elapsed(const Stamp& from, const Stamp& to) {
  if (from.uptime && to.uptime) return *to.uptime - *from.uptime;
  if (from.wall && to.wall) return *to.wall - *from.wall;
  return std::nullopt;
}

bool same_kind(const Signal& a, const Signal& b) {
  return a.xid == b.xid && a.sxid == b.sxid && same_part(a.component, b.component) && a.signature == b.signature &&
         a.link == b.link && a.host == b.host && a.earlier_boot == b.earlier_boot;
}

void fold(std::vector<Signal>& signals, const Signal& later) {
  const auto known = std::ranges::find_if(signals, [&](const Signal& each) { return same_kind(each, later); });
  if (known == signals.end()) {
    signals.push_back(later);
    return;
  }
  known->count = std::min(known->count + later.count, max_count);
  if (later.last_line >= known->last_line) {
    known->last_line = later.last_line;
    known->last = later.last;
  }
  if (known->process.empty()) known->process = later.process;
  if (known->component.uuid.empty()) known->component.uuid = later.component.uuid;
  if (known->component.serial.empty()) known->component.serial = later.component.serial;
}

}  // namespace gpumend
