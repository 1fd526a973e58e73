#include "Channels.h"

#include <algorithm>
#include <cmath>

namespace synth {

constexpr int lowerManager = 0, upperManager = 15;
constexpr int bendRangeRpn = 0, mpeZoneRpn = 6;

void Channels::control(int channel, int controller, int value) {
    auto& controls = channels[channel].controls;
    const int rpn = controls.rpnHigh * 128 + controls.rpnLow;
    switch (controller) {
    case modWheel: controls.modWheel = float(value) / 127; break;
    case timbre: controls.timbre = float(value - 64) / 64; break;
    case sustainPedal: controls.pedal = value >= 64; break;
    case resetControllers: controls = {}; break;
    case rpnHigh: controls.rpnHigh = value; break;
    case rpnLow: controls.rpnLow = value; break;
    case nrpnHigh:
    case nrpnLow: controls.rpnLow = 127; break;
    case dataEntry:
        if (rpn == bendRangeRpn) setBendRange(channel, float(value));
        if (rpn == mpeZoneRpn) setZone(channel, std::min(value, 15));
        break;
    case dataEntryFine:
        if (rpn == bendRangeRpn) setBendRange(channel, std::floor(channels[channel].bendRange) + float(value) / 100);
    }
}

int Channels::manager(int channel) const {
    if (channel > lowerManager && channel <= lowerMembers) return lowerManager;
    if (channel < upperManager && channel >= upperManager - upperMembers) return upperManager;
    return channel;
}

Expression Channels::expression(int channel) const {
    const auto& [controls, bendRange] = channels[channel];
    return {controls.bend * bendRange, controls.pressure, controls.modWheel, controls.timbre};
}

// The members of a zone share one range.
void Channels::setBendRange(int channel, float semitones) {
    for (int other = 0; other < 16; ++other) {
        const bool fellows = manager(channel) != channel && manager(other) != other && manager(other) == manager(channel);
        if (other == channel || fellows) channels[other].bendRange = semitones;
    }
}

void Channels::setZone(int channel, int members) {
    if (channel != lowerManager && channel != upperManager) return;
    const auto before = *this;
    auto& other = channel == lowerManager ? upperMembers : lowerMembers;
    (channel == lowerManager ? lowerMembers : upperMembers) = members;
    other = std::min(other, std::max(0, 14 - members));
    for (int each = 0; each < 16; ++each)
        if (manager(each) == channel || manager(each) != before.manager(each))
            channels[each].bendRange = manager(each) == each ? 2.f : 48.f;
}

}  // namespace synth
