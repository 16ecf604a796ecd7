"""A support service: server-sent events, a SQLite history, and approval across two requests.

Needs fastapi, uvicorn and sqlalchemy. docs/recipes.md shows how to call it.
"""

import asyncio
from collections.abc import AsyncIterator
from typing import Annotated, Any, Literal
from weakref import WeakValueDictionary

import uvicorn
from _backend import MODEL, OPTIONS, connect
from fastapi import Depends, FastAPI, Header, HTTPException
from fastapi.sse import EventSourceResponse, ServerSentEvent
from openai import APIError, AsyncOpenAI
from pydantic import BaseModel, StrictBool
from sqlalchemy import JSON, Engine, create_engine
from sqlalchemy.orm import DeclarativeBase, Mapped, Session, mapped_column

from toolschema import Agent, Event, Injected, ToolError, astream, tool
from toolschema.testing import call


class Table(DeclarativeBase):
    pass


class Chat(Table):
    __tablename__ = "chats"
    key: Mapped[str] = mapped_column(primary_key=True)
    messages: Mapped[list[Any]] = mapped_column(JSON)
    pending: Mapped[dict[str, Any] | None] = mapped_column(JSON)


class Refund(Table):
    __tablename__ = "refunds"
    user: Mapped[str] = mapped_column(primary_key=True)
    order: Mapped[str] = mapped_column(primary_key=True)
    euros: Mapped[int]


@tool(confirm=lambda call: not 0 < call.arguments["euros"] <= 20)
def refund(order: str, euros: int, user: Injected[str], db: Injected[Session]) -> str:
    """Pay money back for an order."""
    # Keyed by the order, so that no crash or retry between paying and saving can pay twice.
    if db.get(Refund, (user, order)):
        raise ToolError("That order has already been refunded.")
    db.add(Refund(user=user, order=order, euros=euros))
    return f"Refunded {euros} euros to {user}."


SUPPORT = Agent("Support", lambda context: f"Help {context['user']}.", [refund], MODEL, OPTIONS)


class Ask(BaseModel):
    """Either something to say, or the answers to the calls that wait."""

    text: str = ""
    decisions: dict[str, StrictBool | str] = {}


def shown(event: Event) -> Any:
    if event.kind == "done":
        calls = event.data.pending.calls if event.data.pending else []
        return {"stop": event.data.stop, "waiting": {c.id: [c.name, c.arguments] for c in calls}}
    if event.kind == "result":
        return event.data.content
    return event.data if isinstance(event.data, str) else event.data.name


def create_app(client: AsyncOpenAI, engine: Engine, api: Literal["chat", "responses"]) -> FastAPI:
    Table.metadata.create_all(engine)
    app = FastAPI()
    # One request at a time for each chat. With several processes, lock its row instead.
    locks: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()

    # A dependency, because FastAPI runs its last lines even if the client disconnects.
    # The header stands in for real authentication.
    async def running(number: int, ask: Ask, user: Annotated[str, Header()]) -> AsyncIterator[Any]:
        key = f"{user}/{number}"
        async with locks.setdefault(key, asyncio.Lock()):
            with Session(engine) as store:
                chat = store.get(Chat, key) or Chat(key=key, messages=[])
            if bool(ask.text) == bool(ask.decisions):
                raise HTTPException(422, "Send either text or decisions.")
            if ask.decisions and not chat.pending:
                raise HTTPException(409, "Nothing waits for a decision.")
            if ask.text:
                chat.messages = [*chat.messages, {"role": "user", "content": ask.text}]
                chat.pending = None
            db = Session(engine)
            events = astream(
                client,
                SUPPORT,
                chat.messages,
                api=api,
                resume=chat.pending,
                decisions=ask.decisions,
                context={"user": user, "db": db},
                around=lambda call: db.begin(),
            )
            try:
                async with events:
                    yield events
            finally:
                run = events.run
                if run.messages or run.pending:  # otherwise the stored reply still waits
                    chat.messages = chat.messages + run.messages
                    chat.pending = run.pending.reply if run.pending else None
                with Session(engine) as store, store.begin():
                    store.add(chat)

    @app.post("/chats/{number}", response_class=EventSourceResponse)
    async def talk(events: Annotated[Any, Depends(running)]) -> AsyncIterator[ServerSentEvent]:
        try:
            async for event in events:
                yield ServerSentEvent(event=event.kind, data=shown(event))
        except (APIError, ValueError) as error:  # the model's server failed, or an id is unknown
            yield ServerSentEvent(event="error", data=type(error).__name__)

    return app


if __name__ == "__main__":
    with connect(
        call("refund", order="A1", euros=90), "The 90 euros are on their way."
    ) as settings:
        engine = create_engine("sqlite:///support.db")
        uvicorn.run(create_app(AsyncOpenAI(**settings), engine, "responses"))
