# cython: boundscheck=False
"""The binding of native/host. It converts, releases the GIL and maps errors; `_juce.pyi` documents it."""

cimport cython
from cpython.ref cimport PyObject
from libc.stdint cimport int32_t, int64_t, uint8_t
from libcpp cimport bool
from libcpp.string cimport string
from libcpp.vector cimport vector

import numpy as np

from sidechain.errors import SidechainError

cdef extern from *:
    """
    #include <exception>
    static PyObject* native_error = nullptr;
    static void raise_native_error() {
        try { throw; }
        catch (const std::exception& error) {
            PyObject* message = PyUnicode_DecodeUTF8(error.what(), strlen(error.what()), "replace");
            PyErr_SetObject(native_error, message);
            Py_XDECREF(message);
        }
        catch (...) { PyErr_SetString(native_error, "The plugin threw an exception."); }
    }
    """
    PyObject* native_error
    void raise_native_error()

native_error = <PyObject*>SidechainError

cdef extern from "message_thread.h" namespace "sidechain" nogil:
    void startJuce() except +raise_native_error
    void runMessageLoop()
    void onMessageThread(void (*work)(void*) noexcept nogil, void* context) except +raise_native_error

cdef extern from "watchdog.h" namespace "sidechain" nogil:
    void startWatchdog(double timeoutSeconds)

cdef extern from "formats.h" namespace "sidechain" nogil:
    cdef cppclass Description:
        string format, identifier, bundle, name, vendor, category, version
        int uniqueId
        bool isInstrument
    vector[Description] describePlugins(string format, string identifier) except +raise_native_error
    vector[string] audioUnitIdentifiers() except +raise_native_error

cdef extern from "plugin.h" namespace "sidechain" nogil:
    cdef cppclass Parameter:
        int index, steps
        string id, label, group
        float defaultValue
        bool automatable
    cdef struct Layout:
        int mainInputs, sidechainInputs, outputs
    cdef cppclass Transport:
        int64_t frame
        double tempoBpm
        bool playing
    cdef struct Event:
        int64_t frame
        int32_t parameter
        float value
        uint8_t midi[4]
    cdef cppclass Channels:
        float* data
        int count
        Py_ssize_t stride
    cdef cppclass NativePlugin "sidechain::Plugin":
        NativePlugin(Description, double sampleRate) except +raise_native_error
        bool acceptsMidi() except +raise_native_error
        int revision()
        vector[Parameter] controls() except +raise_native_error
        string text(int index, float value) except +raise_native_error
        string unitLabel(int index) except +raise_native_error
        void getValues(const int* indices, float* values, int count) except +raise_native_error
        void setValues(const int* indices, const float* values, int count) except +raise_native_error
        int movedBy(int channel, int controller) except +raise_native_error
        void settle(int frames) except +raise_native_error
        string state() except +raise_native_error
        void setState(string) except +raise_native_error
        string vst3Preset() except +raise_native_error
        bool setVst3Preset(string) except +raise_native_error
        vector[string] programs() except +raise_native_error
        void setProgram(int index) except +raise_native_error
        Layout negotiate(int channels, int sidechainChannels, int trailingSidechain) except +raise_native_error
        void prepare(double sampleRate, bool offline) except +raise_native_error
        void setOffline(bool) except +raise_native_error
        int latencyFrames() except +raise_native_error
        double tailSeconds() except +raise_native_error
        void process(Channels input, Channels sidechain, Channels output, int frames, Transport,
                     const Event* events, int eventCount) except +raise_native_error

include "lilv.pxi"

EVENT = np.dtype([("frame", "i8"), ("parameter", "i4"), ("value", "f4"), ("midi", "u1", 4)], align=True)
assert EVENT.itemsize == sizeof(Event)


cdef str decoded(const string& text):
    return text.decode("utf-8", "replace").strip()


def start(double timeout_s):
    startJuce()
    startWatchdog(timeout_s)


def run_message_loop():
    with nogil:
        runMessageLoop()


cdef void run_task(void* pointer) noexcept with gil:
    task = <list>pointer
    try:
        task[1] = task[0]()
    except BaseException as error:
        task[2] = error


def on_message_thread(work):
    cdef list task = [work, None, None]
    with nogil:
        onMessageThread(<void (*)(void*) noexcept nogil>run_task, <void*>task)
    if task[2] is not None:
        raise task.pop()
    return task[1]


def describe_plugins(str format, str identifier):
    cdef string format_utf8 = format.encode(), identifier_utf8 = identifier.encode()
    cdef vector[Description] found
    with nogil:
        found = describePlugins(format_utf8, identifier_utf8)
    return [
        {
            "identifier": identifier,
            "name": decoded(each.name),
            "vendor": decoded(each.vendor),
            "category": decoded(each.category),
            "version": decoded(each.version),
            "unique_id": each.uniqueId,
            "kind": "instrument" if each.isInstrument else "effect",
        }
        for each in found
    ]


