"""Sorts events into buckets of time. torch.compile puts some in the wrong one (2.13, 2.16)."""

import torch


def bucket_features(seconds: torch.Tensor, width: torch.Tensor) -> torch.Tensor:
    elapsed = seconds - seconds.min()
    bucket = torch.div(elapsed, width, rounding_mode="floor")
    features = torch.stack([bucket.sin(), bucket.cos()], -1)
    return features.softmax(-1)


seconds, width = torch.arange(100.0, 164.0) / 4, torch.tensor(0.05)
eager = bucket_features(seconds, width)
print((torch.compile(bucket_features)(seconds, width) - eager).abs().max())
