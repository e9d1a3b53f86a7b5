#include "server/submissions.h"

#include "bundle/bundle.h"
#include "bundle/files.h"
#include "diagnosis/nodes.h"
#include "inventory/csv.h"
#include "platform/log.h"
#include "report/report.h"
#include "wire/codec.h"

namespace gpumend {
namespace {

constexpr unsigned max_waiting = 64;
constexpr std::size_t max_findings = 30'000;
constexpr UnpackLimits unpack_limits{.files = 20'000, .allowance = 512U << 20U, .ratio = 0};
// More than this are suspects of a shared cause, and no one of them is likely to fail a check.
constexpr std::size_t max_singled_out = 8;
constexpr std::size_t max_recorded = 1024;

std::optional<NodeName> enrolled_as(const Engine& engine, const std::string& host) {
  for (const std::string& spelling : {host, short_host(host)}) {
    if (const auto node = NodeName::parse(spelling); node && engine.find(*node) != nullptr) return *node;
  }
  return std::nullopt;
}

// The nodes that a diagnosis is about. Given a job's nodes, its log can point at no other.
std::vector<NodeName> nodes_of(const Diagnosis& diagnosis, const std::vector<NodeName>& given, const Engine& engine) {
  std::vector<std::string> hosts = diagnosis.hosts;
  if (hosts.empty() && !diagnosis.host.empty() && !diagnosis.host.starts_with("task ")) hosts = {diagnosis.host};
  // An address may be any of them.
  std::erase_if(hosts, [&](const std::string& each) {
    return !given.empty() && each.find_first_not_of("0123456789.") == std::string::npos && !enrolled_as(engine, each);
  });
  if (hosts.empty()) return given;
  std::vector<NodeName> nodes;
  std::set<std::string> named;
  for (const std::string& host : hosts) {
    named.insert(short_host(host));
    if (const auto node = given.empty() ? enrolled_as(engine, host) : std::nullopt) nodes.push_back(*node);
  }
  std::ranges::copy_if(given, std::back_inserter(nodes),
                       [&](const NodeName& each) { return named.contains(short_host(each.str())); });
  // One node's evidence is its own, whatever it calls itself: a container has a host name of its own.
  return nodes.empty() && given.size() == 1 && hosts.size() == 1 && !enrolled_as(engine, hosts.front()) ? given : nodes;
}

// Nothing is to blame, or only the network between the nodes.
bool unexplained(const Assessment& assessment) {
  if (assessment.diagnoses.empty()) return assessment.verdict == Verdict::inconclusive;
  const Diagnosis& worst = assessment.diagnoses.front();
  return worst.verdict == Verdict::inconclusive ||
         (worst.verdict >= Verdict::degraded && worst.component.kind == ComponentKind::network);
}

Response not_judged() { return error_response(500, "the evidence could not be judged; the controller's log says why"); }

wire::Json answer_to(const ApiCall& call) {
  wire::Json answer = assessment_json(call.controller->catalog(), *call.assessment);
  answer["text"] = assessment_text(call.controller->catalog(), *call.assessment);
  return answer;
}

Response diagnose(const ApiCall& call) {
  return call.assessment == nullptr ? not_judged() : Response{200, wire::dump(answer_to(call))};
}

Response submit(const ApiCall& call) {
  const std::string job = parameter(call, "job");
  if (job != printable(job, 64)) return error_response(400, "job: that is not a job's id");
  const auto given = parameter(call, "node").empty() ? std::vector<NodeName>() : expand_hosts(parameter(call, "node"));
  if (!given) return error_response(400, "node: " + given.error().message);
  if (given->empty() && job.empty()) return error_response(400, "say which node or job the evidence is of");
  if (call.assessment == nullptr) return not_judged();
  const Engine& engine = call.controller->engine();
  if (!given->empty() &&
      std::ranges::none_of(*given, [&](const NodeName& each) { return engine.find(each) != nullptr; })) {
    return error_response(404, fmt::format("no node named {} has enrolled", printable(parameter(call, "node"), 253)));
  }

  // Each node hears of the most serious that is about it.
  std::map<NodeName, const Diagnosis*> concerned;
  for (const Diagnosis& diagnosis : call.assessment->diagnoses) {
    for (const NodeName& node : nodes_of(diagnosis, *given, engine)) {
      if (concerned.size() < max_recorded && engine.find(node) != nullptr) concerned.try_emplace(node, &diagnosis);
    }
  }
  const auto suspects =
      std::ranges::count_if(concerned, [](const auto& each) { return takes_node_out(each.second->action()); });
  wire::Json nodes = wire::Json::array();
  for (const auto& [node, diagnosis] : concerned) {
    const bool was_open = engine.find(node)->incident.has_value();
    const auto done = call.controller->apply(
        event::Submitted{node, job, call.caller.name + (call.caller.role == Role::job ? " token" : ""), *diagnosis,
                         static_cast<std::size_t>(suspects) <= max_singled_out});
    if (!done) return refusal_response(done.error());
    nodes.push_back(
        {{"node", node.str()}, {"outcome", !was_open && engine.find(node)->incident ? "checking" : "recorded"}});
  }
  if (!job.empty() && given->size() > 1 && unexplained(*call.assessment))
    std::ignore = call.controller->apply(event::JobUnexplained{job, *given});  // it is never refused
  wire::Json answer = answer_to(call);
  answer["nodes"] = std::move(nodes);
  return {200, wire::dump(answer)};
}

}  // namespace

bool SubmissionReader::read(std::string body, Done done) {
  if (waiting_ >= max_waiting) return false;
  ++waiting_;
  workers_.run([this, body = std::move(body), done = std::move(done)](const std::stop_token& stop) {
    std::shared_ptr<const Assessment> assessment;
    try {
      Bundle bundle(*catalog_, unpack_limits, max_findings);
      const ByteSource bytes = bytes_of(body);
      bundle.add("", true, [&] { return stop.stop_requested() ? fail("the controller is stopping") : bytes(); });
      assessment = std::make_shared<const Assessment>(bundle.assess());
    } catch (const std::exception& error) {  // whatever a user sends, the fleet must stay watched
      log_error(fmt::format("cannot judge submitted evidence: {}", error.what()));
    }
    --waiting_;
    done(assessment);
  });
  return true;
}

std::vector<Route> evidence_routes() {
  return {{"POST", evidence_path, Role::job, submit, {"node", "job"}, Role::operator_},
          {"POST", diagnose_path, Role::viewer, diagnose}};
}

}  // namespace gpumend
