/* A library that is too old. It has no other function, so a plugin that calls on regardless dies. */
unsigned framelock_version(void) { return 1; }
