#include "drivers/document.h"
#include "drivers/kubernetes/dra.h"
#include "drivers/kubernetes/gpu_operator.h"
#include "drivers/kubernetes/kubernetes.h"
#include "drivers/kubernetes/marks.h"
#include "drivers/kubernetes/providers.h"
#include "support/support.h"

namespace gpumend::kube {
namespace {

Document json_of(std::string_view text) { return must(parse_document(text)); }

// A ready Node with eight GPUs, after these merge patches.
Document node_object(std::initializer_list<std::string_view> patches = {}) {
  Document object = json_of(R"({"metadata": {"name": "n1", "uid": "u-1", "resourceVersion": "7"},
      "status": {"capacity": {"nvidia.com/gpu": "8"}, "allocatable": {"nvidia.com/gpu": "8"},
                 "conditions": [{"type": "Ready", "status": "True"}]}})");
  for (const std::string_view patch : patches) object.merge_patch(json_of(patch));
  return object;
}

Node node_from(const Document& object) { return must(read_node(object, {})); }
Node node_with(std::initializer_list<std::string_view> patches) { return node_from(node_object(patches)); }

// The Node once the mirror has made its write.
Document marked(Document object, const NodeNotice& notice, bool keep_from_autoscalers = false) {
  const Document patch = marks_for(node_from(object), &notice, keep_from_autoscalers);
  if (!patch.is_null()) object.merge_patch(patch);
  return object;
}

constexpr std::string_view our_cordon =
    R"({"metadata": {"annotations": {"gpumend.io/cordon": "why"}}, "spec": {"unschedulable": true}})";
constexpr std::string_view uncordoned = R"({"spec": {"unschedulable": null}})";
constexpr std::string_view with_driver_pod = R"({"metadata": {"labels": {"nvidia.com/gpu.deploy.driver": "true"}}})";
constexpr std::string_view one_unhealthy = R"({"status": {"allocatable": {"nvidia.com/gpu": "7"}}})";

TEST(KubernetesNode, NamesTheOperatorOnlyWhereItsDriverPodMayRun) {
  EXPECT_EQ(node_with({with_driver_pod}).status().lifts_cordons, "NVIDIA's GPU Operator");
  EXPECT_EQ(node_with({}).status().lifts_cordons, "");
  for (const char* value : {"false", "pre-installed", ""}) {
    Document object = node_object();
    make_at(object, {"metadata", "labels", driver_label}) = value;
    EXPECT_EQ(node_from(object).status().lifts_cordons, "") << value;
  }
}

TEST(KubernetesNode, IsKnownByItsUid) { EXPECT_EQ(node_with({}).status().instance, "u-1"); }

TEST(KubernetesNode, IsDeletedOnlyIfTheApiServerSaysSoOfThatNode) {
  const auto deleted = [](std::string_view answer) { return says_node_is_deleted(json_of(answer), node_named("n1")); };
  EXPECT_TRUE(deleted(R"({"kind": "Status", "reason": "NotFound", "details": {"kind": "nodes", "name": "n1"}})"));
  EXPECT_FALSE(deleted(R"({"kind": "Status", "reason": "NotFound", "details": {}})"));
  EXPECT_FALSE(deleted(R"({"kind": "Status", "reason": "NotFound", "details": {"kind": "clusters", "name": "n1"}})"));
  EXPECT_FALSE(deleted(R"({"kind": "Status", "reason": "NotFound", "details": {"kind": "nodes", "name": "n2"}})"));
  EXPECT_FALSE(deleted(R"("404 page not found")"));
}

TEST(KubernetesNode, IsUnfitWhileItCannotAllocateEveryGpu) {
  EXPECT_EQ(node_with({}).status().unfit, "");
  EXPECT_THAT(node_with({one_unhealthy}).status().unfit, HasSubstr("only 7 of its 8 GPUs"));

  Node empty = node_with({R"({"status": {"capacity": {"nvidia.com/gpu": "0"}, "allocatable": null}})"});
  EXPECT_EQ(empty.status().unfit, "") << "its ResourceSlices have not been read";
  empty.add({});
  EXPECT_THAT(empty.status().unfit, HasSubstr("shows no GPUs"));
  empty.add({.count = 8, .tainted = 1});
  EXPECT_THAT(empty.status().unfit, HasSubstr("tainted 1 of its 8 GPUs"));
  empty.add({.count = 8});
  EXPECT_EQ(empty.status().unfit, "");

  Node without_gpus = node_with({R"({"status": {"capacity": null, "allocatable": null}})"});
  without_gpus.add({});
  EXPECT_EQ(without_gpus.status().unfit, "");
}

TEST(KubernetesNode, IsRentedOnlyFromACloud) {
  const Placement place = node_with({R"({"spec": {"providerID": "aws:///us-east-1a/i-0abc"}})"}).place;
  EXPECT_EQ(Rental(place.provider, place.instance_id), Rental("AWS", "i-0abc"));
  EXPECT_EQ(rental_of("aws:////i-0abc"), Rental("AWS", "i-0abc"));
  EXPECT_EQ(rental_of("gce://lab/us-east1-b/gpu-1"), Rental("Google Cloud", "lab/us-east1-b/gpu-1"));
  EXPECT_EQ(rental_of("azure:///subscriptions/s/virtualMachines/0"),
            Rental("Azure", "/subscriptions/s/virtualMachines/0"));
  EXPECT_EQ(rental_of("oci://ocid1.instance.oc1.a"), Rental("Oracle Cloud", "ocid1.instance.oc1.a"));
  EXPECT_EQ(rental_of("ocid1.instance.oc1.a"), Rental("Oracle Cloud", "ocid1.instance.oc1.a"));
  for (const char* own : {"", "aws://", "aws:///zone/", "metal3://a/b/c", "k3s://n1", "kind://docker/kind/n1",
                          "vsphere://42", "openstack:///42"})
    EXPECT_EQ(rental_of(own), std::nullopt) << own;
}

TEST(KubernetesMarks, KeepJobsOffANodeThatTheOperatorHasUncordonedUntilItsIncidentEnds) {
  const Document lifted =
      marked(node_object({our_cordon, uncordoned, with_driver_pod}), {.state = NodeState::validating});
  EXPECT_TRUE(node_from(lifted).has_taint(cordon_taint));
  const Node returned = node_from(marked(lifted, {.state = NodeState::in_service}));
  EXPECT_FALSE(returned.has_taint(cordon_taint));
  EXPECT_FALSE(returned.annotations.contains(cordon_annotation));

  const Node overridden = node_from(marked(node_object({our_cordon, uncordoned}), {.state = NodeState::cordoned}));
  EXPECT_FALSE(overridden.has_taint(cordon_taint));
}

TEST(KubernetesMarks, KeepAutoscalersOffOnlyIfAskedAndNotFromARetiredNode) {
  const auto is_kept = [](const Document& object) {
    return at(object, {"metadata", "annotations"}).contains("karpenter.sh/do-not-disrupt");
  };
  const Document kept = marked(node_object({our_cordon}), {.state = NodeState::draining}, true);
  EXPECT_TRUE(is_kept(kept));
  EXPECT_FALSE(is_kept(marked(kept, {.state = NodeState::draining}, false)));
  EXPECT_FALSE(is_kept(marked(kept, {.state = NodeState::retired}, true)));
}

TEST(KubernetesMarks, RestorePausedLabelsUnlessAResetNeedsThem) {
  const Document paused =
      node_object({our_cordon, R"({"metadata": {"labels": {"nvidia.com/gpu.deploy.dcgm": "paused-by-gpumend"}}})"});
  const auto stays_paused = [&](NodeState state, std::optional<Action> action, bool held) {
    return has_paused_holders(node_from(marked(paused, {.state = state, .action = action, .held = held})));
  };
  EXPECT_TRUE(stays_paused(NodeState::draining, Action::gpu_reset, false));
  EXPECT_TRUE(stays_paused(NodeState::repairing, Action::gpu_reset, true));
  EXPECT_FALSE(stays_paused(NodeState::draining, Action::gpu_reset, true));
  EXPECT_FALSE(stays_paused(NodeState::draining, Action::reboot, false));
  EXPECT_FALSE(stays_paused(NodeState::validating, std::nullopt, false));
  EXPECT_EQ(text_at(leftovers_of(node_from(paused), nullptr), {"metadata", "labels", "nvidia.com/gpu.deploy.dcgm"}),
            "true");
  EXPECT_TRUE(leftovers_of(node_with({our_cordon, with_driver_pod}), nullptr).is_null());
}

TEST(GpuOperator, KeepsDrasPluginUntilNoHolderHasAClaim) {
  const Node node = node_with({R"({"metadata": {"labels": {"nvidia.com/gpu.deploy.dra-driver": "true",
      "nvidia.com/gpu.deploy.dcgm-dra": "true", "nvidia.com/gpu.deploy.dcgm": "false"}}})",
                               with_driver_pod});
  Document first;
  pause_holders(node, {Pod{.claims = {"monitoring"}}}, first);
  EXPECT_EQ(at(first, {"metadata", "labels"}), json_of(R"({"nvidia.com/gpu.deploy.dcgm-dra": "paused-by-gpumend"})"));
  Document second;
  pause_holders(node, {}, second);
  EXPECT_EQ(text_at(second, {"metadata", "labels", dra_plugin_label}), "paused-by-gpumend");
}

