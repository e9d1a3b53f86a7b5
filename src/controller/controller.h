#pragma once

#include <condition_variable>
#include <functional>
#include <mutex>
#include <thread>

#include "controller/auth/tokens.h"
#include "controller/commit_listeners.h"
#include "controller/config/config.h"
#include "controller/config/settings_chooser.h"
#include "controller/effect_runner.h"
#include "controller/metrics/metrics.h"
#include "controller/notify/outbox.h"
#include "controller/storage/clock_watch.h"
#include "controller/storage/data_folder.h"
#include "engine/engine.h"
#include "store/store.h"

namespace gpumend {

// The controller's loop. It joins the engine to the store and the drivers, on one thread. It takes all the work that is
// waiting, commits once, and only then starts effects and sends answers. So nothing is done or acknowledged that a
// crash could forget. Of the controllers that share a store, one does this and the others stand by.
class Controller {
 public:
  // Runs on the controller's thread. What it returns is called after the commit, with how that went.
  using AfterCommit = std::function<void(const Result<>&)>;
  using Work = std::function<AfterCommit(Controller&)>;

  struct Setup {
    const Catalog* catalog = nullptr;
    std::function<Result<Config>()> reread;
    Metrics* metrics = nullptr;
    std::shared_ptr<CertificateWatch> certificate;
    Leader self;                                 // its pin is filled in from the certificate
    std::function<void(const Leader&)> follows;  // is given the leader to relay calls to, or an empty one
    DataFolder* folder = nullptr;
    std::string name;  // stays the same across restarts, unlike `self`
  };

  struct LeaderStatus {
    bool leads = false;
    bool store_works = true;
    bool shared = false;
    bool policy_differs = false;  // its file has other settings than those in force

    bool operator==(const LeaderStatus&) const = default;
  };

  [[nodiscard]] static Result<std::unique_ptr<Controller>> start(Setup setup, Config config, Store store);
  ~Controller();

  // ---- From any thread.
  void post(Work work);
  [[nodiscard]] LeaderStatus leader_status() const;
  [[nodiscard]] Authenticator& authenticator() { return authenticator_; }
  [[nodiscard]] const Setup& setup() const { return setup_; }
  [[nodiscard]] const Catalog& catalog() const { return *setup_.catalog; }

  // ---- The rest is for a Work to call.
  [[nodiscard]] tl::expected<void, Refusal> apply(const Event& event);
  [[nodiscard]] const Engine& engine() const { return engine_; }
  [[nodiscard]] const Config& config() const { return config_; }
  [[nodiscard]] Store& store() { return store_; }
  // Opens the store again, to be read on any thread.
  [[nodiscard]] std::function<Result<Store>()> reader() const {
    return [address = config_.store] { return Store::open_to_read(address); };
  }
  [[nodiscard]] Time now() const { return now_; }
  // It holds an error while this controller does not lead or cannot write. Nothing may change then.
  [[nodiscard]] const Result<>& health() const { return health_; }

  // Reads the configuration again. If anything in it is wrong, all of the old one stays. Settings that another
  // controller has replaced come back only with `force`.
  [[nodiscard]] Result<> reload(const std::string& actor, bool force = false);
  // Adds these rows to the stored inventory, or replaces it with them.
  [[nodiscard]] Result<> import_inventory(Inventory rows, bool replace, const std::string& actor);
  // Tries again to send a message that had been given up.
  void resend(Delivery delivery);
  // Stores the changes that were made to the tokens.
  void keep(const TokenBook& book);
  void set_credential(const NodeName& node, const std::string& digest);

 private:
  Controller(Setup setup, Config config, Store store);
  void run(const std::stop_token& stop);
  void run_batch(const std::vector<Work>& batch);
  void commit();
  // Stores an entry that does not come from the engine.
  void record(const HistoryEntry& entry);
  void save_folder(DataFolder::Urgency urgency);
  // Queues an event for the engine. It may be called from any thread.
  void deliver(Event result);

  // ---- leader_election.cpp: coming to lead, and ceasing to.
  // Tries once to become the leader, or to find out who is.
  void recover();
  [[nodiscard]] Result<std::optional<Leader>> try_to_lead();
  [[nodiscard]] Result<> stand_by(DataFolder::Continuity continuity);
  // Does for a store that has gone back in time what 'gpumend restore' would have done.
  void make_up_for_lost_commits();
  // Throws away what was not committed, and starts the engine again from the store.
  void load();
  void step_down();
  // Tells the other threads, and the log, what has changed.
  void publish_status();
  [[nodiscard]] Leader identity() const;

  // ---- controller_settings.cpp: putting a configuration in force.
  void choose_settings_on_leading();
  void set_config(Config config);
  void configure(const event::Actor& by);
  void reread_file();

  // ---- controller_clock.cpp
  // Sets `now_`. If the clock has been set, it moves every wait by the same amount.
  void read_clock();
  // Does the same for an engine that has just been loaded, against the store's record of the clock.
  void resume_clock();
  void move_waits(const ClockGap& gap);
  [[nodiscard]] Result<> move_expiries(Duration by);
  void record_clock();

  Setup setup_;
  SettingsChooser settings_;
  Config config_;  // the file's configuration, with the settings in force in place of its own
  Store store_;
  Lease lease_;
  Authenticator authenticator_;
  Engine engine_;
  bool loaded_ = false;
  bool started_ = false;
  ClockWatch clock_;
  Instant next_clock_record_;
  Time now_;
  Result<> health_ = fail("it has not started");
  std::optional<Leader> other_;  // the leader, while this controller stands by
  Leader followed_;
  std::string logged_failure_;
  bool stood_by_ = false;  // since it last led
  Instant next_recovery_;
  // Each `_due_` member holds what is waiting for the next commit.
  std::vector<Effect> effects_due_;
  std::vector<HistoryEntry> history_due_;
  std::vector<std::pair<Action, RepairState>> endings_due_;
  std::vector<ReplacedCredential> credentials_due_;
  bool tokens_due_ = false;
  bool folder_works_ = true;

  mutable std::mutex mutex_;
  std::condition_variable_any arrived_;
  std::vector<Work> waiting_;
  LeaderStatus leader_status_;
  // These have threads that post to the queue above, so they must be destroyed before it.
  EffectRunner effects_;
  Outbox outbox_;
  CommitListeners listeners_;
  std::jthread thread_;
};

}  // namespace gpumend
