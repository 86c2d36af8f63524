/* Generated factors, for the cases of packing and of integer products. */
#ifndef FACTORS_H
#define FACTORS_H

#include "int_types.h"
#include "trial.h"

#include <stdio.h>

/* Bits run along k, so they are never transposed. */
void store_as_bits(struct factor_case *factor, bitmill_storage storage);

/* Writes the factor's type, and any storage or values that differ from the default. */
void describe_factor(const struct factor_case *factor, FILE *label);

/* Fills the factor as one of the trial's operands. */
void add_factor(struct trial *trial, const char *name, struct factor_case *factor);

/* Fills the factor in host memory, where it stays for the reference, and packs it. */
void add_packed_factor(struct trial *trial, struct factor_case *factor);

/* Returns the stride in bytes, or 0 if the factor is a single matrix. */
size_t batch_stride_of(const struct factor_case *factor);

void release_factor(struct factor_case *factor);

/* Returns the arguments for multiplying the two factors in their unpacked form, without C. */
bitmill_igemm_args unpacked_product(const struct factor_case *a, const struct factor_case *b);

#endif
