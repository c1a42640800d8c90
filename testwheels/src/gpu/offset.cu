__global__ void offset(int *values, int amount) { values[threadIdx.x] += amount; }

extern "C" void launch_offset(int *values, int amount, int count) {
    offset<<<1, count>>>(values, amount);
}
