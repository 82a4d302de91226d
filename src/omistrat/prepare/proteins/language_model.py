"""A Hugging Face model of proteins, run on batches of like length."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from omistrat.errors import InputError, import_extra
from omistrat.linalg import Array

_PROBE = "MKTAYIAKQRQISFVKSHFSRQ"
_DEFAULT_CONTEXT = 1024
# ProtGPT2 was trained on FASTA, with this in place of each header, in blocks of 512 tokens.
_FASTA_START, _FASTA_WIDTH, _FASTA_CONTEXT = "<|endoftext|>", 60, 512
# Tokens in a batch, and the share of padding. A processor gains nothing from a large batch, and
# loses by a mask; a GPU needs many tokens to be kept busy.
_CPU_BATCH, _GPU_BATCH = (2048, 0.0), (16384, 0.1)

Window = tuple[int, ...]


class LanguageModel:
    """An encoder (ESM, ProtBert, ProtT5) or a causal model (ProtGPT2). No code of its is run."""

    def __init__(
        self,
        name: str,
        *,
        precision: str = "auto",
        device: str | None = None,
        jobs: int | None = None,
    ) -> None:
        self._jobs = jobs
        needs = {"extra": "proteins", "needed_for": "Embedding protein sequences"}
        self._torch = torch = import_extra("torch", **needs)
        transformers = import_extra("transformers", **needs)
        self.device = torch.device(device or _best_device(torch))
        self.halved = precision == "auto" and _has_bfloat16(torch, self.device.type)
        self.tokenizer, model = _load(transformers, name)
        self.model = model.to(self.device, torch.float32).eval()

        unknown = self.tokenizer.unk_token_id
        plain = self.tokenizer(_PROBE, add_special_tokens=False)["input_ids"]
        # ProtBert and ProtT5 know residues only as words.
        self._separator = " " if unknown in plain else ""
        inner = self._tokens([_PROBE])[0]
        whole = self.tokenizer(self._separator.join(_PROBE))["input_ids"]
        if unknown in inner or not inner:
            raise InputError(f"{name} does not read amino acids. Change `protein_model=`.")
        start = whole.index(inner[0])
        self._before, self._after = whole[:start], whole[start + len(inner) :]
        limits = [getattr(model.config, "max_position_embeddings", None) or _DEFAULT_CONTEXT]
        # ESM states two positions more than it was trained on.
        limits += [self.tokenizer.model_max_length, limits[0] - 2 * (limits[0] % 8 == 2)]
        self.window = min(limits) - len(self._before) - len(self._after)
        reads_fasta = self.tokenizer.eos_token == _FASTA_START
        self._layout_tokens = self._tokens([f"{_FASTA_START}\n"])[0] if reads_fasta else []

    def embed(self, sequences: Sequence[str], *, first_only: bool = False) -> dict[str, Array]:
        """The "first" token's state and, unless `first_only`, the "mean" state of the residues.

        A model of FASTA gives one or the other: under a header, all first states would be alike.
        """
        as_fasta = bool(self._layout_tokens) and not first_only
        width = min(self.window, _FASTA_CONTEXT) if as_fasta else self.window
        texts = [_as_fasta(sequence) for sequence in sequences] if as_fasta else sequences
        pieces = [
            [tuple(tokens[i : i + width]) for i in range(0, len(tokens), width)]
            for tokens in self._tokens(texts)
        ]
        if first_only:
            pieces = [[own[0][: 1 if self.is_causal else None]] for own in pieces]
        firsts: dict[Window, Array] = {}
        sums: dict[Window, Array] = {}
        with self._arithmetic():
            for batch in self._batches({window for own in pieces for window in own}):
                first, total = self._run(batch)
                firsts.update(zip(batch, first, strict=True))
                sums.update(zip(batch, total, strict=True))
        pooled = {} if as_fasta else {"first": np.array([firsts[own[0]] for own in pieces])}
        if not first_only:
            counts = [sum(t not in self._layout_tokens for w in own for t in w) for own in pieces]
            totals = np.array([sum(sums[window] for window in own) for own in pieces])
            pooled["mean"] = totals / np.array(counts, dtype=totals.dtype)[:, None]
        return pooled

    @cached_property
    def is_causal(self) -> bool:
        """Whether the first token's state is blind to the rest, so that one token is enough."""
        tokens = self._tokens([_PROBE])[0][: self.window]
        first, _ = self._run([tuple(tokens), (tokens[0], *tokens[:0:-1])])
        return len(tokens) > 2 and bool(np.allclose(first[0], first[1], rtol=0, atol=1e-6))

    @contextmanager
    def _arithmetic(self) -> Iterator[None]:
        """Products in bfloat16, if it is to be used; sums between layers stay in float32."""
        with ExitStack() as stack:
            if self._jobs:
                stack.callback(self._torch.set_num_threads, self._torch.get_num_threads())
                self._torch.set_num_threads(self._jobs)
            if self.halved:
                stack.enter_context(self._torch.autocast(self.device.type, self._torch.bfloat16))
            if self.halved and self.device.type == "cpu":
                from omistrat.prepare.proteins.attention import NarrowHeadAttention

                stack.enter_context(NarrowHeadAttention())
            yield

    def _tokens(self, sequences: Sequence[str]) -> list[list[int]]:
        texts = [self._separator.join(sequence) for sequence in sequences]
        return list(self.tokenizer(texts, add_special_tokens=False, verbose=False)["input_ids"])

    def _batches(self, windows: set[Window]) -> Iterator[list[Window]]:
        budget, padding = _CPU_BATCH if self.device.type == "cpu" else _GPU_BATCH
        batch: list[Window] = []
        for window in sorted(windows, key=lambda window: (-len(window), window)):
            width = len(batch[0]) if batch else 0
            if (len(batch) + 1) * width > max(budget, width) or len(window) < (1 - padding) * width:
                yield batch
                batch = []
            batch.append(window)
        yield batch

    def _run(self, batch: list[Window]) -> tuple[Array, Array]:
        """The first state of each window, and the sum of the states of its residues."""
        torch, offset = self._torch, len(self._before)
        lengths = np.array([len(window) for window in batch])[:, None]
        positions = np.arange(offset + lengths.max() + len(self._after))
        tokens = np.full((len(batch), len(positions)), self.tokenizer.pad_token_id or 0)
        attended = positions < offset + lengths + len(self._after)
        tokens[attended] = [t for window in batch for t in (*self._before, *window, *self._after)]
        residues = (positions >= offset) & (positions < offset + lengths)
        residues &= ~np.isin(tokens, self._layout_tokens)
        ids, mask, weights = (
            torch.from_numpy(array).to(self.device)
            for array in (tokens, attended.astype(np.int64), residues.astype(np.float32))
        )
        with torch.no_grad():
            states = self.model(input_ids=ids, attention_mask=mask).last_hidden_state.float()
            sums = (weights[:, :, None] * states).sum(dim=1)
            return states[:, 0].cpu().numpy().copy(), sums.cpu().numpy()


