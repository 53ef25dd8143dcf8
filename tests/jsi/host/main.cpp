// Runs apps in one process, as a phone does across reloads. ../driver.mjs is the other end.
//
// Each line of input is a command and an app's name:
//
//   start NAME                  loads the bundle in a new runtime
//   start-without-module NAME   the same, in a build that lacks the TurboModule
//   post NAME LINE              gives the app's JavaScript a line
//   invalidate NAME             invalidates the TurboModule, then prints "NAME invalidate"
//   destroy NAME                destroys the runtime, then prints "NAME destroy"
//
// What JavaScript prints comes out as "NAME LINE". The end of input destroys every app.

#include <cstdio>
#include <iostream>
#include <map>
#include <mutex>

#include "App.h"
#include "Http.h"

namespace {

void print(const std::string &name, const std::string &line) {
  static std::mutex mutex;
  std::lock_guard lock(mutex);
  std::cout << name << ' ' << line << std::endl;
}

}  // namespace

int main(int argc, char **argv) {
  if (argc != 3) {
    std::cerr << "Usage: jsi-host BUNDLE PRIVATE_FOLDER\n";
    return 2;
  }
  curl_global_init(CURL_GLOBAL_DEFAULT);
  // Otherwise input is read a byte at a time. The streams are then unsafe between threads.
  std::ios::sync_with_stdio(false);
  // Reading would otherwise flush the output, outside its lock.
  std::cin.tie(nullptr);

  // Destroyed apps stay here with their TurboModules, whose destructors would otherwise close
  // sessions that the runtime's destruction had failed to close.
  std::map<std::string, App> apps;
  for (std::string command, name, line; std::cin >> command >> name && getline(std::cin, line);) {
    if (command == "start" || command == "start-without-module") {
      auto printer = [name](const std::string &line) { print(name, line); };
      apps.try_emplace(name, App::Options{argv[1], argv[2], command == "start", printer});
    } else if (command == "post") {
      apps.at(name).post(std::move(line));
    } else if (command == "invalidate") {
      apps.at(name).invalidate();
      print(name, command);
    } else if (command == "destroy") {
      apps.at(name).destroy();
      print(name, command);
    } else {
      std::fprintf(stderr, "Unknown command: %s\n", command.c_str());
      return 2;
    }
  }
}
