#include "file_kinds.h"

#include "face.h"
#include "npy.h"

void check_input(struct input *input) {
    if (!input_ok(input))
        refuse_file(input->diagnosis.error);
    if (input->diagnosis.note[0])
        note("%s", input->diagnosis.note);
    input->diagnosis.note[0] = '\0';
}

bool is_npy(const struct input *input) {
    return input_starts_with(input, NPY_MAGIC) || has_extension(input->name, ".npy") ||
           has_extension(input->name, ".npz");
}

bool is_fps(const struct input *input) {
    return input_starts_with(input, "#FPS1") || input_starts_with(input, BYTE_ORDER_MARK "#FPS1") ||
           has_extension(input->name, ".fps") || has_extension(input->name, ".fps.gz");
}
