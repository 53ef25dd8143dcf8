#pragma once

#include <ReactCommon/CallInvoker.h>
#include <jsi/jsi.h>

#include <chrono>
#include <condition_variable>
#include <deque>
#include <map>
#include <mutex>
#include <unordered_map>

/** The tasks and timers of one JS thread. Every method but `run` is safe on any thread. */
class EventLoop final : public facebook::react::CallInvoker {
 public:
  using Task = facebook::react::CallFunc;

  void invokeAsync(Task &&task) noexcept override;
  void invokeSync(Task &&task) override;

  void setTimer(int id, double delayMs, Task task);
  void clearTimer(int id);

  /** Runs tasks, each followed by its microtasks, until `stop`. */
  void run(facebook::jsi::Runtime &runtime);
  /** As in a reload, the task in progress finishes and those queued never run. */
  void stop();
  /** The longest task since the last call, with its microtasks. Only for the JS thread. */
  double takeLongestTaskMs();

 private:
  using Clock = std::chrono::steady_clock;
  using Timers = std::multimap<Clock::time_point, std::pair<int, Task>>;

  /** Waits for a task. Returns an empty one when stopped. */
  Task take();

  std::mutex mutex_;
  std::condition_variable changed_;
  std::deque<Task> tasks_;
  Timers timers_;
  std::unordered_map<int, Timers::iterator> timersById_;
  bool stopped_ = false;
  Clock::duration longestTask_{};
};
