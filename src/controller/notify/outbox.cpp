#include "controller/notify/outbox.h"

#include "platform/log.h"

namespace gpumend {
namespace {

constexpr std::size_t sender_threads = 64;
constexpr Duration first_retry = 1s;
constexpr Duration slowest_retry = 5min;
constexpr Duration longest_wait = 72h;

std::vector<Delivery> messages_of(const Step& step, Time now) {
  std::vector<Delivery> messages;
  for (const HistoryEntry& entry : step.history) {
    // A ticket's page goes with the ticket.
    if (entry.topic == Topic::ticket || (entry.kind != HistoryKind::page && entry.topic == Topic::page)) continue;
    Delivery& message =
        messages.emplace_back(Delivery{.time = now, .topic = entry.topic, .node = entry.node, .text = entry.text});
    for (const Repair& repair : step.repairs) {
      if (entry.topic == Topic::approval && repair.node == entry.node && !repair.ended) message.repair = repair;
    }
    if (message.repair) message.text = fmt::format("{}. {}", message.repair->summary, entry.text);
  }
  for (const Ticket& ticket : step.tickets) {
    std::string text = fmt::format("Ticket {} is {}", ticket.id, ticket.state);
    for (const HistoryEntry& entry : step.history) {
      if (entry.ticket == ticket.id) text = entry.text;
    }
    if (ticket.state == TicketState::open) text += ". " + ticket.instructions;
    messages.push_back({.time = now, .topic = Topic::ticket, .node = ticket.node, .text = text, .ticket = ticket});
  }
  return messages;
}

bool wants(const std::string& name, const Target& target, const Delivery& message, const Event& event) {
  if (!target.topics.contains(message.topic)) return false;
  if (target.kind != TargetKind::tracker || !message.ticket) return true;
  // Each message makes an issue there, and sends someone to the rack.
  if (!message.ticket->technician_called) return false;
  if (message.ticket->state == TicketState::open) return true;
  const auto* finish = std::get_if<event::FinishTicket>(&event);
  return target.close && (finish == nullptr || finish->by.actor != "tracker:" + name);
}

DeliveryState state_after(const Delivery& delivery, const SendResult& result, Time now) {
  const bool too_old = result.state == DeliveryState::pending && now >= delivery.time + longest_wait;
  return too_old ? DeliveryState::failed : result.state;
}

}  // namespace

Outbox::Outbox(Done done) : done_(std::move(done)), senders_(sender_threads) {}

Result<> Outbox::take(const Event& event, const Step& step, const Targets& targets, Store& store, Time now) {
  if (targets.empty()) return {};
  for (Delivery& message : messages_of(step, now)) {
    for (const auto& [name, target] : targets) {
      if (!wants(name, *target, message, event)) continue;
      message.target = name;
      if (auto written = store.write(message); !written) return written;
      lanes_[name].empty = false;
    }
  }
  return {};
}

void Outbox::send(const Targets& targets, Store& store, Time now) {
  for (const auto& entry : targets) {
    Lane& lane = lanes_[entry.first];
    if (lane.busy || lane.empty || now < lane.next) continue;
    const auto next = store.next_delivery(entry.first);
    if (!next) {
      log_warning("cannot read the outbox: " + next.error().message);
      lane.next = now + slowest_retry;
      continue;
    }
    const std::optional<Delivery>& found = *next;
    lane.empty = !found;
    if (!found) continue;
    lane.busy = true;
    senders_.run([this, target = entry.second, delivery = *found](const std::stop_token& stop) {
      SendResult result = target->send(delivery, stop);
      if (!stop.stop_requested()) done_(delivery, std::move(result));
    });
  }
}

Result<> Outbox::settle(Delivery delivery, const SendResult& result, Store& store, Time now) {
  Lane& lane = lanes_[delivery.target];
  delivery.state = state_after(delivery, result, now);
  if (delivery.state == DeliveryState::failed ||
      (delivery.state == DeliveryState::pending && delivery.problem != result.problem)) {
    log_warning(fmt::format("message {} to {} {}: {}", delivery.id, delivery.target,
                            delivery.state == DeliveryState::failed ? "is given up" : "will be tried again",
                            result.problem));
  }
  if (delivery.state == DeliveryState::pending) {
    const Duration backoff = first_retry * (1U << std::min<std::uint64_t>(delivery.tries, 10));
    lane.next = now + std::min(std::max(backoff, result.retry_after.value_or(0s)), slowest_retry);
  }
  ++delivery.tries;
  delivery.problem = result.problem;
  delivery.reference = result.reference;
  return store.write(delivery);
}

std::optional<HistoryEntry> Outbox::page_for(const Delivery& delivery, const SendResult& result, Time now) {
  if (state_after(delivery, result, now) != DeliveryState::failed) return std::nullopt;
  // This page may be refused too, and must not lead to pages without end.
  if (delivery.topic == Topic::page && std::exchange(lanes_[delivery.target].gave_up_a_page, true)) return std::nullopt;
  return HistoryEntry{
      .node = delivery.node,
      .time = now,
      .kind = HistoryKind::page,
      .actor = "gpumend",
      .text = fmt::format("Message {0} did not reach {1}, and is given up: {2}. 'gpumend outbox' shows it and any "
                          "others, and 'gpumend resend {0}' tries it again",
                          delivery.id, delivery.target, result.problem)};
}

void Outbox::hurry(const Targets& targets, Store& store) {
  std::set<std::string> gone;
  for (const Delivery& each : store.deliveries({.state = "pending"}).value_or(std::vector<Delivery>())) {
    if (!targets.contains(each.target) && gone.insert(each.target).second)
      log_warning(fmt::format("messages wait for {}, which 'notify' no longer has", each.target));
  }
  for (auto& [name, lane] : lanes_) lane = {.busy = lane.busy};
}

}  // namespace gpumend
