/* Feeds each input on standard input to the case's harness. An input follows its 4-byte length.
 *
 * The argument is a mark. It is printed once at the start, and after each input with what the
 * harness returned and whether memory was left allocated. */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);
size_t __sanitizer_get_current_allocated_bytes(void);

int main(int argc, char **argv) {
    uint32_t size;
    printf("%s start\n", argv[1]);
    fflush(stdout);
    while (fread(&size, sizeof size, 1, stdin) == 1) {
        uint8_t *data = malloc(size); /* exactly, so that a read past its end is seen */
        if (fread(data, 1, size, stdin) != size) return 2;
        /* LeakSanitizer needs ptrace, which a sandbox may refuse. */
        size_t before = __sanitizer_get_current_allocated_bytes();
        int status = LLVMFuzzerTestOneInput(data, size);
        int leaked = __sanitizer_get_current_allocated_bytes() > before;
        printf("%s %s\n", argv[1], leaked ? "leaked" : status ? "rejected" : "accepted");
        fflush(stdout);
        if (leaked) return 0;
        free(data);
    }
    return 0;
}
