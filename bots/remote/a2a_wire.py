"""The parts of A2A's JSON that the connector reads. One set of models reads both 1.0 and 0.3."""

import json
from typing import Any

from pydantic import AliasChoices, AliasPath, BaseModel, ConfigDict, Field, field_validator
from pydantic.alias_generators import to_camel

from bots.remote.replies import parse

_WRAPPERS = ("task", "message", "statusUpdate", "artifactUpdate")
_TOOL_TRAFFIC = ("function_call", "function_response")


class _Wire(BaseModel):
    model_config = ConfigDict(alias_generator=to_camel)


class Interface(_Wire):
    url: str
    protocol_binding: str = Field("JSONRPC", validation_alias=AliasChoices("protocolBinding", "transport"))
    protocol_version: str = "0.3"
    tenant: str | None = None
    streams: bool = False

    @property
    def legacy(self) -> bool:
        return self.protocol_version.startswith("0.")


class Skill(_Wire):
    description: str | None = None
    examples: list[str] | None = None


class Card(_Wire):
    name: str
    description: str = ""
    skills: list[Skill] = Field(default_factory=list)
    supported_interfaces: list[Interface] = Field(default_factory=list)
    url: str | None = None
    preferred_transport: str | None = None
    additional_interfaces: list[Interface] | None = None
    streams: bool | None = Field(None, validation_alias=AliasPath("capabilities", "streaming"))

    def interface(self) -> Interface | None:
        """The JSON-RPC interface of the newest version."""
        offered = [*self.supported_interfaces]
        if self.url:
            main = {"url": self.url, "transport": self.preferred_transport or "JSONRPC"}
            offered += [Interface.model_validate(main), *(self.additional_interfaces or ())]
        usable = (each for each in offered if each.protocol_binding.upper() == "JSONRPC")
        best = min(usable, key=lambda each: each.legacy, default=None)
        return best and best.model_copy(update={"streams": bool(self.streams)})


class Part(_Wire):
    text: str | None = None
    data: Any = None
    url: str | None = Field(None, validation_alias=AliasChoices("url", AliasPath("file", "uri")))
    filename: str | None = Field(None, validation_alias=AliasChoices("filename", AliasPath("file", "name")))
    raw: str | None = Field(None, validation_alias=AliasChoices("raw", AliasPath("file", "bytes")))
    """Base64."""
    media_type: str | None = Field(
        None, validation_alias=AliasChoices("mediaType", AliasPath("file", "mimeType"))
    )
    adk_type: Any = Field(None, validation_alias=AliasPath("metadata", "adk_type"))
    thought: bool = Field(False, validation_alias=AliasPath("metadata", "adk_thought"))
    """How agents built with Google's ADK mark their reasoning."""

    @property
    def is_for_people(self) -> bool:
        return not self.thought and self.adk_type not in _TOOL_TRAFFIC

    @property
    def is_file(self) -> bool:
        return self.raw is not None or self.url is not None

    @property
    def size(self) -> int:
        return len(self.text or self.raw or self.url or str(self.data))


class Content(_Wire):
    """A message or an artifact."""

    parts: list[Part] = Field(default_factory=list)
    role: str = ""
    artifact_id: str = ""
    context_id: str | None = None

    @property
    def is_the_agents(self) -> bool:
        return not self.role.lower().endswith("user")

    @property
    def words(self) -> str:
        texts = [part.text for part in self.parts if part.text and part.is_for_people]
        streamed = any(text != text.strip() for text in texts)  # such pieces carry their own spacing
        return ("" if streamed else "\n").join(texts)

    @property
    def data_blocks(self) -> list[str]:
        data = (part.data for part in self.parts if part.data is not None and part.is_for_people)
        return [f"```json\n{json.dumps(each, indent=2, ensure_ascii=False)}\n```" for each in data]

    @property
    def files(self) -> list[Part]:
        return [part for part in self.parts if part.is_file and part.is_for_people]


class Status(_Wire):
    state: str
    message: Content | None = None

    @field_validator("state")
    @classmethod
    def _as_in_0_3(cls, state: str) -> str:
        name = state.removeprefix("TASK_STATE_").lower().replace("_", "-")
        return "canceled" if name == "cancelled" else name  # as the drafts of 1.0 spelt it


class Task(_Wire):
    id: str
    context_id: str | None = None
    status: Status
    artifacts: list[Content] | None = None
    history: list[Content] | None = None


class StatusUpdate(_Wire):
    task_id: str
    context_id: str | None = None
    status: Status


class ArtifactUpdate(_Wire):
    task_id: str
    context_id: str | None = None
    artifact: Content
    append: bool | None = None


Event = Task | Content | StatusUpdate | ArtifactUpdate


def event(result: dict[str, Any]) -> Event:
    """1.0 wraps each kind in a field of its own, and 0.3 does not."""
    result = next((result[name] for name in _WRAPPERS if isinstance(result.get(name), dict)), result)
    if "artifact" in result:
        return parse(ArtifactUpdate, result, "an A2A artifact")
    if "status" not in result:
        return parse(Content, result, "an A2A message")
    if "id" in result:
        return parse(Task, result, "an A2A task")
    return parse(StatusUpdate, result, "an A2A status")


class Fault(_Wire):
    code: int


class Response(_Wire):
    result: dict[str, Any] | None = None
    error: Fault | None = None