TEST(DevicePlugin, IsRestartedOnlyDuringAValidationThatNothingHolds) {
  const Node node = node_with({our_cordon, one_unhealthy});
  EXPECT_TRUE(needs_new_device_plugin(node, {.state = NodeState::validating}));
  EXPECT_FALSE(needs_new_device_plugin(node, {.observed = true, .state = NodeState::validating}));
  EXPECT_FALSE(needs_new_device_plugin(node, {.state = NodeState::validating, .held = true}));
  EXPECT_FALSE(needs_new_device_plugin(node, {.state = NodeState::draining}));
  EXPECT_FALSE(needs_new_device_plugin(node_with({our_cordon}), {.state = NodeState::validating}));
}

TEST(KubernetesPod, LosesWhatKubectlProtectsLessWhatIsInMemoryOrMarkedSafe) {
  const auto loss = [](std::string_view patch, const Conventions& conventions = {}) {
    Document object =
        json_of(R"({"metadata": {"namespace": "a", "name": "p", "ownerReferences": [{"controller": true}]},
        "spec": {"volumes": [{"name": "shm", "emptyDir": {"medium": "Memory"}}, {"name": "host", "hostPath": {}}]}})");
    object.merge_patch(json_of(patch));
    return read_pod(object, conventions).loss;
  };
  const char* const bare = R"({"metadata": {"ownerReferences": [{"kind": "ConfigMap"}]}})";
  const char* const scratch =
      R"({"metadata": {"annotations": {"cluster-autoscaler.kubernetes.io/safe-to-evict-local-volumes": "x,y"}},
      "spec": {"volumes": [{"name": "y", "emptyDir": {}}, {"name": "z", "emptyDir": {"sizeLimit": "1Gi"}}]}})";
  EXPECT_EQ(loss("{}"), "");
  EXPECT_EQ(loss(bare), "the pod a/p (which nothing would start again)");
  EXPECT_EQ(loss(bare, {.protect_bare_pods = false}), "");
  EXPECT_EQ(loss(scratch), "the files of the pod a/p (in its emptyDir z)");
  EXPECT_EQ(loss(scratch, {.protect_empty_dirs = false}), "");
  EXPECT_EQ(loss(R"({"metadata": {"ownerReferences": null, "deletionTimestamp": "2026-01-01T00:00:00Z"}})"), "");
}

