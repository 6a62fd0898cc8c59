"""The parts of A2A's JSON that the connector reads. One set of models reads both 1.0 and 0.3."""

import json
from typing import Any

from pydantic import AliasChoices, AliasPath, BaseModel, ConfigDict, Field, field_validator
from pydantic.alias_generators import to_camel

from bots.remote.replies import link_to


class _Wire(BaseModel):
    model_config = ConfigDict(alias_generator=to_camel)


class Interface(_Wire):
    url: str
    protocol_binding: str = Field("JSONRPC", validation_alias=AliasChoices("protocolBinding", "transport"))
    protocol_version: str = "0.3"
    tenant: str | None = None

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

    def interface(self) -> Interface | None:
        """The JSON-RPC interface of the newest version."""
        offered = [*self.supported_interfaces]
        if self.url:
            main = {"url": self.url, "transport": self.preferred_transport or "JSONRPC"}
            offered += [Interface.model_validate(main), *(self.additional_interfaces or ())]
        usable = (each for each in offered if each.protocol_binding.upper() == "JSONRPC")
        return min(usable, key=lambda each: each.legacy, default=None)


class Part(_Wire):
    text: str | None = None
    data: Any = None
    url: str | None = Field(None, validation_alias=AliasChoices("url", AliasPath("file", "uri")))
    filename: str | None = Field(None, validation_alias=AliasChoices("filename", AliasPath("file", "name")))
    thought: bool = Field(False, validation_alias=AliasPath("metadata", "adk_thought"))
    """How agents built with Google's ADK mark their reasoning."""

    def other_content(self) -> str:
        if self.data is not None:
            return f"```json\n{json.dumps(self.data, indent=2, ensure_ascii=False)}\n```"
        unshown = f"(It sent a file that cannot be shown here: {self.filename or 'unnamed'})"
        return link_to(self.filename or "", self.url or "") or unshown


class Content(_Wire):
    """A message or an artifact."""

    parts: list[Part] = Field(default_factory=list)
    role: str = ""
    artifact_id: str = ""
    context_id: str | None = None

    @property
    def text(self) -> str:
        parts = [part for part in self.parts if not part.thought]
        texts = [part.text for part in parts if part.text]
        streamed = any(text != text.strip() for text in texts)  # such pieces carry their own spacing
        others = [part.other_content() for part in parts if part.text is None]
        return "\n".join([("" if streamed else "\n").join(texts), *others]).strip()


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


class Fault(_Wire):
    code: int


class Response(_Wire):
    result: dict[str, Any] | None = None
    error: Fault | None = None
