"""The interjections that every bot has. What each one does is in the hub."""

from bots import Interjection

START_OVER = Interjection(
    "start_over",
    "The person wants to start the conversation again from the beginning.",
    ("start over", "let's start again", "can we begin from scratch?", "restart", "reset this conversation"),
)
CANCEL = Interjection(
    "cancel",
    "The person wants to abandon the task that is under way.",
    ("cancel", "never mind", "forget it", "stop, I don't want this any more", "abort"),
)
CAPABILITIES = Interjection(
    "what_can_you_do",
    "The person asks what the bots are able to do.",
    ("what can you do?", "what can I ask you?", "what are you able to help with?", "list your features"),
)
CHANGE_TOPIC = Interjection(
    "change_topic",
    "The person wants to change the topic.",
    ("let's talk about something else", "can we change the subject?", "I have a different question"),
)
GET_A_PERSON = Interjection(
    "get_a_person",
    "The person asks to be put through to a human being.",
    ("get me a person", "I want to talk to a human", "put me through to a real agent", "human please"),
)

BUILT_IN = {each.name: each for each in (START_OVER, CANCEL, CAPABILITIES, CHANGE_TOPIC, GET_A_PERSON)}
