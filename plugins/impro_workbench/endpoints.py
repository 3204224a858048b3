"""Methods as HTTP endpoints of their own names. One that names ``tab`` gets the tab that asks."""

import inspect
import json
from collections.abc import Callable, Iterator
from typing import Any, TypeVar

from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from impro import ImproError
from impro_workbench.tabs import Tabs

F = TypeVar("F", bound=Callable[..., Any])


def call(method: F) -> F:
    """Mark a method that takes its arguments from a JSON body, and answers in JSON."""
    vars(method)["http_method"] = "POST"
    return method


def download(method: F) -> F:
    """Mark a method that takes texts from the query, and gives a `Response`."""
    vars(method)["http_method"] = "GET"
    return method


def list_routes(part: object, tabs: Tabs) -> Iterator[Route]:
    for name, function in vars(type(part)).items():
        if hasattr(function, "http_method"):
            yield _make_route(getattr(part, name), tabs)


def _make_route(method: Any, tabs: Tabs) -> Route:
    wants_tab = "tab" in inspect.signature(method).parameters

    async def endpoint(request: Request) -> Response:
        try:
            given = dict(await request.json() if request.method == "POST" else request.query_params)
            if wants_tab:
                given["tab"] = tabs.by_id[request.headers["Tab"]]
            answer, status = await run_in_threadpool(method, **given), 200
        except (ImproError, OSError) as error:
            answer, status = {"error": str(error)}, 422
        except LookupError:
            answer, status = {"error": "that is no longer there"}, 404
        if isinstance(answer, Response):
            return answer
        return Response(json.dumps(answer), status, media_type="application/json")

    return Route(f"/api/{method.__name__}", endpoint, methods=[method.http_method])
