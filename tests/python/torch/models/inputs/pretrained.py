"""One call of a model from the transformers package, under torch.compile.

Usage: pretrained.py gpt2|gpt2-training|resnet|bert|llama [bfloat16]
All but the small Llama have their real weights, which are downloaded from the Hugging Face hub.
"""

import sys

import torch
import transformers

DTYPE = getattr(torch, sys.argv[2]) if sys.argv[2:] else torch.float32


def tokens(model, count):
    return torch.randint(model.config.vocab_size, (1, count))


def gpt2():
    model = transformers.GPT2LMHeadModel.from_pretrained("openai-community/gpt2").to(DTYPE)
    torch.compile(lambda x: model(x, use_cache=False).logits)(tokens(model, 128))


def gpt2_training():
    model = transformers.GPT2LMHeadModel.from_pretrained("openai-community/gpt2")
    model.to(DTYPE).train()

    def loss(x):
        return torch.nn.functional.cross_entropy(model(x, use_cache=False).logits[0, :-1], x[0, 1:])

    with torch.enable_grad():
        torch.compile(loss)(tokens(model, 32)).backward()


def resnet():
    model = transformers.ResNetForImageClassification.from_pretrained("microsoft/resnet-50")
    model.to(DTYPE)
    torch.compile(lambda x: model(x).logits)(torch.randn(1, 3, 224, 224, dtype=DTYPE))


def bert():
    model = transformers.BertModel.from_pretrained("google-bert/bert-base-uncased").to(DTYPE)
    words = tokens(model, 64)
    mask = (torch.arange(64) < 50).long()[None]
    torch.compile(lambda x, mask: model(x, mask).to_tuple())(words, mask)


def llama():
    config = transformers.LlamaConfig(
        vocab_size=2000,
        hidden_size=256,
        intermediate_size=688,
        num_hidden_layers=4,
        num_attention_heads=8,
        num_key_value_heads=2,
    )
    model = transformers.LlamaForCausalLM(config).to(torch.bfloat16).eval()
    torch.compile(lambda x: model(x, use_cache=False).logits)(tokens(model, 64))


with torch.no_grad():
    globals()[sys.argv[1].replace("-", "_")]()
