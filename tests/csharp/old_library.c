/* A library older than any wrapper. It lacks every other function, as an old one lacks some. */
unsigned framelock_version(void) { return 7; }
