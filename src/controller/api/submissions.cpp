#include "controller/api/submissions.h"

#include "codec/codec.h"
#include "detect/diagnosis/nodes.h"
#include "detect/evidence/origins.h"
#include "detect/report/report.h"
#include "model/host_list.h"

namespace gpumend {
namespace {

// More than this are suspects of a shared cause, and no one of them is likely to fail a check.
constexpr std::size_t max_singled_out = 8;
constexpr std::size_t max_recorded = 1024;
// An answer with more findings than this takes too long to write on the controller's thread.
constexpr std::size_t max_answered_at_once = 256;

std::optional<NodeName> enrolled_as(const Engine& engine, const std::string& host) {
  for (const std::string& spelling : {host, short_host(host)}) {
    if (const auto node = NodeName::parse(spelling); node && engine.find(*node) != nullptr) return *node;
  }
  return std::nullopt;
}

using NodesByHost = std::multimap<std::string, NodeName>;  // by `short_host`

// The nodes that a diagnosis is about, or nothing if it may be about any that were given. Given a job's nodes, its
// log can point at no other.
std::optional<std::vector<NodeName>> nodes_of(const Diagnosis& diagnosis, const NodesByHost& given,
                                              const Engine& engine) {
  std::vector<std::string> hosts = diagnosis.hosts;
  if (hosts.empty() && !diagnosis.host.empty()) hosts = {diagnosis.host};
  std::erase_if(hosts, [&](const std::string& each) {
    // An address may be any of them.
    return is_stand_in(each) ||
           (!given.empty() && each.find_first_not_of("0123456789.") == std::string::npos && !enrolled_as(engine, each));
  });
  if (hosts.empty()) return std::nullopt;
  std::vector<NodeName> nodes;
  for (const std::string& host : hosts) {
    if (const auto node = given.empty() ? enrolled_as(engine, host) : std::nullopt) nodes.push_back(*node);
    for (auto [each, end] = given.equal_range(short_host(host)); each != end && nodes.size() < max_recorded; ++each)
      nodes.push_back(each->second);
  }
  // One node's evidence is its own, whatever it calls itself: a container has a host name of its own.
  if (nodes.empty() && given.size() == 1 && hosts.size() == 1 && !enrolled_as(engine, hosts.front()))
    return std::nullopt;
  return nodes;
}

// Each node hears of the most serious diagnosis that is about it.
std::map<NodeName, const Diagnosis*> concerned_by(const Assessment& assessment, const std::vector<NodeName>& given,
                                                  const Engine& engine) {
  NodesByHost by_host;
  for (const NodeName& node : given) by_host.emplace(short_host(node.str()), node);
  std::map<NodeName, const Diagnosis*> concerned;
  for (const Diagnosis& diagnosis : assessment.diagnoses) {
    const auto named = nodes_of(diagnosis, by_host, engine);
    for (const NodeName& node : named ? *named : given) {
      if (concerned.size() < max_recorded && engine.find(node) != nullptr) concerned.try_emplace(node, &diagnosis);
    }
    if (concerned.size() >= max_recorded || (!named && !given.empty())) break;  // no node is left
  }
  return concerned;
}

// Nothing is to blame, or only the network between the nodes.
bool unexplained(const Assessment& assessment) {
  if (assessment.diagnoses.empty()) return assessment.verdict == Verdict::inconclusive;
  const Diagnosis& worst = assessment.diagnoses.front();
  return worst.verdict == Verdict::inconclusive ||
         (worst.verdict >= Verdict::degraded && worst.component.kind == ComponentKind::network);
}

Response not_judged() { return error_response(500, "the evidence could not be judged; the controller's log says why"); }

// `more` holds the answer's other keys.
Answer answer_to(const ApiCall& call, codec::Json more = codec::Json::object()) {
  const auto write = [catalog = &call.controller->catalog(), more = std::move(more)](const Assessment& assessment) {
    codec::Json answer = assessment_json(*catalog, assessment);
    answer["text"] = assessment_text(*catalog, assessment);
    answer.update(more);
    return Response{200, codec::dump(answer)};
  };
  std::size_t findings = call.assessment->ignored.size();
  for (const Diagnosis& each : call.assessment->diagnoses) findings += each.evidence.size();
  if (findings <= max_answered_at_once) return write(*call.assessment);
  return DeferredResponse{[write, assessment = std::make_shared<const Assessment>(*call.assessment)](
                              const std::stop_token&) { return write(*assessment); }};
}

Answer diagnose(const ApiCall& call) { return call.assessment == nullptr ? not_judged() : answer_to(call); }

Answer submit(const ApiCall& call) {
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

  const auto concerned = concerned_by(*call.assessment, *given, engine);
  const auto suspects =
      std::ranges::count_if(concerned, [](const auto& each) { return takes_node_out(each.second->action()); });
  codec::Json nodes = codec::Json::array();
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
  return answer_to(call, {{"nodes", std::move(nodes)}});
}

}  // namespace

std::vector<Route> evidence_routes() {
  return {{"POST", evidence_path, Role::job, submit, {"node", "job"}, Role::operator_},
          {"POST", diagnose_path, Role::viewer, diagnose}};
}

}  // namespace gpumend
