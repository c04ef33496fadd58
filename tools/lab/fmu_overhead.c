// Times an FMI 3.0 FMU step by step, with two inputs and six outputs, and then the same steps in one call.
// Usage: fmu_overhead LIBRARY RESOURCES TOKEN, and the value references of those eight variables.
#include <dlfcn.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum { STEPS = 200, ROUNDS = 301 };

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec * 1e6 + time.tv_nsec / 1e3;
}

int main(int count, char **arguments) {
    void *library = count == 12 ? dlopen(arguments[1], RTLD_NOW) : NULL;
    if (!library) return 2;
    void *(*instantiate)(char *, char *, char *, bool, bool, bool, bool, void *, size_t, void *, void *, void *) =
        dlsym(library, "fmi3InstantiateCoSimulation");
    int (*enter)(void *, bool, double, double, bool, double) = dlsym(library, "fmi3EnterInitializationMode");
    int (*leave)(void *) = dlsym(library, "fmi3ExitInitializationMode");
    int (*set)(void *, unsigned *, size_t, double *, size_t) = dlsym(library, "fmi3SetFloat64");
    int (*get)(void *, unsigned *, size_t, double *, size_t) = dlsym(library, "fmi3GetFloat64");
    int (*step)(void *, double, double, bool, bool *, bool *, bool *, double *) = dlsym(library, "fmi3DoStep");

    void *model = instantiate("a", arguments[3], arguments[2], false, false, false, false, NULL, 0, NULL, NULL, NULL);
    unsigned references[8];
    for (int index = 0; index < 8; index++) references[index] = atoi(arguments[4 + index]);
    int status = !model || enter(model, false, 0, 0, false, 0) || leave(model);
    double time = 0, outputs[6];
    bool flag;
    for (int round = 0; round < ROUNDS && !status; round++) {
        double start = now();
        for (int index = 0; index < STEPS; index++) {
            double inputs[2] = {0.2 + 1e-6 * index, 0.05};
            status |= set(model, references, 2, inputs, 2);
            status |= step(model, time, 0.001, true, &flag, &flag, &flag, &time);
            status |= get(model, references + 2, 6, outputs, 6);
        }
        double middle = now();
        status |= step(model, time, STEPS * 0.001, true, &flag, &flag, &flag, &time);
        printf("%f %f\n", (middle - start) / STEPS, (now() - middle) / STEPS);
    }
    return status;
}
