"""An agent on the official A2A SDK's server."""

import asyncio
import contextlib

from a2a.helpers import new_data_part, new_task_from_user_message, new_text_message, new_text_part
from a2a.server.agent_execution import AgentExecutor
from a2a.server.request_handlers import DefaultRequestHandler
from a2a.server.routes import create_agent_card_routes, create_jsonrpc_routes
from a2a.server.tasks import InMemoryTaskStore, TaskUpdater
from a2a.types import AgentCapabilities, AgentCard, AgentInterface, AgentSkill, Part, TaskState
from starlette.applications import Starlette

from tests.remote.asgi import serving

EXAMPLES = ["book a meeting room", "I need a room for a workshop", "reserve the boardroom"]


class Rooms(AgentExecutor):
    """Asks for a day, then books. A message that starts with a keyword shows off another outcome."""

    def __init__(self):
        self.messages = []
        self.cancelled = []
        self.go_on = asyncio.Event()
        self.finish = asyncio.Event()

    async def execute(self, context, event_queue):
        self.messages.append(context.message)
        text = context.message.parts[0].text
        if text == "hello":
            await event_queue.enqueue_event(new_text_message("Hello from Rooms."))
            return
        if not (resumed := context.current_task):
            await event_queue.enqueue_event(new_task_from_user_message(context.message))
        task = TaskUpdater(event_queue, context.task_id, context.context_id)

        def words(text):
            return task.new_agent_message([new_text_part(text)])

        if resumed:
            await task.add_artifact([new_text_part(f"Booked for {text}.")])
            await task.complete()
        elif text == "slow":
            await task.start_work()
            await self.go_on.wait()
            await task.add_artifact([new_data_part({"room": "Oak"})])
            await task.complete(words("All set."))
        elif text == "write":
            await task.update_status(TaskState.TASK_STATE_WORKING, words("Reading the calendar…"))
            await self.go_on.wait()
            for number, piece in enumerate(["<thi", "nk>private</think>Oak", " is fr", "ee", "."]):
                if piece == "ee":
                    await self.finish.wait()
                await task.add_artifact([new_text_part(piece)], artifact_id="a", append=number > 0)
            await task.complete()
        elif text == "mirror":
            sent = context.message.parts[-1]
            await task.add_artifact([Part(raw=sent.raw[::-1], filename=sent.filename)])
            await task.complete()
        elif text == "fail":
            await task.failed(words("the calendar is down"))
        elif text == "reject":
            await task.reject()
        else:
            if text == "draft":
                await task.add_artifact([new_text_part("Oak is free.")])
            await task.requires_input(words("Tell me the day."))

    async def cancel(self, context, event_queue):
        self.cancelled.append(context.task_id)
        await TaskUpdater(event_queue, context.task_id, context.context_id).cancel()


class Impatient(DefaultRequestHandler):
    """Hands a task back at once, as agents do whose work outlasts a request."""

    polls = 0

    async def on_message_send(self, params, context):
        params.configuration.return_immediately = True
        return await super().on_message_send(params, context)

    async def on_get_task(self, params, context):
        self.polls += 1
        return await super().on_get_task(params, context)


@contextlib.asynccontextmanager
async def agent_server(version="1.0", handler=DefaultRequestHandler, streaming=False):
    agent = Rooms()

    def app_at(url):
        card = AgentCard(
            name="Rooms",
            description="Books meeting rooms.",
            version="1",
            capabilities=AgentCapabilities(streaming=streaming),
            default_input_modes=["text/plain"],
            default_output_modes=["text/plain"],
            skills=[
                AgentSkill(id="book", name="Book", description="Books.", tags=["rooms"], examples=EXAMPLES)
            ],
            supported_interfaces=[
                AgentInterface(url=f"{url}/rpc", protocol_binding="JSONRPC", protocol_version=version)
            ],
        )
        agent.handler = handler(agent, InMemoryTaskStore(), card)
        routes = create_jsonrpc_routes(agent.handler, "/rpc", enable_v0_3_compat=version == "0.3")
        return Starlette(routes=[*create_agent_card_routes(card), *routes])

    try:
        async with serving(app_at) as agent.url:
            yield agent
    finally:
        await agent.handler.aclose()
