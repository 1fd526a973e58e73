// Plugins whose sound depends on more than their parameters, or follows them late.
#include <mutex>
#include <random>

#include "../Behaviour.h"

namespace {

struct Smoothing : Gain {
    double current = 1;

    void process(Frame& frame) override {
        const double most = 1 / (0.2 * sampleRate);
        current += std::clamp(value(gain) - current, -most, most);
        frame.scale(current);
    }
};
Listed<Smoothing> smoothing("Smoothing");

struct SmoothingUntilReset : Smoothing {
    void activated() override { current = value(gain); }
};
Listed<SmoothingUntilReset> smoothingUntilReset("Smoothing Until Reset");

struct LateState : Gain {
    std::mutex mutex;
    std::optional<State> pending;

    void restore(const State& state) override {
        const std::lock_guard lock(mutex);
        pending = state;
    }
    void catchUp() {
        const std::lock_guard lock(mutex);
        if (pending) Gain::restore(*pending);
        pending.reset();
    }
};

struct StateNextBlock : LateState {
    void endBlock() override { catchUp(); }
};
Listed<StateNextBlock> stateNextBlock("State Next Block");

struct StateOnMessageLoop : LateState {
    void restore(const State& state) override {
        LateState::restore(state);
        wakeMessageLoop();
    }
    void messageLoopRan() override { catchUp(); }
};
Listed<StateOnMessageLoop> stateOnMessageLoop("State On Message Loop");

struct Forgetful : Gain {
    const int trim = add(decibels("Trim"));

    Forgetful() { params[trim].saved = false; }
    void process(Frame& frame) override { frame.scale(value(gain) * value(trim)); }
};
Listed<Forgetful> forgetful("Forgetful");

struct HiddenState : Gain {
    const int capture = add(toggle("Capture"));

    HiddenState() { hidden = 1; }
    void beginBlock() override { if (value(capture)) hidden = value(gain); }
    void process(Frame& frame) override { frame.scale(hidden); }
};
Listed<HiddenState> hiddenState("Hidden State");

struct Leaky : Gain {
    double heard = 0;

    void process(Frame& frame) override {
        if (frame.out[0] != 0) heard += 1 / sampleRate;
        frame.scale(value(gain) / (1 + heard));
    }
};
Listed<Leaky> leaky("Leaky");

struct Random : Gain {
    std::minstd_rand generator{std::random_device()()};

    void process(Frame& frame) override {
        std::uniform_real_distribution<float> noise(-0.05f, 0.05f);
        for (int channel : {0, 1}) frame.out[channel] += noise(generator);
        Gain::process(frame);
    }
};
Listed<Random> random("Random");

}  // namespace
