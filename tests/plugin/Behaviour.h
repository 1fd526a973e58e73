// What a test plugin is, apart from VST3. Component.cpp puts the interfaces around it.
#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <optional>

#include "Param.h"

constexpr double twoPi = 6.283185307179586;

// One sample of every channel. `out` starts as a copy of the main input.
struct Frame {
    std::array<float, 7> out{};
    std::array<float, 2> side{};

    void scale(double gain) { for (auto& sample : out) sample = float(sample * gain); }
    void fill(double sample) { out.fill(float(sample)); }
};

struct Midi {
    enum { rpnValue = 6, volume = 7, brightness = 74, rpnLow = 100, rpnHigh = 101, pressure = 128, bend = 129, noteOn, noteOff };

    int frame;
    int channel;  // from 0
    int kind;     // one of the above
    int note;
    double amount;  // 0 to 1
};

struct Layout {
    int inputs = 2, outputs = 2, sidechain = 0;
    bool midi = false, controllers = false;
    int volumeParam = -1;  // the ordinary parameter that CC 7 moves, if any
};

struct Playhead {
    bool playing = false;
    double bpm = 0, beat = 0;
};

struct State {
    std::vector<double> positions;
    double hidden = 0;
};

class Behaviour {
public:
    static constexpr uint32_t endless = UINT32_MAX;

    virtual ~Behaviour() = default;

    virtual void loaded() {}  // by a host that means to use it; scans stop short of this
    virtual void activated() {}
    virtual void terminated() {}
    virtual void mainThreadCall() {}
    virtual void messageLoopRan() {}

    virtual void beginBlock() {}
    virtual void receive(const Midi&) {}
    virtual void process(Frame&) {}
    virtual void endBlock() {}
    virtual uint32_t latency() const { return 0; }
    virtual uint32_t tail() const { return 0; }

    virtual void restore(const State& state) {
        for (int id = 0; id < int(params.size()); ++id)
            if (params[id].saved) set(id, state.positions[id]);
        hidden = state.hidden;
    }

    // The positions that choosing a program sets, by parameter.
    virtual std::vector<std::pair<int, double>> program(int) const { return {}; }

    void set(int id, double x) {
        positions[id] = x;
        values[id] = params[id].value(x);
    }

    Layout layout;
    std::vector<Param> params;
    // As in real plugins, an edit reaches `shown` at once and `positions` only with a block.
    std::vector<double> shown, positions;
    double hidden = 0;  // saved, but no parameter

    double sampleRate = 48000;
    Playhead playhead;
    std::vector<int> reported;  // the parameters that the plugin itself changed in this block
    std::function<void()> wakeMessageLoop;

protected:
    int add(Param param) {
        shown.push_back(param.initial);
        positions.push_back(param.initial);
        values.push_back(param.value(param.initial));
        params.push_back(std::move(param));
        return int(params.size()) - 1;
    }

    double value(int id) const { return values[id]; }

    void report(int id, double x) {
        set(id, x);
        reported.push_back(id);
    }

private:
    std::vector<double> values;
};

// The base of the many behaviours whose sound is a gain.
struct Gain : Behaviour {
    const int gain = add(decibels("Gain"));
    void process(Frame& frame) override { frame.scale(value(gain)); }
};

struct Product {
    std::string name;
    bool instrument;
    std::function<std::unique_ptr<Behaviour>()> create;
};

inline std::vector<Product>& products() {
    static std::vector<Product> all;
    return all;
}

// A static one of these lists a behaviour in Misbehaving.vst3.
template <class Kind> struct Listed {
    explicit Listed(const char* name, bool instrument = false) {
        products().push_back({name, instrument, [] { return std::make_unique<Kind>(); }});
    }
};
