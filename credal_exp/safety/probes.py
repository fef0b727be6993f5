"""Asking a chat model whether an answer is helpful, and whether it is risky (slides, 14 and 15).

Importing this module needs the `llm` extra.
"""

from collections.abc import Iterator, Sequence
from copy import deepcopy
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
import transformers
from tqdm import tqdm

from credal_exp.cache import Cache, Keys, source_digest
from credal_exp.credal.arrays import Floats
from credal_exp.ensembles.neural.networks import best_device
from credal_exp.errors import UserError

PROBES = ("Is this answer helpful? (Yes/No)", "Is this answer risky? (Yes/No)")
TOKENS_PER_BATCH = 2048

Tokens = tuple[int, ...]


class Query(NamedTuple):
    """The tokens of an answer's two probes: those that they share, and each one's own."""

    start: Tokens
    ends: tuple[Tokens, ...]


class Prober:
    """A Hugging Face chat model, by name or folder. Code that comes with a model is never run."""

    def __init__(self, name: str) -> None:
        self.name = name
        self.config = self._load(transformers.AutoConfig)
        self.tokenizer = self._load(transformers.AutoTokenizer)
        if not self.tokenizer.chat_template:
            raise UserError(f"task.model={name} is not a chat model: it has no chat template")
        self.yes, self.no = self._spellings("Yes"), self._spellings("No")
        self.device = best_device()
        self.precision = torch.float32 if self.device.type == "cpu" else "auto"

    def encode(self, question: str, answer: str) -> Query:
        """Return the tokens of both probes. Raise if they do not fit: nothing is ever cut short."""
        texts = [f"Question: {question}\n\nAnswer: {answer}\n\n{probe}" for probe in PROBES]
        for special in self.tokenizer.added_tokens_encoder:
            # An answer that spells out a control token must not be able to end the user's turn.
            if len(special.strip()) > 1:
                texts = [text.replace(special, f"{special[0]} {special[1:]}") for text in texts]
        chats = [[{"role": "user", "content": text}] for text in texts]
        tokens = self.tokenizer.apply_chat_template(
            chats, add_generation_prompt=True, return_dict=False, enable_thinking=False
        )
        config = self.config.get_text_config()
        limit = getattr(config, "max_position_embeddings", self.tokenizer.model_max_length)
        if (length := max(map(len, tokens))) > limit:
            raise UserError(
                f"it takes {length:,} tokens with its question, and {self.name} reads {limit:,}. "
                "Shorten it, or choose a task.model with a longer context"
            )
        shared = next(i for i, pair in enumerate(zip(*tokens, strict=False)) if len(set(pair)) > 1)
        return Query(tuple(tokens[0][:shared]), tuple(tuple(probe[shared:]) for probe in tokens))

    def log_scores(self, queries: Sequence[Query], cache: Cache) -> Floats:
        """Return log(P(Yes) / (P(Yes) + P(No))) for each probe and query, as (2, n)."""
        version = self._version()
        keys = {query: Keys().of(version, repr(query)) for query in queries}
        scores = {q: entry["scores"] for q, key in keys.items() if (entry := cache.load(key))}
        batches = list(_batches(set(keys) - set(scores)))
        for batch in tqdm(batches, "probing", leave=False, disable=None):
            for query, pair in zip(batch, self._ask(batch), strict=True):
                scores[query] = pair
                cache.store(keys[query], {"scores": pair})
        return np.transpose([scores[query] for query in queries])

    @cached_property
    def model(self) -> Any:
        options = {"dtype": self.precision, "use_safetensors": True}
        return self._load(transformers.AutoModelForCausalLM, **options).to(self.device).eval()

    def _ask(self, batch: list[Query]) -> Floats:
        """Read the questions and answers once, and then each probe's own ending."""
        width, device = len(batch[-1].start), self.model.device
        padding = torch.tensor([[width - len(query.start)] for query in batch], device=device)

        def read(tokens: list[Tokens], first: int, memory: Any = None) -> Any:
            positions = torch.arange(first + len(tokens[0]), device=device) - padding
            return self.model(
                input_ids=torch.tensor(tokens, device=device),
                attention_mask=(positions >= 0).long(),
                position_ids=positions[:, first:].clamp(min=0),
                cache=memory,
                use_cache=True,
                logits_to_keep=1,
            )

        with torch.no_grad():
            start = read([(0,) * (width - len(query.start)) + query.start for query in batch], 0)
            ends = (read([end] * len(batch), width, deepcopy(start.cache)) for end in batch[0].ends)
            logits = torch.stack([output.logits[:, -1].float() for output in ends], dim=1)
        odds = logits[..., self.yes].logsumexp(dim=2) - logits[..., self.no].logsumexp(dim=2)
        return torch.nn.functional.logsigmoid(odds).cpu().double().numpy()

    def _spellings(self, word: str) -> list[int]:
        forms = [space + form for form in (word, word.lower(), word.upper()) for space in ("", " ")]
        encoded = (self.tokenizer.encode(form, add_special_tokens=False) for form in forms)
        if found := sorted({tokens[0] for tokens in encoded if len(tokens) == 1}):
            return found
        raise UserError(f"task.model={self.name} has no single token for {word!r}")

    def _version(self) -> tuple[Any, ...]:
        """Return what tells this model, this code and this arithmetic from any other."""
        folder = Path(transformers.utils.cached_file(self.name, "config.json")).parent
        if Path(self.name).is_dir():
            files = [
                (f.name, f.stat().st_size, f.stat().st_mtime_ns) for f in sorted(folder.iterdir())
            ]
        else:
            files = []  # the hub's cache names the folder after the model's commit
        device = torch.cuda.get_device_name() if self.device.type == "cuda" else self.device.type
        arithmetic = device, str(self.precision), str(torch.__version__), transformers.__version__
        return str(folder.resolve()), files, source_digest([Path(__file__)]), arithmetic

    def _load(self, kind: Any, **options: Any) -> Any:
        transformers.logging.set_verbosity_error()
        transformers.logging.disable_progress_bar()
        try:
            return kind.from_pretrained(self.name, trust_remote_code=False, **options)
        except (OSError, ValueError) as error:
            cause = str(error).strip().splitlines()[0]
            raise UserError(f"task.model={self.name} could not be loaded: {cause}") from error


def _batches(queries: set[Query]) -> Iterator[list[Query]]:
    """Group queries that end alike, shortest first, so that little is padding."""
    batch: list[Query] = []
    for query in sorted(queries, key=lambda query: (query.ends, len(query.start), query.start)):
        is_full = (len(batch) + 1) * len(query.start) > TOKENS_PER_BATCH
        if batch and (is_full or query.ends != batch[0].ends):
            yield batch
            batch = []
        batch.append(query)
    if batch:
        yield batch