def _as_fasta(sequence: str) -> str:
    lines = (sequence[at : at + _FASTA_WIDTH] for at in range(0, len(sequence), _FASTA_WIDTH))
    return "\n".join([_FASTA_START, *lines])


def _load(transformers: Any, name: str) -> tuple[Any, Any]:
    folder = Path(name).expanduser()
    source = str(folder) if folder.is_dir() else name
    verbosity = transformers.logging.get_verbosity()
    # It would list the prediction heads that are left out, which nothing here uses.
    transformers.logging.set_verbosity_error()
    try:
        kind = transformers.PretrainedConfig.get_config_dict(source)[0].get("model_type")
        # ProtBert's config is older than that field. ProtT5 has no fast tokenizer, and a whole
        # T5 would bring a decoder of 7 GB.
        tokenizers = transformers.AutoTokenizer if kind else transformers.BertTokenizer
        models = getattr(
            transformers, {None: "BertModel", "t5": "T5EncoderModel"}.get(kind, "AutoModel")
        )
        tokenizer = tokenizers.from_pretrained(
            source, use_fast=kind != "t5", trust_remote_code=False
        )
        model = models.from_pretrained(source, trust_remote_code=False)
    except (ImportError, OSError, TypeError, ValueError) as error:
        cause = str(error).strip().partition("\n")[0]
        raise InputError(
            f"The protein model {name!r} cannot be loaded: {cause} Give `protein_model=` a Hugging "
            "Face name, or the folder of a saved model."
        ) from error
    finally:
        transformers.logging.set_verbosity(verbosity)
    model.config.use_cache = False
    return tokenizer, model.get_encoder() if model.config.is_encoder_decoder else model


def _best_device(torch: Any) -> str:
    if torch.cuda.is_available():
        return "cuda"
    return "mps" if torch.backends.mps.is_available() else "cpu"


def _has_bfloat16(torch: Any, device: str) -> bool:
    if device == "cuda":
        return bool(torch.cuda.is_bf16_supported(including_emulation=False))
    # torch has no public test for the instructions, and emulating them is slower than float32.
    return device == "cpu" and getattr(torch.cpu, "_is_avx512_bf16_supported", bool)()
