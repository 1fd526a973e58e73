from libcpp.memory cimport unique_ptr

cdef extern from "window.h" namespace "sidechain" nogil:
    cdef cppclass Row "sidechain::Panel::Row":
        string label, section
        vector[string] choices
    cdef cppclass Reading "sidechain::Panel::Reading":
        double position
        string text
    cdef cppclass Panel:
        vector[Row] rows
        Reading (*touch)(void* owner, int row, double position, const char* text) noexcept nogil
        void* owner
    void connectToDisplay() except +raise_native_error
    cdef cppclass NativeWindow "sidechain::Window":
        @staticmethod
        unique_ptr[NativeWindow] ofEditor(NativePlugin&, string title) except +raise_native_error
        @staticmethod
        unique_ptr[NativeWindow] ofPanel(NativePlugin&, string title, Panel) except +raise_native_error
        void bringToFront() except +raise_native_error
        bool wasDismissed()


def connect_to_display():
    with nogil:
        connectToDisplay()


cdef Reading touch_row(void* touch, int row, double position, const char* text) noexcept with gil:
    cdef Reading reading
    typed = None if text == NULL else text.decode("utf-8", "replace")
    reading.position, shown = (<object>touch)(row, None if position < 0 else position, typed)
    reading.text = shown.encode()
    return reading


@cython.no_gc_clear  # the plugin and the callback must outlive the native window
cdef class Window:
    cdef unique_ptr[NativeWindow] native
    cdef object plugin, touch

    def __dealloc__(self):
        with nogil:
            self.native.reset()

    @staticmethod
    def of_editor(Plugin plugin not None, str title):
        cdef Window window = Window()
        cdef string title_utf8 = title.encode()
        window.plugin = plugin
        with nogil:
            window.native = NativeWindow.ofEditor(plugin.native[0], title_utf8)
        return window if window.native else None

    @staticmethod
    def of_panel(Plugin plugin not None, str title, rows, touch):
        cdef Window window = Window()
        cdef string title_utf8 = title.encode()
        cdef Panel panel
        cdef Row row
        for label, section, choices in rows:
            row.label, row.section = label.encode(), section.encode()
            row.choices = [choice.encode() for choice in choices]
            panel.rows.push_back(row)
        window.plugin, window.touch = plugin, touch
        panel.touch = <Reading (*)(void*, int, double, const char*) noexcept nogil>touch_row
        panel.owner = <void*>touch
        with nogil:
            window.native = NativeWindow.ofPanel(plugin.native[0], title_utf8, panel)
        return window

    def close(self):
        with nogil:
            self.native.reset()
        self.plugin = self.touch = None

    def bring_to_front(self):
        with nogil:
            self.native.get().bringToFront()

    def was_dismissed(self):
        return self.native.get().wasDismissed()
