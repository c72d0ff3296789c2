"""The page of the report."""

from fastapi import APIRouter, Request
from starlette.responses import Response

from memcurator.daemon.actions.report import job_report, report
from memcurator.daemon.records.report import HEADINGS, PERIOD_NAMES, counts, how_it_came
from memcurator.daemon.web.auth.callers import AgentToReview
from memcurator.daemon.web.pages.rendering import page
from memcurator.daemon.web.service import TheService

router = APIRouter()

_SIGHTINGS_SHOWN = 5


@router.get("/agents/{agent}/report")
def show_report(request: Request, agent: AgentToReview, service: TheService) -> Response:
    record = report(service.db, agent)
    # All rules' bars have one scale, so that they can be compared.
    top_share = max((rate.share for rule in record.rules for rate in rule.rates.values()), default=0) or 1
    return page(
        request,
        "report",
        agent=agent,
        record=record,
        jobs=job_report(service.db, agent),
        top_share=top_share,
        shown=_SIGHTINGS_SHOWN,
        headings=HEADINGS,
        period_names=PERIOD_NAMES,
        counts=counts,
        how_it_came=how_it_came,
    )
