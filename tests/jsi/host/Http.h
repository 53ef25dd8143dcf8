#pragma once

#include <curl/curl.h>

#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <thread>
#include <vector>

struct HttpRequest {
  int id;
  std::string method;
  std::string url;
  std::vector<std::pair<std::string, std::string>> headers;
  std::optional<std::string> body;
};

struct HttpResponse {
  int id = 0;
  /** 0 if no complete response came. */
  long status = 0;
  std::string headers;
  std::string body;
  /** Where a redirect points, made absolute. */
  std::string location;
};

/** Concurrent requests over kept-alive connections. Destroying it cuts off those in flight. */
class Http {
 public:
  /** `onResponse` is called on this object's own thread. */
  explicit Http(std::function<void(HttpResponse)> onResponse);
  ~Http();

  void start(HttpRequest request);
  void abort(int id);

 private:
  class Transfer;

  /** libcurl's handles may be used by one thread only, so other threads hand their work to it. */
  void post(std::function<void()> action);
  void run();

  const std::function<void(HttpResponse)> onResponse_;
  CURLM *const multi_ = curl_multi_init();
  std::map<int, std::unique_ptr<Transfer>> transfers_;
  bool stopped_ = false;

  std::mutex mutex_;
  std::vector<std::function<void()>> actions_;
  std::thread thread_;
};
