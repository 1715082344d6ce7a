/* Writes the SPIR-V of each variant of `scale` to a file that is named for it. */
#include <stdio.h>
#include <stdlib.h>

#include "shadergen_scale.h"

int main(void) {
    for (const shadergen_variant *const *each = shadergen_scale_variants; *each; each++) {
        const shadergen_pass *pass = (*each)->passes[0];
        uint32_t *words = malloc(pass->code_size);
        FILE *file = fopen((*each)->id, "wb");
        shadergen_copy_code(pass, words);
        if (fwrite(words, 1, pass->code_size, file) != pass->code_size || fclose(file)) return 1;
        free(words);
    }
}
