int backend_self_test(void);

int main(void) { return backend_self_test(); }
