#include "controller/config/config_sections.h"
#include "platform/file.h"

namespace gpumend {
namespace {

enum class PortVia : std::uint8_t { infiniband, command };
constexpr auto names_of(PortVia) { return words("infiniband", "command"); }

constexpr std::uint64_t max_sweeps_at_once = 2048;

class FabricReader {
 public:
  FabricReader(const std::filesystem::path& folder, const Catalog& catalog, Config& config)
      : catalog_(&catalog), config_(&config), surveyor_{.folder = folder} {}

  void read(const yaml::Value& value) {
    value.allow({"infiniband", "sources", "optics", "every", "timeout", "min_capacity", "max_disabled", "sweep"});
    FabricSettings& settings = config_->settings.fabric;
    settings.enabled = true;
    if (const auto each = value.find("infiniband")) read_infiniband(*each);
    if (const auto sources = value.find("sources")) {
      for (const yaml::Value& source : sources->items()) read_source(source);
    }
    if (const auto each = value.find("optics")) surveyor_.optics = on_a_port(*each, arguments(*each));
    if (const auto each = value.find("every")) {
      settings.every = each->duration();
      if (settings.every < 100ms) each->reject("must be at least 100ms");
    }
    if (const auto each = value.find("timeout")) surveyor_.timeout = each->positive_duration();
    settings.longest_survey =
        surveyor_.timeout * static_cast<int>(surveyor_.commands.size() + 5) + 2 * config_->settings.scheduler_timeout;
    if (const auto each = value.find("min_capacity")) settings.min_capacity = each->percent() / 100;
    if (const auto each = value.find("max_disabled")) settings.max_disabled = each->number();
    if (const auto each = value.find("sweep")) read_sweep(*each);
    config_->drivers.surveyor = std::make_shared<Surveyor>(surveyor_);
  }

  void read_action(Action action, const yaml::Value& value) {
    value.allow({"via", "run", "undo", "timeout"});
    if (!config_->settings.fabric.enabled) value.reject("this needs a 'fabric' section");
    const bool disables = action == Action::port_disable;
    const yaml::Value via = value.at("via");
    const bool infiniband = via.choice<PortVia>() == PortVia::infiniband;
    if (infiniband && !surveyor_.infiniband) via.reject("this needs 'infiniband' under 'fabric'");
    if (infiniband) value.allow({"via", "timeout"});
    if (!disables) value.allow({"via", "run", "timeout"});
    const auto command = [&](const char* key, const char* verb) {
      if (!infiniband) return on_a_port(value.at(key), arguments(value.at(key)));
      std::vector<std::string> words = surveyor_.infiniband.value_or(std::vector<std::string>());
      words.insert(words.end(), {"ibportstate", "-G", "{guid}", "{port}", verb});
      return on_a_port(via, std::move(words));
    };
    config_->drivers.port_executors[action] = std::make_shared<PortExecutor>(
        PortExecutor{command("run", disables ? "disable" : "reset"),
                     disables ? std::optional(command("undo", "enable")) : std::nullopt, surveyor_.folder});
    const auto timeout = value.find("timeout");
    config_->settings.fabric.executors[action] = {timeout ? timeout->positive_duration() : 2min, infiniband};
  }

 private:
  std::vector<std::string> arguments(const yaml::Value& value) {
    std::vector<std::string> words = value.texts();
    if (words.empty() || words.front().empty()) value.reject("the list must start with a program");
    program_at(words.front(), surveyor_.folder, *config_);
    return words;
  }

  static CommandTemplate on_a_port(const yaml::Value& place, std::vector<std::string> words) {
    return place.require(CommandTemplate::parse(std::move(words), {"device", "port", "guid", "lid"}));
  }

  void read_infiniband(const yaml::Value& value) {
    if (!value.is_mapping()) {
      if (value.boolean()) surveyor_.infiniband.emplace();
      return;
    }
    value.allow({"prefix"});
    const auto prefix = value.find("prefix");
    surveyor_.infiniband = prefix ? arguments(*prefix) : std::vector<std::string>();
  }

  void read_source(const yaml::Value& value) {
    value.allow({"file", "run"});
    const auto file = value.find("file");
    if (file.has_value() == value.find("run").has_value()) value.reject("a source has either 'file' or 'run'");
    if (!file) return surveyor_.commands.push_back(arguments(value.at("run")));
    const std::filesystem::path& path = surveyor_.files.emplace_back(surveyor_.folder / file->text());
    if (std::error_code error; !std::filesystem::exists(path, error))
      config_->warnings.push_back(path.string() + " is missing");
  }

