#include "drivers/kubernetes/marks.h"

#include "base/text.h"
#include "drivers/document.h"
#include "drivers/kubernetes/autoscalers.h"
#include "drivers/kubernetes/gpu_operator.h"

namespace gpumend::kube {
namespace {

// Version 1 of the contract.
constexpr const char* repair_label = "gpumend.io/repair";
constexpr const char* reason_note = "gpumend.io/repair-reason";
constexpr const char* detector_note = "gpumend.io/repair-detector";
constexpr const char* gpu_note = "gpumend.io/repair-gpu";
constexpr const char* contract_note = "gpumend.io/contract";
constexpr const char* request_label = "gpumend.io/repair-state";
constexpr const char* message_note = "gpumend.io/repair-message";
constexpr const char* count_note = "gpumend.io/repairs-answered";

constexpr const char* state_label = "gpumend.io/state";
constexpr const char* fault_condition = "GpumendFault";

std::uint64_t answered(const Node& node) {
  return to_number<std::uint32_t>(text_of(node.annotations, count_note)).value_or(0);
}

std::string key_prefix(const Node& node) { return node.uid.substr(0, 8) + "/"; }

// The count rises in the very write that clears the label. So a request keeps its key through any crash, and the same
// label, set again, is a new one.
std::string key_of(const Node& node) {
  return fmt::format("{}{}/{}", key_prefix(node), answered(node) + 1, text_of(node.labels, repair_label));
}

RepairRequest request_by_label(const Node& node, const NodeDetectors& detectors) {
  const auto note = [&](const char* key, const char* otherwise) {
    const std::string text = printable(trim(text_of(node.annotations, key)), 500);
    return text.empty() ? otherwise : text;
  };
  RepairRequest request{printable(note(detector_note, "label"), 63), key_of(node), RequestChannel::label,
                        printable(text_of(node.labels, repair_label)), note(reason_note, "no reason was given")};
  if (const std::string gpu = note(gpu_note, ""); !gpu.empty()) {
    const auto address = PciAddress::parse(gpu);
    if (address) request.gpu = *address;
    if (!address) request.outcome = fmt::format("{}: {}", gpu_note, address.error().message);
  }
  if (!detectors.by_label.contains(request.detector))
    request.outcome = fmt::format("no detector named '{}' has 'labels: true'", request.detector);
  if (note(contract_note, "1") != "1") request.outcome = "this gpumend knows only version 1 of the contract";
  if (!request.outcome.empty()) request.state = RequestState::refused;
  return request;
}

class Patch {
 public:
  explicit Patch(const Node& node) : node_(&node) {}

  // An empty value removes the key.
  void label(const char* key, const std::string& value) { set("labels", node_->labels, key, value); }
  void note(const char* key, const std::string& value) { set("annotations", node_->annotations, key, value); }

  Document document;

 private:
  void set(std::string_view section, const Texts& now, const char* key, const std::string& value) {
    if (value.empty() ? !now.contains(key) : text_of(now, key) == value) return;
    make_at(document, {"metadata", section, key}) = value.empty() ? Document() : Document(value);
  }

