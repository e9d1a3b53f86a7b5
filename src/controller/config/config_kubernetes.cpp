#include "controller/config/config_sections.h"

namespace gpumend {
namespace {

namespace fs = std::filesystem;

ClusterAccess read_access(const yaml::Value& value, const fs::path& folder) {
  const auto context = value.find("context");
  const auto account = value.find("service_account");
  if (const auto file = value.find("kubeconfig")) {
    if (account) account->reject("give this or 'kubeconfig'");
    return file->require(read_kubeconfig(folder / file->text(), context ? context->text() : ""));
  }
  if (context) context->reject("this needs 'kubeconfig'");
  return value.require(
      access_in_cluster(folder / (account ? account->text() : "/var/run/secrets/kubernetes.io/serviceaccount")));
}

}  // namespace

void read_kubernetes(const yaml::Value& scheduler, const fs::path& folder, Config& config) {
  scheduler.allow({"kind", "timeout", "kubeconfig", "context", "service_account", "namespace", "selector",
                   "gpu_resources", "job_labels", "topology", "validation"});
  ClusterAccess access = read_access(scheduler, folder);
  Kubernetes::Options options;
  if (!access.own_namespace.empty()) options.own_namespace = access.own_namespace;
  if (access.token_file) options.own_pod = pod_of_token(access.token_file->read().value_or(""));
  if (const auto each = scheduler.find("namespace")) options.own_namespace = each->text();
  if (const auto each = scheduler.find("selector")) options.selector = each->text();
  if (const auto each = scheduler.find("gpu_resources")) {
    options.conventions.gpu_resources = each->texts();
    if (each->texts().empty()) each->reject("with none, every node would count as idle");
  }
  if (const auto each = scheduler.find("job_labels")) options.conventions.job_labels = each->texts();
  if (const auto topology = scheduler.find("topology")) {
    topology->allow({"hall", "rack", "slot", "switch", "power_feed", "driver", "model"});
    for (const auto& [column, label] : topology->entries()) options.conventions.topology[column] = label.text();
  }
  if (const auto validation = scheduler.find("validation")) {
    validation->allow({"job", "timeout"});
    const yaml::Value job = validation->at("job");
    const auto timeout = validation->find("timeout");
    config.drivers.test_job = std::make_shared<Kubernetes::JobTemplate>(Kubernetes::JobTemplate{
        job.require(read_job_template(folder / job.text())), timeout ? timeout->positive_duration() : 20min});
    config.settings.test_job = config.drivers.test_job->timeout;
  }
  config.settings.lists_nodes = true;
  config.settings.reads_labels = true;
  config.drivers.kubernetes =
      std::make_shared<Kubernetes>(std::move(access), config.settings.scheduler_timeout, std::move(options));
  config.drivers.scheduler = config.drivers.kubernetes;
}

}  // namespace gpumend
