"""Several controllers on one instance."""

from typing import Annotated

from sidechain.plugins.requests import DEFAULT_LEASE_IDLE_S, IdleSeconds
from sidechain.server.controller import controller
from sidechain.server.toolkit import Limit, ToolSet, about
from sidechain.server.tools.instances import InstanceName, on_instance
from sidechain.server.tools.plugins import unload_plugin

tools = ToolSet()

Section = Annotated[str, about("Default: the whole instance")] | None


@tools("changes")
def connect_live(instance: InstanceName = None) -> object:
    """Joins an instance that another agent loaded, by its name."""
    session = controller.session()
    return on_instance(session.connect_live(instance).name, lambda each: each.info()) | {"you": session.controller}


@tools("destroys")
def disconnect_live(instance: InstanceName = None) -> object:
    """Leaves an instance and gives up your leases. It ends when its last controller leaves."""
    return unload_plugin(instance)


@tools("changes")
def acquire_lease(
    section: Section = None,
    idle_s: IdleSeconds = DEFAULT_LEASE_IDLE_S,
    instance: InstanceName = None,
) -> object:
    """Reserves a section against other controllers' changes. Taking the whole instance revokes their section leases."""
    return on_instance(instance, lambda each: each.acquire_lease(section, idle_s))


@tools("changes")
def release_lease(section: Section = None, instance: InstanceName = None) -> object:
    """Gives up a lease."""
    return on_instance(instance, lambda each: each.release_lease(section))


@tools("reads")
def get_leases(instance: InstanceName = None) -> object:
    """Who is attached, who holds what, and the generation, which rises when the whole patch is replaced."""
    return on_instance(instance, lambda each: each.get_leases())


@tools("reads")
def poll_events(limit: Limit = 200, instance: InstanceName = None) -> object:
    """Changes by other controllers or the plugin since your last poll, in order."""
    return on_instance(instance, lambda each: each.poll_events(limit))
