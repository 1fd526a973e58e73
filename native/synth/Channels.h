// The controllers of the 16 MIDI channels, and the MPE zones that tie them together. Channels count from 0.
#pragma once

#include <array>

namespace synth {

struct Expression {
    float bendSemitones = 0, pressure = 0, modWheel = 0;
    float timbre = 0;  // -1 to 1
};

enum Controller {
    modWheel = 1, dataEntry = 6, dataEntryFine = 38, sustainPedal = 64, timbre = 74, nrpnLow = 98, nrpnHigh = 99,
    rpnLow = 100, rpnHigh = 101, allSoundOff = 120, resetControllers = 121, allNotesOff = 123
};

class Channels {
public:
    void control(int channel, int controller, int value);
    void bend(int channel, int value) { channels[channel].controls.bend = float(value - 8192) / 8192; }
    void press(int channel, int value) { channels[channel].controls.pressure = float(value) / 127; }

    // The manager of the channel's MPE zone; the channel itself, unless it is a member of one.
    int manager(int channel) const;
    bool pedalDown(int channel) const { return channels[channel].controls.pedal || channels[manager(channel)].controls.pedal; }
    Expression expression(int channel) const;

private:
    struct Controls {
        float bend = 0, pressure = 0, modWheel = 0, timbre = 0;
        bool pedal = false;
        int rpnHigh = 0, rpnLow = 127;
    };
    struct Channel {
        Controls controls;
        float bendRange = 2;
    };

    void setBendRange(int channel, float semitones);
    void setZone(int channel, int members);

    std::array<Channel, 16> channels;
    int lowerMembers = 0, upperMembers = 0;
};

}  // namespace synth
