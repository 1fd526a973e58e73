#include "watchdog.h"

#include <juce_events/juce_events.h>

#include <array>
#include <atomic>
#include <chrono>
#include <csignal>
#include <cstdio>
#include <cstring>
#include <thread>

#if JUCE_WINDOWS
#include <io.h>
#else
#include <unistd.h>
#endif

namespace sidechain {

// Time is counted in the watchdog's own ticks, so that a machine's sleep is not taken for a hang.
constexpr std::chrono::milliseconds tick{100};
static std::atomic<long> now{1};

struct Watch {
  std::atomic<long> since{0};  // 0 when free
  std::atomic<const char*> plugin{""};
  std::atomic<const char*> activity{""};
};

static std::array<Watch, 256> watches;
static thread_local Watch* current = nullptr;

PluginCall::PluginCall(const std::string& plugin, const char* activity) : watch(nullptr), outer(current) {
  for (auto& candidate : watches) {
    long free = 0;
    if (!candidate.since.compare_exchange_strong(free, now.load())) continue;
    candidate.plugin = plugin.c_str();
    candidate.activity = activity;
    current = watch = &candidate;
    return;
  }
}

PluginCall::~PluginCall() {
  current = outer;
  if (watch != nullptr) watch->since = 0;
}

// Safe in a signal handler.
[[noreturn]] static void endWith(const Watch* watch, const char* fault) {
  for (const char* part : {"\nSIDECHAIN-FAULT: ", watch ? watch->plugin.load() : "The plugin", " ", fault, " while ",
                           watch ? watch->activity.load() : "working in the background", "\n"})
    juce::ignoreUnused(write(2, part, static_cast<unsigned>(std::strlen(part))));
#if !JUCE_WINDOWS
  if (getpgrp() == getpid()) kill(0, SIGKILL);  // with any helper process that a plugin started
#endif
  std::_Exit(70);
}

static void onCrash(int signal) {
  endWith(current, signal == SIGABRT  ? "crashed (it aborted)"
                   : signal == SIGFPE ? "crashed (arithmetic fault)"
                   : signal == SIGILL ? "crashed (illegal instruction)"
                                      : "crashed (segmentation fault)");
}

static void watch(double timeoutSeconds) {
  char fault[64];
  std::snprintf(fault, sizeof fault, "hung for %g s", timeoutSeconds);
  const auto limit = static_cast<long>(std::chrono::duration<double>(timeoutSeconds) / tick);
  static std::atomic<long> pingSent{0};  // 0 once the message thread has answered

  for (;; ++now) {
    std::this_thread::sleep_for(tick);
    for (auto& each : watches)
      if (const long since = each.since; since != 0 && now - since > limit) endWith(&each, fault);

    // A plugin's own timer can hang the message thread outside any call of ours.
    if (const long sent = pingSent; sent == 0) {
      pingSent = now.load();
      juce::MessageManager::callAsync([] { pingSent = 0; });
    } else if (now - sent > 2 * limit) {
      endWith(nullptr, fault);
    }
  }
}

void startWatchdog(double timeoutSeconds) {
  for (int signal : {SIGSEGV, SIGABRT, SIGFPE, SIGILL}) std::signal(signal, onCrash);
#ifdef SIGBUS
  std::signal(SIGBUS, onCrash);
#endif
  std::atexit([] { endWith(current, "ended its host process"); });  // the host itself leaves by _exit
  std::thread(watch, timeoutSeconds).detach();
}

}  // namespace sidechain
