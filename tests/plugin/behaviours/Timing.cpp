// Latency, tails and the playhead.
#include "../Behaviour.h"

namespace {

class Delay {
public:
    void resize(size_t frames) {
        line.assign(frames + 1, {});
        at = 0;
    }

    Frame push(const Frame& frame, size_t delay) {
        at = (at + 1) % line.size();
        line[at] = frame;
        return line[(at + line.size() - delay) % line.size()];
    }

private:
    std::vector<Frame> line{1};
    size_t at = 0;
};

struct Latency : Behaviour {
    static constexpr std::array<uint32_t, 3> frames{64, 1000, 5000};
    const int mode = add(choice("Mode", {"Short", "Medium", "Long"}));
    Delay delay;

    uint32_t latency() const override { return frames[size_t(value(mode))]; }
    void activated() override { delay.resize(frames.back()); }
    void process(Frame& frame) override { frame = delay.push(frame, latency()); }
};
Listed<Latency> latency("Latency");

struct Echo : Behaviour {
    const int time = add({"Time", 0.25, [](double x) { return timeText(4000 * x); }});
    const int reportTail = add(choice("Report Tail", {"Off", "On"}, 1));
    Delay delay;

    uint32_t gap() const { return uint32_t(std::lround(4 * value(time) * sampleRate)); }
    uint32_t tail() const override { return value(reportTail) ? gap() : 0; }
    void activated() override { delay.resize(size_t(4 * sampleRate) + 1); }
    void process(Frame& frame) override {
        const auto echo = delay.push(frame, gap());
        for (int channel : {0, 1}) frame.out[channel] += 0.5f * echo.out[channel];
    }
};
Listed<Echo> echo("Echo");

struct EndlessTail : Behaviour {
    int64_t ringing = 0;

    uint32_t tail() const override { return endless; }
    void activated() override { ringing = 0; }
    void process(Frame& frame) override {
        if (ringing == 0 && frame.out[0] == 0) return;
        const auto drone = float(0.1 * std::sin(twoPi * 220 * double(ringing++) / sampleRate));
        for (int channel : {0, 1}) frame.out[channel] += drone;
    }
};
Listed<EndlessTail> endlessTail("Endless Tail");

struct NeedsPlayhead : Behaviour {
    double phase = 0, beat = 0;

    void activated() override { phase = 0; }
    void beginBlock() override { beat = playhead.beat; }
    void process(Frame& frame) override {
        frame.out[0] = float(0.25 * std::sin(twoPi * phase));
        frame.out[1] = float(beat / 100);
        frame.scale(playhead.playing);
        phase += 4 * playhead.bpm / sampleRate;
        beat += playhead.bpm / 60 / sampleRate;
    }
};
Listed<NeedsPlayhead> needsPlayhead("Needs Playhead");

}  // namespace
