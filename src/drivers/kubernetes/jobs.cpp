// Validation and sweeps as Jobs, one to a node. They go through the cluster's own scheduler, as a user's would.

#include "codec/yaml/document.h"
#include "drivers/document.h"
#include "drivers/fabric/sweep_output.h"
#include "drivers/kubernetes/dra.h"
#include "drivers/kubernetes/kubernetes.h"
#include "platform/clock.h"
#include "platform/file.h"

namespace gpumend {
namespace {

constexpr Duration between_job_checks = 1s;
constexpr Duration sweep_placing = 30s;
constexpr std::chrono::seconds kept_after_a_crash = 10min;
// gpumend's own deadline comes first, while the pod can still say why it waits.
constexpr Duration beyond_our_deadline = 1min;
constexpr Duration to_delete = 5s;
constexpr const char* run_label = "gpumend.io/run";
constexpr const char* node_label = "gpumend.io/node-uid";

std::string jobs_path(const Kubernetes& cluster) {
  return fmt::format("/apis/batch/v1/namespaces/{}/jobs", percent_encoded(cluster.options().own_namespace));
}

std::string pods_path(const Kubernetes& cluster) {
  return fmt::format("/api/v1/namespaces/{}/pods", percent_encoded(cluster.options().own_namespace));
}

// If this deletion fails, the Job still ends at its own deadline.
void delete_job(const Kubernetes& cluster, const std::string& name) {
  if (name.empty()) return;
  std::ignore = cluster.api().send(
      {.method = "DELETE",
       .path = fmt::format("{}/{}?propagationPolicy=Background", jobs_path(cluster), percent_encoded(name)),
       .timeout = to_delete},
      {});
}

// A validation Job that a crash left on the node would keep holding its GPUs.
void delete_old_validations(const Kubernetes& cluster, const kube::Node& node, const std::stop_token& stop) {
  const std::string selector = fmt::format("{}=validation,{}={}", kube::purpose_label, node_label, node.uid);
  std::ignore = cluster.api().list(
      fmt::format("{}?labelSelector={}", pods_path(cluster), percent_encoded(selector)),
      [&](const Document& pod) { delete_job(cluster, text_at(pod, {"metadata", "labels", "job-name"})); }, stop);
}

void append(Document& list, Document item) {
  if (!list.is_array()) list = Document::array();
  list.push_back(std::move(item));
}

bool asks_for_devices(const Document& pod, const kube::Conventions& conventions) {
  return !list_at(pod, {"resourceClaims"}).empty() ||
         !kube::gpus_in(at(list_at(pod, {"containers"}).front(), {"resources", "limits"}), conventions).empty();
}

Document manifest_for(const Kubernetes::JobTemplate& given, const kube::Node& node, const std::string& purpose,
                      const std::string& run, const kube::Texts& variables, const kube::Conventions& conventions) {
  Document job = parse_document(given.manifest).value_or(Document());
  Document& metadata = make_at(job, {"metadata"});
  make_at(metadata, {"generateName"}) = fmt::format("gpumend-{}-", purpose);
  metadata.erase("name");
  metadata.erase("namespace");
  make_at(job, {"spec", "backoffLimit"}) = 0;
  make_at(job, {"spec", "activeDeadlineSeconds"}) =
      std::chrono::ceil<std::chrono::seconds>(given.timeout + beyond_our_deadline).count();
  make_at(job, {"spec", "ttlSecondsAfterFinished"}) = kept_after_a_crash.count();
  make_at(job, {"spec", "template", "metadata", "labels", kube::purpose_label}) = purpose;
  make_at(job, {"spec", "template", "metadata", "labels", run_label}) = run;
  make_at(job, {"spec", "template", "metadata", "labels", node_label}) = node.uid;

  Document& pod = make_at(job, {"spec", "template", "spec"});
  make_at(pod, {"restartPolicy"}) = "Never";
  const Document here{{"key", "metadata.name"}, {"operator", "In"}, {"values", Document::array({node.name.str()})}};
  make_at(pod, {"affinity", "nodeAffinity", "requiredDuringSchedulingIgnoredDuringExecution", "nodeSelectorTerms"}) =
      Document::array({Document{{"matchFields", Document::array({here})}}});
  const auto tolerate = [&](const char* key) {
    append(pod["tolerations"], {{"key", key}, {"operator", "Exists"}, {"effect", "NoSchedule"}});
  };
  tolerate(kube::reserved_taint);
  if (purpose == "validation")
    std::ranges::for_each(std::array{kube::cordon_taint, "node.kubernetes.io/unschedulable"}, tolerate);

  Document& container = pod["containers"][0];
  make_at(container, {"terminationMessagePolicy"}) = "FallbackToLogsOnError";
  append(container["env"], {{"name", "GPUMEND_NODE"}, {"value", node.name.str()}});
  for (const auto& [name, value] : variables) append(container["env"], {{"name", name}, {"value", value}});
  for (const auto& [name, count] : node.resources) {
    if (!at(container, {"resources", "limits"}).contains(name))
      make_at(container, {"resources", "limits", name}) = std::to_string(count);
  }
  if (node.resources.empty() && node.has_gpus() && !asks_for_devices(pod, conventions)) {
    append(make_at(container, {"resources", "claims"}), {{"name", "gpus"}});
    append(pod["resourceClaims"], {{"name", "gpus"}, {"resourceClaimTemplateName", kube::all_gpus_template}});
  }
  return job;
}

struct PodState {
  std::string name;
  std::string address;
  bool placed = false;
  std::optional<int> exit_code;
  std::string said;  // why it waits, or what it said as it ended
};

// Owns one Job, and deletes it when it is destroyed.
class RunningJob {
 public:
  RunningJob(const Kubernetes& cluster, const Kubernetes::JobTemplate& job) : cluster_(&cluster), job_(&job) {}
  RunningJob(const RunningJob&) = delete;
  RunningJob& operator=(const RunningJob&) = delete;
  ~RunningJob() { delete_job(*cluster_, name_); }

