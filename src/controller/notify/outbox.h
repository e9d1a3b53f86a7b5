#pragma once

#include "controller/config/config.h"
#include "platform/workers.h"
#include "store/store.h"

namespace gpumend {

// Messages are stored in the transaction that gives rise to them, and sent at least once, in order for each target.
// A target that fails delays no other. For the controller's thread.
class Outbox {
 public:
  using Targets = std::map<std::string, std::shared_ptr<const Target>>;
  // It is called on a sender's thread, and must arrange for `settle` to be called on the controller's.
  using Done = std::function<void(Delivery, SendResult)>;

  explicit Outbox(Done done);

  [[nodiscard]] Result<> take(const Event& event, const Step& step, const Targets& targets, Store& store, Time now);
  // Starts sending the messages that are due. Call it only after a commit.
  void send(const Targets& targets, Store& store, Time now);
  // Call it when an attempt has ended. Unless `settle` follows, the message is sent again.
  void release(const Delivery& delivery) { lanes_[delivery.target].busy = false; }
  [[nodiscard]] Result<> settle(Delivery delivery, const SendResult& result, Store& store, Time now);
  // Returns a page if this attempt ends in giving the message up.
  [[nodiscard]] std::optional<HistoryEntry> page_for(const Delivery& delivery, const SendResult& result, Time now);
  // Retries every target at once, because the configuration may have been corrected.
  void hurry(const Targets& targets, Store& store);

 private:
  struct Lane {
    bool busy = false;
    bool empty = false;
    Time next;
    bool gave_up_a_page = false;
  };

  Done done_;
  std::map<std::string, Lane> lanes_;
  Workers senders_;
};

}  // namespace gpumend
