"""A LangGraph graph behind `ag-ui-langgraph`, with a scripted model. It takes a port."""

import sys

import uvicorn
from ag_ui_langgraph import LangGraphAgent, add_langgraph_fastapi_endpoint
from fastapi import FastAPI
from langchain_core.language_models import GenericFakeChatModel
from langchain_core.messages import AIMessage
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.types import interrupt

deployed = []


async def answer(state):
    requests = [message for message in state["messages"] if message.type == "human"]
    word, _, rest = requests[-1].text.splitlines()[0].partition(" ")
    if word == "deploy":
        if agreed := interrupt(f"Deploy {rest}?"):
            deployed.append(rest)
        return {"messages": [AIMessage(f"Deployed {rest}." if agreed else "Not deployed.")]}
    if word == "book":
        return {
            "messages": [AIMessage(f"Booked {interrupt({'reason': 'input_required', 'message': 'When?'})}.")]
        }
    images = sum(not isinstance(request.content, str) for request in requests)
    text = (
        f"Deployed so far: {deployed}" if word == "status" else f"{len(requests)} requests, {images} images."
    )
    return {"messages": [await GenericFakeChatModel(messages=iter([text])).ainvoke(requests)]}


app = FastAPI()
for path, outcome in (("/default", False), ("/outcome", True)):
    graph = StateGraph(MessagesState).add_node(answer).add_edge(START, "answer").compile(InMemorySaver())
    add_langgraph_fastapi_endpoint(
        app, LangGraphAgent(name="ops", graph=graph, emit_interrupt_outcome=outcome), path
    )
uvicorn.run(app, host="127.0.0.1", port=int(sys.argv[1]))
