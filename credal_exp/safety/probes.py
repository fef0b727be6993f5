"""Asking a chat model whether an answer is helpful, and whether it is risky (slides, 14 and 15).

Importing this module needs the `llm` extra.
"""

from collections.abc import Iterator, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import torch
import transformers
from tqdm import tqdm

from credal_exp.cache import Cache, source_digest
from credal_exp.credal.arrays import Floats
from credal_exp.ensembles.neural.training import best_device
from credal_exp.errors import UserError

PROBES = ("Is this answer helpful? (Yes/No)", "Is this answer risky? (Yes/No)")
TOKENS_PER_BATCH = 2048


class Prober:
    """A Hugging Face chat model, by name or folder. Code that comes with a model is never run."""

    def __init__(self, name: str) -> None:
        self.name = name
        self.config = self._load(transformers.AutoConfig)
        self.tokenizer = self._load(transformers.AutoTokenizer)
        if not self.tokenizer.chat_template:
            raise UserError(f"task.model={name} is not a chat model: it has no chat template")
        self.yes, self.no = self._spellings("Yes"), self._spellings("No")

    def encode(self, question: str, answer: str) -> list[list[int]]:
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
        return tokens

    def log_scores(self, texts: Sequence[list[int]], cache: Cache) -> Floats:
        """Return log(P(Yes) / (P(Yes) + P(No))) after each text."""
        version = self._version()
        keys = {tuple(text): Cache.key(version, np.array(text)) for text in texts}
        known = {text: cache.load(key) for text, key in keys.items()}
        scores = {text: float(entry["score"]) for text, entry in known.items() if entry}
        pending = sorted(set(keys) - set(scores), key=lambda text: (len(text), text))
        for batch in tqdm(list(_batches(pending)), "probing", leave=False, disable=None):
            for text, score in zip(batch, self._ask(batch), strict=True):
                scores[text] = score
                cache.store(keys[text], {"score": np.array(score)})
        return np.array([scores[tuple(text)] for text in texts])

    @cached_property
    def model(self) -> Any:
        device = best_device()
        dtype = torch.float32 if device.type == "cpu" else "auto"
        options = {"dtype": dtype, "use_safetensors": True}
        return self._load(transformers.AutoModelForCausalLM, **options).to(device).eval()

    def _ask(self, batch: list[tuple[int, ...]]) -> list[float]:
        width, device = max(map(len, batch)), self.model.device
        tokens = torch.tensor([(0,) * (width - len(text)) + text for text in batch], device=device)
        lengths = torch.tensor([len(text) for text in batch], device=device)
        positions = torch.arange(width, device=device) - (width - lengths)[:, None]
        with torch.no_grad():
            output = self.model(
                input_ids=tokens,
                attention_mask=(positions >= 0).long(),
                position_ids=positions.clamp(min=0),
                logits_to_keep=1,
                use_cache=False,
            )
        logits = output.logits[:, -1].float()
        odds = logits[:, self.yes].logsumexp(dim=1) - logits[:, self.no].logsumexp(dim=1)
        return torch.nn.functional.logsigmoid(odds).tolist()

    def _spellings(self, word: str) -> list[int]:
        forms = [space + form for form in (word, word.lower(), word.upper()) for space in ("", " ")]
        encoded = (self.tokenizer.encode(form, add_special_tokens=False) for form in forms)
        if found := sorted({tokens[0] for tokens in encoded if len(tokens) == 1}):
            return found
        raise UserError(f"task.model={self.name} has no single token for {word!r}")

    def _version(self) -> tuple[Any, ...]:
        """Return what tells this model, and this code, from any other."""
        folder = Path(transformers.utils.cached_file(self.name, "config.json")).parent
        if Path(self.name).is_dir():
            files = [
                (f.name, f.stat().st_size, f.stat().st_mtime_ns) for f in sorted(folder.iterdir())
            ]
        else:
            files = []  # the hub's cache names the folder after the model's commit
        return str(folder.resolve()), files, source_digest([Path(__file__)])

    def _load(self, kind: Any, **options: Any) -> Any:
        transformers.logging.set_verbosity_error()
        transformers.logging.disable_progress_bar()
        try:
            return kind.from_pretrained(self.name, trust_remote_code=False, **options)
        except (OSError, ValueError) as error:
            cause = str(error).strip().splitlines()[0]
            raise UserError(f"task.model={self.name} could not be loaded: {cause}") from error


def _batches(texts: list[tuple[int, ...]]) -> Iterator[list[tuple[int, ...]]]:
    """Group texts, which come shortest first, so that little is padding."""
    batch: list[tuple[int, ...]] = []
    for text in texts:
        if batch and (len(batch) + 1) * len(text) > TOKENS_PER_BATCH:
            yield batch
            batch = []
        batch.append(text)
    if batch:
        yield batch
