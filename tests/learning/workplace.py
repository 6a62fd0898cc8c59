"""An office whose jargon only its logs explain: "kestrel" is a server, and "plover" a kind of leave."""

import json
import random
import tomllib

from orchestrator.config.loading import build_config
from orchestrator.config.settings import ConfigFile
from orchestrator.lab.logs import Log

HELPDESK = """
[bots.helpdesk]
description = "Resets passwords and fixes VPN and laptop problems."
examples = ["I'm locked out of my account", "vpn keeps dropping", "my laptop won't boot"]
"""
LEAVE = """
[bots.leave]
description = "Books holidays and time off."
examples = ["how many vacation days do I have left?", "book a day off next week"]
"""
LUNCH = """
[bots.lunch]
description = "Orders food for the office."
examples = ["order a pizza for lunch", "get me a sandwich", "what is on the menu today?"]
"""
BOTS = HELPDESK + LEAVE

SUBJECTS = {"helpdesk": ["kestrel", "the vpn", "my password"], "leave": ["plover", "my holiday", "a day off"]}
FORMS = ["I need help with {}", "can you sort out {}", "a question about {}", "please look into {}"]
CHAT = ["did you see the match", "haha that is brilliant", "lovely weather today", "my cat is asleep again"]


def config_of(text=BOTS, folder=None):
    return build_config(ConfigFile.model_validate(tomllib.loads(text)), folder and folder / "bots.toml")


def person(text, speaker="ada", **fields):
    return {"speaker": speaker, "role": "user", "text": text, **fields}


def bot(key, text="Done."):
    return {"speaker": key, "role": "bot", "text": text}


def log(*messages, name="log"):
    return Log.model_validate({"id": name, "messages": messages})


def history(count, *, chat=True, swapped=False):
    choice = random.Random(0).choice
    logs = []
    for number in range(count):
        key, other = choice([("helpdesk", "leave"), ("leave", "helpdesk")])
        request, key = choice(FORMS).format(choice(SUBJECTS[key])), other if swapped else key
        talk = [person(choice(CHAT), "bo"), person(choice(CHAT), "cy")] if chat else []
        task = [person(request), bot(key, "Shall I go ahead?"), person("yes please"), bot(key)]
        logs.append(log(*talk, *task, name=number))
    return logs


def write(path, logs):
    path.write_text("".join(json.dumps(each.model_dump()) + "\n" for each in logs))
    return path