  const Node* node_;
};

std::string progress_of(const NodeNotice& notice) {
  if (notice.waiting_for.empty()) return fmt::format("The node's state is {}.", notice.state);
  return fmt::format("The node's state is {}. It waits for {}.", notice.state, notice.waiting_for);
}

void answer_request(const Node& node, const NodeNotice* notice, Patch& patch) {
  const auto answer = [&](std::string_view state, const std::string& message) {
    patch.label(request_label, std::string(state));
    patch.note(message_note, message);
  };
  // Otherwise the next request would inherit this one's reason and detector.
  const auto clear_notes = [&] {
    for (const char* key : {reason_note, detector_note, gpu_note, contract_note}) patch.note(key, "");
  };
  if (!node.labels.contains(repair_label)) {
    const std::string shown = text_of(node.labels, request_label);
    if (shown != "accepted" && shown != "pending") return;
    answer("withdrawn", "The label was removed.");
    return clear_notes();
  }
  if (notice == nullptr) return answer("pending", "No agent has enrolled on this node.");
  const auto request = std::ranges::find(notice->requests, key_of(node), &RepairRequest::key);
  if (request == notice->requests.end()) return;
  if (request->state == RequestState::accepted) return answer("accepted", progress_of(*notice));
  answer(name_of(request->state), fmt::format("{}: {}.", request->asks, request->outcome));
  patch.label(repair_label, "");
  clear_notes();
  patch.note(count_note, std::to_string(answered(node) + 1));
}

bool is_being_validated(const NodeNotice& notice) {
  return notice.state == NodeState::validating || notice.state == NodeState::burn_in;
}

// A reset that has been issued goes on through a pause.
bool is_being_reset(const NodeNotice& notice) {
  return notice.action == Action::gpu_reset && (notice.state == NodeState::repairing || !notice.held);
}

Document only_if_unchanged(const Node& node, Document patch) {
  if (!patch.is_null()) make_at(patch, {"metadata", "resourceVersion"}) = node.version;
  return patch;
}

}  // namespace

std::vector<RepairRequest> requests_on(const Node& node, const NodeDetectors& detectors, const NodeNotice& notice) {
  std::vector<RepairRequest> requests;
  if (node.labels.contains(repair_label)) requests.push_back(request_by_label(node, detectors));
  // A Node that registers anew has lost its labels, and nobody has withdrawn them.
  for (const RepairRequest& known : notice.requests) {
    if (known.channel == RequestChannel::label && known.state == RequestState::accepted &&
        !known.key.starts_with(key_prefix(node)))
      requests.push_back({known.detector, known.key, known.channel, known.asks, known.reason, known.gpu});
  }
  for (const auto& [type, rule] : detectors.by_condition) {
    const auto found = node.conditions.find(type);
    if (found == node.conditions.end()) continue;
    const Condition& condition = found->second;
    if (condition.status == "Unknown") {  // this does not mean that the fault has gone
      for (const RepairRequest& known : notice.requests) {
        if (known.channel == RequestChannel::condition && known.key.starts_with(type + " "))
          requests.push_back({known.detector, known.key, known.channel, known.asks, known.reason});
      }
    }
    if (condition.status != "True") continue;
    std::string reason = type;
    if (!condition.reason.empty()) reason += fmt::format(" ({})", condition.reason);
    if (!condition.message.empty()) reason += ": " + condition.message;
    requests.push_back({rule.first, printable(type + " " + condition.since), RequestChannel::condition, rule.second,
                        printable(reason, 500)});
  }
  return requests;
}

Document marks_for(const Node& node, const NodeNotice* notice, bool keep_from_autoscalers) {
  Patch patch(node);
  answer_request(node, notice, patch);
  const bool out = notice != nullptr && notice->state != NodeState::in_service;
  // gpumend's own uncordon takes the annotation with it. After another program's, the taint keeps jobs off the Node
  // until it is cordoned again.
  const bool lifted_by_program =
      out && !node.cordoned && node.annotations.contains(cordon_annotation) && !node.status().lifts_cordons.empty();
  if (!node.cordon_is_ours() && !lifted_by_program) patch.note(cordon_annotation, "");
  if (notice != nullptr) patch.label(state_label, std::string(name_of(notice->state)));
  // The DaemonSets that bring a repaired node up pass a cordon, but no taint.
  const bool starting = notice == nullptr || notice->state == NodeState::repairing || is_being_validated(*notice);
  set_taint(node, cordon_taint, lifted_by_program || (node.cordon_is_ours() && !starting), patch.document);

  if (notice == nullptr || !is_being_reset(*notice)) resume_holders(node, patch.document);
  if (notice == nullptr || !is_being_validated(*notice)) patch.note(restarts_annotation, "");
  // For a sweep, a reservation takes the cordon's place.
  const bool kept_out = node.cordon_is_ours() || lifted_by_program || (out && node.has_taint(reserved_taint));
  const bool retired = notice != nullptr && notice->state == NodeState::retired;
  prevent_scale_down(node, keep_from_autoscalers && kept_out && !retired, patch.document);
  return only_if_unchanged(node, std::move(patch.document));
}

Document leftovers_of(const Node& node, const NodeNotice* notice) {
  Patch patch(node);
  if (notice == nullptr || notice->state != NodeState::repairing) resume_holders(node, patch.document);
  if (notice != nullptr && notice->state == NodeState::removed) {
    patch.label(state_label, "");
    if (!node.cordon_is_ours()) patch.note(cordon_annotation, "");
  }
  if (!node.cordon_is_ours()) {
    set_taint(node, cordon_taint, false, patch.document);
    prevent_scale_down(node, false, patch.document);
  }
  return only_if_unchanged(node, std::move(patch.document));
}

bool needs_new_device_plugin(const Node& node, const NodeNotice& notice) {
  return is_being_validated(notice) && !notice.observed && !notice.held && node.cordon_is_ours() &&
         node.status().reachable && node.has_unhealthy_gpus();
}

Document condition_for(const Node& node, const NodeNotice& notice, Time now) {
  const auto shown = node.conditions.find(fault_condition);
  if (notice.state == NodeState::removed && shown != node.conditions.end())
    return {{"status", {{"conditions", Document::array({{{"type", fault_condition}, {"$patch", "delete"}}})}}}};
  if (notice.observed) return nullptr;
  const bool faulty = !notice.signature.empty();
  const Condition old = shown == node.conditions.end() ? Condition() : shown->second;
  const Condition wanted{
      faulty ? "True" : "False", faulty ? as_reason(notice.signature) : "NoFault",
      faulty ? fmt::format("{}. {}", notice.fault, progress_of(notice)) : "gpumend knows of no fault."};
  if (std::tie(old.status, old.reason, old.message) == std::tie(wanted.status, wanted.reason, wanted.message))
    return nullptr;
  const Document condition{
      {"type", fault_condition},
      {"status", wanted.status},
      {"reason", wanted.reason},
      {"message", wanted.message},
      {"lastHeartbeatTime", stamp_of(now)},
      {"lastTransitionTime", old.status == wanted.status && !old.since.empty() ? old.since : stamp_of(now)}};
  return {{"status", {{"conditions", Document::array({condition})}}}};
}

std::string stamp_of(Time time) {
  const std::string text = format_time(time);
  return text.substr(0, text.find('.')) + "Z";
}

std::string as_reason(std::string_view word) {
  std::string reason;
  for (const std::string_view part : split(word, '-')) {
    const std::size_t start = reason.size();
    reason += part;
    if (!part.empty()) reason[start] = static_cast<char>(std::toupper(static_cast<unsigned char>(part.front())));
  }
  return reason;
}

}  // namespace gpumend::kube
