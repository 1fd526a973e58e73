// The synth without JUCE: MIDI in, stereo out. It allocates nothing after `prepare`.
#pragma once

#include "Voice.h"

namespace synth {

struct Message {
    int status, first, second;
};

class Engine {
public:
    void prepare(double sampleRate);
    void reset();

    // Takes all the messages of one instant.
    void receive(const std::vector<Message>& messages);

    // Adds to silent buffers.
    void render(const Patch& patch, float* left, float* right, int count);

    bool idle() const { return voices.empty(); }

private:
    void receive(const Message& message);
    void start(int channel, int note, int velocity);
    void control(int channel, int controller, int value);
    void lift(Voice& voice) const;
    void master(float targetGain, float* left, float* right, int count);

    double sampleRate = 48000;
    Channels channels;
    std::vector<Voice> voices;  // oldest first
    double gain = 1;
    bool gainGlides = false;
};

}  // namespace synth
