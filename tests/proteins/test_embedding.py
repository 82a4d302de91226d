import json
import os

import numpy as np
import pandas as pd
import pytest

import omistrat
from omistrat import InputError
from omistrat.prepare.proteins import embed, embed_proteins
from omistrat.prepare.proteins.language_model import LanguageModel

torch = pytest.importorskip("torch")
transformers = pytest.importorskip("transformers")
tokenizers = pytest.importorskip("tokenizers")

ESM = "facebook/esm2_t6_8M_UR50D"
RESIDUES = "ACDEFGHIKLMNPQRSTVWY"
CONTEXT = 32


def proteins(*lengths):
    rng = np.random.default_rng(0)
    return {
        f"p{i}": "M" + "".join(rng.choice(list(RESIDUES), n - 1)) for i, n in enumerate(lengths)
    }


def save(folder, tokenizer, model, **special):
    transformers.PreTrainedTokenizerFast(tokenizer_object=tokenizer, **special).save_pretrained(
        folder
    )
    model.save_pretrained(folder)
    return str(folder)


@pytest.fixture
def gpt2(tmp_path):
    """A small causal model with random weights, whose tokens span several residues."""
    tokenizer = tokenizers.Tokenizer(tokenizers.models.BPE())
    trainer = tokenizers.trainers.BpeTrainer(vocab_size=120, show_progress=False)
    tokenizer.train_from_iterator(proteins(*[60] * 50).values(), trainer)
    torch.manual_seed(0)
    config = transformers.GPT2Config(
        vocab_size=120, n_positions=CONTEXT, n_embd=16, n_layer=2, n_head=2
    )
    return save(tmp_path / "gpt2", tokenizer, transformers.GPT2LMHeadModel(config))


def one_at_a_time(name, sequence, window, special):
    """The first state, and the mean over residues, as the transformers manual would get them."""
    tokenizer = transformers.AutoTokenizer.from_pretrained(name)
    model = transformers.AutoModel.from_pretrained(name).eval()
    ids = tokenizer(sequence)["input_ids"]
    before, ids, after = (ids[:1], ids[1:-1], ids[-1:]) if special else ([], ids, [])
    with torch.no_grad():
        states = [
            model(torch.tensor([before + ids[i : i + window] + after])).last_hidden_state[0]
            for i in range(0, len(ids), window)
        ]
    residues = torch.cat([state[1:-1] if special else state for state in states])
    return {"first": states[0][0].numpy(), "mean": residues.mean(dim=0).numpy()}


@pytest.mark.parametrize("pooling", ["first", "mean"])
@pytest.mark.parametrize("padding", [0, 0.9])
def test_a_causal_model_matches_the_plain_loop(gpt2, pooling, padding, monkeypatch):
    monkeypatch.setattr("omistrat.prepare.proteins.language_model._CPU_BATCH", (100, padding))
    sequences = proteins(1, 5, 20, 20, 45, 200)
    table = embed_proteins(sequences, gpt2, pooling=pooling, precision="float32", device="cpu")
    expected = [one_at_a_time(gpt2, s, CONTEXT, False)[pooling] for s in sequences.values()]
    np.testing.assert_allclose(table, expected, atol=1e-5)


def test_the_first_state_of_a_causal_model_is_blind_to_the_sequence(gpt2):
    assert LanguageModel(gpt2).is_causal
    table = embed_proteins({"a": "MKTAYIAKQR", "b": "MKTAYWWWWWWW"}, gpt2, pooling="first")
    np.testing.assert_array_equal(table.loc["a"], table.loc["b"])


@pytest.mark.downloads_model
def test_esm_matches_the_plain_loop_in_either_precision():
    sequences = proteins(30, 31, 90, 1100)
    expected = [one_at_a_time(ESM, s, 1022, True) for s in sequences.values()]
    assert not LanguageModel(ESM).is_causal
    for pooling in ("mean", "first"):
        wanted = np.array([own[pooling] for own in expected])
        exact = embed_proteins(sequences, ESM, pooling=pooling, precision="float32")
        np.testing.assert_allclose(exact, wanted, atol=1e-4)
        quick = embed_proteins(sequences, ESM, pooling=pooling)
        assert np.linalg.norm(quick - wanted) < 0.03 * np.linalg.norm(wanted)


def test_a_model_of_fasta_gets_a_header_and_lines_of_sixty(tmp_path):
    words = {word: number for number, word in enumerate(["<|endoftext|>", "\n", *RESIDUES])}
    tokenizer = tokenizers.Tokenizer(tokenizers.models.BPE(words, []))
    config = transformers.GPT2Config(vocab_size=22, n_embd=16, n_layer=1, n_head=2)
    model = transformers.GPT2Model(config).eval()
    folder = save(tmp_path / "fasta", tokenizer, model, eos_token="<|endoftext|>")
    residues = [words[residue] for residue in proteins(70)["p0"]]
    ids = torch.tensor([0, 1, *residues[:60], 1, *residues[60:]])
    with torch.no_grad():
        mean = model(ids[None]).last_hidden_state[0][ids > 1].mean(dim=0)
        first = model(ids[None, 2:3]).last_hidden_state[0, 0]
    for pooling, expected in (("mean", mean), ("first", first)):
        table = embed_proteins(proteins(70), folder, pooling=pooling, precision="float32")
        np.testing.assert_allclose(table.loc["p0"], expected, atol=1e-5)


