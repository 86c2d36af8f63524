/* bitmill: exact bit-level computing on any OpenCL device. This header includes all the others. */
#ifndef BITMILL_BITMILL_H
#define BITMILL_BITMILL_H

#include <bitmill/bandwidth.h>
#include <bitmill/bitfield.h>
#include <bitmill/bitpack.h>
#include <bitmill/bsmad.h>
#include <bitmill/cluster.h>
#include <bitmill/context.h>
#include <bitmill/cuda_memory.h>
#include <bitmill/igemm.h>
#include <bitmill/index.h>
#include <bitmill/index_file.h>
#include <bitmill/kmeans.h>
#include <bitmill/popcount.h>
#include <bitmill/program.h>
#include <bitmill/search.h>
#include <bitmill/sgemm.h>

#endif
