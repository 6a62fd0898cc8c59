"""The one place where a hub's parts are built and wired together."""

import asyncio
import contextlib
import logging
from collections.abc import AsyncIterator
from functools import partial
from pathlib import Path

from orchestrator.admin import Admin
from orchestrator.config.checks import check_runnable
from orchestrator.config.config import Config
from orchestrator.config.deciders import live_decider
from orchestrator.hub.app_posts import AppPosts
from orchestrator.hub.approvals import Approvals
from orchestrator.hub.availability import Availability
from orchestrator.hub.bot_calls import BotCalls
from orchestrator.hub.buttons import Buttons
from orchestrator.hub.channels import Channels
from orchestrator.hub.connections import Connections
from orchestrator.hub.context import Context
from orchestrator.hub.dispatch import Dispatcher
from orchestrator.hub.eraser import Eraser
from orchestrator.hub.feedback import Feedback
from orchestrator.hub.files import Files
from orchestrator.hub.floor import Floor
from orchestrator.hub.generation import Current, Generation
from orchestrator.hub.health import Health
from orchestrator.hub.hearing import Hearing
from orchestrator.hub.hub import Hub
from orchestrator.hub.intake import Intake
from orchestrator.hub.lessons import Lessons
from orchestrator.hub.lifecycle import Lifecycle
from orchestrator.hub.outbox import Outbox
from orchestrator.hub.queues import Queues
from orchestrator.hub.relay import Relay
from orchestrator.hub.responder import Responder
from orchestrator.hub.scheduler import Scheduler
from orchestrator.hub.settling import Settler
from orchestrator.hub.state import State
from orchestrator.hub.stopping import Stopper
from orchestrator.hub.unprompted import Unprompted
from orchestrator.hub.upkeep import Upkeep
from orchestrator.lab.archive import exported_lines
from orchestrator.predict.learned.versions import current_model
from orchestrator.predict.lessons.book import Lessonbook
from orchestrator.runtime.clock import Clock
from orchestrator.runtime.errors import OperatorError
from orchestrator.runtime.interpreter import tuned
from orchestrator.runtime.tasks import Tasks
from orchestrator.store.database import backend, parsed
from orchestrator.store.outages import UNAVAILABLE
from orchestrator.store.store import Store
from orchestrator.turns.decide import Decider
from orchestrator.workers.models import share_models, share_once

log = logging.getLogger(__name__)

_MODEL_CHECK_SECONDS = 2


@contextlib.asynccontextmanager
async def running_hub(
    config: Config, database_url: str, channels: list[str], *, guest: bool = False
) -> AsyncIterator[Hub]:
    """For `run` and `chat`. A guest deletes nothing, as the database may be another hub's."""
    check_runnable(config)
    if backend(database_url) == "postgresql":
        await share_once(config, database_url)
    model, following = current_model(config.models_folder), Tasks()
    async with open_hub(config, None, database_url, channels, upkeep=not guest) as hub:
        following.spawn(_follow_models(hub, model))
        try:
            with tuned():
                yield hub
        finally:
            await following.cancel()


@contextlib.asynccontextmanager
async def open_hub(
    config: Config,
    decider: Decider | None,
    database_url: str,
    enabled: list[str],
    *,
    book: Lessonbook | None = None,
    clock: Clock | None = None,
    upkeep: bool = False,
    serves: bool = True,
) -> AsyncIterator[Hub]:
    """`book` is what a given decider was built with. Unless it `serves`, it is for the dashboard."""
    clock, book = clock or Clock(), book or Lessonbook()
    if serves:
        check_runnable(config)
    decider = decider or await asyncio.to_thread(live_decider, config, book)
    async with contextlib.AsyncExitStack() as stack:
        store = await Store.open(database_url)
        stack.push_async_callback(store.close)
        current = Current(Generation.of(config, decider))
        stack.push_async_callback(lambda: current.generation.close())
        scheduler = stack.enter_context(contextlib.closing(Scheduler()))

        # What the steps of a message share.
        state, connections, floor = State(store), Connections(), Floor(current, clock)
        channels = Channels(current, clock, store, enabled)
        health = Health(current, clock, store)
        lifecycle = Lifecycle(current, clock, store, connections)
        files = Files(files_folder(config, database_url), store, connections)
        calls = BotCalls(state, channels, floor, files.folder)
        stopper = Stopper(current, calls)
        buttons = Buttons(current, clock, store, state)
        lessons = Lessons(book, current, clock, store, state, channels, connections)
        feedback = Feedback(current, clock, store, lifecycle, lessons)

        # The steps, from the last to the first.
        outbox = Outbox(clock, store, state, channels, connections, files)
        eraser = Eraser(current, clock, store, state, floor, calls, lessons, outbox, lifecycle.background)
        relay = partial(Relay, calls, channels, connections, files, health, lifecycle, outbox)
        availability, settler = Availability(channels, health, calls), Settler(channels, connections, outbox)
        hearing = Hearing(availability, calls, health, outbox, lifecycle.background)
        responder = Responder(channels, availability, settler, floor, outbox, hearing, feedback, relay)
        context = Context(current, clock, store, channels, connections, eraser)
        approvals = Approvals(
            current, clock, store, state, connections, lifecycle, context, responder, outbox
        )
        dispatcher = Dispatcher(
            current,
            clock,
            store,
            state,
            channels,
            scheduler,
            context,
            buttons,
            floor,
            approvals,
            responder,
            outbox,
        )
        queues = Queues(current, clock, channels, connections, lifecycle, dispatcher, stopper)
        app_posts = AppPosts(current, clock, store, state, floor, queues, lifecycle.turns)
        inbox = Intake(
            clock,
            current,
            store,
            state,
            channels,
            queues,
            lifecycle,
            eraser,
            buttons,
            approvals,
            stopper,
            feedback,
            app_posts,
        )

        unprompted = Unprompted(current, clock, store, state, channels, calls, outbox)
        hub = Hub(
            inbox,
            clock,
            store,
            channels,
            connections,
            health,
            floor,
            lessons,
            eraser,
            current,
            state,
            lifecycle,
            unprompted,
        )
        inbox.commands = Admin(hub, exported_lines)
        stack.push_async_callback(lifecycle.background.cancel)
        stack.push_async_callback(lifecycle.stop)
        if serves:
            await hub.adopt_settings(lambda _: True)
            for load in (channels.note_listening, eraser.load, lifecycle.open):
                await load()
            lifecycle.background.spawn(approvals.follow())
        await lessons.load()
        lifecycle.background.spawn(lessons.follow())
        if upkeep:
            Upkeep(
                current,
                clock,
                store,
                channels,
                connections,
                eraser,
                files,
                inbox.delete,
                lifecycle.background,
            ).start()
        yield hub


def files_folder(config: Config, database_url: str) -> Path:
    if backend(database_url) == "sqlite":
        return Path(f"{parsed(database_url).database}-files").absolute()
    return config.folder.absolute() / "floorkeeper-files"


async def _follow_models(hub: Hub, in_use: Path | None) -> None:
    while True:
        await hub.clock.sleep(_MODEL_CHECK_SECONDS)
        try:
            if backend(hub.store.url) == "postgresql":
                await share_models(hub.store, hub.config)
            if (model := await asyncio.to_thread(current_model, hub.config.models_folder)) != in_use:
                in_use = model
                await hub.reload_model()
                log.info("Now routing with %s.", model or "the cold start")
        except (OperatorError, *UNAVAILABLE) as error:
            log.warning("The model in use is kept. %s", error)
