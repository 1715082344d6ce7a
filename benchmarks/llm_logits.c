// llama.cpp's logits: llm_logits FILE.gguf cpu|gpu all|last ID,ID,... [ID,ID,...]...
// For each prompt, it writes the f32 logits after every id, or after the last, to standard output.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "llama.h"

static int count_ids(const char *prompt) {
    int count = 1;
    for (; *prompt; prompt++) count += *prompt == ',';
    return count;
}

static bool write_logits(struct llama_context *context, char *prompt, bool all) {
    const int count = count_ids(prompt);
    const int vocabulary = llama_vocab_n_tokens(llama_model_get_vocab(llama_get_model(context)));
    struct llama_batch batch = llama_batch_init(count, 0, 1);
    batch.n_tokens = count;
    for (int i = 0; i < count; i++) {
        batch.token[i] = atoi(strtok(i ? NULL : prompt, ","));
        batch.pos[i] = i;
        batch.n_seq_id[i] = 1;
        batch.seq_id[i][0] = 0;
        batch.logits[i] = all || i == count - 1;
    }
    llama_memory_clear(llama_get_memory(context), true);
    const bool decoded = llama_decode(context, batch) == 0;
    for (int i = 0; decoded && i < count; i++) {
        if (batch.logits[i]) fwrite(llama_get_logits_ith(context, i), sizeof(float), vocabulary, stdout);
    }
    llama_batch_free(batch);
    return decoded;
}

int main(int argc, char **argv) {
    if (argc < 5) return 2;
    const bool on_gpu = strcmp(argv[2], "gpu") == 0, all = strcmp(argv[3], "all") == 0;
    ggml_backend_load_all();

    ggml_backend_dev_t no_devices[] = {NULL};
    struct llama_model_params loading = llama_model_default_params();
    if (!on_gpu) loading.devices = no_devices;
    loading.n_gpu_layers = on_gpu ? 999 : 0;
    struct llama_model *model = llama_model_load_from_file(argv[1], loading);
    if (!model) return 1;

    int longest = 64;
    for (int i = 4; i < argc; i++) {
        if (count_ids(argv[i]) > longest) longest = count_ids(argv[i]);
    }
    struct llama_context_params running = llama_context_default_params();
    running.n_ctx = running.n_batch = longest;
    if (!on_gpu) {  // all in f32, as an oracle should be
        running.n_threads = running.n_threads_batch = 1;
        running.flash_attn_type = LLAMA_FLASH_ATTN_TYPE_DISABLED;
        running.type_k = running.type_v = GGML_TYPE_F32;
    }
    struct llama_context *context = llama_init_from_model(model, running);
    if (!context) return 1;
    for (int i = 4; i < argc; i++) {
        if (!write_logits(context, argv[i], all)) return 1;
    }
    llama_free(context);
    llama_model_free(model);
    return 0;
}
