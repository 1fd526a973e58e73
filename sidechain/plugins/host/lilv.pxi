# Reads an LV2 bundle's description, which holds the units and scales that JUCE does not pass on. No plugin code runs.

cdef extern from "lilv/lilv.h":
    ctypedef struct LilvWorld
    ctypedef struct LilvPlugin
    ctypedef struct LilvNode
    ctypedef void LilvNodes
    ctypedef void LilvPlugins
    ctypedef void LilvIter
    LilvWorld* lilv_world_new()
    void lilv_world_free(LilvWorld*)
    void lilv_world_load_bundle(LilvWorld*, const LilvNode* bundle_uri)
    const LilvPlugins* lilv_world_get_all_plugins(const LilvWorld*)
    LilvNodes* lilv_world_find_nodes(LilvWorld*, const LilvNode*, const LilvNode*, const LilvNode*)
    LilvNode* lilv_new_uri(LilvWorld*, const char*)
    LilvNode* lilv_new_file_uri(LilvWorld*, const char* host, const char* path)
    LilvNode* lilv_node_duplicate(const LilvNode*)
    void lilv_node_free(LilvNode*)
    const char* lilv_node_as_string(const LilvNode*)
    void lilv_nodes_free(LilvNodes*)
    LilvIter* lilv_nodes_begin(const LilvNodes*)
    LilvIter* lilv_nodes_next(const LilvNodes*, LilvIter*)
    bool lilv_nodes_is_end(const LilvNodes*, LilvIter*)
    const LilvNode* lilv_nodes_get(const LilvNodes*, LilvIter*)
    LilvIter* lilv_plugins_begin(const LilvPlugins*)
    LilvIter* lilv_plugins_next(const LilvPlugins*, LilvIter*)
    bool lilv_plugins_is_end(const LilvPlugins*, LilvIter*)
    const LilvPlugin* lilv_plugins_get(const LilvPlugins*, LilvIter*)
    const LilvPlugin* lilv_plugins_get_by_uri(const LilvPlugins*, const LilvNode*)
    const LilvNode* lilv_plugin_get_uri(const LilvPlugin*)
    bool lilv_plugin_verify(const LilvPlugin*)
    LilvNode* lilv_plugin_get_author_name(const LilvPlugin*)


cdef class Lv2Bundle:
    cdef LilvWorld* world

    def __cinit__(self, str path):
        self.world = lilv_world_new()
        cdef Lv2Node uri = self.own(lilv_new_file_uri(self.world, NULL, (path + "/").encode()))
        lilv_world_load_bundle(self.world, uri.node)

    def __dealloc__(self):
        lilv_world_free(self.world)

    cdef Lv2Node own(self, LilvNode* node):
        if node == NULL:
            return None
        cdef Lv2Node owner = Lv2Node.__new__(Lv2Node)
        owner.bundle, owner.node = self, node
        return owner

    cdef Lv2Node named(self, str uri):
        return self.own(lilv_new_uri(self.world, uri.encode()))

    cdef const LilvPlugin* find(self, str uri):
        cdef Lv2Node name = self.named(uri)
        return lilv_plugins_get_by_uri(lilv_world_get_all_plugins(self.world), name.node)

    def uris(self):
        cdef const LilvPlugins* plugins = lilv_world_get_all_plugins(self.world)
        cdef LilvIter* each = lilv_plugins_begin(plugins)
        uris = []
        while not lilv_plugins_is_end(plugins, each):
            uris.append(decoded(lilv_node_as_string(lilv_plugin_get_uri(lilv_plugins_get(plugins, each)))))
            each = lilv_plugins_next(plugins, each)
        return uris

    def plugin(self, str uri):
        cdef const LilvPlugin* plugin = self.find(uri)
        return self.named(uri) if plugin != NULL and lilv_plugin_verify(plugin) else None

    def author(self, str uri):
        return str(self.own(lilv_plugin_get_author_name(self.find(uri))) or "")


@cython.no_gc_clear
cdef class Lv2Node:
    cdef Lv2Bundle bundle  # the world must outlive its nodes
    cdef LilvNode* node

    def __dealloc__(self):
        lilv_node_free(self.node)

    def __str__(self):
        return decoded(lilv_node_as_string(self.node))

    def all(self, str predicate):
        cdef Lv2Node uri = self.bundle.named(predicate)
        cdef LilvNodes* nodes = lilv_world_find_nodes(self.bundle.world, self.node, uri.node, NULL)
        if nodes == NULL:
            return []
        cdef LilvIter* each = lilv_nodes_begin(nodes)
        found = []
        while not lilv_nodes_is_end(nodes, each):
            found.append(self.bundle.own(lilv_node_duplicate(lilv_nodes_get(nodes, each))))
            each = lilv_nodes_next(nodes, each)
        lilv_nodes_free(nodes)
        return found
