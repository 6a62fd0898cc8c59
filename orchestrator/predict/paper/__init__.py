"""The models of Gatti de Bayser et al., "A Hybrid Solution to Learn Turn-Taking in Multi-Party
Service-based Chat Groups". Each can be trained, saved, loaded and used as a policy."""

from orchestrator.predict.paper.cnn import AgentContentCnn
from orchestrator.predict.paper.mle import AgentMle
from orchestrator.predict.paper.repeat_last import RepeatLast

MODELS: dict[str, type[RepeatLast | AgentMle | AgentContentCnn]] = {
    "repeat-last": RepeatLast,
    "a-mle": AgentMle,
    "ac-cnn": AgentContentCnn,
}
