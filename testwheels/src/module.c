/* The entry point of an extension module. Loaders link it; no test calls it. */
void *PyModule_Create2(void *definition, int api_version);

void *ENTRY_POINT(void) { return PyModule_Create2(0, 1013); }
