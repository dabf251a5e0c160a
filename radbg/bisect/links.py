"""Where the parts of a bisection lie in its trace, as `goto` commands."""

from ra_engine.validate.verdict import Site
from radbg.bisect.bisection import Bisection
from radbg.bisect.passes import Failing


def site_link(failing: Failing, site: Site | None, function: int) -> str:
    """With no site, to the start of the failing pass. `function` is an index in the trace."""
    found = failing.locate(site) if site else None
    snapshot, place = (found[0], f":{found[1].id}") if found else (failing.snapshot, "start")
    return f"goto {place} in {failing.function.snapshots.index(snapshot)} of {function}"


def culprit_link(result: Bisection, function: int) -> str:
    failing = result.failing
    differing = result.good.place if result.good else None
    return site_link(failing, differing or failing.failure.cause or failing.failure.site, function)


def links(result: Bisection, function: int) -> dict[str, str]:
    """By the labels of the answer's sections."""
    failing, failure = result.failing, result.failing.failure
    decisions = {"decision": result.decision, "trigger": result.search.trigger if result.search else None}
    return {
        "pass": site_link(failing, None, function),
        "failure": site_link(failing, failure.site, function),
        "cause": site_link(failing, failure.cause or failure.site, function),
        "good run": culprit_link(result, function),
        **{label: f"goto decision {each.number}" for label, each in decisions.items() if each},
    }
