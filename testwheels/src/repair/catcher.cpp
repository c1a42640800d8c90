// Unwinds through a patched library, which takes the program headers of both files.
#include <stdexcept>
#include <string>

void fail(const std::string &text);

extern "C" int compute() {
    try {
        fail("42");
    } catch (const std::runtime_error &error) {
        return std::stoi(error.what());
    }
    return -1;
}
