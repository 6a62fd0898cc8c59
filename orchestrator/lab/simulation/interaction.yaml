name: floorkeeper
description: People who ask bots to find, book or fix something.

required_intents:
  INTENT_START: START
  INTENT_STOP: COMPLETE
  INTENT_DISCLOSE: DISCLOSE
  INTENT_INQUIRE: INQUIRE
  INTENT_YES: YES
  INTENT_NO: NO
  INTENT_LIKE: NOTE.LIKE
  INTENT_DISLIKE: NOTE.DISLIKE
  INTENT_NEUTRAL: NOTE
  INTENT_ITEM_CONSUMED: NOTE.SEEN
  INTENT_DONT_KNOW: DONT_KNOW

user_intents:
  GREETINGS:
    expected_agent_intents: [GREETINGS, ELICIT]
  START:
    expected_agent_intents: [ELICIT, RECOMMEND, CONFIRM, INFORM, BOOK, NO_MATCH]
  DISCLOSE:
    expected_agent_intents: [ELICIT, RECOMMEND, CONFIRM, INFORM, BOOK, NO_MATCH]
  DISCLOSE.REVISE:
    expected_agent_intents: [ELICIT, RECOMMEND, CONFIRM, NO_MATCH]
    remove_user_preference: true
  DONT_KNOW:
    expected_agent_intents: [ELICIT, RECOMMEND, CONFIRM, INFORM, BOOK]
  INQUIRE:
    expected_agent_intents: [INFORM]
  NOTE:
    expected_agent_intents: [ELICIT, CONFIRM, INFORM, BOOK, OFFER_MORE, END]
  NOTE.LIKE:
    expected_agent_intents: [ELICIT, CONFIRM, INFORM, BOOK]
    preference_contingent: POSITIVE
  NOTE.DISLIKE:
    expected_agent_intents: [RECOMMEND, NO_MATCH]
    preference_contingent: NEGATIVE
  NOTE.SEEN:
    expected_agent_intents: [RECOMMEND, NO_MATCH]
    preference_contingent: CONSUMED
  YES:
    expected_agent_intents: [BOOK, INFORM, ELICIT]
  NO:
    expected_agent_intents: [ELICIT, OFFER_MORE, END]
  COMPLETE:
    expected_agent_intents: [END]

agent_elicit_intents: [ELICIT]
agent_set_retrieval: [RECOMMEND]
agent_inquire_intents: [OFFER_MORE]

REWARD:
  full_set_points: 20
  intents:
    COMPLETE: 4
  repeat_penalty: 1
  cost: 1
