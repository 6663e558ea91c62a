"""The pi-VAE's peers, for a Python that has torch, cebra and pi-vae-pytorch. See pivae.py."""

import json
import sys
from time import perf_counter, process_time

import numpy as np


def step(data: dict, steps: int) -> dict:
    """Milliseconds for a training step of pi-vae-pytorch, with its default sizes."""
    import torch
    from pi_vae_pytorch import ELBOLoss, PiVAE

    counts, label = torch.tensor(data["counts"]), torch.tensor(data["label"])
    model = PiVAE(x_dim=counts.shape[1], u_dim=5, z_dim=2, discrete_labels=True)
    loss, optimiser = ELBOLoss(version=1), torch.optim.Adam(model.parameters(), 5e-4)
    terms = ["posterior_firing_rate", "posterior_mean", "posterior_log_variance"]
    terms += ["label_mean", "label_log_variance"]
    for done in range(-10, steps):
        if done == 0:
            wall, cpu = perf_counter(), process_time()
        rows = torch.randint(len(counts), (int(data["batch"]),))
        output = model(counts[rows], label[rows])
        optimiser.zero_grad()
        loss(counts[rows], *(output[term] for term in terms)).backward()
        optimiser.step()
    return {
        "wall": (perf_counter() - wall) / steps * 1e3,
        "cpu": (process_time() - cpu) / steps * 1e3,
    }


def cebra(data: dict, steps: int) -> dict:
    """CEBRA-Behavior with 32 dimensions, and the best of several nearest-neighbour decoders."""
    from cebra import CEBRA
    from sklearn.neighbors import KNeighborsRegressor

    counts, labels, held = data["counts"], data["labels"], data["held"]
    wall, cpu = perf_counter(), process_time()
    model = CEBRA(
        model_architecture="offset10-model", batch_size=512, learning_rate=3e-4,
        output_dimension=32, max_iterations=steps, conditional="time_delta", time_offsets=10,
    )  # fmt: skip
    model.fit(counts[~held], labels[~held])
    train, test = model.transform(counts[~held]), model.transform(counts[held])
    times = {"wall": perf_counter() - wall, "cpu": process_time() - cpu}
    decoders = (KNeighborsRegressor(k, metric="cosine") for k in (9, 36, 100))
    decoded = (one.fit(train, labels[~held, 0]).predict(test) for one in decoders)
    return times | {"error": min(float(np.median(abs(d - labels[held, 0]))) for d in decoded)}


if __name__ == "__main__":
    name, path, steps = sys.argv[1:]
    print(json.dumps({"step": step, "cebra": cebra}[name](np.load(path), int(steps))))