def test_a_bert_whose_config_names_no_type(tmp_path):
    sizes = {"hidden_size": 16, "intermediate_size": 16, "num_attention_heads": 2}
    model = transformers.BertModel(transformers.BertConfig(num_hidden_layers=1, **sizes)).eval()
    model.save_pretrained(tmp_path)
    config = json.loads((tmp_path / "config.json").read_text())
    del config["model_type"]
    (tmp_path / "config.json").write_text(json.dumps(config))
    (tmp_path / "tokenizer_config.json").write_text('{"do_lower_case": false}')
    words = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *RESIDUES]
    (tmp_path / "vocab.txt").write_text("\n".join(words))
    ids = torch.tensor([[words.index(word) for word in ["[CLS]", *"MKTAY", "[SEP]"]]])
    expected = model(ids).last_hidden_state[0, 1:-1].detach().mean(dim=0)
    table = embed_proteins({"a": "MKTAY"}, tmp_path, precision="float32")
    np.testing.assert_allclose(table.loc["a"], expected, atol=1e-5)


def test_an_encoder_decoder_that_reads_residues_as_words(tmp_path):
    words = {word: number for number, word in enumerate(["<pad>", "<unk>", *RESIDUES])}
    tokenizer = tokenizers.Tokenizer(tokenizers.models.WordLevel(words, "<unk>"))
    tokenizer.pre_tokenizer = tokenizers.pre_tokenizers.Whitespace()
    config = transformers.T5Config(
        vocab_size=22, d_model=16, d_kv=8, d_ff=16, num_layers=1, num_heads=2
    )
    model = transformers.T5Model(config).eval()
    folder = save(tmp_path / "t5", tokenizer, model, unk_token="<unk>", pad_token="<pad>")
    expected = model.encoder(torch.tensor([[words[r] for r in "MKTAY"]])).last_hidden_state[0]
    table = embed_proteins({"a": "MKTAY"}, folder, precision="float32")
    np.testing.assert_allclose(table.loc["a"], expected.detach().mean(dim=0), atol=1e-5)


@pytest.mark.parametrize("size", [1, 40])
def test_blocked_attention_matches_torch_even_where_powers_overflow(size):
    from omistrat.prepare.proteins.attention import NarrowHeadAttention

    torch.manual_seed(0)
    query, key, value = torch.randn(3, 2, 4, 50, 16)
    expected = torch.nn.functional.scaled_dot_product_attention(query * size, key, value)
    with NarrowHeadAttention():
        ours = torch.nn.functional.scaled_dot_product_attention(query * size, key, value)
    assert ours.dtype == torch.bfloat16
    assert (ours - expected).norm() < (0.02 if size == 1 else 0.15) * expected.norm()


def test_an_interrupted_embedding_resumes_and_a_changed_model_starts_over(gpt2, monkeypatch):
    sequences, embedded, real = proteins(*range(40, 50)), [], LanguageModel.embed

    def counting(self, group, **options):
        if len(embedded) == 4 and not hasattr(counting, "interrupted"):
            counting.interrupted = True
            raise KeyboardInterrupt
        embedded.extend(group)
        return real(self, group, **options)

    monkeypatch.setattr(LanguageModel, "embed", counting)
    monkeypatch.setattr(embed, "_RESIDUES_BETWEEN_SAVES", 1)
    with pytest.raises(KeyboardInterrupt):
        embed_proteins(sequences, gpt2)
    table = embed_proteins(sequences | {"isoform": sequences["p0"]}, gpt2)
    pd.testing.assert_frame_equal(embed_proteins(sequences, gpt2), table[:10], check_exact=True)
    assert sorted(embedded) == sorted(sequences.values())
    os.utime(f"{gpt2}/model.safetensors", (0, 0))
    embed_proteins(sequences, gpt2)
    assert len(embedded) == 20


def test_a_folder_without_a_model_is_refused(tmp_path):
    with pytest.raises(InputError, match="cannot be loaded"):
        embed_proteins({"a": "MKT"}, tmp_path)


@pytest.mark.parametrize("form", ["mean", "published"])
def test_both_commands_take_a_fasta_file(command, gpt2, tmp_path, form):
    cohort = omistrat.simulate_cohort(
        60, views={"protein": "continuous"}, n_features=50, informative=1
    )
    frame, data = cohort.views["protein"], tmp_path / "data"
    data.mkdir()
    frame.T.to_csv(data / "protein.tsv", sep="\t")
    cohort.clinical.to_csv(data / "clinical.tsv", sep="\t")
    records = zip(frame.columns[:45], proteins(*[30] * 45).values(), strict=True)
    (data / "p.fasta").write_text("".join(f">{name}\n{sequence}\n" for name, sequence in records))
    options = [
        "--protein-sequences",
        data / "p.fasta",
        "--protein-model",
        gpt2,
        "--protein-form",
        form,
    ]
    for name, own in (("run", ["--k", 3]), ("outcome", ["--target", "subtype"])):
        finished = command(name, data, *own, *options, "--quick", "--out", tmp_path / name)
        assert finished.status == 0, finished.err
        ledger = pd.read_csv(tmp_path / name / "tables" / "ledger.tsv", sep="\t")
        assert ledger.query("reason == 'No sequence or embedding.'")["count"].tolist() == [5]
