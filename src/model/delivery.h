#pragma once

#include "model/records.h"

namespace gpumend {

enum class DeliveryState : std::uint8_t { pending, sent, failed };
constexpr auto names_of(DeliveryState) { return words("pending", "sent", "failed"); }

// One message to one outside system.
struct Delivery {
  std::uint64_t id = 0;  // given by the store
  std::string target;
  DeliveryState state = DeliveryState::pending;
  Time time;
  Topic topic = Topic::page;
  std::optional<NodeName> node;
  std::string text;
  std::optional<Repair> repair;
  std::optional<Ticket> ticket;
  std::uint64_t tries = 0;
  std::string problem;    // of the last try
  std::string reference;  // the tracker's own name for the ticket
};

}  // namespace gpumend
