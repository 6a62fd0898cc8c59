"""What each connector adds to a turn on loopback: python benchmarks/connectors.py

A turn with 20 lines of history goes to a server in another process that answers at once. The time
is that of the whole call, so it includes the server's own HTTP handling. A Python bot in the hub
costs nothing here, so all of it is added.
"""

import argparse
import asyncio
import multiprocessing
import statistics
import time
from datetime import UTC, datetime

from aiohttp import web

from bots import Bot, Person, Said, Turn
from bots.remote import KINDS, connector
from bots.remote.protocol import SECRET_VARIABLE
from bots.remote.server import serving

SECRET = "only-for-this-benchmark"
WARM_UP = 50
ANSWER = "Your password has been reset. Is there anything else?"
HISTORY = [
    Said(*(("bench", "bot") if line % 2 else ("Ada", "person")), f"Line {line} of a talk about a laptop.")
    for line in range(20)
]
CANNED = {
    "/chat/completions": {"choices": [{"message": {"content": ANSWER}}]},
    "/webhooks/rest/webhook": [{"text": ANSWER}],
    "/.well-known/agent-card.json": {"name": "Bench", "url": "/rpc"},
    "/rpc": {
        "result": {"id": "1", "status": {"state": "completed", "message": {"parts": [{"text": ANSWER}]}}}
    },
}


class Prompt(Bot):
    async def handle(self, turn):
        return ANSWER


async def serve(pipe):
    async def canned(request):
        await request.read()
        return web.json_response(CANNED[request.path])

    await (runner := web.ServerRunner(web.Server(canned, access_log=None))).setup()
    await web.TCPSite(runner, "127.0.0.1", 0).start()
    async with serving(Prompt(), SECRET, "127.0.0.1", 0) as url:
        pipe.send(dict.fromkeys(KINDS, f"http://127.0.0.1:{runner.addresses[0][1]}") | {"http": url})
        await asyncio.Event().wait()


def run_servers(pipe):
    asyncio.run(serve(pipe))


async def measure(kind, url, turns):
    cls = connector(kind)
    settings = cls.Settings(url=url, **({"model": "bench"} if kind == "openai" else {}))
    bot, wall, cpu = cls("bench", settings, {SECRET_VARIABLE: SECRET}), [], []
    for number in range(WARM_UP + turns):
        turn = Turn(
            id=str(number),
            conversation="bench",
            text="please reset my password",
            person=Person("U1", "Ada"),
            now=datetime.now(UTC),
            history=HISTORY,
        )
        started, used = time.perf_counter(), time.process_time()
        last = await bot.handle(turn)
        wall.append(1000 * (time.perf_counter() - started))
        cpu.append(1000 * (time.process_time() - used))
        assert (last or turn.messages[0]) == ANSWER
    await bot.close()
    cuts = statistics.quantiles(wall[WARM_UP:], n=100)
    print(f"| `{kind}` | {cuts[49]:.2f} | {cuts[94]:.2f} | {statistics.mean(cpu[WARM_UP:]):.2f} |")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--turns", type=int, default=1000)
    turns = parser.parse_args().turns
    ours, theirs = multiprocessing.Pipe()
    multiprocessing.Process(target=run_servers, args=[theirs], daemon=True).start()
    print("| Connector | Median, ms | 95th percentile, ms | The hub's CPU, ms |\n| --- | --- | --- | --- |")
    for kind, url in ours.recv().items():
        asyncio.run(measure(kind, url, turns))


if __name__ == "__main__":
    main()
