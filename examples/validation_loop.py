"""Evaluate after every epoch of a PyTorch training loop. Under torch.distributed it needs no change."""

import torch
from torch.utils.data import DataLoader, TensorDataset

import rankgauge as rg

torch.manual_seed(0)
labels = torch.randint(20, (3000,))
inputs = torch.randn(20, 64)[labels] + 2 * torch.randn(3000, 64)
training = DataLoader(TensorDataset(inputs[500:], labels[500:]), batch_size=100, shuffle=True)
validation = DataLoader(TensorDataset(torch.arange(500), inputs[:500], labels[:500]), batch_size=64)

encoder, classifier = torch.nn.Linear(64, 16), torch.nn.Linear(16, 20)
optimiser = torch.optim.Adam([*encoder.parameters(), *classifier.parameters()], lr=0.005)
for epoch in range(3):
    for batch, targets in training:
        optimiser.zero_grad()
        torch.nn.functional.cross_entropy(classifier(encoder(batch)), targets).backward()
        optimiser.step()

    collector = rg.Collector()
    with torch.no_grad():
        for index, batch, targets in validation:
            collector.add(index=index, features=encoder(batch), labels=targets)
    gathered = collector.gather()
    result = rg.evaluate(rg.Cosine(gathered["features"]), rg.Labels(gathered["labels"]), ["map@r", "hit@1"])
    print(f"epoch {epoch}: map@r {result['map@r']:.2%}, hit@1 {result['hit@1']:.2%}")
