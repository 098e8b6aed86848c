"""One token is beyond the vocabulary."""

import torch

table = torch.nn.Embedding(100, 1, device="cuda")
for tokens in ([5, 42, 99], [5, 42, 100]):
    vectors = table(torch.tensor(tokens, device="cuda"))
    loss = vectors.square().mean()
    print("the loss is positive:", loss.item() > 0)
