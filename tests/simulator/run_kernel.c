/* `run_kernel SOURCE ITEMS` runs one group of a program's only kernel. Its argument is a buffer,
 * which comes from standard input and goes to standard output. */
#include <CL/cl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void require(cl_int code) {
    if (code != CL_SUCCESS) {
        fprintf(stderr, "OpenCL error %d\n", code);
        exit(1);
    }
}

static void build(cl_program program, cl_device_id device) {
    static char log[1 << 16];
    cl_int code = clBuildProgram(program, 1, &device, "", NULL, NULL);
    clGetProgramBuildInfo(program, device, CL_PROGRAM_BUILD_LOG, sizeof log, log, NULL);
    fputs(log, stderr);
    require(code);
}

/* Builds it again for sm_90a, which has wgmma. */
static cl_program retarget(cl_context context, cl_device_id device, cl_program program) {
    static char binary[1 << 20];
    require(
        clGetProgramInfo(program, CL_PROGRAM_BINARIES, sizeof(char *), &(char *){binary}, NULL));
    char *suffix = strchr(binary, '\n');
    memmove(suffix + 1, suffix, strlen(suffix));
    *suffix = 'a';
    for (char *mark = strstr(binary, "//@"); mark; mark = strstr(mark, "//@"))
        memset(mark, ' ', 3);
    clReleaseProgram(program);
    program = clCreateProgramWithBinary(context, 1, &device, &(size_t){strlen(binary)},
                                        &(const unsigned char *){(void *)binary}, NULL, NULL);
    build(program, device);
    return program;
}

int main(int argc, const char **argv) {
    static char data[1 << 20];
    if (argc < 3)
        return 2;
    size_t items = strtoul(argv[2], NULL, 10), bytes = fread(data, 1, sizeof data, stdin);
    cl_platform_id platform = NULL;
    cl_device_id device = NULL;
    require(clGetPlatformIDs(1, &platform, NULL));
    require(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL));
    cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
    cl_command_queue queue = clCreateCommandQueue(context, device, 0, NULL);

    cl_program program = clCreateProgramWithSource(context, 1, &argv[1], NULL, NULL);
    build(program, device);
    if (strstr(argv[1], "//@"))
        program = retarget(context, device, program);
    cl_kernel kernel = NULL;
    require(clCreateKernelsInProgram(program, 1, &kernel, NULL));

    cl_mem buffer = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, bytes, data, NULL);
    require(clSetKernelArg(kernel, 0, sizeof(cl_mem), &buffer));
    require(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &items, &items, 0, NULL, NULL));
    require(clEnqueueReadBuffer(queue, buffer, CL_TRUE, 0, bytes, data, 0, NULL, NULL));
    fwrite(data, 1, bytes, stdout);
    return 0;
}