  Result<> start(const kube::Node& node, const std::string& purpose, const kube::Texts& variables,
                 const std::stop_token& stop) {
    run_ = new_secret().value_or("").substr(0, 32);
    return cluster_->api()
        .post(jobs_path(*cluster_),
              manifest_for(*job_, node, purpose, run_, variables, cluster_->options().conventions), stop)
        .map([&](const Document& made) { name_ = text_at(made, {"metadata", "name"}); });
  }

  // An error if the pod was taken away, or never got there in time.
  Result<PodState> await(const std::function<bool(const PodState&)>& there, Instant end, const std::stop_token& stop) {
    PodState state{.said = "the Job has made no pod; see its events"};
    do {
      std::optional<Document> pod;
      const auto listed = cluster_->api().list(
          fmt::format("{}?labelSelector={}", pods_path(*cluster_),
                      percent_encoded(fmt::format("{}={}", run_label, run_))),
          [&](const Document& each) { pod = each; }, stop);
      if (!listed) state.said = listed.error().message;
      if (listed && (pod ? taken_away(*pod) : !state.name.empty()))
        return fail("its pod was preempted, evicted or deleted");
      if (listed && pod) state = state_of(*pod);
      if (there(state) || state.exit_code) return state;
    } while (steady_clock() < end && sleep_for(between_job_checks, stop));
    return fail("its time ran out: {}", state.said);
  }

  Result<std::string> log_of(const PodState& pod, const std::stop_token& stop) const {
    const Document manifest = parse_document(job_->manifest).value_or(Document());
    const std::string container =
        text_at(list_at(manifest, {"spec", "template", "spec", "containers"}).front(), {"name"});
    return cluster_->api()
        .send({.path = fmt::format("{}/{}/log?container={}", pods_path(*cluster_), percent_encoded(pod.name),
                                   percent_encoded(container))},
              stop)
        .and_then([](HttpReply reply) -> Result<std::string> {
          if (!reply.ok()) return KubeApi::refusal(reply);
          return std::move(reply.body);
        });
  }

 private:
  // A kubelet gives a reason of its own when it is the one that ends or refuses a pod.
  static bool taken_away(const Document& pod) {
    return !text_at(pod, {"metadata", "deletionTimestamp"}).empty() ||
           (text_at(pod, {"status", "phase"}) == "Failed" && !text_at(pod, {"status", "reason"}).empty());
  }

