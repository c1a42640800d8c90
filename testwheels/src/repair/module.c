/* The module NAME, whose `value()` returns `compute()`. */
#include "../cpu/python_abi.h"

#define JOIN(a, b) a##b
#define ENTRY_POINT(name) JOIN(PyInit_, name)

enum { METH_NOARGS = 4 };

int compute(void);

static void *value(void *self, void *unused) { return PyLong_FromLong(compute()); }

static Method methods[] = {{"value", value, METH_NOARGS}, {0}};
static Module module = {{1}, "module", 0, 0, methods};

void *ENTRY_POINT(NAME)(void) { return PyModuleDef_Init(&module); }
