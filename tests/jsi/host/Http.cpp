#include "Http.h"

class Http::Transfer {
 public:
  Transfer(CURLM *multi, HttpRequest request) : multi_(multi), body_(std::move(request.body)) {
    response_.id = request.id;
    // Phones do not wait for "100 Continue".
    headers_ = curl_slist_append(headers_, "Expect:");
    for (auto &[name, value] : request.headers) {
      auto line = value.empty() ? name + ";" : name + ": " + value;
      headers_ = curl_slist_append(headers_, line.c_str());
    }
    curl_easy_setopt(easy_, CURLOPT_URL, request.url.c_str());
    curl_easy_setopt(easy_, CURLOPT_CUSTOMREQUEST, request.method.c_str());
    curl_easy_setopt(easy_, CURLOPT_NOBODY, static_cast<long>(request.method == "HEAD"));
    curl_easy_setopt(easy_, CURLOPT_HTTPHEADER, headers_);
    curl_easy_setopt(easy_, CURLOPT_PROXY, "");
    curl_easy_setopt(easy_, CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(easy_, CURLOPT_HEADERFUNCTION, append);
    curl_easy_setopt(easy_, CURLOPT_HEADERDATA, &response_.headers);
    curl_easy_setopt(easy_, CURLOPT_WRITEFUNCTION, append);
    curl_easy_setopt(easy_, CURLOPT_WRITEDATA, &response_.body);
    curl_easy_setopt(easy_, CURLOPT_PRIVATE, this);
    if (body_) {
      curl_easy_setopt(easy_, CURLOPT_POSTFIELDSIZE_LARGE, static_cast<curl_off_t>(body_->size()));
      curl_easy_setopt(easy_, CURLOPT_POSTFIELDS, body_->data());
    }
    curl_multi_add_handle(multi_, easy_);
  }

  ~Transfer() {
    curl_multi_remove_handle(multi_, easy_);
    curl_easy_cleanup(easy_);
    curl_slist_free_all(headers_);
  }

  HttpResponse finish(CURLcode result) {
    if (result == CURLE_OK) {
      char *location = nullptr;
      curl_easy_getinfo(easy_, CURLINFO_RESPONSE_CODE, &response_.status);
      curl_easy_getinfo(easy_, CURLINFO_REDIRECT_URL, &location);
      if (location) response_.location = location;
    }
    return std::move(response_);
  }

 private:
  static size_t append(char *bytes, size_t, size_t length, void *text) {
    static_cast<std::string *>(text)->append(bytes, length);
    return length;
  }

  CURLM *const multi_;
  CURL *const easy_ = curl_easy_init();
  curl_slist *headers_ = nullptr;
  const std::optional<std::string> body_;
  HttpResponse response_;
};

Http::Http(std::function<void(HttpResponse)> onResponse) : onResponse_(std::move(onResponse)) {
  // By default the pool shrinks with the number of transfers, which would close idle connections.
  curl_multi_setopt(multi_, CURLMOPT_MAXCONNECTS, 256L);
  thread_ = std::thread([this] { run(); });
}

Http::~Http() {
  post([this] { stopped_ = true; });
  thread_.join();
  transfers_.clear();
  curl_multi_cleanup(multi_);
}

void Http::start(HttpRequest request) {
  post([this, request = std::move(request)]() mutable {
    auto id = request.id;
    transfers_[id] = std::make_unique<Transfer>(multi_, std::move(request));
  });
}

void Http::abort(int id) {
  post([this, id] { transfers_.erase(id); });
}

void Http::post(std::function<void()> action) {
  {
    std::lock_guard lock(mutex_);
    actions_.push_back(std::move(action));
  }
  curl_multi_wakeup(multi_);
}

void Http::run() {
  while (!stopped_) {
    curl_multi_poll(multi_, nullptr, 0, 60'000, nullptr);
    std::vector<std::function<void()>> actions;
    {
      std::lock_guard lock(mutex_);
      actions.swap(actions_);
    }
    for (auto &action : actions) action();

    int count;
    curl_multi_perform(multi_, &count);
    while (auto message = curl_multi_info_read(multi_, &count)) {
      Transfer *transfer;
      curl_easy_getinfo(message->easy_handle, CURLINFO_PRIVATE, &transfer);
      auto response = transfer->finish(message->data.result);
      transfers_.erase(response.id);
      onResponse_(std::move(response));
    }
  }
}