  static PodState state_of(const Document& pod) {
    PodState state{text_at(pod, {"metadata", "name"}), text_at(pod, {"status", "podIP"}),
                   !text_at(pod, {"spec", "nodeName"}).empty(), std::nullopt,
                   "its pod is " + text_at(pod, {"status", "phase"})};
    for (const Document& each : list_at(pod, {"status", "conditions"})) {
      if (text_at(each, {"type"}) == "PodScheduled" && !state.placed) state.said += ": " + text_at(each, {"message"});
    }
    const auto& containers = list_at(pod, {"spec", "containers"});
    for (const Document& each : list_at(pod, {"status", "containerStatuses"})) {
      if (containers.empty() || at(each, {"name"}) != at(containers.front(), {"name"})) continue;
      if (const std::string why = text_at(each, {"state", "waiting", "reason"}); !why.empty()) state.said += ": " + why;
      const Document& ended = at(each, {"state", "terminated"});
      if (!at(ended, {"exitCode"}).is_number_integer()) continue;
      state.exit_code = at(ended, {"exitCode"}).get<int>();
      const std::string message(trim(text_at(ended, {"message"})));
      state.said = fmt::format("it exited with {}{}{}", *state.exit_code, message.empty() ? "" : ": ",
                               message.substr(message.rfind('\n') + 1));
    }
    state.said = printable(state.said, 400);
    return state;
  }

