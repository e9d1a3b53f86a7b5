#pragma once

#include "engine/node/node_step.h"

namespace gpumend {

// Calls the handler on the step. Unless the handler returns a refusal, it then finishes the step.
template <class Work, class Handler>
Reply run_step(Work& step, const Handler& handler) {
  if constexpr (std::is_void_v<decltype(handler(step))>) {
    handler(step);
  } else if (Reply reply = handler(step); !reply) {
    return reply;
  }
  step.finish();
  return {};
}

template <class Handler>
Reply visit(Fleet& fleet, Node& node, Outputs& outputs, const Handler& handler) {
  NodeStep step(fleet, node, outputs);
  return run_step(step, handler);
}

[[nodiscard]] inline Reply refuse_unknown(const NodeName& node) {
  return refuse(Refusal::Kind::not_found, "no node named {} has enrolled", node.str());
}

template <class Handler>
Reply visit(Fleet& fleet, const NodeName& name, Outputs& outputs, const Handler& handler) {
  const auto found = fleet.nodes.find(name);
  return found == fleet.nodes.end() ? refuse_unknown(name) : visit(fleet, found->second, outputs, handler);
}

}  // namespace gpumend
