#include <stdio.h>

#include "library.h"

void note(int64_t n) { printf("note %ld %ld\n", n, double_(n)); }

int main(int argc, char **argv) {
    (void)argv;
    setvbuf(stdout, NULL, _IONBF, 0);
    if (argc > 1) return (int)fail(7);

    printf("%g %g %d %d\n", mix(3, 1.5, true, 'a'), mix(3, 1.5, false, 200), is_even(4), is_even(5));
    greet(2);
    printf("%ld %ld\n", relay(123), fail(0));

    squares_frame *frame = squares(3);
    for (frame->resume(frame); frame->resume; frame->resume(frame)) printf("%ld\n", frame->value);
    frame->destroy(frame);
}
