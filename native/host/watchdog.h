#pragma once

#include <string>

namespace sidechain {

// After startJuce. From then on, a crash or a hang ends the process with a last line on stderr that names it:
//   SIDECHAIN-FAULT: <plugin> crashed (<signal>) while <activity>
//   SIDECHAIN-FAULT: <plugin> hung for <n> s while <activity>
void startWatchdog(double timeoutSeconds);

// Any thread. Marks one call into a plugin, which must return before the timeout. Takes no lock.
class PluginCall {
 public:
  PluginCall(const std::string& plugin, const char* activity);
  ~PluginCall();
  PluginCall(const PluginCall&) = delete;
  PluginCall& operator=(const PluginCall&) = delete;

 private:
  struct Watch* watch;
  struct Watch* outer;
};

}  // namespace sidechain
