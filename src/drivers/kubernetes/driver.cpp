#include "drivers/kubernetes/kubernetes.h"
#include "drivers/kubernetes/mirror.h"

namespace gpumend {
namespace {

ClusterAccess read_cluster_access(const yaml::Value& scheduler, const std::filesystem::path& folder) {
  const auto context = scheduler.find("context");
  const auto account = scheduler.find("service_account");
  if (const auto file = scheduler.find("kubeconfig")) {
    if (account) account->reject("give this or 'kubeconfig'");
    return file->require(read_kubeconfig(folder / file->text(), context ? context->text() : ""));
  }
  if (context) context->reject("this needs 'kubeconfig'");
  return scheduler.require(
      access_in_cluster(folder / (account ? account->text() : "/var/run/secrets/kubernetes.io/serviceaccount")));
}

Kubernetes::Options read_cluster_options(const yaml::Value& scheduler, const ClusterAccess& access) {
  Kubernetes::Options options;
  if (!access.own_namespace.empty()) options.own_namespace = access.own_namespace;
  if (access.token_file) options.own_pod = pod_of_token(access.token_file->read().value_or(""));
  if (const auto each = scheduler.find("namespace")) options.own_namespace = each->text();
  if (const auto each = scheduler.find("selector")) options.selector = each->text();
  if (const auto each = scheduler.find("gpu_resources")) {
    options.conventions.gpu_resources = each->texts();
    if (each->texts().empty()) each->reject("with none, every node would count as idle");
  }
  if (const auto each = scheduler.find("dra_drivers")) options.conventions.dra_drivers = each->texts();
  if (const auto each = scheduler.find("device_plugin_containers"))
    options.conventions.device_plugin_containers = each->texts();
  if (const auto protect = scheduler.find("protect")) {
    protect->allow({"bare_pods", "empty_dirs"});
    if (const auto each = protect->find("bare_pods")) options.conventions.protect_bare_pods = each->boolean();
    if (const auto each = protect->find("empty_dirs")) options.conventions.protect_empty_dirs = each->boolean();
  }
  if (const auto each = scheduler.find("prevent_scale_down")) options.prevent_scale_down = each->boolean();
  if (const auto each = scheduler.find("job_labels")) options.conventions.job_labels = each->texts();
  if (const auto topology = scheduler.find("topology")) {
    topology->allow({"hall", "rack", "slot", "switch", "power_feed", "driver", "model"});
    for (const auto& [column, label] : topology->entries()) options.conventions.topology[column] = label.text();
  }
  return options;
}

Kubernetes::JobTemplate read_job(const yaml::Value& file, Duration timeout, const ConfigContext& context) {
  return {file.require(read_job_template(context.folder / file.text())), timeout};
}

class KubernetesDriver final : public Driver {
 public:
  [[nodiscard]] DriverOffer offer() const override {
    return {.scheduler_keys = {"kind", "timeout", "kubeconfig", "context", "service_account", "namespace", "selector",
                               "gpu_resources", "dra_drivers", "device_plugin_containers", "protect",
                               "prevent_scale_down", "job_labels", "topology", "validation"},
            .sweep_keys = {"job", "ranks_per_node"}};
  }

  void read_scheduler(const yaml::Value& value, ConfigContext& context, Drivers& drivers) override {
    ClusterAccess access = read_cluster_access(value, context.folder);
    Kubernetes::Options options = read_cluster_options(value, access);
    cluster_ = std::make_shared<Kubernetes>(std::move(access), drivers.scheduler_timeout, std::move(options));
    drivers.scheduler = cluster_;
    drivers.lists_nodes = true;
    drivers.reports_places = true;
    drivers.built_in_detectors.emplace(label_detector, DetectorTrust::approve);
    detectors_.by_label.emplace(label_detector);

    const auto validation = value.find("validation");
    if (!validation) return;
    validation->allow({"job", "timeout"});
    const auto timeout = validation->find("timeout");
    test_job_ = std::make_shared<Kubernetes::JobTemplate>(
        read_job(validation->at("job"), timeout ? timeout->positive_duration() : 20min, context));
    const auto run = [cluster = cluster_, job = test_job_](const effect::RunTestJob& test,
                                                           const std::stop_token& stop) {
      return cluster->test(*job, test, stop);
    };
    drivers.test_job = Drivers::TestJob{test_job_->timeout, run};
  }

  void read_detector(const std::string& name, const yaml::Value& detector) override {
    detectors_.by_label.erase(name);
    if (uses_labels(name, detector)) detectors_.by_label.insert(name);
    const auto conditions = detector.find("conditions");
    if (!conditions) return;
    for (const auto& [type, asks] : conditions->entries()) {
      if (type == "Ready" || type == "GpumendFault")
        asks.reject("it is no detector's word of a fault when this is true");
      if (!detectors_.by_condition.try_emplace(type, name, asks.text()).second)
        asks.reject("another detector has this condition");
    }
  }

  std::shared_ptr<const Sweeper> read_sweeper(const yaml::Value& sweep, Duration timeout,
                                              ConfigContext& context) override {
    Kubernetes::JobTemplate job = read_job(sweep.at("job"), timeout, context);
    if (const auto each = sweep.find("ranks_per_node")) job.ranks_per_node = each->at_least(1);
    return std::make_shared<KubernetesSweeper>(cluster_, std::move(job));
  }

  [[nodiscard]] std::unique_ptr<CommitListener> start_listener(const ListenerContext& context) const override {
    return std::make_unique<NodeMirror>(cluster_, detectors_, context);
  }

  [[nodiscard]] std::vector<DoctorCheck> doctor_checks() const override {
    std::vector<DoctorCheck> checks = cluster_->doctor_checks();
    if (test_job_)
      std::ranges::move(cluster_->doctor_checks(*test_job_, "scheduler.validation"), std::back_inserter(checks));
    return checks;
  }

 private:
  std::shared_ptr<const Kubernetes> cluster_;
  std::shared_ptr<const Kubernetes::JobTemplate> test_job_;
  kube::NodeDetectors detectors_;
};

}  // namespace

std::unique_ptr<Driver> make_kubernetes_driver() { return std::make_unique<KubernetesDriver>(); }

}  // namespace gpumend
