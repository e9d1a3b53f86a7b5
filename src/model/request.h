#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "model/records.h"

// What outside detectors ask for, and what gpumend shows them in return. docs/detectors.md has the contracts.
namespace gpumend {

enum class DetectorTrust : std::uint8_t {
  observe,  // its requests are recorded
  check,    // they lead to the node's own checks
  approve,  // they take the node out, and a person approves the repair
  full,     // they count as the kernel log does
};
constexpr auto names_of(DetectorTrust) { return words("observe", "check", "approve", "full"); }

enum class RequestChannel : std::uint8_t { call, alert, label, condition };
constexpr auto names_of(RequestChannel) { return words("call", "alert", "label", "condition"); }

enum class RequestState : std::uint8_t { accepted, succeeded, unconfirmed, dismissed, ignored, refused };
constexpr auto names_of(RequestState) {
  return words("accepted", "succeeded", "unconfirmed", "dismissed", "ignored", "refused");
}

struct RepairRequest {
  std::string detector;
  std::string key;  // the same for every repeat of one request
  RequestChannel channel = RequestChannel::call;
  std::string asks;  // an action, or a signature of the catalog
  std::string reason;
  std::optional<PciAddress> gpu;
  // The rest is the engine's, unless the request arrives refused.
  RequestState state = RequestState::accepted;
  std::string outcome;
  bool served = false;  // a repair that answers it has been issued

  // It is withdrawn when the fault is gone, so it must be gone before the node returns.
  [[nodiscard]] bool standing() const {
    return channel == RequestChannel::alert || channel == RequestChannel::condition;
  }
  // It is read from the scheduler's own object for the node.
  [[nodiscard]] bool on_the_node() const { return channel >= RequestChannel::label; }
  [[nodiscard]] bool is(const RepairRequest& other) const { return detector == other.detector && key == other.key; }
  bool operator==(const RepairRequest&) const = default;
};

// A node as gpumend shows it in its scheduler.
struct NodeNotice {
  NodeName node;
  bool observed = false;  // the mode is observe, or the node was removed, so nothing may be written
  NodeState state = NodeState::in_service;
  std::string signature;
  std::string fault;
  std::string waiting_for;
  std::vector<RepairRequest> requests;
  std::optional<Action> action;  // of its repair, once that has its authority and until it has ended
  bool held = false;             // a pause, or the like, forbids whatever would now disturb it
};

// What was saved of a node before a repair could destroy it.
struct SavedEvidence {
  std::uint64_t id = 0;  // given by the store
  NodeName node;
  std::uint64_t repair = 0;
  Time time;
  std::string name;
  std::uint64_t bytes = 0;
  std::string text;  // left out of lists
};

constexpr std::size_t max_saved_evidence_bytes = 1000'000;

}  // namespace gpumend