  Profile profile(const yaml::Value& value) {
    const std::string name = value.text();
    if (name.find_first_of("/.") == std::string::npos) return value.require(find_profile(name, catalog_->profiles()));
    return value.require(
        parse_profile({name, value.require(read_file(surveyor_.folder / name))}, catalog_->profiles()));
  }

  std::shared_ptr<const Sweeper> sweeper_on_kubernetes(const yaml::Value& value, Duration timeout) {
    value.allow({"job", "ranks_per_node", "every", "at_once", "timeout", "tolerance", "oversubscription", "profile"});
    const yaml::Value file = value.at("job");
    Kubernetes::JobTemplate job{file.require(read_job_template(surveyor_.folder / file.text())), timeout};
    if (const auto each = value.find("ranks_per_node")) job.ranks_per_node = each->at_least(1);
    return std::make_shared<KubernetesSweeper>(config_->drivers.kubernetes, std::move(job));
  }

  std::shared_ptr<const Sweeper> sweeper_on_slurm(const yaml::Value& value, Duration timeout) {
    value.allow({"run", "options", "partition", "ranks_per_node", "every", "at_once", "timeout", "tolerance",
                 "oversubscription", "profile"});
    Slurm::SweepJob job{.run = {"gpumend-probe", "sweep", "--json"}};
    if (const auto each = value.find("run")) {  // on the nodes, so it need not be here
      job.run = each->texts();
      if (job.run.empty() || job.run.front().empty() || job.run.front().starts_with('-'))
        each->reject("the list must start with a program");
      if (contains(job.run.front(), "/")) job.run.front() = (surveyor_.folder / job.run.front()).lexically_normal();
    }
    if (const auto options = value.find("options")) {
      for (const yaml::Value& item : options->items()) {
        const std::string option = item.text();
        if (!option.starts_with("--")) item.reject("write each of srun's options as one word, such as --qos=low");
        constexpr auto taken =
            words("--partition", "--ntasks-per-node", "--nodes", "--nodelist", "--job-name", "--output", "--label");
        if (std::ranges::count(taken, split(option, '=').front()) > 0)
          item.reject("gpumend decides that; see 'partition' and 'ranks_per_node'");
        job.options.push_back(option);
      }
    }
    if (const auto each = value.find("partition")) job.partition = each->text();
    if (const auto each = value.find("ranks_per_node")) job.ranks_per_node = each->at_least(1);
    job.timeout = timeout;
    return std::make_shared<SlurmSweeper>(config_->drivers.slurm, std::move(job));
  }

  void read_sweep(const yaml::Value& value) {
    Drivers& drivers = config_->drivers;
    if (!drivers.slurm && !drivers.kubernetes)
      value.reject("sweeps are jobs, and need Slurm or Kubernetes as the scheduler");
    FabricSettings::Sweeps& sweeps = config_->settings.fabric.sweeps.emplace(FabricSettings::Sweeps{});
    if (const auto each = value.find("every"))
      sweeps.every = each->text() == "never" ? std::nullopt : std::optional(each->positive_duration());
    if (const auto each = value.find("at_once")) {
      sweeps.at_once = each->at_least(1);
      if (sweeps.at_once > max_sweeps_at_once) each->reject(fmt::format("must be at most {}", max_sweeps_at_once));
    }
    if (const auto each = value.find("timeout")) sweeps.timeout = each->positive_duration();
    if (const auto each = value.find("tolerance")) {
      sweeps.standards.tolerance = each->percent() / 100;
      if (sweeps.standards.tolerance < 0.01 || sweeps.standards.tolerance > 0.7) each->reject("must be from 1% to 70%");
    }
    if (const auto each = value.find("oversubscription")) {
      sweeps.standards.oversubscription = each->positive_real();
      if (sweeps.standards.oversubscription < 1) each->reject("must be at least 1");
    }
    if (const auto each = value.find("profile")) sweeps.standards.profile = profile(*each);
    drivers.sweeper =
        drivers.slurm ? sweeper_on_slurm(value, sweeps.timeout) : sweeper_on_kubernetes(value, sweeps.timeout);
  }

  const Catalog* catalog_;
  Config* config_;
  Surveyor surveyor_;
};

}  // namespace

void read_fabric(const yaml::Value& top, const std::filesystem::path& folder, const Catalog& catalog, Config& config) {
  FabricReader reader(folder, catalog, config);
  if (const auto fabric = top.find("fabric")) reader.read(*fabric);
  const auto actions = top.find("actions");
  for (const Action action : {Action::port_reset, Action::port_disable}) {
    if (const auto value = actions ? actions->find(name_of(action)) : std::nullopt) reader.read_action(action, *value);
  }
}

}  // namespace gpumend
