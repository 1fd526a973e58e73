from libcpp.memory cimport shared_ptr

cdef extern from "player.h" namespace "sidechain" nogil:
    cdef cppclass NativePhrase "sidechain::Phrase":
        NativePhrase(const Event* events, int count, int64_t endFrame, double tempoBpm) except +raise_native_error
        void release()
        bool isFinished()
        int64_t framesPlayed()
        float peak()
    cdef cppclass ChainLink:
        NativePlugin* plugin
        NativePlugin* twin
        bool takesMidi, bypassed
    cdef cppclass NativePlayer "sidechain::Player":
        NativePlayer() except +raise_native_error
        string deviceName()
        double sampleRate()
        int blockFrames()
        void setChain(vector[ChainLink]) except +raise_native_error
        void play(shared_ptr[NativePhrase]) except +raise_native_error
        void awaitBlock() except +raise_native_error
        void setMuted(bool)
        bool isMuted()
        bool hasStopped()
        double silentSeconds()
        int dropouts()


cdef class Phrase:
    cdef shared_ptr[NativePhrase] native

    def release(self):
        self.native.get().release()

    def is_finished(self):
        return self.native.get().isFinished()

    def frames_played(self):
        return self.native.get().framesPlayed()

    def peak(self):
        return self.native.get().peak()


@cython.no_gc_clear  # the plugins must outlive the native player
cdef class Player:
    cdef NativePlayer* native
    cdef list plugins
    cdef readonly str device
    cdef readonly int sample_rate, block_frames

    def __cinit__(self):
        with nogil:
            self.native = new NativePlayer()
            self.block_frames = self.native.blockFrames()
        self.device, self.sample_rate = decoded(self.native.deviceName()), round(self.native.sampleRate())

    def __dealloc__(self):
        with nogil:
            del self.native

    def close(self):
        with nogil:
            del self.native
        self.native = NULL
        self.plugins = None

    def set_chain(self, chain):
        cdef vector[ChainLink] links
        cdef ChainLink link
        cdef Plugin plugin, twin
        for plugin, twin, takes_midi, bypassed in chain:
            link.twin = <NativePlugin*>NULL if twin is None else twin.native
            link.plugin, link.takesMidi, link.bypassed = plugin.native, takes_midi, bypassed
            links.push_back(link)
        with nogil:
            self.native.setChain(links)
        self.plugins = list(chain)

    def play(self, events, int64_t end_frame, double tempo_bpm):
        cdef const uint8_t[::1] event_bytes = np.ascontiguousarray(events, EVENT).view(np.uint8)
        cdef const Event* first = <const Event*>&event_bytes[0] if len(events) else NULL
        cdef Phrase phrase = Phrase()
        phrase.native.reset(new NativePhrase(first, len(events), end_frame, tempo_bpm))
        with nogil:
            self.native.play(phrase.native)
        return phrase

    def await_block(self):
        with nogil:
            self.native.awaitBlock()

    def set_muted(self, bool muted):
        self.native.setMuted(muted)

    def is_muted(self):
        return self.native.isMuted()

    def has_stopped(self):
        return self.native.hasStopped()

    def silent_s(self):
        return self.native.silentSeconds()

    def dropouts(self):
        return self.native.dropouts()