TEST(KubernetesPod, IsSparedByAnEvictionThatWasNotRuledOnWithItsLoss) {
  const effect::Evict evict{.accepted_losses = {"the notebook"}};
  EXPECT_TRUE(covers_pod(evict, {.gpus = 1}));
  EXPECT_TRUE(covers_pod(evict, {.gpus = 1, .loss = "the notebook"}));
  EXPECT_FALSE(covers_pod(evict, {.gpus = 1, .loss = "the database"}));
  EXPECT_FALSE(covers_pod(evict, {.loss = "the notebook"})) << "it is a bystander";
}

TEST(KubernetesPod, HoldsTheGpusOnlyIfPausingALabelWouldRemoveIt) {
  const auto holds = [](const char* kind, const char* label, const char* value) {
    Document object;
    make_at(object, {"metadata", "ownerReferences"}) = Document::array({Document{{"kind", kind}}});
    make_at(object, {"spec", "nodeSelector", label}) = value;
    return is_gpu_holder(read_pod(object, {}));
  };
  EXPECT_TRUE(holds("DaemonSet", "nvidia.com/gpu.deploy.dcgm", "true"));
  EXPECT_FALSE(holds("DaemonSet", "nvidia.com/gpu.deploy.dcgm", "false"));
  EXPECT_FALSE(holds("DaemonSet", driver_label, "true"));
  EXPECT_FALSE(holds("ReplicaSet", "nvidia.com/gpu.deploy.dcgm", "true"));
}

TEST(Dra, CountsEachGpuOnceHoweverItIsOffered) {
  const Conventions conventions;
  SliceCounter counter(conventions);
  const auto add = [&](const char* driver, int generation, std::string_view devices) {
    counter.add({{"spec",
                  {{"driver", driver},
                   {"nodeName", "n1"},
                   {"pool", {{"name", "n1"}, {"generation", generation}}},
                   {"devices", json_of(devices)}}}});
  };
  add("gpu.nvidia.com", 1, R"([{"name": "replaced"}])");
  add("gpu.nvidia.com", 2,
      R"([{"name": "gpu-0", "attributes": {"uuid": {"string": "A"}}, "taints": [{"effect": "None"}]},
      {"name": "gpu-0-mig-1g", "attributes": {"parentUUID": {"string": "A"}}},
      {"name": "gpu-vfio-0", "attributes": {"type": {"string": "vfio"}}}])");
  add("gpu.nvidia.com", 2, R"([{"name": "gpu-1", "basic": {"taints": [{"effect": "NoSchedule"}]}}])");
  add("gpu.nvidia.com", 1, R"([{"name": "also-replaced"}])");
  add("compute-domain.nvidia.com", 1, R"([{"name": "channel-0"}])");
  EXPECT_EQ(counter.by_node().at("n1"), DraGpus(2, 1));
}

TEST(Dra, SharesAClaimsGpusAmongItsPods) {
  EXPECT_EQ(gpus_of_claim(json_of(R"({"status": {}})"), {}), std::nullopt);
  EXPECT_EQ(gpus_of_claim(json_of(R"({"status": {"reservedFor": [{}, {}], "allocation": {"devices": {"results": [
      {"driver": "gpu.nvidia.com"}, {"driver": "gpu.nvidia.com"}, {"driver": "gpu.nvidia.com"},
      {"driver": "compute-domain.nvidia.com"}, {"driver": "compute-domain.nvidia.com"}]}}}})"),
                          {}),
            2U);
}

}  // namespace
}  // namespace gpumend::kube
