// Plugins that endanger the host, or whose output fools a meter.
#include "../Behaviour.h"
#include "../Faults.h"

namespace {

struct MainThreadOnly : Gain {
    const std::thread::id owner = std::this_thread::get_id();

    void mainThreadCall() override { if (std::this_thread::get_id() != owner) crash(SIGABRT); }
};
Listed<MainThreadOnly> mainThreadOnly("Main Thread Only");

struct Failing : Gain {
    enum { never, onSignal, anyBlock, onExit, aboveUnity };
    const int when = add(choice("When", {"Never", "On Signal", "Any Block", "On Exit", "Above 0 dB"}));

    virtual void fail() = 0;
    void terminated() override { if (value(when) == onExit) fail(); }
    void process(Frame& frame) override {
        const bool armed = value(when) == onSignal || (value(when) == aboveUnity && value(gain) > 1);
        if (value(when) == anyBlock || (armed && frame.out[0] != 0)) fail();
        Gain::process(frame);
    }
};

struct Crash : Failing {
    void fail() override { crash(); }
};
Listed<Crash> crashing("Crash");

struct Hang : Failing {
    void fail() override { hang(); }
};
Listed<Hang> hanging("Hang");

struct Chatty : Gain {
    void loaded() override { chatter(); }
    void activated() override { chatter(); }
    void beginBlock() override { chatter(); }
    void terminated() override { chatter(); }
};
Listed<Chatty> chatty("Chatty");

struct SlowLoad : Gain {
    void loaded() override { std::this_thread::sleep_for(std::chrono::milliseconds(300)); }
};
Listed<SlowLoad> slowLoad("Slow Load");

struct NotFinite : Gain {
    const int output = add(choice("Output", {"NaN", "Infinity", "NaN Above 0 dB"}));
    int64_t frames = 0;

    void activated() override { frames = 0; }
    void process(Frame& frame) override {
        Gain::process(frame);
        if (++frames % 1000 == 0 && (value(output) < 2 || value(gain) > 1)) frame.fill(value(output) == 1 ? INFINITY : NAN);
    }
};
Listed<NotFinite> notFinite("Not Finite");

struct OppositePhase : Behaviour {
    void process(Frame& frame) override { frame.out[1] = -frame.out[0]; }
};
Listed<OppositePhase> oppositePhase("Opposite Phase");

}  // namespace
