// Ways to upset a host.
#pragma once

#include <chrono>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <sys/resource.h>
#include <thread>

[[noreturn]] inline void crash(int signal = SIGSEGV) {
    const rlimit noCoreFile{0, 0};
    setrlimit(RLIMIT_CORE, &noCoreFile);
    std::raise(signal);
    std::abort();
}

[[noreturn]] inline void hang() {
    for (;;) std::this_thread::sleep_for(std::chrono::seconds(1));
}

inline void chatter() {
    std::puts("Chatty says {\"jsonrpc\": hello");
    std::fflush(stdout);
}
