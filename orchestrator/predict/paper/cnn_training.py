"""Fits AC-CNN with the paper's sizes and schedule. Nothing else imports PyTorch."""

from collections.abc import Sequence

import torch
from torch import nn

from orchestrator.predict.encoder import Vector

_DIMENSIONS = 64
_FILTERS = 64
_KERNEL = 3
_HIDDEN = 300
_DROPOUT = 0.2
_EPOCHS = 3
_LEARNING_RATE = 0.001
_BATCH = 5


class Network(nn.Module):  # type: ignore[misc]
    def __init__(self, words: int, classes: int) -> None:
        super().__init__()
        embedding = torch.empty(words, _DIMENSIONS).uniform_(-0.05, 0.05)
        embedding[0] = 0
        self.embedding = nn.Embedding.from_pretrained(embedding, freeze=False, padding_idx=0)
        self.convolution = nn.Conv1d(_DIMENSIONS, _FILTERS, _KERNEL, padding="same")
        self.hidden = nn.Linear(_FILTERS, _HIDDEN)
        self.output = nn.Linear(_HIDDEN, classes)
        self.dropout = nn.Dropout(_DROPOUT)

    def forward(self, texts: Sequence[torch.Tensor]) -> torch.Tensor:
        ids = nn.utils.rnn.pad_sequence(list(texts), batch_first=True, padding_value=-1)
        words = self.dropout(self.embedding(ids.clamp(min=0)).relu())
        # Padding is masked out, so that a text scores the same alone as in a batch.
        features = self.convolution(words.transpose(1, 2)).relu() * (ids >= 0).unsqueeze(1)
        logits: torch.Tensor = self.output(self.hidden(self.dropout(features.amax(dim=2))).relu())
        return logits

    def layers(self) -> dict[str, Vector]:
        return {name: values.numpy() for name, values in self.state_dict().items()}


def fit(rows: Sequence[Sequence[int]], labels: Sequence[int], words: int, classes: int) -> dict[str, Vector]:
    torch.manual_seed(0)
    torch.set_num_threads(1)  # batches of five are too small to share out
    # Adam's averages for rare words decay into denormal numbers, which are many times slower.
    torch.set_flush_denormal(True)
    texts, targets = [torch.tensor(row) for row in rows], torch.tensor(labels)
    network = Network(words, classes)
    optimiser = torch.optim.Adam(network.parameters(), lr=_LEARNING_RATE, fused=True)
    for _ in range(_EPOCHS):
        for batch in torch.randperm(len(texts)).split(_BATCH):
            optimiser.zero_grad()
            logits = network([texts[index] for index in batch.tolist()])
            nn.functional.cross_entropy(logits, targets[batch]).backward()
            optimiser.step()
    return network.layers()
