// nvcc still emits a fatbin for this file.
extern "C" int device_count() {
    int count = 0;
    cudaGetDeviceCount(&count);
    return count;
}
