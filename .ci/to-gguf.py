"""Usage: to-gguf.py FOLDER. Downloads SmolLM2-135M-Instruct, and writes it to FOLDER/model.gguf for llama.cpp.

llama.cpp's own converter is not part of its packages, and needs PyTorch. This one knows only this model.
"""
import json
import pathlib
import sys

import gguf
import huggingface_hub
import numpy
import safetensors

folder = pathlib.Path(sys.argv[1])
huggingface_hub.snapshot_download("HuggingFaceTB/SmolLM2-135M-Instruct", local_dir=folder,
                                  allow_patterns=["config.json", "tokenizer*.json", "model.safetensors"])
config = json.loads((folder / "config.json").read_text())
tokenizer = json.loads((folder / "tokenizer.json").read_text())
heads, key_heads = config["num_attention_heads"], config["num_key_value_heads"]

out = gguf.GGUFWriter(folder / "model.part", "llama")
out.add_context_length(config["max_position_embeddings"])
out.add_embedding_length(config["hidden_size"])
out.add_block_count(config["num_hidden_layers"])
out.add_feed_forward_length(config["intermediate_size"])
out.add_head_count(heads)
out.add_head_count_kv(key_heads)
out.add_rope_freq_base(config["rope_theta"])
out.add_layer_norm_rms_eps(config["rms_norm_eps"])

vocabulary = tokenizer["model"]["vocab"]
special = {token["content"] for token in tokenizer["added_tokens"]}
tokens = sorted(vocabulary, key=vocabulary.get)
out.add_tokenizer_model("gpt2")
out.add_tokenizer_pre("smollm")
out.add_token_list(tokens)
out.add_token_types([gguf.TokenType.CONTROL if token in special else gguf.TokenType.NORMAL for token in tokens])
out.add_add_bos_token(False)
gguf.SpecialVocab(folder, load_merges=True).add_to_gguf(out)

names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
for name, tensor in safetensors.deserialize((folder / "model.safetensors").read_bytes()):
    # A bfloat16, which numpy lacks, is the upper half of a float32.
    data = (numpy.frombuffer(tensor["data"], numpy.uint16).astype(numpy.uint32) << 16).view(numpy.float32).reshape(tensor["shape"])
    count = {"q_proj": heads, "k_proj": key_heads}.get(name.split(".")[-2])
    if count:  # llama.cpp rotates neighbouring rows of a head, and not its two halves
        data = data.reshape(count, 2, -1, data.shape[1]).swapaxes(1, 2).reshape(data.shape)
    name = names.get_name(name, try_suffixes=(".weight",))
    if data.ndim == 1:
        out.add_tensor(name, data)
    else:
        out.add_tensor(name, gguf.quantize(data, gguf.GGMLQuantizationType.Q8_0), raw_dtype=gguf.GGMLQuantizationType.Q8_0)

out.write_header_to_file()
out.write_kv_data_to_file()
out.write_tensors_to_file()
out.close()
(folder / "model.part").rename(folder / "model.gguf")
