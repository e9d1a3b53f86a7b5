// Routes that take logs and archives as evidence.

#include "controller/api/forwarded_shapes.h"
#include "controller/api/typed_route.h"
#include "detect/diagnosis/nodes.h"
#include "detect/evidence/origins.h"
#include "detect/report/report.h"
#include "model/host_list.h"

namespace gpumend {
namespace {

// If evidence points at more nodes than this, they probably share a cause, and none is likely to fail a check.
constexpr std::size_t max_singled_out = 8;
constexpr std::size_t max_job_id = 64;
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

// Returns the nodes that a diagnosis is about, or nothing if it may be about any of the given nodes. When a job's nodes
// are given, its log cannot point at any other node.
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

// Finds, for each node, the most serious diagnosis that is about it.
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

// Whether the evidence blames nothing, or only the network between the nodes.
bool unexplained(const Assessment& assessment) {
  if (assessment.diagnoses.empty()) return assessment.verdict == Verdict::inconclusive;
  const Diagnosis& worst = assessment.diagnoses.front();
  return worst.verdict == Verdict::inconclusive ||
         (worst.verdict >= Verdict::degraded && worst.component.kind == ComponentKind::network);
}

ApiError not_judged() { return api_error(500, "the evidence could not be judged; the controller's log says why"); }

// `more` holds the keys that `Shape` has beyond those of DiagnoseShape.
template <class Shape>
ApiReply<ForwardedJson<Shape>> assessment_reply(const ApiCall& call, const Assessment& assessment, codec::Json more) {
  const auto write = [catalog = &call.controller->catalog(), more = std::move(more)](const Assessment& found) {
    codec::Json answer = assessment_json(*catalog, found);
    answer["text"] = assessment_text(*catalog, found);
    answer.update(more);
    return ForwardedJson<Shape>{codec::dump(answer)};
  };
  std::size_t findings = assessment.ignored.size();
  for (const Diagnosis& each : assessment.diagnoses) findings += each.evidence.size();
  if (findings <= max_answered_at_once) return write(assessment);
  return ApiReply<ForwardedJson<Shape>>::later(
      [write, copy = std::make_shared<const Assessment>(assessment)](const std::stop_token&) { return write(*copy); });
}

ApiReply<ForwardedJson<DiagnoseShape>> diagnose_evidence(const ApiCall& call, const EvidenceBody& body) {
  if (body.assessment == nullptr) return not_judged();
  return assessment_reply<DiagnoseShape>(call, *body.assessment, codec::Json::object());
}

ApiReply<ForwardedJson<SubmissionShape>> submit_evidence(const ApiCall& call, const EvidenceBody& body) {
  const std::string job = parameter(call, "job");
  if (job != printable(job, max_job_id)) return api_error(400, "job: that is not a job's id");
  const auto given = parameter(call, "node").empty() ? std::vector<NodeName>() : expand_hosts(parameter(call, "node"));
  if (!given) return api_error(400, "node: " + given.error().message);
  if (given->empty() && job.empty()) return api_error(400, "say which node or job the evidence is of");
  if (body.assessment == nullptr) return not_judged();
  const Engine& engine = call.controller->engine();
  if (!given->empty() &&
      std::ranges::none_of(*given, [&](const NodeName& each) { return engine.find(each) != nullptr; })) {
    return no_such_node(parameter(call, "node"));
  }

  const auto concerned = concerned_by(*body.assessment, *given, engine);
  const auto suspects =
      std::ranges::count_if(concerned, [](const auto& each) { return takes_node_out(each.second->action()); });
  std::vector<SubmittedNode> nodes;
  for (const auto& [node, diagnosis] : concerned) {
    const bool was_open = engine.find(node)->incident.has_value();
    const auto done = call.controller->apply(
        event::Submitted{node, job, call.caller.name + (call.caller.role == Role::job ? " token" : ""), *diagnosis,
                         static_cast<std::size_t>(suspects) <= max_singled_out});
    if (!done) return api_error(done.error());
    const bool opened = !was_open && engine.find(node)->incident;
    nodes.push_back({node, opened ? SubmittedNode::Outcome::checking : SubmittedNode::Outcome::recorded});
  }
  if (!job.empty() && given->size() > 1 && unexplained(*body.assessment))
    std::ignore = call.controller->apply(event::JobUnexplained{job, *given});  // it is never refused
  return assessment_reply<SubmissionShape>(call, *body.assessment, {{"nodes", codec::to_json(nodes)}});
}

}  // namespace

std::vector<Route> evidence_routes() {
  return {
      post_route(
          "/api/v1/evidence", Role::job, submit_evidence,
          "Hand in evidence of a node or a job. It can lead to a check of a node, and never straight to a repair",
          {{"node", "A node, or a Slurm host list. No other node is touched. Give this, job or both"},
           {.name = "job", .maximum = max_job_id}})
          .also_for(Role::operator_)
          .replying("What 'gpumend diagnose --json' prints, with the keys 'text' and 'nodes' added"),
      post_route("/api/v1/diagnose", Role::viewer, diagnose_evidence, "Judge evidence, and do nothing about it")
          .replying("What 'gpumend diagnose --json' prints, and its plain form as 'text'"),
  };
}

}  // namespace gpumend
