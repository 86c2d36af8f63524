/* A library with the name of NVIDIA's OpenCL driver, and nothing that a loader could use. */
const char unregistered_driver[] = "not a driver";
