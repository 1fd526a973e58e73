// Channel layouts other than stereo in, stereo out.
#include "../Behaviour.h"

namespace {

struct Mono : Gain {
    Mono() { layout = {1, 1}; }
};
Listed<Mono> mono("Mono");

struct SevenOut : Behaviour {
    SevenOut() { layout = {2, 7}; }

    void process(Frame& frame) override {
        for (int channel = 2; channel < 7; ++channel) frame.out[channel] = frame.out[0] / float(channel);
    }
};
Listed<SevenOut> sevenOut("Seven Out");

struct Sidechain : Behaviour {
    Sidechain() { layout.sidechain = 2; }

    void process(Frame& frame) override {
        for (int channel : {0, 1}) frame.out[channel] *= std::abs(frame.side[channel]);
    }
};
Listed<Sidechain> sidechain("Sidechain Bus");

}  // namespace
