"""The page's routes."""

import time
from pathlib import Path

from pydantic import BaseModel, Field, FiniteFloat, ValidationError, field_validator
from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles

from bem.errors import UnreadableFrame
from bem_cli.watch.overview import Overview
from bem_cli.watch.snapshots import NoPicture, Snapshots


class PictureQuery(BaseModel):
    frame: str = Field(max_length=300)
    side: int = Field(ge=16, le=4096)
    box: tuple[FiniteFloat, FiniteFloat, FiniteFloat, FiniteFloat] | None = None

    @field_validator("box", mode="before")
    @classmethod
    def _split(cls, text: str) -> list[str]:
        return text.split(",")


def make_app(overview: Overview, snapshots: Snapshots) -> Starlette:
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

    def picture(request: Request) -> Response:
        try:
            query = PictureQuery.model_validate(dict(request.query_params))
            return Response(snapshots.jpeg(query.frame, query.side, query.box), media_type="image/jpeg")
        except ValidationError as error:
            raise HTTPException(400, "Give frame, side (16 to 4096) and perhaps box.") from error
        except (NoPicture, UnreadableFrame) as error:
            raise HTTPException(404, "Kafka holds no such picture.") from error

    routes = [Route(f"/api/{view.__name__}", view) for view in (cameras, camera, event, picture)]
    files = StaticFiles(directory=Path(__file__).with_name("static"), html=True)
    return Starlette(routes=[*routes, Mount("/", files)])
