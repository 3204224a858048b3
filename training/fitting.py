"""What the training scripts share: the optimisers, and the export to ONNX."""

from itertools import islice

import numpy as np
import torch

WARM_UP, REPORT_EVERY = 100, 500


def fit(network, losses, steps):
    """Take a step for each loss, and yield the step and the mean loss now and then.

    Muon moves the inner convolutions, as matrices, and AdamW the rest. The network is laid out
    with its channels last.
    """
    inner = [p for p in network.parameters() if p.ndim == 4][1:-1]
    matrices = [p.data.permute(0, 2, 3, 1).view(len(p), -1) for p in inner]
    rest = [p for p in network.parameters() if not any(p is other for other in inner)]
    optimizers = (
        torch.optim.Muon(matrices, lr=4e-3, weight_decay=0.05, adjust_lr_fn="match_rms_adamw"),
        torch.optim.AdamW(rest, lr=3e-3, weight_decay=0, fused=True),
    )
    schedules = [
        torch.optim.lr_scheduler.LambdaLR(o, lambda at: min((at + 1) / WARM_UP, 1 - at / steps))
        for o in optimizers
    ]
    history = []
    for step, loss in enumerate(islice(losses, steps), 1):
        network.zero_grad()
        loss.backward()
        torch.nn.utils.clip_grad_norm_(network.parameters(), 1)
        for matrix, parameter in zip(matrices, inner, strict=True):
            matrix.grad = parameter.grad.permute(0, 2, 3, 1).reshape(matrix.shape)
        for part in (*optimizers, *schedules):
            part.step()
        history.append(loss.item())
        if step % REPORT_EVERY == 0 or step == steps:
            yield step, np.mean(history[-REPORT_EVERY:])


def export(network, planes, path):
    """Save a network that takes so many planes, of any height and width."""
    torch.onnx.export(
        network,
        torch.zeros(1, planes, 64, 64),
        path,
        input_names=["planes"],
        dynamic_axes={"planes": {2: "height", 3: "width"}},
        opset_version=13,
        dynamo=False,
    )
