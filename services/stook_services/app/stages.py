"""Hands a task to the service of its stage."""

import logging
from collections.abc import Callable

from stook.errors import StookError, UnavailableError
from stook.project.recipe import OptionsError
from stook.proto.v1 import runs_pb2 as pb
from stook.runs.problems import failed_run
from stook.runs.site import Progress, Site

logger = logging.getLogger("stook.run")


def stage_name(stage: pb.Stage.ValueType) -> str:
    return pb.Stage.Name(stage).removeprefix("STAGE_").lower()


def perform(
    task: pb.Task,
    site: Site,
    progress: Progress | None = None,
    *,
    may_retry: bool = False,
    on_stored: Callable[[int], None] | None = None,
) -> pb.Result:
    """Whatever goes wrong becomes the run's failure, so that other sources go on; but an outage, if ``may_retry``."""
    try:
        match task.id.stage:
            case pb.STAGE_FETCH:
                from stook_services.fetcher.service import FetcherService

                return pb.Result(fetched=FetcherService(site, site.project).fetch(task, progress, on_stored))
            case pb.STAGE_TRANSFORM:
                from stook_services.transformer.service import TransformerService

                return pb.Result(transformed=TransformerService(site).transform(task, progress))
            case pb.STAGE_MATCH:
                from stook_services.matcher.service import MatcherService

                return pb.Result(matched=MatcherService(site).match(task))
            case pb.STAGE_INDEX:
                from stook_services.annotator.service import AnnotatorService

                return pb.Result(indexed=AnnotatorService(site).index(task))
            case pb.STAGE_LOAD if task.state.request.into_tables:
                from stook_services.loader.tables.service import load_tables

                return pb.Result(loaded=load_tables(task, site))
            case _:
                from stook_services.loader.service import LoaderService

                return pb.Result(loaded=LoaderService(site).load(task))
    except Exception as error:
        if isinstance(error.__cause__, KeyboardInterrupt):  # DuckDB's way to pass on Ctrl-C
            raise error.__cause__ from None
        if may_retry and isinstance(error, UnavailableError):
            raise
        logger.debug("The %s stage of %s failed.", stage_name(task.id.stage), task.source, exc_info=True)
        known = error if isinstance(error, StookError) else StookError(f"{type(error).__name__}: {error}")
        if isinstance(known, OptionsError):  # the same settings were sound where the recipe was made
            service = f"The process of the {stage_name(task.id.stage)} stage has other plugins than the one that began"
            known = StookError(f"{known} {service} the run. Install the same for every service, and restart them.")
        return pb.Result(failure=failed_run(known))
