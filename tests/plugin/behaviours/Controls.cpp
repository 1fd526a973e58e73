// Knobs to tune, and the ways in which plugins organise them.
#include <utility>

#include "../Behaviour.h"

namespace {

Listed<Gain> gain("Gain");

// First order, by the bilinear transform: exactly -3.01 dB at the cutoff.
struct OnePole {
    double state = 0;

    static double coefficient(double hz, double sampleRate) {
        const double warped = std::tan(twoPi / 2 * std::min(hz / sampleRate, 0.49));
        return warped / (1 + warped);
    }
    double lowPass(double input, double coefficient) {
        const double change = (input - state) * coefficient, output = state + change;
        state = std::abs(output + change) < 1e-30 ? 0 : output + change;
        return output;
    }
};

struct Filter : Gain {
    const int cutoff = add(hertz("Cutoff", 1000));
    std::array<OnePole, 2> poles;
    double coefficient = 0;

    void activated() override { poles = {}; }
    void beginBlock() override { coefficient = OnePole::coefficient(value(cutoff), sampleRate); }
    void process(Frame& frame) override {
        for (int channel : {0, 1}) frame.out[channel] = float(poles[channel].lowPass(frame.out[channel], coefficient));
        Gain::process(frame);
    }
};

struct SilencingFilter : Filter {
    void process(Frame& frame) override {
        Filter::process(frame);
        frame.scale(positions[cutoff] >= 0.1);
    }
};
Listed<SilencingFilter> filter("Filter");

struct Heavy : Filter {
    const int drive = add(percent("Drive", 0));
    volatile double ballast = 0;

    void process(Frame& frame) override {
        double work = frame.out[0];
        for (int round = 0; round < 160; ++round) work = std::sqrt(work * work + 1);
        ballast = work;
        for (int channel : {0, 1})
            frame.out[channel] += float(value(drive) * (std::tanh(8 * frame.out[channel]) / 4 - frame.out[channel]));
        Filter::process(frame);
    }
};
Listed<Heavy> heavy("Heavy");

struct Meter : Gain {
    const int level = add(percent("Level", 0).as(Param::meter));
    float peak = 0;

    void process(Frame& frame) override {
        Gain::process(frame);
        peak = std::max(peak, std::abs(frame.out[0]));
    }
    void endBlock() override { report(level, std::min(1.f, std::exchange(peak, 0.f))); }
};
Listed<Meter> meter("Meter");

struct Groups : Behaviour {
    const int input = add(decibels("Trim").in("Input"));
    const int left = add(decibels("Left").in("Output/Balance")), right = add(decibels("Right").in("Output/Balance"));
    const int level = add(decibels("Level").in("Output"));
    const int mute = add(toggle("Mute"));

    void process(Frame& frame) override {
        frame.out[0] *= float(value(left));
        frame.out[1] *= float(value(right));
        frame.scale(value(mute) ? 0 : value(input) * value(level));
    }
};
Listed<Groups> groups("Groups");

struct Macro : Gain {
    const int macro = add(percent("Macro", 0));
    double followed = 0;

    void restore(const State& state) override {
        Gain::restore(state);
        followed = value(macro);
    }
    void beginBlock() override {
        if (std::exchange(followed, value(macro)) != value(macro)) report(gain, 0.75 - 0.5 * value(macro));
    }
};
Listed<Macro> macro("Macro");

struct Programs : Behaviour {
    const int selector = add(choice("Program", {"Unity", "Quiet", "Loud"}).as(Param::program));
    const int gain = add(decibels("Gain"));

    std::vector<std::pair<int, double>> program(int index) const override {
        return {{gain, std::array{0.75, 0.5, 0.875}[index]}};
    }
    void process(Frame& frame) override { frame.scale(value(gain)); }
};
Listed<Programs> programs("Programs");

struct Many : Behaviour {
    static constexpr int bands = 100, perBand = 8;
    double total = 1;

    Many() {
        for (int band = 1; band <= bands; ++band) {
            const auto prefix = "Band " + std::to_string(band) + " ";
            add(decibels(prefix + "Gain", -24, 24));
            add(hertz(prefix + "Frequency", 1000));
            add({prefix + "Q", 0.5, [](double x) { return fixed(logarithmic(x, 0.1, 10), 3); }});
            add({prefix + "Attack", 0.5, [](double x) { return fixed(logarithmic(x, 0.1, 100), 3) + " ms"; }});
            add({prefix + "Release", 0.5, [](double x) { return timeText(logarithmic(x, 5, 5000)); }});
            add(percent(prefix + "Mix", 1));
            add(choice(prefix + "Type", {"Bell", "Low Shelf", "High Shelf", "Notch"}));
            add(toggle(prefix + "Solo"));
        }
    }

    void beginBlock() override {
        total = 1;
        for (int band = 0; band < bands; ++band) total *= value(band * perBand);
    }
    void process(Frame& frame) override { frame.scale(total); }
};
Listed<Many> many("Many");

}  // namespace