def audio_unit_identifiers():
    cdef vector[string] identifiers
    with nogil:
        identifiers = audioUnitIdentifiers()
    return [decoded(each) for each in identifiers]


cdef Channels channels_of(const float[:, :] samples, int frames) except *:
    cdef Channels channels
    if samples is None or samples.shape[0] == 0 or frames == 0:
        return channels
    if samples.shape[1] != frames or (frames > 1 and samples.strides[1] != sizeof(float)):
        raise ValueError(f"each channel must hold {frames} contiguous frames")
    channels.data = <float*>&samples[0, 0]
    channels.count = samples.shape[0]
    channels.stride = samples.strides[0] // <Py_ssize_t>sizeof(float)
    return channels


cdef class Plugin:
    cdef NativePlugin* native

    def __cinit__(self, info, double sample_rate):
        cdef Description description
        description.format = info.format.encode()
        description.identifier = info.identifier.encode()
        description.bundle = info.bundle.encode()
        description.name = info.name.encode()
        description.uniqueId = info.unique_id
        with nogil:
            self.native = new NativePlugin(description, sample_rate)

    def __dealloc__(self):
        with nogil:
            del self.native

    def accepts_midi(self):
        cdef bool accepts
        with nogil:
            accepts = self.native.acceptsMidi()
        return accepts

    def revision(self):
        return self.native.revision()

    def controls(self):
        cdef vector[Parameter] controls
        with nogil:
            controls = self.native.controls()
        return [
            (each.index, decoded(each.id), decoded(each.label), decoded(each.group), each.steps, each.defaultValue,
             each.automatable)
            for each in controls
        ]

    def text(self, int index, float value):
        cdef string text
        with nogil:
            text = self.native.text(index, value)
        return decoded(text)

    def unit_label(self, int index):
        cdef string label
        with nogil:
            label = self.native.unitLabel(index)
        return decoded(label)

    def values(self, const int[::1] indices):
        result = np.empty(indices.shape[0], np.float32)
        cdef float[::1] values = result
        if indices.shape[0]:
            with nogil:
                self.native.getValues(&indices[0], &values[0], indices.shape[0])
        return result

    def set_values(self, const int[::1] indices, const float[::1] values):
        if indices.shape[0] != values.shape[0]:
            raise ValueError("one value for each index")
        if indices.shape[0]:
            with nogil:
                self.native.setValues(&indices[0], &values[0], indices.shape[0])

    def moved_by(self, int channel, int controller):
        cdef int index
        with nogil:
            index = self.native.movedBy(channel, controller)
        return index

    def settle(self, int frames):
        with nogil:
            self.native.settle(frames)

    def state(self):
        cdef string state
        with nogil:
            state = self.native.state()
        return state

    def set_state(self, string state):
        with nogil:
            self.native.setState(state)

    def vst3_preset(self):
        cdef string preset
        with nogil:
            preset = self.native.vst3Preset()
        return preset

    def set_vst3_preset(self, string preset):
        cdef bool accepted
        with nogil:
            accepted = self.native.setVst3Preset(preset)
        return accepted

    def programs(self):
        cdef vector[string] names
        with nogil:
            names = self.native.programs()
        return [decoded(each) for each in names]

    def set_program(self, int index):
        with nogil:
            self.native.setProgram(index)

    def negotiate(self, int channels, int sidechain_channels, int trailing_sidechain):
        cdef Layout layout
        with nogil:
            layout = self.native.negotiate(channels, sidechain_channels, trailing_sidechain)
        return layout.mainInputs, layout.sidechainInputs, layout.outputs

    def prepare(self, double sample_rate, bool offline):
        with nogil:
            self.native.prepare(sample_rate, offline)

    def set_offline(self, bool offline):
        with nogil:
            self.native.setOffline(offline)

    def latency_frames(self):
        cdef int frames
        with nogil:
            frames = self.native.latencyFrames()
        return frames

    def tail_s(self):
        cdef double seconds
        with nogil:
            seconds = self.native.tailSeconds()
        return seconds

    def process(self, int frames, input=None, sidechain=None, float[:, :] output=None, events=None,
                int64_t position=0, double tempo_bpm=120, bool playing=False):
        cdef Channels main = channels_of(input, frames), side = channels_of(sidechain, frames)
        cdef Channels out = channels_of(output, frames)
        cdef Transport transport
        transport.frame, transport.tempoBpm, transport.playing = position, tempo_bpm, playing
        cdef const uint8_t[::1] event_bytes
        cdef const Event* first = NULL
        cdef int count = 0
        if events is not None and len(events):
            event_bytes = events.astype(EVENT, casting="no", copy=False).view(np.uint8)
            first, count = <const Event*>&event_bytes[0], len(events)
        with nogil:
            self.native.process(main, side, out, frames, transport, first, count)


include "player.pxi"
include "window.pxi"
