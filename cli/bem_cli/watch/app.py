"""The page's routes."""

import time
from typing import Any

from kafka.errors import KafkaError
from pydantic import BaseModel, Field, FiniteFloat, ValidationError, field_validator
from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import JSONResponse, PlainTextResponse, Response
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles

from bem.errors import BemError, UnreadableFrame
from bem_actors.kafka.frame_store import NoPicture
from bem_actors.settings import Settings
from bem_cli.watch.access import STATIC
from bem_cli.watch.commands import MAX_COMMAND_BYTES, forward_command
from bem_cli.watch.history import HistoryQuery, read_page
from bem_cli.watch.overview import Overview
from bem_cli.watch.setups import read_setup, with_toml
from bem_cli.watch.snapshots import Snapshots


class PictureQuery(BaseModel):
    frame: str = Field(max_length=300)
    side: int = Field(ge=16, le=4096)
    box: tuple[FiniteFloat, FiniteFloat, FiniteFloat, FiniteFloat] | None = None

    @field_validator("box", mode="before")
    @classmethod
    def _split(cls, text: str) -> list[str]:
        return text.split(",")


def make_app(settings: Settings, overview: Overview, snapshots: Snapshots) -> Starlette:
    """Put AccessControl in front of it."""

    def need_kafka() -> None:
        """Requests would otherwise wait for it, and hold up the browser's others."""
        if overview.intake.outage_s(time.time()):
            raise HTTPException(503, "Kafka does not answer.")

    async def status(request: Request) -> Response:
        access = {"role": request.state.role, "signed_in": request.state.signed_in}
        return JSONResponse(overview.status(time.time()) | access | {"guarded": bool(settings.watch.token)})

    async def cameras(request: Request) -> Response:
        return JSONResponse(overview.summaries(time.time()))

    async def camera(request: Request) -> Response:
        details = overview.details(request.query_params.get("camera", ""), time.time())
        if details is None:
            raise HTTPException(404, "No such camera.")
        return JSONResponse(details)

    async def event(request: Request) -> Response:
        latest = overview.latest(request.query_params.get("camera", ""))
        if latest is None:
            raise HTTPException(404, "No event from this camera.")
        return Response(latest.model_dump_json(), media_type="application/json")

    def setup(request: Request) -> Response:
        camera_id = request.query_params.get("camera", "")
        need_kafka()
        return JSONResponse(with_toml(camera_id, read_setup(settings, camera_id)))

    def picture(request: Request) -> Response:
        query = PictureQuery.model_validate(dict(request.query_params))
        need_kafka()
        try:
            return Response(snapshots.jpeg(query.frame, query.side, query.box), media_type="image/jpeg")
        except (NoPicture, UnreadableFrame) as error:
            raise HTTPException(404, "Kafka holds no such picture.") from error

    def history(request: Request) -> Response:
        query = HistoryQuery.model_validate(dict(request.query_params))
        need_kafka()
        found, more = read_page(settings, query)
        entries = []
        for position, event in found:
            at = position.at_ms / 1000
            alive = event.type == "revealed" or overview.was_revealed(event, at)
            entries.append(event.model_dump() | {"at": at, "alive": alive})
        return JSONResponse({"entries": entries, "more": more})

    async def command(request: Request) -> Response:
        body = await _body(request)
        need_kafka()
        ack = await run_in_threadpool(forward_command, settings, body)
        overview.recall(ack, time.time())  # so that the next view of the camera shows it
        return Response(ack.model_dump_json(), media_type="application/json")

    views = status, cameras, camera, event, setup, picture, history
    routes = [Route(f"/api/{view.__name__}", view) for view in views]
    routes.append(Route("/api/command", command, methods=["POST"]))
    handlers: dict[Any, Any] = {ValidationError: _bad_input, BemError: _failed, KafkaError: _failed}
    files = Mount("/", StaticFiles(directory=STATIC, html=True))
    return Starlette(routes=[*routes, files], exception_handlers=handlers)


async def _body(request: Request) -> bytes:
    body = b""
    async for chunk in request.stream():
        if len(body := body + chunk) > MAX_COMMAND_BYTES:
            raise HTTPException(413, f"A command may have {MAX_COMMAND_BYTES:,} bytes at most.")
    return body


def _bad_input(request: Request, error: ValidationError) -> Response:
    first = error.errors()[0]
    where, what = ".".join(map(str, first["loc"])), first["msg"].removeprefix("Value error, ")
    return PlainTextResponse(f"{where}: {what}" if where else what, 400)


def _failed(request: Request, error: Exception) -> Response:
    return PlainTextResponse(str(error), 503)
