#include <stdexcept>
#include <string>

void fail(const std::string &text) { throw std::runtime_error(text); }
