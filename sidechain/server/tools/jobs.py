from typing import Annotated

from sidechain.server.jobs import Jobs
from sidechain.server.toolkit import ToolSet, about

tools = ToolSet()
jobs = Jobs()


@tools("changes")
async def job_status(
    job_id: str,
    wait_s: Annotated[float, about("Wait up to this long for it to end", ge=0)] = 0,
    cancel: bool = False,
) -> object:
    """State and progress of a call that returned a job_id, and its reply once done."""
    return await jobs.status(job_id, min(wait_s, 50), cancel)  # clients give up on a call after 60 s
