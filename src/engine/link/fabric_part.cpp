#include "engine/link/fabric_part.h"

#include "engine/node/visit.h"

namespace gpumend {

void FabricPart::page_daily(const std::string& key, std::string text) {
  const auto [last, fresh] = whole_.fabric.paged.try_emplace(key, now_);
  if (!fresh && now_ < last->second + 24h) return;
  last->second = now_;
  out_.log(HistoryKind::page, std::move(text));
}

void FabricPart::tell_node(const NodeName& name, const std::function<void(NodeStep&)>& handler) {
  std::ignore = visit(whole_, name, out_, handler);
}

}  // namespace gpumend