  const Kubernetes* cluster_;
  const Kubernetes::JobTemplate* job_;
  std::string run_;
  std::string name_;
};

bool never(const PodState&) { return false; }
bool is_placed(const PodState& pod) { return pod.placed; }

}  // namespace

Result<std::string> read_job_template(const std::filesystem::path& file) {
  auto text = read_file(file);
  if (!text) return text;
  std::string manifest;
  return yaml::read({file.string(), std::move(*text)},
                    [&](const yaml::Value& top) {
                      if (top.at("kind").text() != "Job") top.at("kind").reject("expected Job");
                      const yaml::Value containers = top.at("spec").at("template").at("spec").at("containers");
                      if (containers.items().empty()) containers.reject("there must be a container");
                      std::ignore = containers.items().front().at("name").text();
                      manifest = dump_document(document_of(top));
                    })
      .map([&] { return manifest; });
}

Result<kube::Node> Kubernetes::node_with_gpus(const NodeName& name, Instant end, const std::stop_token& stop) const {
  for (;;) {
    auto read = node(name, stop).and_then([&](kube::Node plain) { return with_dra_gpus(std::move(plain), stop); });
    if (!read) return read;
    const std::string why = read->has_gpus() ? read->why_unfit() : std::string(kube::shows_no_gpus);
    if (why.empty()) return read;
    if (steady_clock() >= end || !sleep_for(between_job_checks, stop)) return fail("{}", why);
  }
}

event::Tested Kubernetes::test(const JobTemplate& job, const effect::RunTestJob& test,
                               const std::stop_token& stop) const {
  const Instant end = steady_clock() + job.timeout;
  RunningJob running(*this, job);
  const auto ended = node_with_gpus(test.node, end, stop)
                         .and_then([&](const kube::Node& read) {
                           delete_old_validations(*this, read, stop);
                           return running.start(read, "validation", {}, stop);
                         })
                         .and_then([&] { return running.await(never, end, stop); });
  if (!ended) return {test.node, test.call, CheckOutcome::unknown, ended.error().message};
  const CheckOutcome failed = ended->exit_code == 2 ? CheckOutcome::fail : CheckOutcome::unknown;
  return {test.node, test.call, ended->exit_code == 0 ? CheckOutcome::pass : failed, ended->said};
}

Result<std::vector<IdleNode>> Kubernetes::idle(const std::stop_token& stop) const {
  const auto all = all_nodes(stop);
  if (!all) return failure(all);
  const auto running = pods("", "", "", stop);
  if (!running) return failure(running);
  std::map<std::string, bool> busy;  // false while only leaving pods are there
  for (const kube::Pod& pod : *running) {
    if (pod.gpus > 0 && !pod.stays) busy[pod.node] |= !pod.gone_by && pod.purpose.empty();
  }
  std::vector<IdleNode> idle;
  for (const kube::Node& each : *all) {
    const auto found = busy.find(each.name.str());
    if (!each.has_gpus() || !each.why_unfit().empty() || each.cordoned || !each.status().reachable ||
        (found != busy.end() && found->second))
      continue;
    idle.push_back({each.name, "", each.has_taint(kube::reserved_taint), "", found != busy.end()});
  }
  return idle;
}

// The first node's pod leads. The others start once it has an address, and its log holds the report.
SweepResult Kubernetes::sweep(const JobTemplate& job, const effect::StartSweep& sweep,
                              const std::stop_token& stop) const {
  const Instant end = steady_clock() + job.timeout;
  const auto secret = new_secret();
  if (!secret) return {.detail = secret.error().message};
  kube::Texts variables{{"GPUMEND_SECRET", *secret},
                        {"GPUMEND_NODES", std::to_string(sweep.nodes.size())},
                        {"GPUMEND_RANKS_PER_NODE", std::to_string(job.ranks_per_node)},
                        {"GPUMEND_LEADER", ""}};
  std::vector<std::unique_ptr<RunningJob>> parts;
  kube::Texts nodes_of;  // by pod
  for (const NodeName& name : sweep.nodes) {
    variables["GPUMEND_INDEX"] = std::to_string(parts.size());
    RunningJob& part = *parts.emplace_back(std::make_unique<RunningJob>(*this, job));
    const auto pod =
        node_with_gpus(name, steady_clock(), stop)
            .and_then([&](const kube::Node& read) { return part.start(read, "sweep", variables, stop); })
            .and_then([&] { return part.await(is_placed, std::min(end, steady_clock() + sweep_placing), stop); })
            .and_then([&](const PodState&) {
              return part.await([](const PodState& each) { return !each.address.empty(); }, end, stop);
            });
    if (!pod) return {.detail = fmt::format("on {}, {}", name.str(), pod.error().message)};
    if (parts.size() == 1) variables["GPUMEND_LEADER"] = pod->address;
    nodes_of[pod->name] = name.str();
  }
  if (parts.empty()) return {.detail = "it has no nodes"};
  const auto leader = parts.front()->await(never, end, stop);
  if (!leader) return {.detail = leader.error().message};
  // The ranks that outlive a preempted one see a network error.
  for (const auto& part : parts) {
    if (const auto pod = part->await(is_placed, steady_clock(), stop); !pod) return {.detail = pod.error().message};
  }
  const auto log = parts.front()->log_of(*leader, stop);
  if (!log) return {.detail = "its log: " + log.error().message};
  SweepResult result = read_sweep({.exit_code = leader->exit_code,
                                   .output = *log,
                                   .ending = fmt::format("exited with {}", leader->exit_code.value_or(0))},
                                  sweep.nodes.size() * job.ranks_per_node);
  for (Rail& rail : result.rails) {
    for (RailPort& port : rail.ports) port.host = nodes_of.contains(port.host) ? nodes_of[port.host] : port.host;
  }
  return result;
}

std::vector<DoctorCheck> Kubernetes::doctor_checks(const JobTemplate& job, const std::string& subject) const {
  if (DoctorCheck server = reach(subject); !server.found) return {std::move(server)};
  const kube::Node any{.name = NodeName::parse("any").value_or(NodeName())};
  const std::string& space = options_.own_namespace;
  std::vector<DoctorCheck> found{
      {subject + ": job", api_.post(jobs_path(*this) + "?dryRun=All&fieldValidation=Strict",
                                    manifest_for(job, any, "trial", "trial", {}, options_.conventions), {})
                              .map([](const Document&) { return std::string("a dry run accepts it"); })},
      may("delete", "jobs", space),
      may("get", "pods/log", space)};
  if (auto claim = check_claim_template(job, subject)) found.push_back(std::move(*claim));
  return found;
}

std::optional<DoctorCheck> Kubernetes::check_claim_template(const JobTemplate& job, const std::string& subject) const {
  const Document manifest = parse_document(job.manifest).value_or(Document());
  const auto by_dra = [](const kube::Node& each) { return each.resources.empty() && each.has_gpus(); };
  if (asks_for_devices(at(manifest, {"spec", "template", "spec"}), options_.conventions) ||
      std::ranges::none_of(all_nodes({}).value_or(std::vector<kube::Node>()), by_dra))
    return std::nullopt;
  return DoctorCheck{subject + ": claim", kube::find_all_gpus_template(api_, options_.own_namespace)};
}

}  // namespace gpumend
