#include "EventLoop.h"

#include <algorithm>
#include <stdexcept>
#include <utility>

void EventLoop::invokeAsync(Task &&task) noexcept {
  {
    std::lock_guard lock(mutex_);
    if (stopped_) return;
    tasks_.push_back(std::move(task));
  }
  changed_.notify_one();
}

void EventLoop::invokeSync(Task &&) {
  throw std::logic_error("Nothing in TalaDB may block on the JS thread.");
}

void EventLoop::setTimer(int id, double delayMs, Task task) {
  auto due = Clock::now() + std::chrono::microseconds(static_cast<int64_t>(delayMs * 1000));
  std::lock_guard lock(mutex_);
  timersById_[id] = timers_.emplace(due, std::pair(id, std::move(task)));
  changed_.notify_one();
}

void EventLoop::clearTimer(int id) {
  std::lock_guard lock(mutex_);
  if (auto found = timersById_.extract(id)) timers_.erase(found.mapped());
}

void EventLoop::run(facebook::jsi::Runtime &runtime) {
  while (auto task = take()) {
    auto started = Clock::now();
    task(runtime);
    runtime.drainMicrotasks();
    longestTask_ = std::max(longestTask_, Clock::now() - started);
  }
}

double EventLoop::takeLongestTaskMs() {
  return std::chrono::duration<double, std::milli>(std::exchange(longestTask_, {})).count();
}

void EventLoop::stop() {
  std::lock_guard lock(mutex_);
  stopped_ = true;
  changed_.notify_one();
}

EventLoop::Task EventLoop::take() {
  std::unique_lock lock(mutex_);
  while (!stopped_) {
    while (!timers_.empty() && timers_.begin()->first <= Clock::now()) {
      auto [id, task] = std::move(timers_.extract(timers_.begin()).mapped());
      timersById_.erase(id);
      tasks_.push_back(std::move(task));
    }
    if (!tasks_.empty()) {
      auto task = std::move(tasks_.front());
      tasks_.pop_front();
      return task;
    }
    if (timers_.empty()) {
      changed_.wait(lock);
    } else {
      changed_.wait_until(lock, Clock::time_point(timers_.begin()->first));
    }
  }
  return nullptr;
}
