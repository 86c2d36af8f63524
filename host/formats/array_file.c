/* Chooses the reader for a file that holds an array. */
#include "array_file.h"

#include "matrix_market/matrix_market.h"
#include "npy.h"
#include "npz.h"
#include "option_names.h"
#include "raw.h"
#include "safetensors.h"
#include "vector_files.h"

static bool read_header(struct input *input, enum file_format format, const char *name,
                        struct layout *layout) {
    switch (format) {
    case FORMAT_NPY:
        return npy_read_header(input, layout);
    case FORMAT_NPZ:
        return npz_enter(input, name) && npy_read_header(input, layout);
    case FORMAT_SAFETENSORS:
        return safetensors_find(input, name, layout);
    case FORMAT_GROUND_TRUTH:
        return ground_truth_find(input, name, layout);
    default:
        return bin_read_header(input, type_of_vectors(format), layout);
    }
}

bool array_file_open(struct array_reader *reader, struct input *input, enum file_format format,
                     const char *name) {
    struct layout layout;
    return read_header(input, format, name, &layout) && array_reader_start(reader, input, &layout);
}

/* Returns 0 for a 1-D array, since only the caller knows whether it is one row or many. */
static size_t elements_in_a_row(const struct shape *shape) {
    return shape->rank > 1 && shape->extents[0] > 0 ? shape_count(shape) / shape->extents[0] : 0;
}

bool array_file_load(struct input *input, enum file_format format, struct array_request request,
                     struct array *array) {
    struct array_reader reader;
    *array = (struct array){.name = input->name};
    switch (format) {
    case FORMAT_FVECS:
    case FORMAT_BVECS:
    case FORMAT_IVECS:
        return vecs_load(input, type_of_vectors(format), request.longest_row, array);
    case FORMAT_MATRIX_MARKET:
        return matrix_market_load(input, request.longest_row, array);
    case FORMAT_RAW:
        if (request.bits == 0)
            return input_fail(input,
                              "is raw bytes, which do not show how long a row is; for rows "
                              "of packed bits, say so with %s, and otherwise save the "
                              "array with numpy.save",
                              OPTION("bits"));
        return raw_load_rows(input, request.bits, array);
    default:
        return array_file_open(&reader, input, format, request.name) &&
               check_row_length(input, elements_in_a_row(&reader.layout.shape),
                                request.longest_row) &&
               array_reader_load(&reader, array);
    }
}
