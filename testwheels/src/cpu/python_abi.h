/* The little of Python's stable ABI that these modules use, so that they cross-compile anywhere. */
typedef struct { const char *name; void *(*call)(void *, void *); int flags; const char *doc; } Method;
typedef struct { int id; int (*run)(void *); } Slot;
typedef struct {
    long header[5];
    const char *name, *doc;
    long size;
    Method *methods;
    Slot *slots;
    void *hooks[3];
} Module;

enum { METH_O = 8, Py_mod_exec = 2 };

void *PyModuleDef_Init(Module *);
void *PyLong_FromLong(long);
long PyLong_AsLong(void *);
